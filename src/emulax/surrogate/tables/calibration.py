"""Turn a model's moments into a distribution that matches its held-out errors."""

from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.values import Values, namespace
from emulax.surrogate.tables.spread import Patches, fit_patches, no_patches
from emulax.training import stack
from emulax.uncertainty.model import Moments
from emulax.uncertainty.predictive import fitted_slopes

MOST_PATCHED_OUTPUTS = 32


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
            slopes.append(fitted_slopes(sizes))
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
