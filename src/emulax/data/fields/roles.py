"""Decide which fields are inputs and outputs, and read the scalars beside them as a table's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emulax.data import names
from emulax.data.fields.bundle import Bundle
from emulax.data.roles import Names, Request, Roles, assign
from emulax.data.runs import FEWEST_RUNS, read_runs
from emulax.data.schema import Schema, Variable
from emulax.data.table import Table
from emulax.errors import InputError, listed


class FieldRoles(NamedTuple):
    causes: list[str]
    results: list[str]
    request: Request
    """What is left of it for the scalars, with plain names."""


class Scalars(NamedTuple):
    schema: Schema
    x: np.ndarray
    y: np.ndarray
    """Both with a row for every run, usable or not."""
    rows: np.ndarray
    groups: np.ndarray
    roles: Roles


def _selected(patterns: Names, bundle: Bundle) -> list[str]:
    known, chosen = [*bundle.table.columns, *bundle.fields], []

    def spelled(word: str) -> str:
        """cp_* stands for a curve cp, and an array params for its scalars params_0, ..."""
        if names.find(word, known):
            return word
        if names.find(stem := word.rstrip("_* "), bundle.fields) and bundle.optional:
            return stem
        if names.find(f"{word.strip()}_0", known):
            return f"{word.strip()}_*"
        return "" if names.find(word, ["points", *bundle.along]) else word

    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        words = map(spelled, str(pattern).split(","))
        chosen += names.select(",".join(words), known, bundle.table.source)
    return chosen


def field_roles(bundle: Bundle, request: Request) -> FieldRoles:
    outputs = _selected(request.outputs, bundle)
    inputs = None if request.inputs is None else _selected(request.inputs, bundle)
    ignored = _selected(request.ignore, bundle) if bundle.optional else []
    allowed = inputs if inputs is not None else [] if bundle.optional else bundle.fields
    results = [name for name in outputs if name in bundle.fields]
    causes = [name for name in bundle.fields if name in allowed and name not in outputs + ignored]
    if not results + causes:
        raise InputError(f"None of the fields {listed(bundle.fields)} is an input or an output.")
    frames = {bundle.fields[name].frames for name in results}
    if bundle.time is not None and (results != outputs or len(frames) > 1):
        raise InputError("With trajectories, the outputs must be fields of equally many frames.")
    inputs = inputs and [name for name in inputs if name not in bundle.fields]
    ignored = [name for name in ignored if name not in bundle.fields]
    return FieldRoles(
        causes, results, replace(request, outputs=outputs, inputs=inputs, ignore=ignored)
    )


def read_scalars(
    bundle: Bundle,
    rows: np.ndarray,
    request: Request,
    causes: np.ndarray | None,
    results: dict[str, np.ndarray],
) -> Scalars:
    """A number stands in for the input fields and for each output field, so that bookkeeping,
    failures and repeats are found as in any table. Equal fields come with equal numbers."""

    def ranks(values: np.ndarray) -> np.ndarray:
        """These look like no code or counter."""
        return np.unique(values[rows], axis=0, return_inverse=True)[1].ravel() + 0.5

    own, given = bundle.table, {} if causes is None else {"the input fields": ranks(causes)}
    stand_ins = given | {name: ranks(values) for name, values in results.items()}
    columns = {name: column[rows] for name, column in own.columns.items()} | stand_ins
    table = Table(columns, own.source, own.units, lambda row: own.where(int(rows[row])))
    named = None if request.inputs is None else [*request.inputs, *given]
    roles = assign(table, replace(request, inputs=named))
    read = read_runs(table, roles, request.missing, request.accept)
    complete = read.data.observed.all(axis=1)
    usable, groups = rows[read.rows[complete]], read.data.groups[complete]
    if len(np.unique(groups)) < FEWEST_RUNS:
        raise InputError(f"{table.source} has too few runs with all outputs: {len(usable)}.")

    def real(variables: tuple[Variable, ...], values: np.ndarray) -> tuple[tuple, np.ndarray]:
        kept = [place for place, each in enumerate(variables) if each.name not in stand_ins]
        whole = np.full((bundle.count, len(kept)), np.nan)
        whole[usable] = values[complete][:, kept]
        return tuple(variables[place] for place in kept), whole

    inputs, x = real(read.schema.inputs, read.data.x)
    outputs, y = real(read.schema.outputs, read.data.y)
    return Scalars(Schema(inputs, outputs), x, y, usable, groups, roles)
