"""Fit, suggest and run in turn, until a target accuracy or a budget of runs."""

import logging
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from emulax.data import cells, names
from emulax.data.queries import find_columns
from emulax.data.readers import read_table
from emulax.data.runs import known_runs
from emulax.data.status import is_status, reported_failures
from emulax.data.summaries import without_summaries
from emulax.data.table import Table
from emulax.errors import InputError
from emulax.studies.arguments import counted, generator
from emulax.studies.design import points_in, spread
from emulax.studies.goals import Goals, Texts
from emulax.studies.kinds import response_of
from emulax.studies.quiet import quietly
from emulax.studies.running.ledger import OWN_COLUMNS, Ledger, Row, opened, rows_of
from emulax.studies.running.run import Place, Runner, Solver
from emulax.studies.spaces.reading import Given, read_space
from emulax.studies.spaces.space import Space
from emulax.studies.suggest import MOST_SUGGESTED, suggest
from emulax.surrogate.fit import fit
from emulax.surrogate.surrogate import Surrogate
from emulax.surrogate.tables.sketch import sketch

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

MOST_RUNS = 2000


class Looped(NamedTuple):
    model: Surrogate
    runs: "pd.DataFrame"
    best: Row | None
    """If an optimum was sought, the best run that meets the conditions."""
    reached: bool
    """Whether there is such a run, or else whether any target accuracy was reached."""


def loop(
    space: Given,
    solver: Solver,
    *,
    budget: int,
    target: float | None = None,
    minimize: Texts = None,
    maximize: Texts = None,
    subject_to: Texts = None,
    batch: int | None = None,
    earlier: Any = None,
    out: Place | None = None,
    seed: int = 0,
    **options: Any,
) -> Looped:
    """Run a first design, and then the runs that each new surrogate suggests.

    Args:
        budget: The most runs in all, earlier and failed ones included.
        target: Stop once each output's held-out RMSE is below this share of its spread.
        batch: Runs between fits. By default `jobs`, or for accuracy a sixth of the runs so far.
        earlier: A table of runs to start from.
        out: A table that gets each result at once, and from which the loop resumes.
        options: Those of `emulax.run`.
    """
    import pandas as pd

    own, rng, seeking = read_space(space), generator(seed), minimize or maximize
    budget = counted(budget, "The budget", MOST_RUNS, least=4)
    if target is not None and (seeking or not 0 < target < 1):
        raise InputError("A target is a share such as 0.02, for a loop that seeks no optimum.")
    runner = Runner(solver, own.names, out, **options)
    batch = batch and counted(batch, "The batch", MOST_SUGGESTED)
    fewest = min(max(2 * len(own.free) + 2, 0 if seeking else 10), budget)
    goal = {"minimize": minimize, "maximize": maximize, "subject_to": subject_to}
    with opened(runner.out, own.names) as ledger:
        if earlier is not None and not ledger.rows:
            ledger.add(_earlier(earlier, own))
        model, reached = None, False
        while (left := budget - len(ledger.rows)) > 0:
            worked = sum(row["status"] == "ok" for row in ledger.rows)
            done = points_in(ledger.table() if ledger.rows else None, own)
            if (wanting := max(fewest - worked, _untried_labels(own, done))) > 0:
                rows = rows_of(own.table(spread(own, min(wanting, left), done, rng)))
            else:
                with quietly():
                    model = _fitted(ledger, runner, own, seed, rough=bool(seeking))
                    if reached := not seeking and _error(model, ledger) <= (target or 0):
                        break
                    count = batch or max(runner.jobs, 1 if seeking else math.ceil(worked / 6))
                    own_seed = int(rng.integers(2**32))
                    found = suggest(
                        model, min(count, left, MOST_SUGGESTED), space=space, seed=own_seed, **goal
                    )
                rows = found.to_dict("records")
            runner(rows, ledger)
        if not (model and reached):
            model = _fitted(ledger, runner, own, seed, rough=False)
            reached = target is None or _error(model, ledger) <= target
        best = _best(model, ledger, minimize, maximize, subject_to) if seeking else None
        return Looped(
            model, pd.DataFrame(ledger.table().columns), best, bool(best) if seeking else reached
        )


def _untried_labels(space: Space, done: np.ndarray) -> int:
    """A model knows only the labels that some run has had."""
    if not (places := [place for place, each in enumerate(space.variables) if each.labels]):
        return 0
    allowed = space.at(space.draw(1024, np.random.default_rng(0)))
    return max(len(np.setdiff1d(allowed[:, place], done[:, place])) for place in places)


def _best(model: Surrogate, ledger: Ledger, *goal: Texts) -> Row | None:
    response = response_of(model)
    goals, (x, y) = Goals.of(response, *goal), known_runs(ledger.table(), model.schema, ())
    gains = goals.gains(y)[:, 0]
    met = np.flatnonzero((goals.violation(response.named(x, y)) == 0) & ~np.isnan(gains))
    return ledger.rows[met[gains[met].argmax()]] if len(met) else None


def _earlier(runs: Any, space: Space) -> list[Row]:
    table = without_summaries(read_table(runs))
    points_in(table, space)
    failed = np.zeros(len(table), bool)
    for name in (status := [k for k, column in table.columns.items() if is_status(k, column)]):
        failed |= reported_failures(name, table.columns[name])
    proper = dict(zip(find_columns(table, space.variables), space.names, strict=True))
    columns = {proper.get(k, k): v for k, v in table.columns.items() if k not in (*status, "run")}
    return [
        row | {"run": place + 1, "status": "failed" if failed[place] else "ok"}
        for place, row in enumerate(rows_of(Table(columns)))
    ]


def _fitted(ledger: Ledger, runner: Runner, space: Space, seed: int, rough: bool) -> Surrogate:
    table, others = ledger.table(), {*OWN_COLUMNS, *space.names}
    numeric = [
        name
        for name, column in table.columns.items()
        if name not in others and not np.isnan(cells.numbers(column).values).all()
    ]
    outputs = [names.find(name, numeric) or name for name in runner.outputs] or numeric
    if rough:
        return sketch(table, space.variables, outputs, seed)
    labelled = [each.name for each in space.variables if each.labels]
    roles: dict[str, Any] = {"inputs": space.names, "outputs": outputs, "categorical": labelled}
    # A peak that one run found is what the next runs should look into.
    return fit(table, **roles, model="gp", diverged="keep", seed=seed, progress=False)


def _error(model: Surrogate, ledger: Ledger) -> float:
    shares = [math.sqrt(max(1 - (each.get("r2") or 1), 0)) for each in model.validation.values()]
    logger.info(f"After {len(ledger.rows):,} runs the error is {max(shares):.2%} of the spread.")
    return max(shares)
