"""Dicts of columns and DataFrames."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from emulax.data.readers import limits
from emulax.data.readers.cells import from_array, from_objects, with_numbers
from emulax.data.readers.naming import unique_names, units_in
from emulax.data.table import Table
from emulax.errors import InputError, listed

if TYPE_CHECKING:
    import pandas as pd

_FLOAT = np.dtype(np.float64)


def read_mapping(
    mapping: Mapping[Any, Any], source: str = "the data", decimal: str | None = None
) -> Table:
    """Scalars are broadcast, and a value `cp` of shape (n, k) gives cp_0 to cp_{k-1}."""
    if columns := _ready(mapping):
        return Table(columns, source, units_in(columns))

    arrays = [(str(key).strip(), _array(key, value, source)) for key, value in mapping.items()]
    lengths = {len(array) for _, array in arrays if array.ndim}
    if len(lengths) > 1 or any(array.ndim > 2 for _, array in arrays):
        shapes = listed((f"{name} {array.shape}" for name, array in arrays if array.ndim), 12)
        raise InputError(
            f"The arrays in {source} need shapes (n,) or (n, k) with the same n, but are: {shapes}."
        )
    rows = max(lengths, default=1)
    limits.check_shape(rows, sum(a.shape[1] if a.ndim == 2 else 1 for _, a in arrays), source)
    named = []
    for name, array in arrays:
        if array.ndim == 2:
            named += [(f"{name}_{i}", column) for i, column in enumerate(array.T)]
        else:
            named.append((name, array if array.ndim else np.repeat(array, rows)))
    names = unique_names([name for name, _ in named], source)
    columns = {name: from_array(array) for name, (_, array) in zip(names, named, strict=True)}
    return with_numbers(Table(columns, source, units_in(names)), decimal)


def read_frame(
    frame: "pd.DataFrame", source: str = "the data", decimal: str | None = None
) -> Table:
    """Named levels of the index come first, as columns."""
    limits.check_shape(*frame.shape, source)
    index = [
        (name, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    named = [*index, *frame.items()]
    names = unique_names([str(name).strip() for name, _ in named], source)
    series = {name: values for name, (_, values) in zip(names, named, strict=True)}
    columns = {name: _from_series(values) for name, values in series.items()}
    labels = {name for name, values in series.items() if values.dtype.name == "category"}
    return with_numbers(Table(columns, source, units_in(names)), decimal, labels)


def _ready(mapping: Mapping[Any, Any]) -> dict[str, np.ndarray] | None:
    """The columns if they need no conversion, which keeps a one-row prediction quick."""
    columns = {}
    for name, value in mapping.items():
        if type(name) is not str or not name or name != name.strip():
            return None
        if isinstance(value, float) or (type(value) is int and abs(value) < 2**63):
            columns[name] = np.array((value,))
        elif type(value) is np.ndarray and value.dtype is _FLOAT and value.ndim == 1:
            columns[name] = value
        else:
            return None
    return columns if len(set(map(len, columns.values()))) == 1 else None


def _array(name: object, value: Any, source: str) -> np.ndarray:
    if hasattr(value, "isna") and getattr(value, "ndim", 0) == 1:
        return _from_series(value)
    if isinstance(value, np.ma.MaskedArray):
        return np.array(value.tolist(), dtype=object)
    try:
        # NumPy would turn the numbers in a list into text if one word were among them.
        array = np.array(value, dtype=object) if isinstance(value, (list, tuple)) else value
        return np.asarray(array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name!r} in {source} is not an array, a list or a number.") from error


def _from_series(series: "pd.Series | pd.Index") -> np.ndarray:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufc":
        return from_array(series.to_numpy())
    label = series.dtype.name == "category"
    cells = zip(series.astype(object).tolist(), np.asarray(series.isna()), strict=True)
    return from_objects([None if empty else str(cell) if label else cell for cell, empty in cells])
