"""The table of finished runs, which is whole on disk after every one."""

import contextlib
import numbers
from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from emulax.data import cells
from emulax.data.names import with_unit
from emulax.data.readers import read_table
from emulax.data.table import Table
from emulax.data.writers import check_suffix, write_table
from emulax.errors import InputError, listed
from emulax.storage.atomic import check_writable

Row = dict[str, Any]

OWN_COLUMNS = ("run", "status")


def rows_of(table: Table) -> list[Row]:
    columns = (column.tolist() for column in table.columns.values())
    names = [with_unit(name, table.units.get(name, "")) for name in table.columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


class Ledger:
    def __init__(self, path: Path | None, inputs: Sequence[str]) -> None:
        self.path, self.inputs, self.rows = path, list(inputs), []
        if path and path.is_file() and path.stat().st_size:
            self.rows = rows_of(read_table(path))
            if absent := [name for name in (*OWN_COLUMNS, *inputs) if name not in self.rows[0]]:
                raise InputError(
                    f"{path} exists, and holds no runs of this design: it has no column "
                    f"{listed(map(repr, absent))}. Choose another name to write to."
                )

    def _key(self, row: Row) -> tuple:
        return tuple(
            cells.spelling((cells.label(row[name]) or "").lstrip("'")) for name in self.inputs
        )

    def missing(self, wanted: list[Row], retry: bool = False) -> list[Row]:
        """A row that is wanted twice is run twice."""
        done = Counter(self._key(row) for row in self.rows if not retry or row["status"] == "ok")
        left = []
        for row in wanted:
            done[key := self._key(row)] -= 1
            left += [row] * (done[key] < 0)
        return left

    @property
    def last_number(self) -> int:
        return int(max((row["run"] for row in self.rows if _is_number(row["run"])), default=0))

    def add(self, finished: list[Row], retry: bool = False) -> None:
        """With `retry`, they take the place of the failed runs that they repeat."""
        if retry:
            again = set(map(self._key, finished))
            self.rows = [r for r in self.rows if r["status"] == "ok" or self._key(r) not in again]
        self.rows += finished
        self.rows.sort(key=lambda row: row["run"] if _is_number(row["run"]) else 0)
        if self.path:
            write_table(self.table(), self.path)

    def table(self) -> Table:
        """The results follow the status, which is how `fit` tells them from the inputs."""
        results = (name for row in self.rows for name in row)
        names = dict.fromkeys(["run", *self.inputs, "status", *results])
        return Table({name: _column([row.get(name) for row in self.rows]) for name in names})


def _is_number(cell: Any) -> bool:
    return isinstance(cell, numbers.Real) and cell == cell


def _column(values: list) -> np.ndarray:
    if any(isinstance(each, str) for each in values):
        return np.array([each if each == each else None for each in values], object)
    return np.array(values, int if all(type(each) is int for each in values) else float)


@contextlib.contextmanager
def opened(path: Path | None, inputs: Sequence[str]) -> Generator[Ledger]:
    """Two writers would each drop the other's runs, so a second is refused."""
    if path is None:
        yield Ledger(None, inputs)
        return
    check_suffix(path)
    check_writable(path)
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another process is adding runs to {path}. Wait for it.") from None
    try:
        yield Ledger(path, inputs)
    finally:
        lock.release()
