"""Every example in the manual runs, after the demo that it starts from."""

import re
import runpy
import shlex
from pathlib import Path

from emulax.surrogate.registry import MODEL_NAMES, settings_class

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_examples_run(command):
    examples, ran = [], 0
    for page in PAGES:
        script = []
        for kind, text in re.findall(r"```(console|python)\n(.*?)```", page.read_text(), re.DOTALL):
            if kind == "python":
                script.append(text)
            for line in re.findall(r"^\$ emulax (.*)", text, re.MULTILINE):
                status, _, errors = command(*shlex.split(line, comments=True))
                assert status == 0, f"{page.name}: {line}\n{errors}"
                ran += 1
        if script:
            examples.append(Path(f"{page.stem}_example.py"))
            examples[-1].write_text("\n".join(script))
            runpy.run_path(examples[-1].name)
    assert ran > 5 and len(examples) > 2


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "models.md").read_text()
    for model in MODEL_NAMES:
        for name, default, text in settings_class(model).described():
            assert f"| `{name}` | {default} | {text} |" in page


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
