"""How far a run's curve goes, where that depends on its inputs: a cooling that ends at 50 degrees.

Beyond there, only runs unlike it have values, so neither its mean nor its band would rest on any.
"""

from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Float

from emulax.data.fields.coder import Coder
from emulax.data.fields.domains import Domain, Grid
from emulax.data.fields.runs import Cases
from emulax.data.values import Values, namespace, one_hot

_SIDES = np.array([-1.0, 1.0])


def _features(coder: Coder, x: Values, levels: tuple[int, ...]) -> Values:
    xp = namespace(x)
    return xp.hstack([np.ones((len(x), 1)), one_hot(coder.scalars.encode(x), levels)])


class Extent(eqx.Module):
    """Each end is linear in the inputs, plus half as much again as any left-out run exceeded."""

    weights: Float[np.ndarray, "features 2"]
    least: Float[np.ndarray, " 2"]
    """What every run reaches."""
    levels: tuple[int, ...] = eqx.field(static=True)

    @classmethod
    def fit(cls, coder: Coder, runs: Cases, levels: tuple[int, ...]) -> Self | None:
        known, home = np.count_nonzero(~np.isnan(runs.results), axis=(1, 3)) > 0, coder.home
        if not (isinstance(home, Grid) and levels and known.any(axis=1).all()) or coder.stepping:
            return None
        ends = np.where(known[..., None], home.points[:, :1] * _SIDES, -np.inf).max(axis=1)
        features = _features(coder, runs.x, levels)
        inverse = np.linalg.pinv(features)
        free = 1 - np.einsum("rf,fr->r", features, inverse)
        if not np.ptp(ends, axis=0).any() or free.min() < 1e-6:
            return None
        weights = inverse @ ends
        weights[0] += 1.5 * np.abs((ends - features @ weights) / free[:, None]).max(axis=0)
        return cls(weights, ends.min(axis=0), levels)

    def beyond(self, coder: Coder, x: Values, at: Domain) -> Values:
        """By run and point."""
        ends = namespace(x).maximum(_features(coder, x, self.levels) @ self.weights, self.least)
        inner = ends < (coder.home.points[:, :1] * _SIDES).max(axis=0) - 1e-9
        return ((at.points[..., :1] * _SIDES > ends[:, None] + 1e-9) & inner[:, None]).any(axis=-1)
