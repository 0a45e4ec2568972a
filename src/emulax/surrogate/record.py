"""What a surrogate remembers of how it came to be."""

import functools
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from emulax import __version__
from emulax.storage.arrays import Arrays
from emulax.surrogate.registry import Candidate
from emulax.surrogate.scores import Scores
from emulax.surrogate.verdict import Verdict


@functools.cache
def _versions() -> dict[str, str]:
    return {"emulax": __version__} | {name: version(name) for name in ("jax", "numpy")}


@dataclass(frozen=True, kw_only=True)
class Record:
    model: str
    """The name that was asked for."""
    settings: dict[str, Any] = field(default_factory=dict)
    parts: list[Candidate]
    """The members of the blend, in order."""
    seed: int
    stopped_by_time: bool = False
    rows: int
    ranges: dict[str, list[float]]
    """Each input's least and greatest value in the training runs."""
    unused: dict[str, str] = field(default_factory=dict)
    group: list[str] = field(default_factory=list)
    failed: dict[str, int] = field(default_factory=dict)
    """For each output, the runs without a value, diverged ones included."""
    validation: dict[str, Scores] = field(default_factory=dict)
    verdict: dict[str, Verdict] = field(default_factory=dict)
    candidates: list[dict[str, Any]] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=_versions)
    samples: Arrays
    """Capped samples, in raw units, of the training runs, failed runs and held-out predictions."""
