"""Give names to the columns of bare arrays, so that they can be read as any table is."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emulax.data.readers import read_table
from emulax.data.table import Table
from emulax.errors import InputError, listed


def is_array(data: object) -> bool:
    """Whether the data has columns by position, not by name."""
    if isinstance(data, list | tuple):
        return not all(isinstance(item, str | os.PathLike) for item in data)
    named = isinstance(data, dict | str | os.PathLike | Mapping | Table) or hasattr(data, "iloc")
    return not named


def as_table(data: Any, names: Sequence[str] | str, **reading: Any) -> Table:
    """Read any source. An array's columns get `names`, or that stem and a number."""
    if hasattr(data, "iloc") and data.ndim == 1 and not isinstance(names, str) and names[0] in data:
        data = data.to_dict()  # one row of a DataFrame
    if not is_array(data):
        return read_table(data, **reading)
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return read_table({key: [row.get(key) for row in data] for key in keys})
    array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if array.dtype.names:
        return read_table({name: array[name] for name in array.dtype.names})
    if array.ndim < 2:
        one_row = not isinstance(names, str) and len(names) > 1
        array = array.reshape((1, -1) if one_row else (-1, 1))
    if isinstance(names, str):
        count = array.shape[1]
        names = ["y"] if (names, count) == ("y", 1) else [f"{names}{i}" for i in range(count)]
    if array.ndim != 2 or array.shape[1] != len(names):
        raise InputError(
            f"Expected an array of rows by {len(names)} columns ({listed(names)}), "
            f"not one of shape {np.shape(data)}."
        )
    return read_table(dict(zip(names, array.T, strict=True)))


def joined(inputs: Table, outputs: Table) -> Table:
    if len(inputs) != len(outputs):
        raise InputError(f"The inputs have {len(inputs)} rows and the outputs {len(outputs)}.")
    if both := inputs.columns.keys() & outputs.columns.keys():
        raise InputError(f"{listed(map(repr, sorted(both)))} is both an input and an output.")
    columns, units = inputs.columns | outputs.columns, inputs.units | outputs.units
    return Table(columns, inputs.source, units, inputs.where)
