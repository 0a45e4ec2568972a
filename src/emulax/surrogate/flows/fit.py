"""Fit a mixture of flows to a table. Each member is scored on runs of its own that it never saw."""

import logging
from typing import NamedTuple

import jax
import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.splits import folds, repeats, sample
from emulax.data.support import Support, declared_bounds
from emulax.data.values import one_hot
from emulax.errors import InputError, listed
from emulax.models.family import Job
from emulax.models.flow import architectures, density
from emulax.settings.flows import FlowSettings
from emulax.surrogate.flows.mixture import Mixture
from emulax.surrogate.flows.scores import Assessed, assess, judge
from emulax.surrogate.flows.surrogate import FlowSurrogate
from emulax.surrogate.registry import Candidate
from emulax.surrogate.tables.encoding import encode_inputs
from emulax.surrogate.tables.entrance import Entrance
from emulax.surrogate.tables.recording import Task, caveats, record_of
from emulax.training.cores import one_blas_thread

logger = logging.getLogger(__name__)

FEWEST_RUNS = 30
MOST_OUTPUTS = 2000
_FEWEST_SETTINGS = 50
_MOST_HELD = 1500
_MOST_SCORED = 50_000
"""Values, each of which takes hundreds of draws."""


class Fitted(NamedTuple):
    surrogate: FlowSurrogate
    rows: np.ndarray
    """The scored rows' places among all runs."""
    assessed: Assessed


def _complete(task: Task) -> np.ndarray:
    """Runs that agree are all kept: a stochastic simulator repeats itself by chance."""
    counts, outputs = task.runs.every.observed_counts(), len(task.schema.outputs)
    rows = np.flatnonzero(counts == outputs)
    if len(rows) < FEWEST_RUNS or outputs > MOST_OUTPUTS:
        raise InputError(
            f"A flow needs {FEWEST_RUNS} runs that have every output, and takes up to "
            f"{MOST_OUTPUTS:,} outputs. There are {len(rows):,} and {outputs:,}."
        )
    if partial := np.count_nonzero(counts) - len(rows):
        logger.warning(f"{partial:,} runs lack some output, and are left out of the joint density.")
    return rows


def _folds(
    data: Dataset, by_row: bool, discrete: bool, first: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The rows that are marked `first` fill the first folds."""
    groups = data.groups
    if by_row:
        groups = np.arange(len(data)) if discrete else repeats(np.hstack([data.x, data.y]))
    count = max(10, len(data) // _MOST_HELD)
    if first.all() or not first.any():
        return folds(groups, count, rng)
    first = np.isin(groups, groups[first])
    fold, early = np.empty(len(data), int), int(np.clip(round(count * first.mean()), 1, count - 1))
    fold[first] = folds(groups[first], early, rng)
    fold[~first] = early + folds(groups[~first], count - early, rng)
    return fold


@one_blas_thread
def fit_flow(task: Task, job: Job, scored: np.ndarray | None = None) -> Fitted:
    """`scored` are the runs to prefer for the scores."""
    rows, rng, names = _complete(task), np.random.default_rng(job.seed), task.schema.outputs
    data, settings = task.runs.every.take(rows), FlowSettings.sharing(task.settings)
    outputs = [each.name for each in names]
    support = Support.fit(data.y, outputs, declared_bounds(settings.bounds, outputs))
    entrance, x = None, data.x
    if task.schema.inputs:
        scaler, encoded = encode_inputs(data, settings)
        entrance, x = (
            Entrance.fit(data, task.runs.every, scaler, settings, rng),
            one_hot(encoded.x, data.levels),
        )

    # With few settings, each run many times, a member could not do without any of them.
    by_row = not task.roles.group and (
        not entrance or len(np.unique(data.groups)) < _FEWEST_SETTINGS
    )
    preferred = np.isin(rows, () if scored is None else scored)
    fold = np.unique(
        _folds(data, by_row, bool(support.is_discrete.any()), preferred, rng), return_inverse=True
    )[1]
    some = data.y[sample(len(data), 20_000, rng)]
    values = support.encode(some, rng.random(some.shape)).values
    axes = architectures.principal(values[:, density.Layout.of(support).flowing])
    settings = architectures.decided(settings, axes[1], len(data))
    count, members = fold.max() + 1, range(settings.members or 1)
    if count < 3:
        raise InputError("A flow needs at least 3 different runs, or groups of runs.")
    # A member is scored on one fold, and watches another for when to stop.
    own = [(place % count, (place + count // 2) % count) for place in members]
    splits = [
        (np.flatnonzero(~np.isin(fold, pair)), np.flatnonzero(fold == pair[1])) for pair in own
    ]
    mixture = Mixture(density.fit(x, data.y, support, axes, splits, settings, job), support)

    held = [np.flatnonzero(fold == place) for place in members[:count]]
    most = max(500, _MOST_SCORED // len(outputs)) // len(held)
    held = [own[sample(len(own), most, rng)] for own in held]
    each = [assess(mixture.alone(place), x[own], data.y[own]) for place, own in enumerate(held)]
    assessed, held = jax.tree.map(lambda *parts: np.concatenate(parts), *each), np.concatenate(held)
    scores = [assessed.scores(column) for column in range(len(outputs))]
    note = ["The scores are for further runs at the same few settings."] * bool(by_row and entrance)
    part = Candidate("flow", f"funnel to {settings.keep}" if settings.keep else "", settings)
    record = record_of(
        task._replace(runs=task.runs._replace(usable=data)),
        [part],
        job,
        validation=scores,
        verdict=[
            judge(own, normal, note + caveats(task, entrance, name))
            for name, own, normal in zip(outputs, scores, assessed.outcomes.normal.T, strict=True)
        ],
        candidates=[{"model": part.label, "rows": len(held), "rmse": [s["rmse"] for s in scores]}],
        held_out={"x": data.x[held], **assessed.outcomes._asdict()},
    )
    return Fitted(FlowSurrogate(task.schema, record, entrance, mixture), rows[held], assessed)


def announce_supports(surrogate: FlowSurrogate) -> None:
    support = surrogate.mixture.support
    texts = {name: support.described(column) for column, name in enumerate(surrogate.outputs)}
    if limited := [f"{name} ({text})" for name, text in texts.items() if text]:
        logger.info(f"Possible values: {listed(limited)}. The setting `bounds` changes limits.")
