"""Read a run's results from what the solver printed, wrote or returned."""

import contextlib
import json
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emulax.data import names
from emulax.data.readers import read_table
from emulax.errors import InputError, listed

_LAST_BYTES = 1_000_000
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|nan|inf(?:inity)?)"
# A name starts a line or follows the pair before. Digits after a comma would be half a number.
_PAIR = re.compile(
    rf"[ \t,;]*([^\W\d][^=:,;\n]{{0,80}}?) *[=:][ \t]*({_NUMBER})(?![\w.:/-]|,\d)"
    r"(?: [^\s=:,;]+(?=[,;]))?",
    re.IGNORECASE,
)
_BARE = re.compile(rf"{_NUMBER}(?:[ \t,;]+{_NUMBER})*", re.IGNORECASE)


class RunFailed(Exception):
    """One run gave no result. The others go on."""


def ending(path: Path) -> str:
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - _LAST_BYTES, 0))
        return stream.read().decode("utf-8-sig", errors="replace").strip()


def results_in(path: Path, outputs: Sequence[str]) -> dict[str, Any]:
    """JSON, `name = value` lines, a table's last row, or a last line of bare numbers."""
    if not path.is_file():
        raise RunFailed(f"no file {path.name}")
    text = ending(path)
    lines = [line.strip() for line in text.splitlines()] or [""]
    for candidate in (text, lines[-1]):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(candidate), dict | list):
                return named(found, outputs)
    pairs: dict[str, float] = {}
    for line in lines:
        name, _, value = (each.strip() for each in line.replace(":", "=", 1).partition("="))
        if value and (name in pairs or re.fullmatch(r"[-+*\d][*\d,.]*", value)):
            pairs[name] = math.nan  # a value that cannot be read must not leave an earlier one
        pairs |= _pairs(line)
    bare = _BARE.fullmatch(lines[-1])
    if pairs and (not bare or any(names.find(name, pairs) for name in outputs)):
        return named(pairs, outputs)
    if len(lines) > 1 and (path.name != "stdout.txt" or _heads(lines)):
        with contextlib.suppress(InputError):
            columns = read_table(path).columns
            if not _BARE.fullmatch(lines[0]):
                return named({name: own[-1] for name, own in columns.items()}, outputs)
    if bare:
        return named([_float(word) for word in re.split(r"[ \t,;]+", lines[-1])], outputs)
    raise RunFailed(f"no result in {path.name}")


def _float(text: str) -> float:
    return float(re.sub("[dD]", "e", text))  # Fortran's exponent


def _pairs(line: str) -> list[tuple[str, float]]:
    found, start = [], 0
    while match := _PAIR.match(line, start):
        found.append((match[1].strip(), _float(match[2])))
        start = match.end()
    return found


def _heads(lines: list[str]) -> bool:
    """Whether the first line names the columns of all the others."""
    counts = {len(re.split(r"[ \t,;]+", line)) for line in lines}
    return len(counts) == 1 and counts != {1} and not _pairs(lines[0])


def named(results: Any, outputs: Sequence[str]) -> dict[str, Any]:
    """By output. Bare numbers take the outputs' names in order, or else y, or y0, y1, ..."""
    if not isinstance(results, Mapping):
        values = np.ravel(results).tolist()
        own = outputs or (["y"] if len(values) == 1 else [f"y{i}" for i in range(len(values))])
        if len(own) != len(values):
            raise RunFailed(f"{len(values)} values for {len(own)} outputs")
        results = dict(zip(own, values, strict=True))
    results = {str(name): value for name, value in results.items()}
    if outputs:
        keys = {name: names.find(name, results) for name in outputs}
        if absent := [name for name, key in keys.items() if key is None]:
            raise RunFailed(f"no value of {listed(absent)}")
        results = {name: results[key or ""] for name, key in keys.items()}
    found: dict[str, Any] = {}
    for name, value in results.items():
        flat = np.ravel(np.asarray(value, object)).tolist()
        own = [name] if len(flat) == 1 else [f"{name}_{place}" for place in range(len(flat))]
        found |= {k: v for k, v in zip(own, flat, strict=True) if isinstance(v, numbers.Real | str)}
    if not any(isinstance(value, str) or math.isfinite(value) for value in found.values()):
        raise RunFailed("no finite result")
    return found
