"""Fit a surrogate to a table of runs."""

import logging
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from emulax.data.arrays import as_table, is_array, joined
from emulax.data.cells import as_codes
from emulax.data.roles import Names, assign
from emulax.data.runs import read_runs
from emulax.data.summaries import without_summaries
from emulax.errors import InputError
from emulax.models.family import Job
from emulax.surrogate import plan, registry
from emulax.surrogate.assembly import assemble
from emulax.surrogate.recording import record_of
from emulax.surrogate.screening import announce, screen, warn_of_results
from emulax.surrogate.surrogate import Surrogate
from emulax.training import Deadline

logger = logging.getLogger(__name__)


def fit(
    data: Any,
    y: Any = None,
    *,
    outputs: Names = (),
    inputs: Names | None = None,
    ignore: Names = (),
    categorical: Names = (),
    group: Names = (),
    missing: float | Iterable[float] = (),
    accept: float | Iterable[float] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    model: str = "auto",
    seed: int = 0,
    time_limit: float | None = None,
    progress: bool = True,
    **settings: Any,
) -> Surrogate:
    """Fit a surrogate, and measure it on runs that it did not see.

    Args:
        data: A file or list of files, a DataFrame, a dict of columns, or an array of inputs.
        y: The outputs, if `data` holds only inputs.
        outputs: The columns to predict: names, or patterns such as "cp_*".
        inputs: The columns to predict from. By default all others but bookkeeping.
        ignore: Columns to leave unused.
        categorical: Inputs whose numbers are labels.
        group: Columns whose equal values mark rows to hold out together.
        missing: Numbers that stand for no value, such as -999.
        accept: Numbers that look like such codes but are real.
        sheet: The sheet of a workbook.
        decimal: "." or ",", for numbers that can be read two ways.
        model: "auto", "linear", "gp" or "mlp".
        seed: The same seed gives the same surrogate, unless the time limit ends the fit.
        time_limit: Seconds. Only "auto" has one by default.
        progress: Show a progress bar, on a terminal only.
        settings: The model's own, as in docs/models.md.
    """
    model = model.strip().lower()
    chosen = registry.settings_class(model).parse(settings)
    if not (isinstance(seed, numbers.Integral) and seed >= 0):
        raise InputError(f"The seed must be a whole number of at least 0, not {seed!r}.")
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"The time limit must be a positive number of seconds, not {time_limit}.")

    table = as_table(data, "x", sheet=sheet, decimal=decimal)
    if y is not None:
        if outputs:
            raise InputError("Give either y or outputs, not both.")
        if inputs is None and is_array(data):
            inputs = list(table.columns)
        results = as_table(np.asarray(y) if getattr(y, "name", "") is None else y, "y")
        table, outputs = joined(table, results), list(results.columns)
    table, codes = without_summaries(table), as_codes(missing)
    roles = assign(
        table,
        outputs,
        inputs=inputs,
        ignore=ignore,
        categorical=categorical,
        group=group,
        missing=codes,
    )
    runs = read_runs(table, roles, codes, as_codes(accept))
    del table
    if inputs is None:
        warn_of_results(runs)
    announce(roles, runs.data)

    seconds = time_limit or plan.default_time_limit(len(runs.data))
    job = Job(int(seed), Deadline(seconds if model == "auto" else time_limit), progress=progress)
    screened = screen(runs, chosen, as_codes(accept))
    built = assemble(screened.usable, model, chosen, seconds, job)
    if job.deadline.cut_short:
        logger.warning(
            f"The time limit of {seconds:g} s cut the fit short, so the same seed may give "
            "another result. A higher --time-limit may give a better one."
        )
    record = record_of(built, screened, runs.schema, roles, model, chosen, job)
    return Surrogate(runs.schema, built.pipeline, record)
