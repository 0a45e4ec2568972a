"""What a surrogate remembers of how it came to be."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from emulax import __version__
from emulax.storage.arrays import Arrays
from emulax.surrogate.registry import Candidate
from emulax.surrogate.scores import Scores
from emulax.surrogate.verdict import Verdict


@dataclass(frozen=True)
class Record:
    model: str
    """The name that was asked for."""
    settings: dict[str, Any]
    parts: list[Candidate]
    """The members of the blend, in order."""
    seed: int
    stopped_by_time: bool
    rows: int
    ranges: dict[str, list[float]]
    """Each input's least and greatest value in the training runs."""
    unused: dict[str, str]
    group: list[str]
    failed: dict[str, int]
    """For each output, the runs without a value, diverged ones included."""
    validation: dict[str, Scores]
    verdict: dict[str, Verdict]
    candidates: list[dict[str, Any]]
    versions: dict[str, str]
    samples: Arrays
    """Capped samples, in raw units, of the training runs, failed runs and held-out predictions."""


def versions() -> dict[str, str]:
    return {"emulax": __version__} | {name: version(name) for name in ("jax", "numpy")}
