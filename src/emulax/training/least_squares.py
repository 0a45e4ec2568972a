"""Gauss-Newton steps with Levenberg-Marquardt damping, for a few thousand parameters in float64.

Each step is bent along the residuals' curvature (geodesic acceleration: Transtrum and Sethna,
2012), which costs one more evaluation and follows a narrow valley several times further.
Of several processes, each brings its own rows of the residuals.
"""

from collections.abc import Callable

import numpy as np

from emulax.training.cores import free_cores, in_parallel
from emulax.training.hosts import summed

Residuals = Callable[[np.ndarray], np.ndarray]

_PROBE = 0.1
_ATTEMPTS = 8


def normal_matrix(jacobian: np.ndarray) -> np.ndarray:
    """NumPy takes this product by `syrk`, at half the cost of a general one."""
    first, *rest = in_parallel(
        lambda part: part.T @ part, np.array_split(jacobian, min(free_cores(), 4))
    )
    for each in rest:
        first += each
    return summed(first)


def damped_factor(normal: np.ndarray, damping: float) -> np.ndarray | None:
    """The lower Cholesky factor; None if rounding leaves the matrix indefinite."""
    from scipy.linalg import cho_factor

    matrix = normal.copy()
    matrix.flat[:: len(matrix) + 1] += damping
    try:
        return cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)[0]
    except np.linalg.LinAlgError:
        return None


def solved(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    from scipy.linalg import cho_solve

    return cho_solve((factor, True), right, check_finite=False)


class LevenbergMarquardt:
    def __init__(self, damping: float = 1e-3) -> None:
        self.damping = damping
        self.factor: np.ndarray | None = None
        """Of the last step's damped normal matrix."""

    def step(
        self, residuals: Residuals, point: np.ndarray, at_point: np.ndarray, jacobian: np.ndarray
    ) -> np.ndarray:
        """A point with a smaller sum of squares; or the same one, if none was found."""
        normal, loss = normal_matrix(jacobian), summed(at_point @ at_point)
        gradient, least = summed(at_point @ jacobian), 1e-17 * np.trace(normal)
        for _ in range(_ATTEMPTS):
            if (factor := damped_factor(normal, self.damping)) is not None:
                velocity = -solved(factor, gradient)
                slope = (residuals(point + _PROBE * velocity) - at_point) / _PROBE
                bend = -solved(factor, summed((slope - jacobian @ velocity) @ jacobian)) / _PROBE
                if np.linalg.norm(bend) < np.linalg.norm(velocity):
                    new = residuals(candidate := point + velocity + bend)
                    if (gain := float(loss - summed(new @ new))) > 0:
                        kept = gain / (velocity @ (self.damping * velocity - gradient))
                        self.damping = max(
                            self.damping * (0.4 if kept > 0.75 else 0.8 if kept > 0.4 else 1.5),
                            least,
                        )
                        self.factor = factor
                        return candidate
            self.damping = min(4 * self.damping, 1e20 * least)
        return point
