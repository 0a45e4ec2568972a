"""Turn Python and NumPy values into the kinds of column that a Table holds."""

import datetime
import math
import unicodedata
from collections.abc import Container, Iterable
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

from emulax.data.readers.grammar import may_be_number
from emulax.data.table import Table
from emulax.errors import InputError

Cell = int | float | str | None


def from_array(array: np.ndarray) -> np.ndarray:
    kind = array.dtype.kind
    if kind in "iu":
        return array
    if kind == "f" or array.dtype.name == "bfloat16":
        return array.astype(np.float64, copy=False)
    return from_objects(array.astype("M8[us]").tolist() if kind == "M" else array)


def from_objects(values: Iterable[object]) -> np.ndarray:
    cells = [_cell(value) for value in values]
    kinds = set(map(type, cells))
    largest = max((abs(cell) for cell in cells if type(cell) is int), default=0)
    if kinds == {int} and largest < 2**63:
        return np.array(cells, dtype=np.int64)
    if str not in kinds and (largest <= 2**53 or (float in kinds and largest < 1e308)):
        return np.array(cells, dtype=np.float64)
    return np.array(cells, dtype=object)


def with_numbers(table: Table, decimal: str | None, labels: Container[str] = ()) -> Table:
    """Read the numbers that are stored as text, except in the columns of labels."""
    texts = {}
    for name, column in table.columns.items():
        if column.dtype != object or name in labels:
            continue
        if any(isinstance(cell, str) and may_be_number(cell) for cell in set(column)):
            # A zero stands in for each real number, whose decimal mark is not in question.
            texts[name] = [c if isinstance(c, str) else "" if c is None else "0" for c in column]
    if not texts:
        return table

    from emulax.data.readers.numbers import parse_columns, strings

    columns = dict(table.columns)
    arrays = {name: strings(words) for name, words in texts.items()}
    for name, parsed in parse_columns(arrays, decimal, table).items():
        cells = zip(parsed.tolist(), columns[name], strict=True)
        columns[name] = from_objects(new if isinstance(old, str) else old for new, old in cells)
    return replace(table, columns=columns)


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, str):
        return unicodedata.normalize("NFC", str(value).strip()) or None
    if value is None or type(value) is int:
        return value
    if isinstance(value, (bool, np.bool_, np.timedelta64)):
        return str(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, (Real, Decimal)):
        return _cell(float(value))
    if isinstance(value, bytes):
        return _cell(value.decode(errors="replace"))
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' empty cells
        return None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, (complex, np.complexfloating)):
        raise InputError(
            f"A cell holds the complex number {value}. "
            "Give the real and imaginary parts as separate columns."
        )
    if isinstance(value, (list, tuple, set, dict)) or getattr(value, "ndim", 0):
        raise InputError(
            f"A cell holds a whole {type(value).__name__}. Give each of its values a column, "
            "with the same number of values in every row."
        )
    if isinstance(value, np.datetime64):
        return _cell(value.astype("M8[us]").item())
    return _cell(np.asarray(value).item()) if hasattr(value, "__array__") else str(value)
