"""Give a table's runs their fidelities and derivatives."""

import logging
from dataclasses import replace

import numpy as np

from emulax.data import aids, names
from emulax.data.queries import codes
from emulax.data.roles import Roles
from emulax.data.runs import FEWEST_RUNS, Runs
from emulax.data.table import Table
from emulax.errors import InputError, listed
from emulax.settings.models import CokrigingSettings

logger = logging.getLogger(__name__)


def decided(settings: CokrigingSettings, table: Table) -> CokrigingSettings:
    """With the fidelity's column and labels spelled out."""
    if not settings.fidelity:
        return settings
    name, order = aids.fidelities(table, settings.fidelity)
    logger.info(f"Predictions are for {name} {order[0]}, aided by {listed(order[1:])}.")
    return replace(settings, fidelity=f"{name}={','.join(order)}")


def aided(
    runs: Runs, table: Table, roles: Roles, settings: CokrigingSettings
) -> tuple[Runs, Roles]:
    data, missing = runs.data, runs.schema.missing
    if any(each.labels for each in runs.schema.outputs):
        raise InputError("Fidelities and gradients are for numbers. Fit the classes apart.")
    if settings.gradients:
        slopes = aids.slopes(table, roles.inputs, roles.outputs, missing)[runs.rows]
        slopes[:, np.flatnonzero(data.levels)] = np.nan
        data = replace(data, slopes=slopes)
    if name := settings.fidelity_column:
        level = codes(table, name, settings.fidelities, ())[runs.rows]
        for row in np.flatnonzero(np.isnan(level))[:1]:
            raise InputError(f"{table.source}, {runs.where(row)}: {name!r} has no value.")
        data = replace(data, fidelity=level.astype(int))
        if (fewest := data.observed[level == 0].sum(axis=0).min()) < FEWEST_RUNS:
            raise InputError(f"The best fidelity needs {FEWEST_RUNS} runs, and has {fewest}.")
    used = [name, *(aids.derivatives(roles.outputs, table.columns) if settings.gradients else ())]
    unused = {column: reason for column, reason in roles.unused.items() if column not in used}
    return replace(runs, data=data), replace(roles, unused=unused)


def finest(table: Table, settings: CokrigingSettings) -> np.ndarray | None:
    """The rows that a model of the best fidelity can be scored on, if the table says."""
    name = settings.fidelity_column and names.find(settings.fidelity_column, table.columns)
    return codes(table, name, settings.fidelities, ()) == 0 if name else None
