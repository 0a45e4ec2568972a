"""How much each term counts in the sum of squares."""

import numpy as np

from emulax.models.pinn.collocation import Collocation, System
from emulax.training.hosts import summed
from emulax.training.least_squares import solved


class Weighting:
    """Every equation and condition pulls on the network equally hard, as in the neural tangent
    kernel balance of Wang, Yu and Perdikaris (2022). Measurements count by their noise."""

    def __init__(self, system: System) -> None:
        self._data, self._estimates = system.measured, len(system.problem.estimates)
        self.trust, self.last = 1.0, np.zeros(0)

    def weights(self, own: Collocation, residuals: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        """From the unweighted residuals. They change gradually."""
        pulls = own.norms(jacobian) + 1e-150
        self.last = np.sqrt(self.last / pulls) if len(self.last) else 1 / pulls
        if self._data.any():
            precision = self._data / (own.norms(residuals) + 1e-12 * pulls) * np.sqrt(own.counts)
            trusted = self.trust * precision / np.linalg.norm(precision * pulls)
            self.last[self._data] = trusted[self._data]
        return self.last

    def review(
        self, own: Collocation, residuals: np.ndarray, jacobian: np.ndarray, factor: np.ndarray
    ) -> None:
        """Trust the measurements less, for as long as the physics bends to fit their noise."""
        if not (count := own.counts[self._data].sum()):
            return
        measured = np.repeat(self._data, own.sizes)
        some = jacobian[measured][:: 1 + count // 200]
        leverage, rows = summed([np.sum(some.T * solved(factor, some.T)), len(some)])
        spare, squares = leverage / rows - self._estimates / count, own.norms(residuals) ** 2
        if squares[~self._data].sum() < np.clip(3 * spare, 0.01, 0.5) * squares[self._data].sum():
            self.trust *= 0.5
