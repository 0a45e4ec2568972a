"""Take some of the runs of a table or of arrays, in the form that `fit` reads."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from emulax.data import cells, names
from emulax.data.bookkeeping import run_numbers
from emulax.data.fields.coordinates import locate
from emulax.data.fields.sources import Source, holds_fields
from emulax.data.readers.containers import Named
from emulax.data.roles import Request, assign
from emulax.data.splits import groups_of, repeats
from emulax.data.summaries import without_summaries
from emulax.data.table import Table


class Divisible(NamedTuple):
    groups: np.ndarray
    take: Callable[[np.ndarray], Any]
    roles: dict[str, Any]
    """Options of `fit` that all the runs decide, and a part of them might decide otherwise."""


def divisible(source: Source, request: Request) -> Divisible:
    arrays = source.arrays()
    if arrays and holds_fields(arrays, request):
        source.check_single()
        return _of_arrays(arrays, source.name, request)
    return _of_table(without_summaries(source.table("x")), request)


def _groups(x: np.ndarray, ties: list[np.ndarray]) -> np.ndarray:
    declared = [run_numbers(np.ravel(each)) for each in ties]
    return groups_of(x, repeats(np.column_stack(declared)) if ties else None)


def _of_table(table: Table, request: Request) -> Divisible:
    roles = assign(table, request, classes=True)

    def take(rows: np.ndarray) -> Table:
        own = {name: column[rows] for name, column in table.columns.items()}
        return replace(table, columns=own, where=lambda row: table.where(int(rows[row])))

    x = np.column_stack([cells.labels(table.columns[name])[1] for name in roles.inputs])
    decided = {
        "inputs": roles.inputs,
        "categorical": sorted(roles.categories),
        "group": roles.group,
    }
    return Divisible(_groups(x, [table.columns[name] for name in roles.group]), take, decided)


def _of_arrays(arrays: Named, source: str, request: Request) -> Divisible:
    outputs = names.select(request.outputs, arrays, source)
    count = len(arrays[outputs[0]])
    shared = arrays.keys() - locate(arrays, source).others.keys() | {"time"}
    own = {
        name: np.asarray(array)
        for name, array in arrays.items()
        if array.shape[:1] == (count,) and (name not in shared or array.ndim == 3)
    }
    numeric = [k for k, v in own.items() if k not in outputs and v.dtype.kind in "biuf"]
    x = np.hstack([np.zeros((count, 1), np.uint8), *(own[k].reshape(count, -1) for k in numeric)])
    groups = _groups(x, [own[name] for name in names.select(request.group, own, source)])
    return Divisible(groups, lambda rows: arrays | {k: v[rows] for k, v in own.items()}, {})
