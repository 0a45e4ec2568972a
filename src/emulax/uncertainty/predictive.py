"""The one distribution behind a prediction's mean, intervals, samples and likelihood."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from emulax.data.encoders import Scaler
from emulax.data.values import Values, namespace

LEVELS = np.array([0.0, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999, 0.9999, 0.99999, 0.999999])
KNOTS = np.array([NormalDist().inv_cdf(0.5 + level / 2) for level in LEVELS])
_WIDTHS = np.append(np.diff(KNOTS), np.inf)

_NODES = np.linspace(-5, 5, 81)[:, None, None]
_WEIGHTS = np.exp(-0.5 * _NODES**2) / np.exp(-0.5 * _NODES**2).sum()


def stretched(normal: np.ndarray, slopes: Values) -> Values:
    """An odd, rising, piecewise linear function with the given slope from each knot on."""
    xp = namespace(slopes)
    pieces = np.clip(np.abs(normal)[..., None] - KNOTS, 0, _WIDTHS)
    return np.sign(normal) * xp.einsum("...k,...k->...", pieces, slopes)


class Predictive(NamedTuple):
    """`scaler.decode(location + spread * stretched(u))` for a standard normal `u`.

    With all slopes 1 it is normal in encoded units; calibration sets them from held-out errors.
    """

    location: Values
    spread: Values
    slopes: Values
    """Outputs by knots."""
    scaler: Scaler

    def from_normal(self, normal: np.ndarray) -> Values:
        return self.scaler.decode(self.location + self.spread * stretched(normal, self.slopes))

    def quantile(self, probability: float) -> Values:
        return self.from_normal(np.full(1, NormalDist().inv_cdf(probability)))

    def interval(self, level: float) -> Values:
        """Its two ends, on a first axis."""
        return self.from_normal(NormalDist().inv_cdf(0.5 + level / 2) * np.array([[[-1]], [[1]]]))

    def mean_and_std(self) -> tuple[Values, Values]:
        xp = namespace(self.location)
        if not self.scaler.bends:
            variance = xp.sum(_WEIGHTS * stretched(_NODES, self.slopes) ** 2, axis=0)
            return self.scaler.decode(self.location), self.scaler.scale * self.spread * xp.sqrt(
                variance
            )
        unit = xp.where(self.scaler.power == 1, self.scaler.scale, self.scaler.high)
        values = self.from_normal(_NODES)
        median = values[len(_NODES) // 2]
        gaps = (values - median) / unit
        shift = xp.sum(_WEIGHTS * gaps, axis=0)
        return median + unit * shift, unit * xp.sqrt(xp.sum(_WEIGHTS * (gaps - shift) ** 2, axis=0))

    def _unstretched(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        error = np.clip((self.scaler.encode(raw) - self.location) / self.spread, -1e100, 1e100)
        starts = stretched(KNOTS[:, None], self.slopes).T
        pieces = np.clip((np.abs(error)[..., None] - starts) / self.slopes, 0, _WIDTHS)
        piece = np.maximum((pieces > 0).sum(axis=-1) - 1, 0)
        return np.sign(error) * pieces.sum(axis=-1), self.slopes[np.arange(len(starts)), piece]

    def to_normal(self, raw: np.ndarray) -> np.ndarray:
        """The inverse of `from_normal`: standard normal, if the prediction is right."""
        return self._unstretched(raw)[0]

    def log_prob(self, raw: np.ndarray) -> np.ndarray:
        normal, slope = self._unstretched(raw)
        density = -0.5 * (normal**2 + np.log(2 * np.pi)) - np.log(slope * self.spread)
        impossible = (self.scaler.power != 1) & (raw <= 0)
        return np.where(impossible, -np.inf, density + self.scaler.log_det(raw))


def rows_needed(level: float) -> int:
    """With fewer held-out errors, even the largest is exceeded too often for the level."""
    return max(9, math.ceil(level / (1 - level) - 1e-9))


def fitted_slopes(sizes: np.ndarray) -> np.ndarray:
    """Pass through the errors' quantiles at 90%, and at each level with rows to either side."""
    if len(sizes) < rows_needed(0.9):
        return np.ones(len(KNOTS))
    used = [0.0, 0.9]
    for level in (0.5, 0.99, 0.8, 0.95, 0.999):
        if len(sizes) * min(abs(level - other) for other in (*used, 1)) >= 10:
            used.append(level)
    kept = np.isin(LEVELS, used)
    knots = KNOTS[kept]
    # A new error falls below this kind of quantile with just the probability asked for.
    # Few errors flatter the model that they also chose, so then it is taken one rank higher.
    levels = np.minimum(LEVELS[kept][1:] + (len(sizes) <= 250) / (len(sizes) + 1), 1)
    values = np.append(0, np.quantile(sizes, levels, method="weibull"))
    inner = np.maximum(np.diff(values) / np.diff(knots), 1e-3 * values[-1] + 1e-12)
    excess = np.minimum(sizes[sizes > values[-1]] - values[-1], 20 * values[-1])
    normal_excess = NormalDist().pdf(knots[-1]) / NormalDist().cdf(-knots[-1]) - knots[-1]
    outer = max(inner[-1], (excess.sum() / normal_excess + inner[-1]) / (len(excess) + 1))
    # Past the rarest error seen, the tail grows heavy: a surprise should be unlikely, not absurd.
    growth = np.where(len(sizes) * (1 - LEVELS) >= 1, 1, np.where(LEVELS < 0.999, 1.5, 3))
    return np.append(inner, outer)[np.cumsum(kept) - 1] * np.cumprod(growth)
