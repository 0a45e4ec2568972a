"""A reduced basis, through which any model predicts many correlated outputs."""

from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.values import Values

MOST_MODES = 24


class Basis(eqx.Module):
    """Principal components of standardised outputs, scaled to coefficients of unit variance."""

    modes: Values
    """Modes by outputs."""
    truncation: Values
    """The variance of each output that the modes leave out."""

    @classmethod
    def fit(cls, y: np.ndarray, size: int | None = None) -> tuple[Self, np.ndarray]:
        """The basis and each row's coefficients. Gaps are filled from the basis, repeatedly."""
        gaps = np.isnan(y)
        full = np.where(gaps, 0, y)
        # The rank is let in slowly, or spare modes would learn the first guesses at the gaps.
        for most in [*1.12 ** np.arange(30), np.inf] if gaps.any() else [np.inf]:
            left, values, right = np.linalg.svd(full, full_matrices=False)
            rank = int(min(size or _rank(values, y.shape), most))
            coefficients = left[:, :rank] * np.sqrt(len(y))
            modes = values[:rank, None] * right[:rank] / np.sqrt(len(y))
            full = np.where(gaps, coefficients @ modes, y)
        # What the modes miss of new rows exceeds what they miss of the rows that made them.
        freedom = np.maximum((~gaps).sum(axis=0) - 2 * len(modes), 1)
        truncation = ((full - coefficients @ modes) ** 2).sum(axis=0) / freedom
        return cls(modes, truncation), coefficients


def _rank(values: np.ndarray, shape: tuple[int, ...]) -> int:
    """Enough modes for all but a millionth of the variance, but none that is only noise."""
    left_out = np.cumsum(values[::-1] ** 2)[::-1]
    enough = np.sum(left_out > 1e-6 * left_out[0])
    # Gavish and Donoho (2014), equation 5. It needs most of the spectrum to be noise.
    aspect = min(shape) / max(shape)
    noise = np.polyval([0.56, -0.95, 1.82, 1.43], aspect) * np.median(values)
    signal = np.sum(values > noise)
    if left_out[min(signal, len(values) - 1)] > 0.2 * left_out[0]:
        signal = len(values)
    return int(np.clip(min(enough, signal), 1, MOST_MODES))
