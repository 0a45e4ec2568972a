"""From a regression on class indicators to calibrated probabilities."""

import numpy as np
from jaxtyping import Float

from emulax.data.values import Values, namespace


def _features(scores: Values) -> Float[np.ndarray, "rows classes 2"]:
    """Where classes overlap, a score is near a probability, and its logarithm is the logit."""
    xp = namespace(scores)
    positive = (scores + xp.sqrt(scores**2 + 0.05**2)) / 2
    return xp.stack([scores, xp.log(positive + 1e-12)], axis=-1)


def probabilities(scores: Values, slopes: Values) -> Values:
    xp = namespace(scores, slopes)
    logits = _features(scores) @ slopes
    odds = xp.exp(xp.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)


def fitted_slopes(scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """By the likelihood of held-out rows.

    One error more than was seen is assumed (Platt 1999), so that few rows cannot give certainty.
    """
    from scipy.optimize import minimize

    (rows, classes), features = scores.shape, _features(scores)
    target = (np.eye(classes)[actual] * rows + 1 / classes) / (rows + 1)

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        chances = probabilities(scores, slopes)
        return -np.vdot(target, np.log(chances)), np.tensordot(chances - target, features, 2)

    return minimize(loss, np.array([1.0, 0.5]), jac=True, bounds=[(0, 200), (0, 20)]).x


def cross_fitted(scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Each fifth of the rows' probabilities, with slopes from the other four."""
    chances, part = np.empty_like(scores), np.arange(len(scores)) % 5
    for rows in part == np.unique(part)[:, None]:
        chances[rows] = probabilities(scores[rows], fitted_slopes(scores[~rows], actual[~rows]))
    return chances
