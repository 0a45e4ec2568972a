"""Whether an input field is like those of the training runs."""

from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Float

from emulax.data.values import Values, namespace

Sensed = Float[np.ndarray, "runs sensors channels"]

_MOST_MODES = 32
_SLACK = 0.3
"""In deviations of the training values, or in logarithms. Resampling moves a trait this much."""


class Novelty(eqx.Module):
    """Limits on each channel's level, extremes, spread and roughness, and on how much of a field
    lies outside the training fields' principal components."""

    neighbours: np.ndarray
    centre: np.ndarray
    modes: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def fit(cls, sensed: Sensed, sensors: np.ndarray) -> Self:
        from scipy.spatial import KDTree

        neighbours = KDTree(sensors).query(sensors, [min(2, len(sensors))])[1][:, 0]
        flat = sensed.reshape(len(sensed), -1)
        # The components come from half of the runs, so that the rest show what a new run leaves.
        centre = flat[::2].mean(axis=0)
        values, modes = np.linalg.svd(flat[::2] - centre, full_matrices=False)[1:]
        modes = modes[values > 1e-6 * values[0]][:_MOST_MODES].astype(np.float32)
        traits = cls(neighbours, centre, modes, centre, centre)._traits(sensed)
        margin = (0.1 + 5 / len(sensed)) * np.ptp(traits, axis=0) + _SLACK
        lower, upper = traits.min(axis=0) - margin, traits.max(axis=0) + margin
        lower[-1], upper[-1] = -np.inf, traits[:, -1].max() + _SLACK + 5 / len(sensed)
        return cls(neighbours, centre, modes, lower, upper)

    def _traits(self, sensed: Values) -> Values:
        xp = namespace(sensed)
        anomalies = sensed.reshape(len(sensed), -1) - self.centre
        left = (anomalies - anomalies @ self.modes.T @ self.modes)[..., None]
        deviations = sensed - sensed.mean(axis=1, keepdims=True)
        sizes = (
            xp.sqrt(xp.mean(each**2, axis=1))
            for each in (deviations, sensed - sensed[:, self.neighbours], left)
        )
        levels = sensed.mean(axis=1), sensed.min(axis=1), sensed.max(axis=1)
        return xp.hstack([*levels, *(xp.log(each + 0.02) for each in sizes)])

    def contains(self, sensed: Values) -> Values:
        traits = self._traits(sensed)
        return ((self.lower <= traits) & (traits <= self.upper)).all(axis=1)
