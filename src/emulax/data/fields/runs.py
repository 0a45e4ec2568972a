"""Runs with fields, ready to be read a few at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from emulax.data.fields.bundle import Stored
from emulax.data.fields.domains import Domain

CHUNK_VALUES = 4_000_000


class Cases(NamedTuple):
    """Some runs in memory, in raw units. The channels of all fields stand side by side."""

    x: Float[np.ndarray, "runs scalars"]
    fields: Float[np.ndarray, "runs points channels"]
    """On `domain`. For trajectories, the state comes last."""
    domain: Domain
    y: Float[np.ndarray, "runs numbers"]
    results: Float[np.ndarray, "runs frames targets results"]
    """On `at`; NaN where unknown."""
    at: Domain


def finite(values: np.ndarray, missing: Sequence[float]) -> np.ndarray:
    """With NaN for infinities and for codes. A code may have been stored as float32."""
    with np.errstate(over="ignore"):
        codes = [*missing, *np.array(missing, np.float32)]
    unknown = np.isinf(values) | np.isin(values, codes)
    return np.where(unknown, np.nan, values) if unknown.any() else values


def chunks(rows: np.ndarray, values_each: int) -> Iterator[np.ndarray]:
    size = max(CHUNK_VALUES // max(values_each, 1), 1)
    return (rows[start : start + size] for start in range(0, len(rows), size))


@dataclass(frozen=True)
class FieldRuns:
    x: np.ndarray
    y: np.ndarray
    inputs: list[Stored]
    states: list[Stored]
    """The fields that step through time, on `domain`."""
    outputs: list[Stored]
    domain: Domain
    at: Domain
    missing: tuple[float, ...] = ()

    @property
    def steps(self) -> int:
        """Of each known trajectory; 0 if the runs are steady."""
        return self.outputs[0].frames - 1 if self.states and self.outputs else 0

    @property
    def values_each(self) -> int:
        widths = (each.frames * max(each.channels, 1) for each in (*self.inputs, *self.outputs))
        return max(self.domain.size, self.at.size) * max(sum(widths), 1)

    def _joined(
        self, fields: list[Stored], runs: np.ndarray, frames: np.ndarray | None, size: int
    ) -> np.ndarray:
        parts = [each.read(runs, frames) for each in fields] or [np.empty((len(runs), 1, size, 0))]
        return finite(np.concatenate(parts, axis=-1), self.missing)

    def cases(self, runs: np.ndarray, start: np.ndarray | None = None) -> Cases:
        """Whole runs; or, from a `start` frame in each, single steps."""
        first = np.zeros_like(runs) if start is None else start
        fields = self._joined(self.inputs + self.states, runs, first, self.domain.size)
        results = self._joined(
            self.outputs, runs, None if start is None else start + 1, self.at.size
        )
        results = results[:, 1:] if self.steps and start is None else results
        domain = self.domain.take(runs)
        at = domain if self.at is self.domain else self.at.take(runs)
        return Cases(self.x[runs], fields[:, 0], domain, self.y[runs], results, at)

    def examples(self, runs: np.ndarray) -> np.ndarray:
        """Numbers for what is learned from: each run, or each step of each."""
        count = max(self.steps, 1)
        return (runs[:, None] * count + np.arange(count)).ravel()

    def example_cases(self, examples: np.ndarray) -> Cases:
        return self.cases(*np.divmod(examples, self.steps)) if self.steps else self.cases(examples)
