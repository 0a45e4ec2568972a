"""Predict rows with models and encoders that were fitted without them."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.models.family import Job
from emulax.storage.arrays import Arrays
from emulax.surrogate.registry import Candidate
from emulax.surrogate.tables.encoding import MOST_SEPARATE_OUTPUTS, Encoding
from emulax.training.cores import in_parallel
from emulax.training.progress import progress_bar
from emulax.uncertainty.blend import blend_weights
from emulax.uncertainty.model import Moments, moments


class Fold(NamedTuple):
    rows: np.ndarray
    encoding: Encoding
    training: Dataset
    x: np.ndarray
    y: np.ndarray
    """The held-out rows, scaled as the training rows are."""


class Trial(NamedTuple):
    """One candidate on one fold."""

    moments: Moments
    state: Arrays


@dataclass(frozen=True)
class HeldOut:
    """Predictions of the same rows by each remaining candidate, in each fold's scaled units."""

    rows: np.ndarray
    y: np.ndarray
    fold: np.ndarray
    scalers: list[Scaler]
    candidates: list[Candidate]
    moments: list[Moments]
    states: list[list[Arrays]]
    comparison: list[dict]
    """Every candidate's error on the rows that it got to predict."""


def cross_validate(
    data: Dataset,
    held: list[np.ndarray],
    encode: Callable[[Dataset], tuple[Encoding, Dataset]],
    candidates: list[Candidate],
    job: Job,
) -> HeldOut:
    """A race over the folds, which candidates leave once they are clearly beaten."""

    def prepare(rows: np.ndarray) -> Fold:
        encoding, training = encode(data.take(np.delete(np.arange(len(data)), rows)))
        y = np.clip(encoding.outputs.encode(data.y[rows]), -1e6, 1e6)
        return Fold(rows, encoding, training, encoding.inputs.encode(data.x[rows]), y)

    def cost(candidate: Candidate) -> float:
        return candidate.family.cost(candidate.settings, data.shape)

    folds = in_parallel(prepare, held)
    essential = min(candidates, key=cost), 0
    trials: dict[tuple[Candidate, int], Trial] = {}

    def finished(among: list[Candidate]) -> list[int]:
        return [fold for fold in range(len(folds)) if all((each, fold) in trials for each in among)]

    with progress_bar("Comparing", len(folds) * len(candidates), show=job.progress) as advance:

        def attempt(task: tuple[Candidate, int]) -> None:
            candidate, fold = task[0], folds[task[1]]
            if task != essential and job.deadline.passed():
                return
            own = job._replace(deadline=job.deadline.share(1), progress=False, start=None)
            model = candidate.family.fit(fold.training, candidate.settings, own)
            if task[1] == 0 or not own.deadline.cut_short:
                predicted = moments(fold.encoding.of_outputs(model), fold.x)
                trials[task] = Trial(predicted, candidate.family.state(model))
            advance(1)

        alive = candidates
        for numbers in _rounds(len(folds), len(candidates)):
            slowest_first = sorted(alive, key=cost, reverse=True)
            tasks = [(candidate, fold) for fold in numbers for candidate in slowest_first]
            in_parallel(attempt, tasks, job.deadline)
            alive = [candidate for candidate in alive if (candidate, 0) in trials]
            if later := len(folds) - numbers.stop:
                errors = [
                    np.vstack([trials[each, i].moments.mean - folds[i].y for i in finished(alive)])
                    for each in alive
                ]
                beaten = _beaten(np.nan_to_num(errors))
                alive = [each for each, out in zip(alive, beaten, strict=True) if not out]
                advance(later * int(beaten.sum()))
    done = finished(alive)

    def summary(candidate: Candidate) -> dict:
        own = done if candidate in alive else finished([candidate])
        raw = [folds[i].encoding.outputs.decode(trials[candidate, i].moments.mean) for i in own]
        errors = np.concatenate(raw) - data.y[np.concatenate([folds[i].rows for i in own])]
        rmse = np.sqrt(np.ma.masked_invalid(errors**2).mean(axis=0))
        return {"model": candidate.label, "rows": len(errors), "rmse": rmse.tolist()}

    return HeldOut(
        rows=np.concatenate([folds[i].rows for i in done]),
        y=np.concatenate([folds[i].y for i in done]),
        fold=np.repeat(np.arange(len(done)), [len(folds[i].rows) for i in done]),
        scalers=[folds[i].encoding.outputs for i in done],
        candidates=alive,
        moments=[
            jax.tree.map(lambda *parts: np.vstack(parts), *(trials[each, i].moments for i in done))
            for each in alive
        ],
        states=[[trials[each, i].state for i in done] for each in alive],
        comparison=[summary(each) for each in candidates if (each, 0) in trials],
    )


def _rounds(folds: int, candidates: int) -> list[range]:
    ends = {folds} if candidates == 1 else {1, folds // 2 or 1, folds}
    return [range(*pair) for pair in itertools.pairwise([0, *sorted(ends)])]


def _beaten(errors: np.ndarray) -> np.ndarray:
    """From errors by candidate, row and output: who is surely behind and adds to no blend."""
    sizes = np.abs(errors)
    best = np.take_along_axis(sizes, sizes.mean(axis=1, keepdims=True).argmin(0, keepdims=True), 0)
    excess, rows = sizes - best, errors.shape[1]
    behind = excess.mean(axis=1) * np.sqrt(rows) > 2 * excess.std(axis=1)
    if errors.shape[2] > MOST_SEPARATE_OUTPUTS:  # they will share their weights
        behind = behind.mean(axis=1, keepdims=True) > 0.5
        errors = errors.reshape(len(errors), -1, 1)
    useful = blend_weights(errors).any(axis=1)
    return behind.all(axis=1) & ~useful & (rows >= 10)
