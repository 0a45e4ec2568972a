"""Fit a surrogate to a table of runs: one model of its numbers, and one of each class output."""

from dataclasses import replace

import numpy as np

from emulax.data.roles import Request, Roles, assign
from emulax.data.runs import Runs, read_runs
from emulax.data.summaries import without_summaries
from emulax.data.symmetry import Symmetry
from emulax.data.table import Table
from emulax.errors import InputError
from emulax.models.family import Job
from emulax.models.gp.inducing import note_excess
from emulax.settings.models import CokrigingSettings, FieldSettings, TableSettings
from emulax.surrogate.classes.table import fit_classes
from emulax.surrogate.flows.fit import announce_supports, fit_flow
from emulax.surrogate.flows.trial import with_flow_if_better
from emulax.surrogate.joined import Joined
from emulax.surrogate.order import Order
from emulax.surrogate.rows import RowSurrogate
from emulax.surrogate.tables import aids, plan
from emulax.surrogate.tables.numbers import fit_numbers
from emulax.surrogate.tables.recording import Task
from emulax.surrogate.tables.screening import announce, screen, warn_of_results


def fit_table(table: Table, request: Request, order: Order) -> RowSurrogate:
    if FieldSettings.sharing(order.settings) != FieldSettings(diverged=order.settings.diverged):
        raise InputError(f"scaling and periodic are for fields, and {table.source} has none.")
    table = without_summaries(table)
    if isinstance(order.settings, CokrigingSettings):
        order = order._replace(settings=aids.decided(order.settings, table))
        request = replace(
            request, ignore=[*np.ravel(request.ignore), order.settings.fidelity_column]
        )
    roles = assign(table, request, classes=True, needs_inputs=order.model != "flow")
    runs = read_runs(table, roles, request.missing, request.accept)
    if isinstance(order.settings, CokrigingSettings):
        runs, roles = aids.aided(runs, table, roles, order.settings)
    if request.inputs is None and roles.inputs:
        warn_of_results(runs)
    announce(roles, runs.data)
    note_excess(getattr(order.settings, "inducing", None), runs.data.x)

    numbers = [place for place, each in enumerate(runs.schema.outputs) if not each.labels]
    sets = [[place] for place, each in enumerate(runs.schema.outputs) if each.labels]
    if sets and order.model == "flow":
        name = runs.schema.outputs[sets[0][0]].name
        raise InputError(f"A flow predicts numbers, and {name!r} holds classes. Fit that apart.")
    sets = [numbers] * bool(numbers) + sets
    seconds, job = order.started(plan.default_time_limit(len(runs.data)) * len(sets))
    members: list[RowSurrogate] = []
    for turn, columns in enumerate(sets):
        task = _task(runs.of_outputs(columns), roles, request, order)
        own = job._replace(deadline=job.deadline.share(1 / (len(sets) - turn)))
        members.append(_member(task, seconds / len(sets), own))
    return members[0] if len(members) == 1 else Joined.of(members)


def _member(task: Task, seconds: float, job: Job) -> RowSurrogate:
    if task.schema.outputs[0].labels:
        return fit_classes(task, seconds, job)
    if task.model == "flow":
        announce_supports(flow := fit_flow(task, job).surrogate)
        return flow
    usual = fit_numbers(task, seconds, job)
    return with_flow_if_better(task, usual, job) if task.model == "auto" else usual.surrogate


def _task(runs: Runs, roles: Roles, request: Request, order: Order) -> Task:
    assert isinstance(order.settings, TableSettings)
    symmetry = Symmetry.parse(order.settings.symmetry, runs.schema.inputs)
    settings = replace(order.settings, symmetry=symmetry.text or None)
    screened = screen(runs, settings, request.accept, symmetry)
    return Task(runs.schema, roles, screened, order.model, settings, order.settings)
