"""Solve an equation from its text."""

import functools
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jax
import numpy as np

from emulax.data.arrays import as_table
from emulax.data.queries import find_columns, query
from emulax.data.readers.documents import read_document
from emulax.data.schema import Schema, Variable
from emulax.equations import places
from emulax.equations.checks import check_posed
from emulax.equations.problem import Problem, Sites
from emulax.equations.reading import problem_of
from emulax.errors import FitError, InputError, listed
from emulax.models.pinn import solution
from emulax.models.pinn.network import Factory, Networks
from emulax.settings.solvers import PINNSettings
from emulax.surrogate.order import Order
from emulax.surrogate.record import Record
from emulax.surrogate.registry import Candidate
from emulax.surrogate.solutions.surrogate import Solution
from emulax.surrogate.solutions.verdict import estimates_of, verdict_of
from emulax.surrogate.tracking import Tracking, digest
from emulax.training import Check
from emulax.training.cores import blas_threads
from emulax.training.progress import progress_bar

USUAL_SECONDS = 240.0
MOST_MEASUREMENTS = 10_000


class NotConvergedError(FitError):
    """`surrogate` is the attempt, to look at."""

    def __init__(self, surrogate: Solution) -> None:
        super().__init__(str(surrogate.verdict[surrogate.outputs[0]]))
        self.surrogate = surrogate


def solve(
    problem: str | os.PathLike[str] | Mapping[str, Any],
    *,
    data: Any = None,
    module: Factory | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: bool = True,
    callback: Callable[[Callable[[np.ndarray], np.ndarray]], None] | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float = 60.0,
    resume: bool = False,
    log: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Solution:
    """Solve equations with a physics-informed network. See docs/equations.md.

    Args:
        problem: A TOML file, or a dict like one.
        data: A table of measurements: the coordinates, and any of the unknowns.
        module: Your own network: a function of (inputs, outputs, seed) that builds it.
        seed: The same seed gives the same solution, unless the time limit ends the solve.
        time_limit: Seconds.
        progress: Show a progress bar, on a terminal only.
        callback: Gets the solution so far after each round, as a function of rows of inputs.
        checkpoints: With `checkpoint_seconds`, `resume` and `log`, as for `fit`.
        settings: As in docs/equations.md.

    Raises:
        FitError: It did not converge. The error's `surrogate` is the attempt.
    """
    order = Order("pinn", PINNSettings.parse(settings), seed, time_limit, progress).checked()
    is_file = not isinstance(problem, Mapping)
    posed = problem_of(
        read_document(Path(problem)) if not isinstance(problem, Mapping) else problem
    )
    if posed.fields:
        raise InputError("`fields` are the inputs of an operator, and solve cannot be given any.")
    if data is None and "data" in posed.document:
        data = (Path(str(problem)).parent if is_file else Path()) / posed.document["data"]
    measured = None if data is None else _measurements(posed, data)
    check_posed(posed, [name for name in measured or () if name not in posed.ranges])

    def known() -> dict[str, Any]:
        text = {"text": json.dumps(posed.document, sort_keys=True)}
        return {
            "the problem": digest(text),
            "the data": digest(measured or {}),
            "own": bool(module),
        }

    work = functools.partial(_solved, posed, measured, module, callback)
    surrogate = Tracking(checkpoints, checkpoint_seconds, resume, log).run(order, known, work)
    if surrogate.verdict[surrogate.outputs[0]].trust == "none":
        raise NotConvergedError(surrogate)
    return surrogate


def _solved(
    posed: Problem, measured: Sites | None, module: Factory | None, callback: Any, order: Order
) -> Solution:
    seconds, job = order.started(USUAL_SECONDS / 0.85)

    with (
        jax.enable_x64(True),
        blas_threads(1),
        progress_bar("Solving", int(850 * seconds), show=job.progress) as advance,
    ):

        def watch(
            form: solution.Form, networks: Networks, cost: float, check: Check | None
        ) -> None:
            def so_far(x: np.ndarray) -> np.ndarray:
                with jax.enable_x64(True):
                    return np.asarray(form.values(networks, jax.numpy.asarray(x, float)))

            advance(int(1000 * cost))
            if callback:
                callback(so_far)
            for each in job.callbacks if check else ():
                each(check, networks)

        outcome = solution.solve(
            posed, measured, order.settings, module, 0.85 * seconds, job, watch
        )
        estimates = estimates_of(outcome)
    fields = [name for name, each in posed.estimates.items() if each.over]
    names, verdict = (
        (*posed.unknowns, *fields),
        verdict_of(outcome.residuals, estimates, job.deadline.cut_short),
    )
    worst = max(each["relative"] for each in outcome.residuals if each["role"] != "data")
    record = Record(
        model="pinn",
        settings=asdict(order.settings),
        parts=[Candidate("pinn", "own network" * bool(module), outcome.settings)],
        seed=job.seed,
        stopped_by_time=job.deadline.cut_short,
        rows=places.count_of(measured) if measured else 0,
        ranges={name: list(limits) for name, limits in posed.ranges.items()},
        failed=dict.fromkeys(names, 0),
        validation={name: {"residual": worst} for name in names},
        verdict=dict.fromkeys(names, verdict),
        samples={},
    )
    schema = Schema(tuple(map(Variable, posed.ranges)), tuple(map(Variable, names)))
    return Solution(schema, record, outcome.form, outcome.members, outcome.residuals, estimates)


def _measurements(problem: Problem, data: Any) -> Sites:
    inputs = list(map(Variable, problem.ranges))
    known = [Variable(name) for name in (*problem.unknowns, *problem.estimates)]
    table = as_table(data, [*problem.ranges, *problem.unknowns])
    columns = find_columns(table, inputs + known)[len(inputs) :]
    present = [each for each, column in zip(known, columns, strict=True) if column]
    values = query(table, inputs + present, ())
    sites = dict(zip((each.name for each in inputs + present), values.T, strict=True))
    sites = {
        name: each
        for name, each in sites.items()
        if name in problem.ranges or not np.isnan(each).all()
    }
    if len(sites) == len(inputs):
        raise InputError(f"{table.source} measures none of {listed(problem.unknowns)}.")
    if len(table) > MOST_MEASUREMENTS:
        raise InputError(
            f"{table.source} has over {MOST_MEASUREMENTS:,} rows. Average or thin them."
        )
    if np.any(outside := ~problem.contains(values[:, : len(inputs)])):
        raise InputError(
            f"{table.source}, {table.where(int(outside.argmax()))}: this point lacks a coordinate, "
            f"or lies outside the domain ({outside.sum():,} in all). Check the units."
        )
    return sites
