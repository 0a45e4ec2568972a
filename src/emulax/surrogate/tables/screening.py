"""From a table to the runs that are worth fitting, saying what is used and what is not."""

import logging
import shlex
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.roles import Roles, announce_roles
from emulax.data.runs import Runs
from emulax.data.splits import copies, groups_of
from emulax.data.suspects import derived_inputs, echoed_outputs, swept_input
from emulax.data.symmetry import Symmetry
from emulax.errors import InputError, listed
from emulax.settings.flows import FlowSettings
from emulax.settings.models import TableSettings
from emulax.surrogate.tables.diverged import diverged_runs

logger = logging.getLogger(__name__)


class Screened(NamedTuple):
    every: Dataset
    """All runs, with diverged values made missing."""
    usable: Dataset
    rows: np.ndarray
    """The usable runs' places among all."""
    diverged: dict[str, str]
    """For each output that has any, where they are."""
    limits: np.ndarray
    """Each input's least and greatest value, before any symmetry folded the runs."""


def screen(
    runs: Runs, settings: TableSettings, accepted: tuple[float, ...], symmetry: Symmetry
) -> Screened:
    data, names = runs.data, [output.name for output in runs.schema.outputs]
    wild = np.zeros(data.y.shape, bool)
    numeric = not runs.schema.outputs[0].labels
    stochastic = isinstance(settings, FlowSettings)
    if symmetry.text:  # a run's mirror image is no new run
        folded = symmetry.fold(data.x)
        data = replace(data, x=folded, groups=groups_of(folded, data.groups))
    if settings.diverged == "drop" and numeric:
        levels = np.zeros(len(data)) if data.fidelity is None else data.fidelity
        for rows in levels == np.unique(levels)[:, None]:
            own = replace(data.take(rows), fidelity=None)
            wild[rows] = diverged_runs(own, accepted, stochastic=stochastic)
    diverged = {
        name: listed((f"{runs.where(row)} ({y[row]:.4g})" for row in np.flatnonzero(rows)), 5)
        for name, y, rows in zip(names, data.y.T, wild.T, strict=True)
        if rows.any()
    }
    if diverged:
        places = listed((f"{rows} for {name!r}" for name, rows in diverged.items()), 3)
        logger.warning(f"Left out as diverged: {places}.")
    every = replace(data, y=np.where(wild, np.nan, data.y))
    rows = np.flatnonzero(every.observed_counts() > 0)
    usable, x = every.take(rows), runs.data.x[rows]
    repeated = usable.groups.max() + 1 < len(data) and not stochastic and data.fidelity is None
    if repeated and np.any(again := copies(usable.x, usable.y)):
        logger.info(f"{again.sum():,} rows are copies of earlier ones, and count once.")
        usable, rows = usable.take(~again), rows[~again]
    bad = np.nanmin(usable.y, axis=0) <= 0
    if settings.transform in ("sqrt", "log") and numeric and bad.any():
        raise InputError(
            f"transform={settings.transform} needs positive outputs, "
            f"unlike {names[bad.argmax()]!r}."
        )
    return Screened(every, usable, rows, diverged, np.transpose([x.min(axis=0), x.max(axis=0)]))


def announce(roles: Roles, data: Dataset) -> None:
    def marked(names: list[str], kind: str) -> list[str]:
        return [f"{name} ({kind})" if name in roles.categories else name for name in names]

    announce_roles(marked(roles.inputs, "category"), marked(roles.outputs, "class"), roles.unused)
    if roles.group:
        logger.info(f"Rows with the same {listed(roles.group)} are held out together.")
    elif roles.inputs and (swept := swept_input(data.x)) is not None:
        rest = ",".join(name for name in roles.inputs if name != roles.inputs[swept])
        logger.warning(
            f"The rows are sweeps of {roles.inputs[swept]!r}, and the scores will be for new "
            f"points on these sweeps. To score new sweeps, fit with: --group {shlex.quote(rest)}"
        )


def warn_of_results(runs: Runs) -> None:
    names = [variable.name for variable in runs.schema.inputs]
    numeric = [not each.labels for each in runs.schema.outputs]
    found = {
        *derived_inputs(runs.data.x, runs.data.levels),
        *echoed_outputs(runs.data.x, runs.data.y[:, numeric]),
    }
    if derived := [names[column] for column in sorted(found)]:
        rest = ",".join(name for name in names if name not in derived)
        logger.warning(
            f"The other columns determine {listed(map(repr, derived))} almost exactly. If that is "
            f"a result of the runs and not a cause, fit with: --inputs {shlex.quote(rest)}"
        )
