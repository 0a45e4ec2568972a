"""Named columns as they were read, before any has a role."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".txt", ".dat", "")
"""Of the files that a table can be written to."""


@dataclass(frozen=True)
class Table:
    """Columns of equal length.

    A column whose filled cells are all numbers is an integer or float64 array, with NaN where
    it is empty. Any other is an object array of numbers, stripped text, and None where empty;
    so is a column of integers that neither type would hold exactly.
    """

    columns: dict[str, np.ndarray]
    source: str = "the data"
    units: dict[str, str] = field(default_factory=dict)
    where: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a user finds a row: "line 12", or "b.csv line 12" among several files."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))
