"""Fit a surrogate to a table of runs."""

from emulax.data.roles import Request, assign
from emulax.data.runs import read_runs
from emulax.data.summaries import without_summaries
from emulax.data.table import Table
from emulax.errors import InputError
from emulax.settings.models import FieldSettings, TableSettings
from emulax.surrogate.order import Order
from emulax.surrogate.tables import plan
from emulax.surrogate.tables.assembly import assemble
from emulax.surrogate.tables.recording import record_of
from emulax.surrogate.tables.screening import announce, screen, warn_of_results
from emulax.surrogate.tables.surrogate import TableSurrogate


def fit_table(table: Table, request: Request, order: Order) -> TableSurrogate:
    settings = order.settings
    assert isinstance(settings, TableSettings)
    if FieldSettings.sharing(settings) != FieldSettings(diverged=settings.diverged):
        raise InputError(f"scaling and periodic are for fields, and {table.source} has none.")
    table = without_summaries(table)
    roles = assign(
        table,
        request.outputs,
        inputs=request.inputs,
        ignore=request.ignore,
        categorical=request.categorical,
        group=request.group,
        missing=request.missing,
    )
    runs = read_runs(table, roles, request.missing, request.accept)
    if request.inputs is None:
        warn_of_results(runs)
    announce(roles, runs.data)

    seconds, job = order.started(plan.default_time_limit(len(runs.data)))
    screened = screen(runs, settings, request.accept)
    built = assemble(screened.usable, order.model, settings, seconds, job)
    record = record_of(built, screened, runs.schema, roles, order.model, settings, job)
    return TableSurrogate(runs.schema, record, built.pipeline)
