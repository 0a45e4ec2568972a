"""Take some of the runs of a table or of arrays, in the form that `fit` reads."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from emulax.data import cells, names
from emulax.data.fields.coordinates import locate
from emulax.data.fields.sources import Source, holds_fields
from emulax.data.roles import Request, assign, run_numbers
from emulax.data.splits import groups_of, repeats
from emulax.data.summaries import without_summaries


def divisible(source: Source, request: Request) -> tuple[np.ndarray, Callable[[np.ndarray], Any]]:
    """Each run's group, and a function from rows to their data."""
    arrays = source.arrays()
    if arrays and holds_fields(arrays, request):
        source.check_single()
        count = len(arrays[names.select(request.outputs, arrays, source.name)[0]])
        shared = arrays.keys() - locate(arrays, source.name).others.keys() | {"time"}
        own = {
            name: np.asarray(array)
            for name, array in arrays.items()
            if array.shape[:1] == (count,) and (name not in shared or array.ndim == 3)
        }
        outputs, ties = (
            names.select(request.outputs, arrays, source.name),
            names.select(request.group, own, source.name),
        )
        given = [
            a.reshape(count, -1)
            for name, a in own.items()
            if name not in outputs and a.dtype.kind in "biuf"
        ]
        columns, x = own, np.hstack([np.zeros((count, 1), np.uint8), *given])

        def taken(rows: np.ndarray) -> Any:
            return arrays | {name: array[rows] for name, array in own.items()}

    else:
        table = without_summaries(source.table("x"))
        options = {
            key: getattr(request, key)
            for key in ("inputs", "ignore", "categorical", "group", "missing")
        }
        roles = assign(table, request.outputs, **options, classes=True)
        columns, ties = table.columns, roles.group
        x = np.column_stack([cells.labels(columns[name])[1] for name in roles.inputs])

        def taken(rows: np.ndarray) -> Any:
            own = {name: column[rows] for name, column in table.columns.items()}
            return replace(table, columns=own, where=lambda row: table.where(int(rows[row])))

    declared = (
        repeats(np.column_stack([run_numbers(np.ravel(columns[name])) for name in ties]))
        if ties
        else None
    )
    return groups_of(x, declared), taken
