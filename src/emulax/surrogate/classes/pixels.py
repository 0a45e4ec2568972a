"""From raw images to what a kernel sees, and whether the training images cover them."""

from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.data.values import Values, namespace
from emulax.surrogate.region import Region

_COMPONENTS = 8


class Pixels(eqx.Module):
    """Maps the darkest training pixel to 0, and the mean square to 1: of all images together, or
    of each by itself, which hides its brightness."""

    low: Values
    high: Values
    scale: Values
    each: Values

    @classmethod
    def fit(cls, x: np.ndarray, some: np.ndarray, *, each: bool) -> Self:
        low, high = np.asarray([x.min(), x.max()], float)
        scale = np.sqrt(np.mean((some - low) ** 2)) or max(high - low, 1)
        return cls(*map(np.asarray, (low, high, scale, each)))

    def scaled(self, raw: Values) -> Values:
        return (raw - self.low) / self.scale

    def encode(self, raw: Values) -> Values:
        """Images lie along the last axis. float32 is exact enough, and halves the memory."""
        x, xp = self.scaled(raw), namespace(raw, self.low)
        size = xp.sqrt(xp.mean(x * x, axis=-1, keepdims=True) + 1e-12)
        return (x / xp.where(self.each, size, 1)).astype(np.float32)


class Familiar(eqx.Module):
    """The range check of a table, on a few principal components and the size of the rest."""

    centre: Values
    axes: Values
    region: Region

    @staticmethod
    def _features(x: Values, centre: Values, axes: Values) -> Values:
        xp, along = namespace(x, centre), (x - centre) @ axes.T
        rest = xp.sum((x - centre - along @ axes) ** 2, axis=1, keepdims=True)
        return xp.hstack([along, xp.sqrt(rest)])

    @classmethod
    def fit(cls, x: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Self:
        centre, some = x.mean(axis=0), x[:: 1 + len(x) // 500]
        axes = np.linalg.svd(some - centre, full_matrices=False)[2][
            : min(_COMPONENTS, len(x) // 30)
        ]
        features = cls._features(x, centre, axes)
        data = Dataset(features, x[:, :1], groups, (0,) * features.shape[1])
        return cls(centre, axes, Region.fit(data, Scaler.linear(np.zeros(len(axes) + 1), 1), rng))

    def contains(self, x: Values) -> Values:
        return self.region.contains(self._features(x, self.centre, self.axes))
