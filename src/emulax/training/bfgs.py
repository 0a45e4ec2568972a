"""Dense BFGS for a few dozen parameters whose loss is expensive and computed on the host.

Unlike SciPy's, it hands its curvature on to a related problem, treats an infinite loss as a
step too far, and stops on the gain that it expects, before paying for another evaluation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emulax.training.stopping import Deadline

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From a point, the loss and its gradient."""


class Minimum(NamedTuple):
    point: np.ndarray
    loss: float
    inverse_hessian: np.ndarray


def minimise(
    loss_and_gradient: Objective,
    point: np.ndarray,
    inverse_hessian: np.ndarray,
    *,
    tolerance: float,
    evaluations: int,
    deadline: Deadline,
) -> Minimum:
    """Descend until a step promises less than `tolerance`. No parameter moves over 1.5 a step."""
    loss, gradient = loss_and_gradient(point)
    share = 1.0
    for _ in range(evaluations - 1):
        step = -inverse_hessian @ gradient
        promise = -0.5 * float(gradient @ step)
        if not promise > tolerance or share < 1e-3 or deadline.passed():
            break
        length = share * min(1.0, 1.5 / np.abs(step).max())
        step *= length
        new_loss, new_gradient = loss_and_gradient(point + step)
        if np.isfinite(new_loss):  # a rejected step measures curvature too
            inverse_hessian = _updated(
                inverse_hessian, step, new_gradient - gradient, expected=-length * gradient
            )
        if new_loss < loss:
            point, loss, gradient, share = point + step, new_loss, new_gradient, 1.0
        else:
            share *= 0.4
    return Minimum(point, loss, inverse_hessian)


def _updated(
    inverse_hessian: np.ndarray, step: np.ndarray, change: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """Nocedal and Wright (2006): equation 6.17 multiplied out, damped as in procedure 18.2."""
    seen, foreseen = step @ change, step @ expected
    if seen < 0.2 * foreseen:
        change = expected + (change - expected) * 0.8 * foreseen / (foreseen - seen)
    curvature = step @ change
    mapped = inverse_hessian @ change / curvature
    half = np.outer(step, (1 + change @ mapped) / (2 * curvature) * step - mapped)
    return inverse_hessian + half + half.T
