"""Work on NumPy's and JAX's arrays alike, without importing JAX."""

from typing import Any

import numpy as np

Values = Any
"""A NumPy or JAX array, with columns last."""


def namespace(*arrays: Values) -> Any:
    """JAX's array functions if any array is JAX's, else NumPy's."""
    return next((a.__array_namespace__() for a in arrays if not isinstance(a, np.ndarray)), np)


def one_hot(x: Values, levels: tuple[int, ...]) -> Values:
    """Replace each column of codes by one column per label."""
    if not any(levels):
        return x
    widths = np.maximum(levels, 1)
    spread = x[:, np.repeat(np.arange(len(levels)), widths)]
    label = np.concatenate([np.arange(width) for width in widths])
    return namespace(x).where(np.repeat(levels, widths) > 0, spread == label, spread)
