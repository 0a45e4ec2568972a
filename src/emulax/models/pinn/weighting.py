"""How much each term counts in the sum of squares."""

import numpy as np

from emulax.models.pinn.collocation import System
from emulax.training.least_squares import solved


class Weighting:
    """Every equation and condition pulls on the network equally hard, as in the neural tangent
    kernel balance of Wang, Yu and Perdikaris (2022). Measurements count by their noise."""

    def __init__(self, system: System) -> None:
        self._data = np.array([term.role == "data" for term in system.terms])
        self._estimates, self._trust = len(system.problem.estimates), 1.0
        self._last: np.ndarray | None = None

    def weights(self, rows: list[slice], residuals: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        """From the unweighted residuals. They change gradually."""
        pulls = np.array([np.linalg.norm(jacobian[each]) for each in rows]) + 1e-150
        weights = 1 / pulls if self._last is None else np.sqrt(self._last / pulls)
        if self._data.any():
            noise = [np.linalg.norm(residuals[each]) for each in rows]
            precision = self._data / (np.array(noise) + 1e-12 * pulls)
            precision *= np.sqrt([each.stop - each.start for each in rows])
            weights[self._data] = (self._trust * precision / np.linalg.norm(precision * pulls))[
                self._data
            ]
        self._last = weights
        return weights

    def review(
        self,
        rows: list[slice],
        residuals: np.ndarray,
        jacobian: np.ndarray,
        factor: np.ndarray | None,
    ) -> None:
        """Trust the measurements less, for as long as the physics bends to fit their noise."""
        measured = np.repeat(self._data, [each.stop - each.start for each in rows])
        if factor is not None and len(factor) == jacobian.shape[1] and measured.any():
            some = jacobian[measured][:: 1 + measured.sum() // 200]
            leverage = np.sum(some.T * solved(factor, some.T)) / len(some)
            spare = leverage - self._estimates / measured.sum()
            physics, data = (np.sum(residuals[each] ** 2) for each in (~measured, measured))
            if physics < np.clip(3 * spare, 0.01, 0.5) * data:
                self._trust *= 0.5
