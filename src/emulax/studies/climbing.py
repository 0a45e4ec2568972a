"""Maximise over the unit cube from many starts at once, without gradients.

An evolution strategy with a covariance for each start (Hansen 2016, the rank-mu update). It takes
integers, categories and hard limits as they come, and each round is one batch of predictions.
"""

from collections.abc import Callable

import numpy as np

Score = Callable[[np.ndarray], np.ndarray]
"""From starts by trials by coordinates, to starts by trials."""

REFUSED = -1e100
"""A score at or below this marks a point that is not allowed."""


def penalised(score: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """Every allowed point ranks first, and the others by how nearly they are."""
    refused = REFUSED * (1 + np.nan_to_num(violation, nan=1e100).clip(0, 1e100))
    return np.where((violation == 0) & (score > REFUSED), score, refused)


def climb(
    score: Score, starts: np.ndarray, rounds: int, rng: np.random.Generator, trials: int = 32
) -> tuple[np.ndarray, np.ndarray]:
    """The best point that each start leads to, and its score."""
    (count, size), each = starts.shape, np.arange(len(starts))
    best, scores, centres = starts.copy(), score(starts[:, None])[:, 0], starts
    shapes, steps = np.tile(np.eye(size), (count, 1, 1)), np.full(count, 0.08)
    weights = np.log(trials // 4 + 0.5) - np.log(np.arange(trials // 4) + 1)
    weights, rate = weights / weights.sum(), min(0.4, 10 / (size + 2) ** 2)
    for _ in range(rounds):
        moves = rng.normal(size=(count, trials, size)) @ np.linalg.cholesky(shapes).mT
        points = (centres[:, None] + steps[:, None, None] * moves).clip(0, 1)
        tried = score(points)
        ranked = np.argsort(-tried, axis=1)[:, : len(weights)]
        top, leaders = tried[each, ranked[:, 0]], points[each[:, None], ranked]
        better = top > scores
        best[better], scores[better] = leaders[better, 0], top[better]
        moves = (leaders - centres[:, None]) / steps[:, None, None]
        shapes = (1 - rate) * shapes + rate * (moves.mT * weights) @ moves
        shapes += 1e-12 * np.eye(size) * shapes.max(axis=(1, 2), keepdims=True)
        centres = np.where(better[:, None], weights @ leaders, best)
        steps = (steps * np.where(better, 1.1, 0.7)).clip(1e-9, 0.5)
    return best, scores
