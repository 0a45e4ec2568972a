"""Read the runs that a fitted model is asked about, or scored on."""

import numpy as np

from emulax.data import cells, names
from emulax.data.fields import curves
from emulax.data.fields.bundle import Bundle, Layout, Stored
from emulax.data.fields.domains import Domain, Grid
from emulax.data.fields.runs import FieldRuns, chunks, finite
from emulax.data.fields.screening import refuse_code
from emulax.data.fields.sources import Source, query_source
from emulax.data.fields.training import settled
from emulax.data.queries import find_columns, query
from emulax.data.schema import Schema, Variable
from emulax.data.status import is_status, reported_failures
from emulax.data.table import Table
from emulax.errors import InputError, listed


def query_runs(
    source: Source,
    schema: Schema,
    layout: Layout,
    home: Domain,
    *,
    scored: bool,
    accept: tuple[float, ...] = (),
) -> tuple[FieldRuns, Bundle]:
    """`scored` runs bring their results. An output that they lack is all NaN."""
    stepping = layout.time_step is not None
    bundle = settled(
        query_source(
            source, schema, layout, home, schema.inputs + schema.outputs * (scored or stepping)
        )
    )
    bundle = conformed(bundle, schema, layout, home)
    steps = np.diff(bundle.time) if bundle.time is not None else []
    if stepping and len(steps) and not np.allclose(steps, layout.time_step or 0, rtol=1e-3, atol=0):
        raise InputError(
            f"The frames in {bundle.table.source} are {steps[0]:g} apart, but the model steps by "
            f"{layout.time_step:g}. Resample them."
        )
    results = [each for each in schema.outputs if each.kind == "field"]
    given = [[each for each in schema.inputs if each.kind == "field"], results * stepping]
    inputs, states = ([_field(bundle, each) for each in role] for role in given)
    domain = bundle.domain if inputs or states or layout.moving else home
    if curves.is_curve(bundle) and isinstance(home, Grid):
        domain, everyone = home, np.arange(bundle.count)
        inputs, states = (
            [
                curves.resampled(
                    bundle, _key(bundle, each), everyone, home, schema.missing, extend=True
                )
                for each in role
            ]
            for role in given
        )
    scalars = schema.scalars
    x = (
        query(bundle.table, scalars.inputs, schema.missing)
        if scalars.inputs
        else np.empty((bundle.count, 0))
    )
    y, outputs = np.full((bundle.count, len(scalars.outputs)), np.nan), []
    if scored:
        y, outputs = _results(bundle, schema, accept)
        if stepping and {each.frames for each in outputs} != {max(outputs[0].frames, 2)}:
            raise InputError(f"{bundle.table.source} must hold whole trajectories, to be scored.")
    return FieldRuns(x, y, inputs, states, outputs, domain, bundle.domain, schema.missing), bundle


def conformed(bundle: Bundle, schema: Schema, layout: Layout, home: Domain) -> Bundle:
    """With the model's branches. Other units or axes than its own are refused."""
    measured = [
        Variable(name, unit=unit) for name, unit in zip(layout.along, layout.units, strict=True)
    ]
    measured += [each for each in schema.inputs + schema.outputs if each.kind == "field"]
    header = dict.fromkeys([*bundle.along, *bundle.fields], np.zeros(0))
    find_columns(Table(header, bundle.table.source, bundle.units), measured)  # refuses other units
    if curves.is_curve(bundle) and isinstance(home, Grid):
        bundle = curves.with_sides(bundle, layout.sides)
    axes = [
        len(d.axes) if isinstance(d, Grid) else d.points.shape[-1] for d in (bundle.domain, home)
    ]
    if axes[0] != axes[1]:
        raise InputError(
            f"The points in {bundle.table.source} have {axes[0]} axes, and the model's {axes[1]}."
        )
    return bundle


def _results(bundle: Bundle, schema: Schema, accept: tuple) -> tuple[np.ndarray, list[Stored]]:
    table, fields = bundle.table, [each for each in schema.outputs if each.kind == "field"]
    columns = find_columns(table, schema.scalars.outputs)
    if not any(columns) and not any(names.find(each.name, bundle.fields) for each in fields):
        wanted = listed(each.name for each in schema.outputs)
        raise InputError(f"{table.source} has none of {wanted}, to score against.")
    y = np.full((bundle.count, len(columns)), np.nan)
    for place, name in enumerate(columns):
        if name:
            y[:, place] = cells.numbers(table.columns[name], schema.missing).values
    outputs = [_field(bundle, each, needed=False) for each in fields]
    for variable, stored in zip(fields, outputs, strict=True):
        first = next(chunks(np.arange(bundle.count), bundle.domain.size * stored.frames))
        refuse_code(finite(stored.read(first), schema.missing), variable.name, table.source, accept)
    return y, outputs


def failed_runs(bundle: Bundle, schema: Schema) -> np.ndarray:
    """Those that a status column marks."""
    failed, inputs = np.zeros(bundle.count, bool), [each.name for each in schema.inputs]
    for name, column in bundle.table.columns.items():
        if is_status(name, column) and not names.find(name, inputs):
            failed |= reported_failures(name, column)
    return failed


def _key(bundle: Bundle, variable: Variable) -> str:
    if (key := names.find(variable.name, bundle.fields)) is None:
        raise InputError(
            f"{bundle.table.source} has no field {variable.name!r}, which the model needs."
        )
    return key


def _field(bundle: Bundle, variable: Variable, *, needed: bool = True) -> Stored:
    if not needed and names.find(variable.name, bundle.fields) is None:
        shape = bundle.count, bundle.domain.size, max(variable.channels, 1)
        return Stored(np.broadcast_to(np.nan, shape), variable.channels)
    stored = bundle.fields[_key(bundle, variable)]
    if max(stored.channels, 1) != max(variable.channels, 1):
        raise InputError(
            f"{variable.name!r} in {bundle.table.source} has {max(stored.channels, 1)} channels, "
            f"and the model needs {max(variable.channels, 1)}."
        )
    return stored
