"""Learn where a model's error bars are too wide or too narrow, from its held-out errors.

The log of the correction is a short sum of patches. A patch is a height times two trapezoids,
each in one input or in the predicted value, so it can be a trend, a step, a band or a corner.
Patches are added one at a time while the errors clearly call for another; often none does.
"""

import itertools
from typing import NamedTuple

import numpy as np

from emulax.data.values import Values, namespace

PATCHES = 12
_MOST_ROWS = 3000
_MOST_FEATURES = 5
_TAIL = 8.0
"""Degrees of freedom of the Student-t likelihood, which keeps single errors from ruling."""
_INFORMATION = 2 * _TAIL / (_TAIL + 3)
_PRICES = 8.0, 13.0
"""The chi-square that a patch of one trapezoid, and of two, must exceed: luck seldom does."""

# Corners as places among 21 quantiles; those past either end lie far outside.
_LAST = 20
_CORNERS = np.array(
    [(i, i + 1, _LAST + 1, _LAST + 2) for i in range(_LAST)]
    + [(-2, -1, i, i + 1) for i in range(_LAST)]
    + [(0, _LAST, _LAST + 1, _LAST + 2), (-2, -1, 0, _LAST)]
    + [(i - 1, i + 1, j - 1, j + 1) for i, j in itertools.combinations(range(1, _LAST, 3), 2)]
)
_EVERYWHERE = np.array([-2e30, -1e30, 1e30, 2e30])


def _trapezoids(values: Values, corners: Values) -> Values:
    xp = namespace(values, corners)
    a, b, c, d = (corners[..., i] for i in range(4))
    rise, fall = (values - a) / xp.maximum(b - a, 1e-9), (d - values) / xp.maximum(d - c, 1e-9)
    return xp.clip(xp.minimum(rise, fall), 0, 1)


class Patches(NamedTuple):
    """For one output, or with the outputs as a first axis."""

    features: Values
    """Patches by 2: an input's position, or -1 for the predicted value."""
    corners: Values
    heights: Values

    def log_correction(self, x: Values, mean: Values) -> Values:
        values = namespace(x).where(self.features < 0, mean[..., None, None], x[:, self.features])
        return (_trapezoids(values, self.corners).prod(axis=-1) * self.heights).sum(axis=-1)


def no_patches(count: int = PATCHES) -> Patches:
    return Patches(np.zeros((count, 2), int), np.tile(_EVERYWHERE, (count, 2, 1)), np.zeros(count))


def _score(ratio: np.ndarray) -> np.ndarray:
    """The slope of the log-likelihood in the log of the scale."""
    return _TAIL - (_TAIL + 1) * _TAIL / (_TAIL + ratio**2)


def _shapes(values: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features and corners to choose from: the constant, then the most promising features'."""
    quantiles = np.quantile(values, np.linspace(0.04, 0.96, _LAST + 1), axis=0)
    bins = (values[..., None] > quantiles[3:-1:4].T).sum(axis=-1)
    promise = [np.sum(np.bincount(b, score) ** 2 / (np.bincount(b) + 1)) for b in bins.T]
    best = np.argsort(promise)[::-1][:_MOST_FEATURES]
    corners = [np.r_[_EVERYWHERE[:2], quantiles[:, i], _EVERYWHERE[2:]][_CORNERS + 2] for i in best]
    return np.append(0, np.repeat(best, len(_CORNERS))), np.vstack([_EVERYWHERE, *corners])


def fit_patches(x: np.ndarray, mean: np.ndarray, sizes: np.ndarray) -> Patches:
    """From errors over spreads, by forward selection with score tests."""
    patches = no_patches()
    if len(sizes) == 0 or np.median(sizes) == 0:
        return patches
    thinned = slice(None, None, 1 + len(sizes) // _MOST_ROWS)
    values, sizes = np.column_stack([x, mean])[thinned], sizes[thinned]
    typical = np.median(sizes) / 0.7
    sizes = sizes / typical
    features, corners = _shapes(values, _score(sizes) - _score(sizes).mean())
    shapes = _trapezoids(values[:, features], corners).astype(np.float32)
    # For every pair of shapes, the sum of squares that the patches so far do not explain.
    novelty = (shapes**2).T @ shapes**2
    price = np.full_like(novelty, _PRICES[1])
    price[0] = price[:, 0] = _PRICES[0]

    def against_pairs(vector: np.ndarray) -> np.ndarray:
        return (shapes.T @ (shapes * vector[:, None].astype(np.float32))) ** 2

    pairs, heights = [(0, 0)], np.zeros(0)
    while True:
        design = np.prod(shapes[:, np.array(pairs)], axis=-1, dtype=float)
        curvature = _INFORMATION * design.T @ design + np.eye(len(pairs))
        heights = np.append(heights, 0)
        for _ in range(10):  # Fisher scoring, under a unit normal prior
            score = _score(sizes * np.exp(-design @ heights))
            heights += 0.8 * np.linalg.solve(curvature, design.T @ score - heights)
        novelty -= against_pairs(np.linalg.qr(design)[0][:, -1])
        gain = (
            against_pairs(score) / (max(score.var(), _INFORMATION) * (novelty.clip(0) + 2)) - price
        )
        if gain.max() <= 0 or len(pairs) == PATCHES:
            break
        pairs.append(divmod(int(gain.argmax()), len(gain)))
    heights[0] += np.log(typical)
    features = np.where(features == x.shape[1], -1, features)
    for whole, part in zip(
        patches, (features[np.array(pairs)], corners[np.array(pairs)], heights), strict=True
    ):
        whole[: len(pairs)] = part
    return patches
