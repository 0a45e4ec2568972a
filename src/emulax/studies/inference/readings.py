"""Measurements as single readings, each a weighted sum of a response's columns."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from emulax.data import cells, names
from emulax.data.fields import tabular
from emulax.data.fields.domains import Points
from emulax.data.fields.queries import conformed
from emulax.data.fields.sources import Source, query_source
from emulax.data.fields.transfer import stencil
from emulax.data.queries import find_columns, query
from emulax.data.roles import is_bookkeeping
from emulax.data.schema import Variable
from emulax.data.summaries import without_summaries
from emulax.data.table import Table
from emulax.data.values import Values
from emulax.errors import InputError, listed, suggestion
from emulax.studies.response import AbstractResponse

MOST_READINGS = 4000


class Readings(NamedTuple):
    known: list[int]
    """The inputs that the measurements give."""
    conditions: np.ndarray
    """Their distinct settings."""
    setting: np.ndarray
    """From here on, each has an entry for every reading."""
    experiment: np.ndarray
    output: np.ndarray
    group: np.ndarray
    """The output, or the curve that it is a point of."""
    values: np.ndarray
    stds: np.ndarray
    """NaN, unless the measurements state one."""
    places: np.ndarray
    weights: np.ndarray
    coordinates: dict[str, np.ndarray]
    """Where it was taken: the known inputs, and its position on a field or curve."""
    labels: np.ndarray

    def inputs(self, x: np.ndarray) -> np.ndarray:
        """Each row under each setting."""
        x = np.repeat(x[:, None], len(self.conditions), axis=1)
        x[..., self.known] = self.conditions
        return x.reshape(-1, x.shape[-1])

    def of(self, y: Values) -> Values:
        """From the response to `inputs`, rows by readings."""
        y = y.reshape(-1, len(self.conditions) * y.shape[1])
        places = self.places + self.setting[:, None] * (y.shape[1] // len(self.conditions))
        return (y[:, places] * self.weights).sum(axis=2)


class _Part(NamedTuple):
    """The readings of one output."""

    output: str
    experiment: np.ndarray
    values: np.ndarray
    stds: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    position: dict[str, np.ndarray]


def read(
    observed: Any, response: AbstractResponse, sheet: str | None, decimal: str | None
) -> Readings:
    model, source = response.model, Source(observed, sheet, decimal)
    if model.kind == "fields":
        table, parts = _fields(source, response)
    else:
        table, parts = without_summaries(source.table(model.outputs)), []
    variables = response.space.variables
    numbers = [each for each in model.schema.outputs if each.name in response.scalars]
    columns = find_columns(table, [*variables, *numbers])
    known = [place for place, name in enumerate(columns[: len(variables)]) if name]
    positions = {
        k: v for each in tabular.positioned(response.scalars).values() for k, v in each.items()
    }
    spare = table.columns.keys() - set(columns)
    for variable, name in zip(numbers, columns[len(variables) :], strict=True):
        if name:
            spreads = names.find(f"{names.split_unit(name)[0]}_std", spare)
            columns.append(spreads)
            own = [variable, *map(Variable, filter(None, [spreads]))]
            values, *stds = query(table, own, model.schema.missing).T
            rows, ones = np.arange(len(table)), np.ones((len(table), 1), int)
            position = (
                {"position": ones[:, 0] * positions[variable.name]}
                if variable.name in positions
                else {}
            )
            own = stds[0] if stds else np.nan * rows, ones * response.scalars[variable.name], ones
            parts.append(_Part(variable.name, rows, values, *own, position))
    for name, column in table.columns.items():
        if name not in columns and not is_bookkeeping(name, column):
            hint = suggestion(name, [*model.outputs, *model.inputs])
            raise InputError(
                f"{table.source} has {name!r}, which the model neither takes nor predicts "
                f"as a number. {hint}"
            )
    count = 1 + max((part.experiment.max(initial=0) for part in parts), default=0)
    given = query(table, [variables[i] for i in known], ()) if known else np.zeros((count, 0))
    return _joined(parts, table, known, given, response)


def _joined(
    parts: list[_Part],
    table: Table,
    known: list[int],
    given: np.ndarray,
    response: AbstractResponse,
) -> Readings:
    values = np.concatenate([[], *(part.values for part in parts)])
    if not 0 < (taken := ~np.isnan(values)).sum() <= MOST_READINGS:
        raise InputError(
            f"{table.source} has {taken.sum():,} readings of {listed(response.model.outputs)}, and "
            f"infer takes 1 to {MOST_READINGS:,}."
        )

    def every(arrays: Any) -> np.ndarray:
        return np.concatenate(list(arrays))[taken]

    width = max(part.places.shape[1] for part in parts)

    def widened(array: np.ndarray, mode: Any) -> np.ndarray:
        return np.pad(array, ((0, 0), (0, width - array.shape[1])), mode)

    experiment = every(part.experiment for part in parts)
    output = every(np.full(len(part.values), part.output, object) for part in parts)
    inputs, given = [response.space.names[place] for place in known], given[experiment]
    for reading, column in np.argwhere(np.isnan(given))[:1]:
        raise InputError(
            f"{table.source}, {table.where(experiment[reading])}, column {inputs[column]!r}: "
            "a known condition is empty. Fill it in, or leave the column out to infer it."
        )
    if np.any((stds := every(part.stds for part in parts)) < 0):
        raise InputError(f"{table.source} gives {output[stds < 0][0]!r} a negative std.")
    conditions, setting = np.unique(given, axis=0, return_inverse=True)
    coordinates = dict(zip(inputs, given.T, strict=True)) | {
        name: every(part.position.get(name, np.zeros(len(part.values))) for part in parts)
        for name in {name: None for part in parts for name in part.position}
    }
    stems = {column: stem for stem, own in response.curves.items() for column in own}
    labels = [f"{name} in {table.where(row)}" for name, row in zip(output, experiment, strict=True)]
    return Readings(
        known,
        conditions,
        setting.ravel(),
        experiment,
        output,
        np.array([stems.get(response.columns[name].start, name) for name in output], object),
        values[taken],
        stds,
        every(widened(part.places, "edge") for part in parts),
        every(widened(part.weights, "constant") for part in parts),
        coordinates,
        np.array(labels),
    )


def _fields(source: Source, response: AbstractResponse) -> tuple[Table, list[_Part]]:
    """The conditions and single numbers of each experiment, and the readings of its fields."""
    model = response.model
    schema, home = model.schema, model.forecaster.coder.home
    bundle = query_source(
        source, schema, model.layout, model.domain, schema.inputs + schema.outputs
    )
    bundle = conformed(bundle, schema, model.layout, model.domain)
    raw = bundle.domain.points
    raw = np.broadcast_to(raw, (bundle.count, *raw.shape[-2:]))
    fields, parts = [each for each in schema.outputs if each.kind == "field"], []
    for variable in fields:
        if (key := names.find(variable.name, bundle.fields)) is None:
            continue
        values = bundle.fields[key].read(np.arange(bundle.count))[:, 0]
        values = np.where(np.isin(values, schema.missing) | np.isinf(values), np.nan, values)
        run, point, channel = np.nonzero(~np.isnan(values) & ~np.isnan(raw[..., :1]))
        unit = model.frame.unit(Points(raw[run, point]))
        places, weights = stencil(home, unit.points)
        weights = weights * ~model.forecaster.coder.hole[places]
        if np.any(lost := model.frame.outside(unit, home) | (weights.sum(axis=1) < 0.5)):
            raise InputError(
                f"{source.name} has {key!r} at {raw[run, point][lost][0]}, outside the domain."
            )
        places = np.where(
            weights != 0, places, places[np.arange(len(run)), weights.argmax(1), None]
        )
        places = response.columns[variable.name].start + places * values.shape[2] + channel[:, None]
        stds = np.full(len(run), np.nan)
        if bundle.long and (spreads := names.find(f"{key}_std", bundle.long[0].columns)):
            stds = cells.numbers(bundle.long[0].columns[spreads]).values[bundle.long[1][run, point]]
        position = dict(zip(model.layout.along, raw[run, point].T, strict=False))
        own = places, weights / weights.sum(axis=1, keepdims=True), position
        parts.append(_Part(variable.name, run, values[run, point, channel], stds, *own))
    spreads = [names.find(f"{each.name}_std", bundle.table.columns) for each in fields]
    columns = {k: v for k, v in bundle.table.columns.items() if k not in spreads}
    return replace(bundle.table, columns=columns), parts
