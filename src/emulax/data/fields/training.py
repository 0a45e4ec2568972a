"""From a bundle to checked training runs, saying what is left out and why."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emulax.data.fields import curves
from emulax.data.fields.bundle import Bundle, Layout
from emulax.data.fields.domains import Points, coincide
from emulax.data.fields.roles import field_roles, read_scalars
from emulax.data.fields.runs import FieldRuns
from emulax.data.fields.screening import survey, usable_runs
from emulax.data.roles import Request, Roles
from emulax.data.schema import Schema, Variable
from emulax.errors import InputError


class TrainingRuns(NamedTuple):
    data: FieldRuns
    rows: np.ndarray
    """The usable runs."""
    groups: np.ndarray
    schema: Schema
    layout: Layout
    roles: Roles
    hole: np.ndarray
    diverged: str
    fingerprints: np.ndarray
    """A number that tells each usable run from others."""


def settled(bundle: Bundle) -> Bundle:
    """With one set of points, if every run that has any has the same."""
    domain = bundle.domain
    if not isinstance(domain, Points) or domain.shared:
        return bundle
    present = np.flatnonzero(domain.real.any(axis=1))
    if not len(present):
        raise InputError(f"No run in {bundle.table.source} has any point.")
    first = domain.take(present[0])
    if not first.real.all() or not all(coincide(first, domain.take(run)) for run in present[1:]):
        return bundle
    return replace(bundle, domain=first, meshes=bundle.meshes[present[0] :][:1])


def training_runs(bundle: Bundle, request: Request, *, keep_wild: bool) -> TrainingRuns:
    bundle = settled(bundle)
    causes, results, request = field_roles(bundle, request)
    states = [] if bundle.time is None else results
    surveys = {name: survey(bundle, name, request) for name in causes + results}
    rows, diverged = usable_runs(bundle, surveys, [] if keep_wild else results)

    moving = not bundle.domain.shared and not curves.is_curve(bundle)
    starts = [surveys[name].fingerprints for name in causes + states]
    starts += [np.nansum(np.sin(bundle.domain.points), axis=(1, 2))] if moving else []
    ends = {name: surveys[name].fingerprints for name in results}
    scalars = read_scalars(bundle, rows, request, np.transpose(starts) if starts else None, ends)

    def variables(chosen: list[str]) -> tuple[Variable, ...]:
        units, fields = bundle.units, bundle.fields
        return tuple(Variable(n, "field", units.get(n, ""), (), fields[n].channels) for n in chosen)

    inputs, outputs = scalars.schema.inputs, scalars.schema.outputs
    schema = Schema(inputs + variables(causes), variables(results) + outputs, request.missing)
    spare = {
        name: "a field, which only --inputs makes an input"
        for name in bundle.fields
        if name not in surveys
    }
    hole = np.any([each.hole for each in surveys.values()], axis=0)
    if curves.is_curve(bundle):
        bundle = curves.with_sides(bundle)
        bundle, hole = _on_grid(bundle, scalars.rows, causes + states, results, request.missing)
    stored = ([bundle.fields[name] for name in each] for each in (causes, states, results))
    data = FieldRuns(scalars.x, scalars.y, *stored, bundle.domain, bundle.domain, request.missing)
    layout = Layout(
        bundle.along,
        bundle.sides,
        runs=tuple(name for name in bundle.runs if name not in scalars.roles.inputs),
        time_step=None if bundle.time is None else float(np.diff(bundle.time).mean()),
        units=tuple(bundle.units.get(name, "") for name in bundle.along),
        steps=data.steps,
        moving=moving,
        on_cells=any(mesh and mesh.on_cells for mesh in bundle.meshes),
    )
    roles = replace(scalars.roles, unused=scalars.roles.unused | spare)
    marks = (sum(ends.values(), sum(starts, 0.0)) + np.sin(scalars.x).sum(axis=1))[scalars.rows]
    own = schema, layout, roles, hole, diverged, marks.astype(np.float32)
    return TrainingRuns(data, scalars.rows, scalars.groups, *own)


def _on_grid(
    bundle: Bundle, rows: np.ndarray, causes: list[str], results: list[str], missing: tuple
) -> tuple[Bundle, np.ndarray]:
    """The curves on one grid, and the points of it that no run reaches."""
    grid = curves.common_grid(bundle, rows)
    fields = {
        name: curves.resampled(bundle, name, rows, grid, missing, extend=name in causes)
        for name in causes + results
    }
    gaps = [np.isnan(each.read(rows)).all(axis=(0, 1, 3)) for each in fields.values()]
    return replace(bundle, fields=fields, domain=grid), np.any(gaps, axis=0)
