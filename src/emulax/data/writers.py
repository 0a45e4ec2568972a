"""Write tables. Floats read back exactly, and text stays text."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow
import pyarrow.csv

from emulax.data.table import TABLE_SUFFIXES, Table
from emulax.errors import InputError, listed
from emulax.storage.atomic import replacing

# A label such as "-x" is left alone; it takes a call or a reference to do harm.
_FORMULA = re.compile(r"[=@]|[-+].*[(|!]", re.DOTALL)


def check_suffix(path: Path, suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write this as {path.suffix}. Use {listed(suffixes[:-3])}.")


def write_table(table: Table, path: Path) -> None:
    check_suffix(path)
    with replacing(path) as stream:
        if path.suffix.lower() == ".parquet":
            from pyarrow import parquet

            parquet.write_table(_arrow(table, str), stream)
        else:
            write_text(table, stream, "\t" if path.suffix.lower() == ".tsv" else ",")


def write_text(table: Table, stream: BinaryIO, separator: str = ",") -> None:
    header = io.StringIO()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(
        map(_inert, table.columns)
    )
    stream.write(header.getvalue().encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    pyarrow.csv.write_csv(_arrow(table, _inert), stream, options)


def _inert(cell: object) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if _FORMULA.match(str(cell)) else str(cell)


def _arrow(table: Table, text: Callable[[object], str]) -> pyarrow.Table:
    def array(column: np.ndarray) -> pyarrow.Array:
        if column.dtype == object:
            return pyarrow.array(
                [None if cell is None else text(cell) for cell in column], "string"
            )
        return pyarrow.array(column, mask=np.isnan(column))

    return pyarrow.table({name: array(column) for name, column in table.columns.items()})
