"""Let `auto` try a flow where the errors are clearly not Gaussian, and keep it if it is better."""

import logging
import math
from dataclasses import replace

import numpy as np

from emulax.errors import listed
from emulax.models.family import Job
from emulax.surrogate.flows.fit import announce_supports, fit_flow
from emulax.surrogate.flows.scores import distance_from_normal
from emulax.surrogate.rows import RowSurrogate
from emulax.surrogate.scores import Outcomes
from emulax.surrogate.tables.encoding import MOST_SEPARATE_OUTPUTS
from emulax.surrogate.tables.numbers import Numbers
from emulax.surrogate.tables.recording import Task

logger = logging.getLogger(__name__)

FEWEST_RUNS = 400


def _is_strange(outcomes: Outcomes, column: int) -> bool:
    """Skewed, in two modes or piled on zero. Calibration has already seen to heavy tails."""
    actual, mean, std, normal, _ = (each[:, column] for each in outcomes)
    if np.mean((actual - mean) ** 2) <= 1e-3 * actual.var() or not np.ptp(actual):
        return False  # too little is left to be a simulator's randomness
    errors = (actual - mean) / std
    errors -= errors.mean()
    lopsided = distance_from_normal(normal) > 0.025 + 1.2 / math.sqrt(len(normal))
    hollow = np.mean(np.abs(errors)) > 0.86 * errors.std()  # 0.80 if normal, and 0.87 if even
    return lopsided or hollow or np.mean(actual == 0) > 0.05


def with_flow_if_better(task: Task, usual: Numbers, job: Job) -> RowSurrogate:
    data, names, settings = task.runs.usable, usual.surrogate.outputs, task.settings
    if (
        len(data) < FEWEST_RUNS
        or len(names) > MOST_SEPARATE_OUTPUTS
        or not data.observed.all()
        or (settings.transform, settings.basis) != ("auto", None)
    ):
        return usual.surrogate
    strange = [name for place, name in enumerate(names) if _is_strange(usual.outcomes, place)]
    if not strange or job.deadline.passed():
        return usual.surrogate
    logger.info(f"The errors of {listed(map(repr, strange))} are not Gaussian, so a flow is tried.")
    flow = fit_flow(task, job, task.runs.rows[usual.rows])
    _, here, there = np.intersect1d(task.runs.rows[usual.rows], flow.rows, return_indices=True)
    old, new = (
        Outcomes(*np.array(a)[:, b])
        for a, b in ((usual.outcomes, here), (flow.assessed.outcomes, there))
    )
    # To compare a density with a mass, it is taken over a step, or a hundredth of the spread.
    support = flow.surrogate.mixture.support
    on_atom = support.on_atom(old.actual)
    width = np.where(
        support.step > 0, support.step, np.where(on_atom, 0.01 * data.y.std(axis=0), 1)
    )
    before = np.minimum(old.log_prob + np.log(width + 1e-300), np.where(on_atom, 0, np.inf))
    gains = np.clip(new.log_prob - before, -10, 10)[:, np.ptp(data.y, axis=0) > 0].sum(axis=1)
    errors = [np.sqrt(np.sum((each.mean - each.actual) ** 2, axis=0)) for each in (old, new)]
    likelier = len(gains) > 30 and gains.mean() > 0.02 + 2 * gains.std() / math.sqrt(len(gains))
    better = likelier and np.all(errors[1] <= 1.1 * errors[0] + 1e-90)
    if better:
        announce_supports(flow.surrogate)
    winner = flow.surrogate if better else usual.surrogate
    both = usual.surrogate.record.candidates + flow.surrogate.record.candidates
    return replace(
        winner,
        record=replace(winner.record, candidates=both, stopped_by_time=job.deadline.cut_short),
    )
