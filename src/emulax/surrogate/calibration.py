"""Turn a model's moments into a distribution that matches its held-out errors."""

import math
from statistics import NormalDist
from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.encoders import Values, namespace
from emulax.surrogate.spread import RAMPS, fit_curves, knots_of, ramps
from emulax.uncertainty.model import Moments
from emulax.uncertainty.predictive import KNOTS, LEVELS

MOST_CURVED_OUTPUTS = 32


def rows_needed(level: float) -> int:
    """With fewer held-out errors, even the largest is exceeded too often for the level."""
    return max(9, math.ceil(level / (1 - level) - 1e-9))


class Calibration(eqx.Module):
    input_knots: Values
    input_heights: Values
    mean_knots: Values
    mean_heights: Values
    """The curves of `spread.py`. All but the inputs' knots have the outputs first."""
    slopes: Values
    """See `Predictive`."""
    rows: Values
    """The held-out errors of each output that it rests on."""

    @classmethod
    def fit(cls, x: np.ndarray, moments: Moments, y: np.ndarray) -> Self:
        outputs, seen = y.shape[1], ~np.isnan(y)
        input_knots, mean_knots = knots_of(x), knots_of(moments.mean)
        errors = (y - moments.mean) / np.sqrt(moments.variance)
        heights = np.zeros((outputs, x.shape[1] + 1, RAMPS))
        slopes = []
        for column, rows in enumerate(seen.T):
            sizes = np.abs(errors[rows, column])
            if outputs <= MOST_CURVED_OUTPUTS:
                own = ramps(moments.mean[rows, column, None], mean_knots[column])
                design = [ramps(x[rows], input_knots), own]
                heights[column], correction = fit_curves(np.hstack(design), sizes)
                sizes = sizes * np.exp(-correction)
            slopes.append(_slopes(sizes))
        curves = input_knots, heights[:, :-1], mean_knots, heights[:, -1]
        return cls(*curves, np.array(slopes), seen.sum(axis=0))

    def spread(self, x: Values, moments: Moments) -> Values:
        xp = namespace(moments.mean)
        if len(self.mean_knots) > MOST_CURVED_OUTPUTS:
            return xp.sqrt(moments.variance)
        by_input = xp.tensordot(ramps(x, self.input_knots), self.input_heights, ((1, 2), (1, 2)))
        by_mean = xp.sum(ramps(moments.mean, self.mean_knots) * self.mean_heights, axis=-1)
        return xp.sqrt(moments.variance) * xp.exp(by_input + by_mean)


def _slopes(sizes: np.ndarray) -> np.ndarray:
    """Pass through the errors' quantiles at 90%, and at each level with rows to either side."""
    if len(sizes) < rows_needed(0.9):
        return np.ones(len(KNOTS))
    used = [0.0, 0.9]
    for level in (0.5, 0.99, 0.8, 0.95, 0.999):
        if len(sizes) * min(abs(level - other) for other in (*used, 1)) >= 10:
            used.append(level)
    kept = np.isin(LEVELS, used)
    knots = KNOTS[kept]
    # A new error falls below this kind of quantile with just the probability asked for.
    values = np.append(0, np.quantile(sizes, LEVELS[kept][1:], method="weibull"))
    inner = np.maximum(np.diff(values) / np.diff(knots), 1e-3 * values[-1] + 1e-12)
    excess = np.minimum(sizes[sizes > values[-1]] - values[-1], 20 * values[-1])
    normal_excess = NormalDist().pdf(knots[-1]) / NormalDist().cdf(-knots[-1]) - knots[-1]
    outer = max(inner[-1], (excess.sum() / normal_excess + inner[-1]) / (len(excess) + 1))
    # Past the rarest error seen, the tail grows heavy: a surprise should be unlikely, not absurd.
    unseen = np.cumsum(len(sizes) * (1 - LEVELS) < 1)
    return np.append(inner, outer)[np.cumsum(kept) - 1] * 3.0**unseen
