"""The part of input space where runs fail, if there is one. Failures at random mark none."""

from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.data.splits import sample
from emulax.data.values import Values, one_hot
from emulax.surrogate.region import rounded_up, squared_distances

_MOST_RUNS = 1024
_LUCK = 0.01


class Failures(eqx.Module):
    weights: Values
    """Each input counts by how well it tells failed runs from the others."""
    worked: Values
    failed: Values
    levels: tuple[int, ...] = eqx.field(static=True)

    @classmethod
    def fit(cls, runs: Dataset, scaler: Scaler) -> Self | None:
        """From raw runs, by a chi-square test of each input's correlation with failing."""
        failed, levels = runs.observed_counts() == 0, runs.levels
        if failed.all() or not failed.any():
            return None
        from scipy.special import chdtrc

        rows = sample(len(runs), _MOST_RUNS, np.random.default_rng(0))
        x, failed = one_hot(scaler.encode(runs.x[rows]), levels), failed[rows]
        spreads = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        scores = (failed - failed.mean()) @ (x / spreads) / np.sqrt(len(x) * failed.var() + 1e-300)
        if not chdtrc(np.isfinite(spreads).sum(), scores @ scores) < _LUCK:
            return None
        weights = np.abs(scores) / spreads
        return cls(
            weights, rounded_up(x[~failed] * weights), rounded_up(x[failed] * weights), levels
        )

    def contains(self, x: Values) -> Values:
        """Whether the nearest run failed."""
        points = one_hot(x, self.levels) * self.weights
        good, bad = (
            squared_distances(points, each).min(axis=1) for each in (self.worked, self.failed)
        )
        return bad < good - 1e-6
