"""Fit a surrogate to a table of runs."""

import logging
import math
import numbers
import shlex
from collections.abc import Iterable
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from emulax import __version__
from emulax.data.arrays import as_table, is_array, joined
from emulax.data.dataset import Dataset
from emulax.data.roles import Names, Roles, assign
from emulax.data.runs import Runs, read_runs
from emulax.data.splits import copies, sample
from emulax.data.summaries import without_summaries
from emulax.data.suspects import derived_inputs
from emulax.errors import InputError, listed
from emulax.models.family import Job
from emulax.storage.arrays import Arrays
from emulax.surrogate import plan, registry
from emulax.surrogate.assembly import Assembly, assemble
from emulax.surrogate.diverged import diverged_runs
from emulax.surrogate.record import Record
from emulax.surrogate.surrogate import Surrogate
from emulax.surrogate.verdict import judge
from emulax.training import Deadline

logger = logging.getLogger(__name__)

MOST_KEPT_ROWS = 2000


def fit(
    data: Any,
    y: Any = None,
    *,
    outputs: Names = (),
    inputs: Names | None = None,
    ignore: Names = (),
    categorical: Names = (),
    group: str | None = None,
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
        group: A column whose equal values mark rows to hold out together.
        missing: Numbers that stand for no value, such as -999.
        accept: Numbers that look like such codes but are real.
        sheet: The sheet of a workbook.
        decimal: "." or ",", for numbers that can be read two ways.
        model: "auto", "linear", "gp" or "mlp".
        seed: The same seed gives the same surrogate, unless the time limit ends the fit.
        time_limit: Seconds. Only "auto" has one by default.
        progress: Show a progress bar, on a terminal only.
        settings: The model's own, as in docs/settings.md.
    """
    model = model.strip().lower()
    chosen = registry.settings_class(model).parse(settings)
    if not (isinstance(seed, numbers.Integral) and seed >= 0):
        raise InputError(f"The seed must be a whole number of at least 0, not {seed!r}.")
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"The time limit must be a positive number of seconds, not {time_limit}.")

    table = as_table(data, "x", sheet=sheet, decimal=decimal)
    named = inputs is not None or y is not None
    if y is not None:
        if outputs:
            raise InputError("Give either y or outputs, not both.")
        if inputs is None and is_array(data):
            inputs = list(table.columns)
        results = as_table(np.asarray(y) if getattr(y, "name", "") is None else y, "y")
        table, outputs = joined(table, results), list(results.columns)
    table, codes = without_summaries(table), _floats(missing)
    roles = assign(
        table,
        outputs,
        inputs=inputs,
        ignore=ignore,
        categorical=categorical,
        group=group,
        missing=codes,
    )
    runs = read_runs(table, roles, codes, _floats(accept))
    del table
    if not named:
        _warn_of_results(runs)
    _announce(roles)

    seconds = time_limit or plan.default_time_limit(len(runs.data))
    job = Job(int(seed), Deadline(seconds if model == "auto" else time_limit), progress=progress)
    wild = (
        diverged_runs(runs.data, _floats(accept))
        if chosen.diverged == "drop"
        else np.zeros(runs.data.y.shape, bool)
    )
    every = replace(runs.data, y=np.where(wild, np.nan, runs.data.y))
    usable = every.take(every.observed_counts() > 0)
    if usable.groups.max() + 1 < len(runs.data) and np.any(again := copies(usable.x, usable.y)):
        logger.info(f"{again.sum():,} rows are copies of earlier ones, and count once.")
        usable = usable.take(~again)
    if chosen.transform in ("sqrt", "log") and np.any(bad := np.nanmin(usable.y, axis=0) <= 0):
        name = roles.outputs[bad.argmax()]
        raise InputError(f"transform={chosen.transform} needs positive outputs, unlike {name!r}.")
    built = assemble(usable, model, chosen, seconds, job)

    if job.deadline.cut_short:
        logger.warning(
            f"The time limit of {seconds:g} s cut the fit short, so the same seed may give "
            "another result. A higher --time-limit may give a better one."
        )
    caveats = []
    if built.pipeline.region.most_moved < len(roles.inputs):
        caveats.append(
            "The runs vary one input at a time, so these scores cannot see interactions; a query "
            "that moves two inputs is out of range."
        )
    validation = {name: built.outcomes.scores(column) for column, name in enumerate(roles.outputs)}
    record = Record(
        model=model,
        settings=asdict(chosen),
        parts=built.parts,
        seed=int(seed),
        stopped_by_time=job.deadline.cut_short,
        rows=len(usable),
        ranges={
            name: [float(x.min()), float(x.max())]
            for name, x in zip(roles.inputs, usable.x.T, strict=True)
        },
        unused=roles.unused,
        group=roles.group,
        failed=dict(zip(roles.outputs, (~every.observed).sum(axis=0).tolist(), strict=True)),
        validation=validation,
        verdict={
            each.name: judge(validation[each.name], each.unit, caveats + _diverged(runs, wild, i))
            for i, each in enumerate(runs.schema.outputs)
        },
        candidates=[
            each | {"rmse": dict(zip(roles.outputs, each["rmse"], strict=True))}
            for each in built.held.comparison
        ],
        versions={"emulax": __version__} | {name: version(name) for name in ("jax", "numpy")},
        samples=_samples(every, usable, built),
    )
    return Surrogate(runs.schema, built.pipeline, record)


def _floats(values: float | Iterable[float]) -> tuple[float, ...]:
    return tuple(filter(math.isfinite, map(float, np.atleast_1d(np.asarray(values)))))


def _announce(roles: Roles) -> None:
    inputs = (f"{name} (category)" if name in roles.categories else name for name in roles.inputs)
    logger.info(f"Inputs: {listed(inputs, 30)}")
    logger.info(f"Outputs: {listed(roles.outputs, 30)}")
    if roles.unused:
        asked = {"ignored", "not among --inputs"}.issuperset(roles.unused.values())
        reasons = (f"{name} ({reason})" for name, reason in roles.unused.items())
        logger.log(logging.INFO if asked else logging.WARNING, f"Unused: {listed(reasons, 30)}")
    if roles.group:
        logger.info(f"Rows with the same {roles.group!r} are held out together.")


def _warn_of_results(runs: Runs) -> None:
    names = [variable.name for variable in runs.schema.inputs]
    derived = [names[column] for column in derived_inputs(runs.data.x, runs.data.levels)]
    if derived:
        rest = ",".join(name for name in names if name not in derived)
        logger.warning(
            f"The other inputs determine {listed(map(repr, derived))} almost exactly. If that is "
            f"a result of the runs and not a cause, fit with: --inputs {shlex.quote(rest)}"
        )


def _diverged(runs: Runs, wild: np.ndarray, column: int) -> list[str]:
    rows = np.flatnonzero(wild[:, column])
    if len(rows) == 0:
        return []
    places = listed((f"{runs.where(row)} ({runs.data.y[row, column]:.4g})" for row in rows), 5)
    name = runs.schema.outputs[column].name
    logger.warning(f"Left out of {name!r} as diverged: {places}.")
    return [f"Left out as diverged, and not in these scores: {places}. If real, set diverged=keep."]


def _samples(every: Dataset, usable: Dataset, built: Assembly) -> Arrays:
    def capped(name: str, **arrays: np.ndarray) -> Arrays:
        most = min(MOST_KEPT_ROWS, 200_000 // sum(every.shape[1:]))
        rows = sample(len(arrays["x"]), most, np.random.default_rng(0))
        return {f"{name}.{key}": array[rows] for key, array in arrays.items()}

    failed = every.take(every.observed_counts() < every.shape.outputs)
    return (
        capped("training", x=usable.x, y=usable.y)
        | capped("failed", x=failed.x, outputs=~failed.observed)
        | capped("held_out", x=usable.x[built.held.rows], **built.outcomes._asdict())
    )
