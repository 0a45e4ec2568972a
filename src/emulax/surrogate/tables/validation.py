"""Choose a blend and calibrate it; and score that procedure on rows that it did not use."""

from typing import NamedTuple

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.splits import folds
from emulax.surrogate.scores import Outcomes
from emulax.surrogate.tables.calibration import Calibration
from emulax.surrogate.tables.heldout import HeldOut
from emulax.uncertainty.blend import blend_weights, mixed
from emulax.uncertainty.model import Moments
from emulax.uncertainty.predictive import Predictive


class Choice(NamedTuple):
    weights: np.ndarray
    """Candidates by outputs."""
    calibration: Calibration


def choose(held: HeldOut, x: np.ndarray, rows: np.ndarray, *, shared: bool) -> Choice:
    """Judge by the outputs of `rows` only.

    With `shared`, all outputs get the same weights, which keeps a predicted curve smooth.
    """
    y = np.where(rows[:, None], held.y, np.nan)
    errors = np.nan_to_num([each.mean - y for each in held.moments])
    weights = blend_weights(errors.reshape(len(errors), -1, 1) if shared else errors)
    weights = weights * np.ones(y.shape[1])
    return Choice(weights, Calibration.fit(x, mixed(held.moments, weights), y))


def validate(
    held: HeldOut, raw: Dataset, x: np.ndarray, rng: np.random.Generator, *, shared: bool
) -> Outcomes:
    """Each part of the held-out rows is predicted by the choice that the other parts make."""
    parts = held.fold if held.fold.max() >= 4 else folds(raw.groups, 5, rng)
    outcomes = Outcomes(*np.empty((len(Outcomes._fields), *raw.y.shape)))
    for part in np.unique(parts):
        others = parts != part
        weights, calibration = choose(held, x, others, shared=shared)
        for fold in np.unique(held.fold[~others]):
            rows = ~others & (held.fold == fold)
            moments = mixed([Moments(*(a[rows] for a in each)) for each in held.moments], weights)
            spread = calibration.spread(x[rows], moments)
            predictive = Predictive(moments.mean, spread, calibration.slopes, held.scalers[fold])
            own = Outcomes.of(predictive, raw.y[rows], predictive.mean_and_std())
            for whole, piece in zip(outcomes, own, strict=True):
                whole[rows] = piece
    return outcomes
