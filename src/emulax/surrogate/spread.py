"""Learn where a model's error bars are too wide or too narrow, from its held-out errors.

The log of the correction is a sum of piecewise linear curves: one for each input and one for the
predicted value. Each curve has a random-walk prior whose
strength is learned (MacKay 1992), so those that explain nothing vanish.
"""

import numpy as np

from emulax.data.encoders import Values, namespace

RAMPS = 6
_FEWEST_ROWS = 40
_MOST_CURVES = 12
_TAIL = 4.0
"""Degrees of freedom of the Student-t likelihood, which keeps single errors from ruling."""


def knots_of(features: np.ndarray) -> np.ndarray:
    """Features by knots, placed so that each ramp holds equally many rows."""
    return np.quantile(features, np.linspace(0.02, 0.98, RAMPS + 1), axis=0).T


def ramps(features: Values, knots: Values) -> Values:
    """Each rises from 0 to 1 between two knots, and is flat beyond them."""
    xp = namespace(features, knots)
    widths = xp.maximum(knots[..., 1:] - knots[..., :-1], 1e-9)
    return xp.clip((features[..., None] - knots[..., :-1]) / widths, 0, 1)


def _score(ratio: np.ndarray) -> np.ndarray:
    """The slope of the log-likelihood in the log of the scale."""
    return _TAIL - (_TAIL + 1) * _TAIL / (_TAIL + ratio**2)


def fit_curves(design: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From ramps by row and feature, and errors over spreads: the height of each ramp.

    Also each row's log correction as it would be had the row been left out, since the curves
    flatter the rows that shaped them.
    """
    heights, typical = np.zeros(design.shape[1:]), np.median(np.abs(errors)) if len(errors) else 0
    if len(errors) < _FEWEST_ROWS or typical == 0:
        return heights, np.zeros(len(errors))
    centre = design.mean(axis=0)
    errors, design = errors * 0.74 / typical, design - centre
    promise = np.sum(np.tensordot(_score(errors), design, 1) ** 2, axis=1)
    kept = np.argsort(-promise)[:_MOST_CURVES]
    design = design[:, kept].reshape(len(errors), -1)
    information = 2 * _TAIL / (_TAIL + 3)
    gram = information * design.T @ design
    precision, weights, level = np.full(len(kept), 10.0), np.zeros(design.shape[1]), 0.0
    for _ in range(25):  # Fisher scoring
        score = _score(errors * np.exp(-design @ weights - level))
        level += score.mean() / information
        penalty = np.repeat(precision, RAMPS)
        covariance = np.linalg.inv(gram + np.diag(penalty))
        weights = weights + 0.7 * covariance @ (design.T @ score - penalty * weights)
        used = (1 - penalty * covariance.diagonal()).reshape(-1, RAMPS).sum(axis=1)
        size = (weights**2).reshape(-1, RAMPS).sum(axis=1)
        precision = np.minimum((used + 0.3) / (size + 1e-12), 1e8)
    heights[kept] = weights.reshape(-1, RAMPS)
    leverage = np.minimum(information * np.sum(design @ covariance * design, axis=1), 0.8)
    own_pull = leverage / (1 - leverage) * score / information
    return heights, design @ weights + np.sum(centre * heights) - own_pull
