"""Runs as arrays: what models are fitted to."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np


class Shape(NamedTuple):
    rows: int
    inputs: int
    outputs: int


@dataclass(frozen=True)
class Dataset:
    x: np.ndarray
    """Rows by inputs. A category is the position of its label."""
    y: np.ndarray
    """Rows by outputs; NaN where a run gave no value."""
    groups: np.ndarray
    """Rows with the same number stay on one side of any split."""
    levels: tuple[int, ...]
    """The number of labels of each input; 0 for a number."""
    fidelity: np.ndarray | None = None
    """Each row's level, with 0 for the simulator that is to be predicted."""
    slopes: np.ndarray | None = None
    """Rows by inputs by outputs: derivatives, or NaN."""

    def __len__(self) -> int:
        return len(self.x)

    @property
    def shape(self) -> Shape:
        return Shape(len(self), self.x.shape[1], self.y.shape[1])

    @property
    def observed(self) -> np.ndarray:
        return ~np.isnan(self.y)

    def observed_counts(self) -> np.ndarray:
        """How many outputs each row has."""
        return np.count_nonzero(self.observed, axis=1)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    @property
    def finest(self) -> np.ndarray:
        """The rows of the best fidelity."""
        return np.arange(len(self)) if self.fidelity is None else np.flatnonzero(self.fidelity == 0)

    def output(self, column: int) -> Self:
        """One output, on the rows that have it."""
        single = replace(self, y=self.y[:, column, None], slopes=None)
        return single if single.observed.all() else single.take(single.observed[:, 0])
