"""The covariance of the surrogate's own errors in the readings."""

import numpy as np

from emulax.studies.inference.readings import Readings
from emulax.studies.response import AbstractResponse


def of_surrogate(
    response: AbstractResponse,
    readings: Readings,
    x: np.ndarray,
    noise: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The covariance of its errors, averaged over the inputs `x`. `noise` is the readings' own.

    Their sizes are its own error bars. Across outputs and points they are correlated as its
    held-out errors were, and across settings as its draws are.
    """
    settings = len(readings.conditions)
    x, count = rng.permutation(x), max(4, 64 // settings)
    x = x[: 16 * count]
    # Its doubt far from the runs would drown what the readings say of the places that it knows.
    inside = response.in_range(readings.inputs(x)).reshape(len(x), -1).mean(axis=1)
    rows = readings.inputs(np.resize(x[inside >= inside.max() / 2], (count, x.shape[1])))
    belief = response.belief(rows)
    total = np.hypot(belief.doubt, belief.noise)
    sizes = np.nan_to_num(readings.of(response.pooled(response.central(belief)[1])))
    alike = np.ones((1, 1))
    if settings > 1:
        count = int(np.clip(4 * settings, 64, max(2**24 // (settings * response.size), 8)))
        alike = np.zeros((settings, settings))
        for own in np.arange(4 * settings).reshape(4, -1):
            drawn = np.nan_to_num(
                response.deviations(rows[own], count, rng) / (total[own] + 1e-300)
            )
            alike += np.tensordot(drawn, drawn, ((0, 2), (0, 2)))
        alike /= np.sqrt(np.outer(alike.diagonal(), alike.diagonal()) + 1e-300)
    # The noise of a simulator is new in each experiment, and its model's doubt is not.
    share = readings.of(np.nan_to_num(belief.doubt / (total + 1e-300))).clip(0, 1).mean(axis=0)
    same = readings.experiment[:, None] == readings.experiment
    across = alike[np.ix_(readings.setting, readings.setting)] * np.outer(share, share)
    across += same * np.outer(*[np.sqrt(1 - share**2)] * 2)
    squares = sizes.T @ sizes / len(sizes)
    ratios = noise.diagonal() / (squares.diagonal() + 1e-300)
    return squares * across * _between_columns(response, readings, ratios)


def _between_columns(
    response: AbstractResponse, readings: Readings, noise: np.ndarray
) -> np.ndarray:
    """`noise` is each reading's variance, as a multiple of the surrogate's."""
    places = readings.places[np.arange(len(readings.places)), readings.weights.argmax(axis=1)]
    same, patterns = 1.0 * (places[:, None] == places), response.patterns
    if patterns is None or len(patterns) < 2:
        return same
    examples = (patterns[:, readings.places] * readings.weights).sum(axis=2)
    examples /= np.sqrt(len(examples))
    unseen = 1 / len(patterns)  # errors of a shape that no held-out run had
    # Few examples understate the error, the more so the more shapes of it stand out from the
    # noise (Dodelson and Schneider 2013).
    own = readings.experiment == np.bincount(readings.experiment).argmax()
    strengths = (
        np.linalg.svd(examples[:, own] / np.sqrt(noise[own] + unseen), compute_uv=False) ** 2
    )
    left = max(1 - np.sum(strengths / (strengths + 1)) / len(patterns), 0.4)
    return ((1 - unseen) * examples.T @ examples + unseen * same) / left**2
