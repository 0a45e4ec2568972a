"""Run a solver as a program of its own, in a folder of its own, and never through a shell."""

import contextlib
import hashlib
import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from emulax.data import names
from emulax.errors import InputError, listed, suggestion
from emulax.storage.atomic import replacing
from emulax.studies.running.results import RunFailed, ending, results_in

logger = logging.getLogger(__name__)

_PLACEHOLDER = re.compile(r"\{([^{}:\n]+)(?::([-+ ]?\d{0,2}(?:\.\d{1,2})?[deEfgG]))?\}")
_OF_A_SHELL = {"|", ">", ">>", "<", "&&", "||", ";", "2>&1"}


def filled(text: str, values: Mapping[str, Any]) -> str:
    """With each {name} or {name:.3f} replaced. Other braces belong to the text."""

    def value(match: re.Match) -> str:
        if (name := names.find(match[1], values)) is None:
            return match[0]
        try:
            return format(values[name], match[2] or "")
        except ValueError:
            raise InputError(f"{match[0]} cannot show the value {values[name]!r}.") from None

    return _PLACEHOLDER.sub(value, text)


class Command:
    def __init__(
        self,
        command: str | Sequence[str],
        inputs: Sequence[str],
        outputs: Sequence[str],
        folder: Path,
        templates: Sequence[Path],
        results: str | None,
        timeout: float | None,
    ) -> None:
        self.folder, self._outputs, self._results, self._timeout = folder, outputs, results, timeout
        self._running: set[subprocess.Popen] = set()
        self._lock, self._stopped = threading.Lock(), False
        try:
            # Bytes that are not UTF-8 pass through as they are.
            self._templates = {
                re.sub(r"\.(template|tmpl|tpl)$", "", path.name): (
                    path,
                    path.read_bytes().decode(errors="surrogateescape"),
                )
                for path in templates
            }
            words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the command or a template: {error}.") from error
        if len(self._templates) < len(templates):
            raise InputError("Two templates have the same name. Rename one.")
        self._check(words, inputs)
        own = {*self._templates, results}
        scripts = [Path(word) for word in words if word not in own and _is_file(word)]
        self._identity = f"{shlex.join(words)}\n" + "".join(
            f"{_digest(path)} {path.name}\n" for path in [*scripts, *templates]
        )
        self._words = [
            str(Path(w).absolute()) if w not in own and _is_file(w) else w for w in words
        ]
        if words[0].removeprefix("./") in own:
            self._words[0] = f"./{words[0].removeprefix('./')}"
        elif found := shutil.which(words[0]) or shutil.which(self._words[0]):
            self._words[0] = str(Path(found).absolute())
        else:
            raise InputError(f"The program {words[0]!r} was not found, or is not executable.")

    def _check(self, words: list[str], inputs: Sequence[str]) -> None:
        if not words or _OF_A_SHELL & set(words):
            raise InputError("The command is a program and its arguments. For pipes, use a script.")
        known = ["run", *inputs]
        for word in words:
            whole = re.fullmatch(r"(?:[-\w]+=)?\{([^\W\d]\w*)(:[^{}]*)?\}", word)
            if whole and not names.find(whole[1], known):
                hint = suggestion(whole[1], known)
                raise InputError(f"The command has {word}, and the design no such column. {hint}")
            if whole and not _PLACEHOLDER.search(word):
                raise InputError(f"{word} has an unknown format. Write it like {{{whole[1]}:.3f}}.")
        text = "\n".join([*words, *(text for _, text in self._templates.values())])
        used = {names.find(match[1], known) for match in _PLACEHOLDER.finditer(text)}
        if unused := [name for name in inputs if name not in used]:
            logger.warning(f"Neither the command nor a template uses {listed(map(repr, unused))}.")

    def claim(self, *, fresh: bool) -> None:
        """Keep a note of the solver. Unless `fresh`, it must be the one of the last note."""
        note = self.folder / "solver.txt"
        if not fresh and note.is_file() and note.read_bytes() != os.fsencode(self._identity):
            raise InputError(
                "The command, or a file that it names, has changed since the earlier runs. Write "
                f"to another table; or, if their results still hold, delete {note}."
            )
        with replacing(note) as stream:
            stream.write(os.fsencode(self._identity))

    def place(self, number: int) -> Path:
        return self.folder / f"{number:05}"

    def __call__(self, number: int, inputs: Mapping[str, Any]) -> dict[str, Any]:
        values, place = {"run": number, **inputs}, self.place(number)
        words = [filled(word, values) for word in self._words]
        place.mkdir(parents=True)
        for name, (path, text) in self._templates.items():
            (place / name).write_bytes(filled(text, values).encode(errors="surrogateescape"))
            shutil.copymode(path, place / name)
        with (place / "stdout.txt").open("wb") as out, (place / "stderr.txt").open("wb") as errors:
            with self._lock:
                if self._stopped:
                    raise RunFailed("stopped")
                process = subprocess.Popen(
                    words,
                    cwd=place,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=errors,
                    start_new_session=True,
                )
                self._running.add(process)
            try:
                status = process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                _kill(process)
                raise RunFailed(f"timed out after {self._timeout:g} s") from None
            finally:
                with self._lock:
                    self._running.discard(process)
        if status:
            last = ending(place / "stderr.txt").splitlines()[-1:]
            raise RunFailed(", ".join([f"exit status {status}", *last]))
        return results_in(place / (self._results or "stdout.txt"), self._outputs)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._running:
                _kill(process)


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113  (unlike Path's, it takes text of any length)


def _kill(process: subprocess.Popen) -> None:
    """With whatever it started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
    process.wait()
