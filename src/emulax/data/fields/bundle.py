"""Runs with fields as they were read, before anything has a role."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from emulax.data.fields.domains import Domain, Grid
from emulax.data.table import Table


class Stored(NamedTuple):
    """One field of all runs, in memory or on disk."""

    array: Any
    """Runs, then frames if it is `timed`, then space, then channels if it has any."""
    channels: int = 0
    timed: bool = False

    @property
    def frames(self) -> int:
        return self.array.shape[1] if self.timed else 1

    def read(self, runs: np.ndarray, frames: np.ndarray | None = None) -> np.ndarray:
        """Runs by frames by points by channels, in float64: all frames, or one of each run."""
        index = (runs,) if frames is None or not self.timed else (runs, frames)
        if isinstance(self.array, np.ndarray):
            values = self.array[index]
        else:
            values = np.stack([self.array[each] for each in zip(*index, strict=True)])
        count = self.frames if frames is None else 1
        return np.asarray(values, float).reshape(len(runs), count, -1, max(self.channels, 1))


class Mesh(NamedTuple):
    """What a mesh file needs in order to be written again."""

    vertices: np.ndarray
    cells: list[tuple[str, np.ndarray]]
    on_cells: bool = False


@dataclass(frozen=True)
class Layout:
    """How the training runs were laid out, which says how to read a query."""

    along: tuple[str, ...]
    """The coordinates' names in a table."""
    sides: tuple[str, ...] = ()
    """The labels of a two-valued curve's branches. The last of `along` names them."""
    runs: tuple[str, ...] = ()
    """The columns that tell a long table's runs apart."""
    units: tuple[str, ...] = ()
    """Of the coordinates."""
    time_step: float | None = None
    steps: int = 0
    moving: bool = False
    """Whether each run has a geometry of its own."""
    on_cells: bool = False

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Self:
        lists: dict[str, Any] = {
            name: tuple(entry[name]) for name in ("along", "sides", "runs", "units")
        }
        return cls(**entry | lists)


@dataclass(frozen=True)
class Bundle:
    table: Table
    """A row for each run. It has no columns if there are no scalars."""
    count: int
    fields: dict[str, Stored]
    domain: Domain
    along: tuple[str, ...]
    time: np.ndarray | None = None
    sides: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    meshes: list[Mesh | None] = field(default_factory=list)
    """One for all runs, or one for each."""
    long: tuple[Table, np.ndarray] | None = None
    """A long table, and the row of each run and point; -1 where there is none."""
    files: tuple[Path, ...] = ()
    """Those that a table of runs named."""
    optional: bool = False
    """Whether fields are inputs only if named. Beside a result, most are results too."""


def coordinate_names(domain: Domain) -> tuple[str, ...]:
    if isinstance(domain, Grid):
        count = len(domain.axes)
        return ("grid",) if count == 1 else tuple(f"grid_{axis}" for axis in range(count))
    return tuple("xyz"[: domain.points.shape[-1]])


def ragged(arrays: list[np.ndarray | None]) -> np.ndarray:
    """Stack arrays of differing lengths, filling up with NaN. None is a run with no values."""
    present = [each for each in arrays if each is not None]
    kind = np.result_type(np.float32, *{each.dtype for each in present})
    stacked = np.full((len(arrays), max(map(len, present)), *present[0].shape[1:]), np.nan, kind)
    for row, each in zip(stacked, arrays, strict=True):
        if each is not None:
            row[: len(each)] = each
    return stacked
