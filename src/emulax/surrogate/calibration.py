"""Turn a model's moments into a distribution that matches its held-out errors."""

import math
from statistics import NormalDist
from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.encoders import Values, namespace
from emulax.surrogate.spread import Patches, fit_patches, no_patches
from emulax.training import stack
from emulax.uncertainty.model import Moments
from emulax.uncertainty.predictive import KNOTS, LEVELS

MOST_PATCHED_OUTPUTS = 32


def rows_needed(level: float) -> int:
    """With fewer held-out errors, even the largest is exceeded too often for the level."""
    return max(9, math.ceil(level / (1 - level) - 1e-9))


class Calibration(eqx.Module):
    patches: Patches
    slopes: Values
    """See `Predictive`."""
    rows: Values
    """The held-out errors of each output that it rests on."""

    @classmethod
    def fit(cls, x: np.ndarray, moments: Moments, y: np.ndarray) -> Self:
        errors, seen = np.abs(y - moments.mean) / np.sqrt(moments.variance), ~np.isnan(y)
        patches, slopes = [], []
        for column, rows in enumerate(seen.T):
            own, sizes = no_patches(1), errors[rows, column]
            if y.shape[1] <= MOST_PATCHED_OUTPUTS:
                own, sizes = _evened(x[rows], moments.mean[rows, column], sizes)
            patches.append(own)
            slopes.append(_slopes(sizes))
        return cls(stack(patches), np.array(slopes), seen.sum(axis=0))

    def spread(self, x: Values, moments: Moments) -> Values:
        xp = namespace(moments.mean)
        return xp.sqrt(moments.variance) * xp.exp(self.patches.log_correction(x, moments.mean))


def _evened(x: np.ndarray, mean: np.ndarray, sizes: np.ndarray) -> tuple[Patches, np.ndarray]:
    """Patches, and the errors after correction by patches that were fitted without them."""
    patches = fit_patches(x, mean, sizes) if len(sizes) >= 40 else no_patches()
    if not patches.heights[1:].any():
        return no_patches(), sizes
    logs = patches.log_correction(x, mean)
    if len(sizes) >= 1000:  # with so many rows, a dozen patches flatter none
        return patches, sizes * np.exp(-logs)
    for rows in np.arange(len(sizes)) % 5 == np.arange(5)[:, None]:
        others = fit_patches(x[~rows], mean[~rows], sizes[~rows])
        logs[rows] = others.log_correction(x[rows], mean[rows])
    corrected = sizes * np.exp(-logs)
    # The patches must earn their place on rows that they did not see, by a Laplace likelihood.
    gain = np.log(sizes.mean() / corrected.mean()) - logs.mean()
    return (patches, corrected) if gain > 0 else (no_patches(), sizes)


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
    # Few errors flatter the model that they also chose, so then it is taken one rank higher.
    levels = np.minimum(LEVELS[kept][1:] + (len(sizes) <= 250) / (len(sizes) + 1), 1)
    values = np.append(0, np.quantile(sizes, levels, method="weibull"))
    inner = np.maximum(np.diff(values) / np.diff(knots), 1e-3 * values[-1] + 1e-12)
    excess = np.minimum(sizes[sizes > values[-1]] - values[-1], 20 * values[-1])
    normal_excess = NormalDist().pdf(knots[-1]) / NormalDist().cdf(-knots[-1]) - knots[-1]
    outer = max(inner[-1], (excess.sum() / normal_excess + inner[-1]) / (len(excess) + 1))
    # Past the rarest error seen, the tail grows heavy: a surprise should be unlikely, not absurd.
    growth = np.where(len(sizes) * (1 - LEVELS) >= 1, 1, np.where(LEVELS < 0.999, 1.5, 3))
    return np.append(inner, outer)[np.cumsum(kept) - 1] * np.cumprod(growth)
