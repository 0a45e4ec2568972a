"""Fill what some runs lack from what all of them have, as when curves end at different places."""

import numpy as np
from jaxtyping import Float

_MOST_FEATURES = 16


def filled(values: Float[np.ndarray, "runs columns"]) -> tuple[np.ndarray, np.ndarray]:
    """The values without NaN, and the variance of the guesses in each column.

    Each column is a ridge regression on the principal components of the fullest columns.
    """
    known, doubt = ~np.isnan(values), np.zeros(values.shape[1])
    result = np.where(known, values, np.nanmean(values, axis=0))
    if known.all():
        return result, doubt
    core = result[:, known.sum(axis=0) == known.sum(axis=0).max()]
    left, sizes, _ = np.linalg.svd(core - core.mean(axis=0), full_matrices=False)
    features = (left * sizes)[:, :_MOST_FEATURES]
    patterns, inverse = np.unique(known.T, axis=0, return_inverse=True)
    for place, rows in enumerate(patterns):
        if not rows.all():
            own = np.flatnonzero(inverse.ravel() == place)
            result[np.ix_(~rows, own)], doubt[own] = _ridge(
                features[rows], values[np.ix_(rows, own)], features[~rows]
            )
            doubt[own] = doubt[own] if rows.sum() > 2 else core.var(axis=0).max()
    return result, doubt


def _ridge(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predictions, and the leave-one-out variance, at the penalty that makes that least."""
    centre, mean = x.mean(axis=0), y.mean(axis=0)
    left, sizes, right = np.linalg.svd(x - centre, full_matrices=False)
    along, best = left.T @ (y - mean), []
    for penalty in (sizes[0] ** 2 + 1e-100) * np.logspace(-12, 2, 15):
        shares = sizes**2 / (sizes**2 + penalty)
        free = np.maximum(1 - 1 / len(x) - left**2 @ shares, 1e-9)[:, None]
        errors = np.mean(((y - mean - left * shares @ along) / free) ** 2, axis=0)
        best.append(
            (errors, mean + (new - centre) @ right.T * (sizes / (sizes**2 + penalty)) @ along)
        )
    errors, predicted = min(best, key=lambda each: each[0].sum())
    return predicted, errors
