"""Every example in the manual runs, after the demo that it starts from."""

import re
import runpy
import shlex
from pathlib import Path

from emulax.surrogate.registry import STORED_NAMES, stored_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_examples_run(command):
    commands = scripts = 0
    for page in PAGES:
        names = {}
        for kind, text in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
            if kind == "toml":
                Path(text.split()[1]).write_text(text)  # its first line is a comment with its name
            if kind == "python":
                Path("example.py").write_text(text)
                names, scripts = runpy.run_path("example.py", names), scripts + 1
            for line in re.findall(r"^\$ emulax (.*)", text, re.MULTILINE):
                status, _, errors = command(*shlex.split(line, comments=True))
                assert status == 0, f"{page.name}: {line}\n{errors}"
                commands += 1
    assert commands > 5 and scripts > 2


def test_every_setting_is_documented():
    page = "".join(page.read_text() for page in PAGES)
    for model in ("auto", *STORED_NAMES):
        for name, default, text in stored_settings(model).described():
            assert f"| `{name}` | {default} | {text} |" in page


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
