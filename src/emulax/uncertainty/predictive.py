"""The one distribution behind a prediction's mean, intervals, samples and likelihood."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from emulax.data.encoders import Scaler, Values, namespace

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

    def mean_and_std(self) -> tuple[Values, Values]:
        xp = namespace(self.location)
        median = self.scaler.decode(self.location)
        if not self.scaler.bends:
            variance = xp.sum(_WEIGHTS * stretched(_NODES, self.slopes) ** 2, axis=0)
            return median, self.scaler.scale * self.spread * xp.sqrt(variance)
        unit = xp.where(self.scaler.power == 1, self.scaler.scale, self.scaler.high)
        gaps = (self.from_normal(_NODES) - median) / unit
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
