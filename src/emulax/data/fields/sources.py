"""Open whatever holds runs, and say whether they are a plain table or have fields."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from emulax.data import names
from emulax.data.arrays import as_table, is_array
from emulax.data.fields import tabular
from emulax.data.fields.arrays import array_names, query_bundle, training_bundle
from emulax.data.fields.bundle import Bundle, Layout, coordinate_names
from emulax.data.fields.coordinates import as_array, has_coordinates, key_of, locate
from emulax.data.fields.domains import Domain
from emulax.data.fields.files import files_bundle, listed_files
from emulax.data.fields.meshes import is_mesh
from emulax.data.queries import find_columns
from emulax.data.readers.containers import Named, arrays_at
from emulax.data.roles import Request, runs_of
from emulax.data.schema import Schema, Variable
from emulax.data.summaries import without_summaries
from emulax.data.table import Table
from emulax.errors import InputError, listed


@dataclass(frozen=True)
class Source:
    data: Any
    sheet: str | None = None
    decimal: str | None = None

    @property
    def paths(self) -> list[Path]:
        given = self.data if isinstance(self.data, list | tuple) else [self.data]
        return [Path(each).expanduser() for each in given if isinstance(each, str | os.PathLike)]

    @property
    def name(self) -> str:
        return self.paths[0].name if self.paths else "the data"

    @property
    def folder(self) -> Path:
        """Where the paths in a table count from."""
        if len({path.parent for path in self.paths}) > 1:
            raise InputError("Tables that name files must lie in one folder.")
        return self.paths[0].parent if self.paths else Path()

    def arrays(self) -> Named | None:
        return None if self._arrays is None else dict(self._arrays)

    @functools.cached_property
    def _arrays(self) -> Named | None:
        arrays = arrays_at(self.paths[0]) if self.paths else None
        if isinstance(self.data, Mapping):
            arrays = self.data
        if arrays is None:
            return None
        return {str(key): as_array(key, value, self.name) for key, value in arrays.items()}

    def check_single(self) -> None:
        if len(self.paths) > 1:
            raise InputError("Fields are read from one file of arrays. Join these files first.")

    def table(self, columns: Sequence[str] | str) -> Table:
        return as_table(self.data, columns, sheet=self.sheet, decimal=self.decimal)


def _words(patterns: str | Sequence[str]) -> list[str]:
    joined = patterns if isinstance(patterns, str) else ",".join(map(str, patterns))
    return [word.strip() for word in joined.split(",") if word.strip()]


def training_source(source: Source, request: Request, *, insist: bool) -> Bundle | Table:
    """With `insist`, any array of several columns may be a field."""
    arrays = source.arrays()
    wide = arrays and not request.along and any(array.ndim > 1 for array in arrays.values())
    if arrays and wide and (insist or holds_fields(arrays, request)):
        source.check_single()
        return _of_arrays(arrays, source.name, request)
    if source.paths and source.paths[0].suffix.lower() in (".vtk", ".vtu", ".msh", ".xdmf"):
        raise InputError("Give a table with a row for each run, and a column that names its mesh.")
    table = source.table("x")
    try:
        names.select(request.outputs, table.columns, table.source)
        absent = False
    except InputError:
        absent = True
    if not (absent or request.along):
        return table
    table = without_summaries(table)
    ignored = names.select(request.ignore, table.columns, table.source)
    if absent and (found := listed_files(table, source.folder, ignored)):
        wanted = _words(request.outputs) + _words(request.inputs or ())
        needed = [
            name for name in wanted if not names.find(name, table.columns) and "*" not in name
        ]
        return files_bundle(*found, needed, along=_words(request.along), decimal=source.decimal)
    if not request.along:
        return table
    along = _words(request.along)
    stems = {name.rstrip("_* ") for name in _words(request.outputs) + _words(request.inputs or ())}
    curves = {k: v for k, v in tabular.positioned(table.columns).items() if names.find(k, stems)}
    if curves and not names.find(along[0], table.columns):
        return tabular.wide_bundle(table, along[0], curves)
    chosen = (
        names.select(each, table.columns, table.source)
        for each in (request.along, request.outputs, request.group)
    )
    return tabular.long_training_bundle(table, *chosen, ignored)


def holds_fields(arrays: Named, request: Request) -> bool:
    named = [arrays[key] for name in _words(request.outputs) if (key := names.find(name, arrays))]
    lengths = {len(array) for array in arrays.values() if array.ndim}
    return (
        request.trajectories
        or any(array.ndim > 2 for array in arrays.values())
        or any(array.shape[1:] > (1,) for array in named)
        or (has_coordinates(arrays) and len(lengths) > 1)
    )


def _of_arrays(arrays: Named, source: str, request: Request) -> Bundle:
    for name in _words(request.ignore):
        arrays.pop(names.find(name, arrays) or "", None)
    located = locate(arrays, source)
    if not (outputs := array_names(request.outputs, located.others, source)):
        raise InputError(f"Name the arrays to predict with --outputs: {listed(located.others)}.")
    if request.inputs is not None:
        inputs = [name for name in _words(request.inputs) if name.casefold() != "points"]
        kept = array_names([*inputs, *_words(request.group)], located.others, source)
        kept += [*outputs, *filter(None, (key_of(name, arrays) for name in ("time", "status")))]
        located = located._replace(others={k: v for k, v in located.others.items() if k in kept})
    return training_bundle(located, source, outputs, request.trajectories)


def query_source(
    source: Source, schema: Schema, layout: Layout, home: Domain, wanted: Sequence[Variable]
) -> Bundle:
    """Read the `wanted` variables, as far as the source has them."""
    fields = [each.name for each in wanted if each.kind == "field"]
    scalars = [each for each in schema.inputs if each.kind != "field"]
    given = [each.name for each in schema.inputs if each.kind == "field"]
    given += [each.name for each in schema.outputs if layout.time_step]
    if is_array(source.data) and len(given) == 1 and not scalars:
        source = replace(source, data={given[0]: source.data})
    arrays = source.arrays()
    if arrays is not None:
        as_columns = all(array.ndim <= 1 for array in arrays.values())
        long = (
            as_columns
            and layout.along != coordinate_names(home)
            and names.find(layout.along[0], arrays)
        )
        if not long and (has_coordinates(arrays) or given or not as_columns):
            source.check_single()
            return query_bundle(arrays, source.name, schema, layout, home, wanted)
    options: dict[str, Any] = {
        "along": layout.along,
        "sides": layout.sides,
        "on_cells": layout.on_cells,
    }
    if (
        arrays is None
        and source.paths
        and all(path.is_file() and is_mesh(path) for path in source.paths)
    ):
        table = Table({}, source.name, where=lambda run: str(source.paths[run]))
        return files_bundle(table, list(source.paths), given, fields, **options)
    table = source.table([each.name for each in scalars])
    along = [names.find(name, table.columns) for name in layout.along]
    numeric = along[:-1] if layout.sides else along
    if all(numeric):
        group = [found for name in layout.runs if (found := names.find(name, table.columns))]
        runs = runs_of(table, [*group, *filter(None, find_columns(table, scalars))])
        side = (along[-1], layout.sides) if layout.sides and along[-1] else None
        present = [found for name in fields if (found := names.find(name, table.columns))]
        return tabular.long_bundle(table, runs, [each for each in numeric if each], present, side)
    if found := listed_files(table, source.folder):
        return files_bundle(*found, given, fields, **options, decimal=source.decimal)
    if curves := {k: v for k, v in tabular.positioned(table.columns).items() if k in fields}:
        return tabular.wide_bundle(table, layout.along[0], curves)
    if layout.moving:
        raise InputError(
            f"Each run of this model has a geometry of its own, and {table.source} gives none. Add "
            "a column of mesh files, or give arrays with `points`."
        )
    results = [each.name for each in schema.outputs]
    wide = {
        name for k, v in tabular.positioned(table.columns).items() if k in results for name in v
    }
    table = replace(table, columns={k: v for k, v in table.columns.items() if k not in wide})
    return Bundle(table, len(table), {}, home, layout.along)
