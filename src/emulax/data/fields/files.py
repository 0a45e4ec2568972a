"""A table of runs with a column that names a file for each: a mesh, or a table of points."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from emulax.data import names
from emulax.data.fields.bundle import Bundle, Stored, coordinate_names, ragged
from emulax.data.fields.domains import Points
from emulax.data.fields.meshes import is_mesh, read_mesh
from emulax.data.fields.tabular import long_bundle, side_of
from emulax.data.readers import read_table
from emulax.data.readers.stack import stack
from emulax.data.table import Table
from emulax.errors import InputError, listed, suggestion

logger = logging.getLogger(__name__)

Paths = list[Path | None]


def listed_files(
    table: Table, folder: Path, ignored: Sequence[str] = ()
) -> tuple[Table, Paths] | None:
    """The table less its column of files, and each run's file. A missing one is None."""

    def path(cell: object) -> Path | None:
        if not isinstance(cell, str) or "." not in cell:
            return None
        file = folder / cell.replace("\\", "/")
        # Path.is_file raises for a remark that is too long to be a name.
        return file if os.path.isfile(file) else None  # noqa: PTH113

    text = {k: v for k, v in table.columns.items() if v.dtype == object and k not in ignored}
    found = [name for name, column in text.items() if any(map(path, column[:50]))]
    if len(found) > 1:
        raise InputError(
            f"{listed(map(repr, found))} all name files. --ignore all but the results."
        )
    if not found:
        for name, column in text.items():
            if isinstance(column[0], str) and column[0].lower().endswith((".csv", ".vtk", ".vtu")):
                raise InputError(
                    f"{table.source}, column {name!r}: there is no file {folder / column[0]}. "
                    "Paths count from the table's folder."
                )
        return None
    paths = list(map(path, table.columns[found[0]]))
    if absent := [table.where(row) for row, each in enumerate(paths) if each is None]:
        logger.warning(f"{len(absent):,} of {len(paths):,} runs have no file: {listed(absent, 3)}.")
    return replace(table, columns={k: v for k, v in table.columns.items() if k != found[0]}), paths


def files_bundle(
    table: Table,
    paths: Paths,
    needed: Sequence[str],
    optional: Sequence[str] = (),
    *,
    along: Sequence[str] = (),
    sides: Sequence[str] = (),
    on_cells: bool = False,
    decimal: str | None = None,
) -> Bundle:
    """Read the `needed` fields from every file, and the `optional` ones if the first has them."""
    if is_mesh(next(filter(None, paths))):
        bundle = _of_meshes(table, paths, needed, optional, on_cells)
    else:
        bundle = _of_tables(table, paths, needed, optional, along, sides, decimal)
    return replace(bundle, files=tuple(filter(None, paths)))


def _of_tables(
    table: Table,
    paths: Paths,
    needed: Sequence[str],
    optional: Sequence[str],
    along: Sequence[str],
    sides: Sequence[str],
    decimal: str | None,
) -> Bundle:
    parts = {run: read_table(path, decimal=decimal) for run, path in enumerate(paths) if path}
    first = next(iter(parts.values()))
    fields = _chosen(first.columns, needed, optional, first.source)
    spare = [name for name in first.columns if name not in fields]
    if not spare:
        raise InputError(f"{first.source} has no column beside {listed(fields)} to give positions.")
    required = along[:-1] if sides else along  # branches may show by their order, without labels
    along = _chosen(first.columns, required, along[len(required) :], first.source) or spare[:1]
    kept = [
        name
        for name, column in first.columns.items()
        if name in (*along, *fields) or column.dtype == object
    ]

    def narrowed(part: Table) -> Table:
        own = _chosen(part.columns, kept, (), part.source)
        return replace(part, columns={name: part.columns[name] for name in own})

    whole = stack(list(map(narrowed, parts.values())))
    whole = replace(whole, source=f"the files of {table.source}")
    owner = np.repeat(np.arange(len(parts)), list(map(len, parts.values())))
    side = side_of(whole, along, [name for name in kept if name in spare and name not in along])
    if sides:
        side = (along[-1], list(sides)) if len(along) > 1 else None
    bundle = long_bundle(whole, owner, [n for n in along if not side or n != side[0]], fields, side)
    place = {run: index for index, run in enumerate(parts)}

    def spread(array: np.ndarray) -> np.ndarray:
        return ragged([array[place[run]] if run in place else None for run in range(len(paths))])

    return replace(
        bundle,
        table=table,
        count=len(paths),
        fields={name: Stored(spread(each.array)) for name, each in bundle.fields.items()},
        domain=Points(spread(bundle.domain.points)),
        long=None,
    )


def _chosen(
    present: dict, needed: Sequence[str], optional: Sequence[str], source: str
) -> list[str]:
    for name in needed:
        if names.find(name, present) is None:
            hint = suggestion(name, present) if present else "It holds no values."
            raise InputError(f"There is no {name!r} in {source} or in the table of runs. {hint}")
    return [found for name in (*needed, *optional) if (found := names.find(name, present))]


def _of_meshes(
    table: Table, paths: Paths, needed: Sequence[str], optional: Sequence[str], on_cells: bool
) -> Bundle:
    files = {run: read_mesh(path) for run, path in enumerate(paths) if path}
    start, first = next(iter(files.items()))
    if needed:
        on_cells |= not names.find(needed[0], first.point_data) and bool(first.cell_data)
    elsewhere = first.values(not on_cells).keys() - first.values(on_cells).keys()
    if astray := [name for name in needed if names.find(name, elsewhere)]:
        raise InputError(
            f"{listed(astray)}: a model's fields are all point data, or all cell data."
        )
    fields = _chosen(first.values(on_cells), needed, optional, str(paths[start]))
    sampled = {run: file.sampled(on_cells) for run, file in files.items()}

    def joined(arrays: dict[int, np.ndarray]) -> np.ndarray:
        for run, array in arrays.items():
            if array.shape[1:] != arrays[start].shape[1:]:
                raise InputError(f"{paths[run]} and {paths[start]} differ in axes or channels.")
        return ragged([arrays.get(run) for run in range(len(paths))])

    def stored(name: str) -> Stored:
        values = {run: file.values(on_cells) for run, file in files.items()}
        array = joined(
            {run: own[_chosen(own, [name], (), str(paths[run]))[0]] for run, own in values.items()}
        )
        return Stored(array, int(np.prod(array.shape[2:])) * (array.shape[2:] > (1,)))

    points = joined({run: each[1] for run, each in sampled.items()})
    if not np.nan_to_num(points[..., 2:]).any():
        points = points[..., :2]  # formats add a z to flat meshes
    weights = {run: each[2] for run, each in sampled.items() if each[2] is not None}
    domain = Points(points, np.nan_to_num(joined(weights)) if len(weights) == len(files) else None)
    meshes = [sampled[run][0] if run in sampled else None for run in range(len(paths))]
    values, along = {name: stored(name) for name in fields}, coordinate_names(domain)
    return Bundle(table, len(paths), values, domain, along, meshes=meshes, optional=True)
