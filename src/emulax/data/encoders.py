"""Between raw units and the numbers of order one that models see.

Encoders compute in the library of the array that they are given: NumPy while fitting, which
needs no compilation, and JAX inside a prediction.
"""

from typing import Any, Self

import equinox as eqx
import numpy as np

from emulax.data.values import Values, namespace
from emulax.storage.arrays import Arrays
from emulax.storage.trees import rebuilt

_TINY = 1e-100


class Scaler(eqx.Module):
    """Per column, an optional Box-Cox power, then standardisation.

    Below `low` a power goes on as a logarithm, so that decoded values stay positive. Above
    `high` it goes on as a line, so that they stay finite.
    """

    power: Values
    low: Values
    high: Values
    centre: Values
    scale: Values
    bends: bool = eqx.field(static=True)
    """Whether any power differs from 1."""

    @classmethod
    def fit(cls, values: np.ndarray, power: np.ndarray, codes: np.ndarray | bool = False) -> Self:
        """NaN is ignored. Columns marked in `codes` pass through unchanged."""
        bent, ones = power != 1, np.ones_like(power)
        low = np.where(bent, np.fmin.reduce(values, initial=np.inf) / 2, 1)
        high = np.where(bent, np.fmax.reduce(values, initial=0) * 10, 1)
        shaped = cls(power, low, high, 0 * ones, ones, bool(bent.any())).encode(values)
        centre, scale = np.reshape([_centre_and_scale(column) for column in shaped.T], (-1, 2)).T
        centre, scale = np.where(codes, 0, centre), np.where(codes, 1, scale)
        return cls(power, low, high, centre, scale, bool(bent.any()))

    @classmethod
    def linear(cls, centre: np.ndarray, scale: float) -> Self:
        """With no power, and one scale for all columns."""
        ones = np.ones(len(centre))
        return cls(ones, ones, ones, centre, scale * ones, False)

    @classmethod
    def restored(cls, arrays: Arrays) -> Self:
        return rebuilt(cls, arrays, bends=bool(np.any(arrays["power"] != 1)))

    def _knees(self, xp: Any) -> tuple[Values, Values, Values]:
        """The power, and the logs of `low` and `high` as multiples of their geometric mean."""
        top = 0.5 * xp.log(self.high / self.low)
        return xp.maximum(self.power, 1e-12), -top, top

    def encode(self, raw: Values) -> Values:
        if self.bends:
            xp = namespace(raw, self.power)
            power, bottom, top = self._knees(xp)
            ratio = xp.maximum(raw / self.high, _TINY)
            log = xp.log(xp.minimum(ratio, 1)) + top
            inside = xp.maximum(log, bottom)
            beyond = log - inside + xp.maximum(ratio - 1, 0)
            bent = xp.expm1(power * inside) / power + xp.exp(power * inside) * beyond
            raw = xp.where(self.power == 1, raw, bent)
        return (raw - self.centre) / self.scale

    def decode(self, encoded: Values) -> Values:
        shaped = encoded * self.scale + self.centre
        if not self.bends:
            return shaped
        xp = namespace(shaped)
        power, bottom, top = self._knees(xp)
        inside = xp.clip(shaped, xp.expm1(power * bottom) / power, xp.expm1(power * top) / power)
        beyond = (shaped - inside) / (1 + power * inside)
        log = xp.log1p(power * inside) / power + xp.minimum(beyond, 0)
        raw = self.high * (xp.exp(log - top) + xp.maximum(beyond, 0))
        return xp.where(self.power == 1, shaped, raw)

    def log_det(self, raw: Values) -> Values:
        """The log of the slope of `encode`."""
        xp = namespace(raw, self.power)
        power, bottom, top = self._knees(xp)
        log = xp.log(xp.clip(raw / self.high, _TINY, 1))
        bent = power * xp.maximum(log + top, bottom) - log - xp.log(self.high)
        return xp.where(self.power == 1, 0, bent) - xp.log(self.scale)


def _centre_and_scale(column: np.ndarray) -> tuple[float, float]:
    """A constant decodes to itself exactly: its scale is next to nothing."""
    column = column[~np.isnan(column)]
    if len(column) == 0 or np.ptp(column) == 0:
        return (column[0] if len(column) else 0.0), _TINY
    span = np.ptp(column)  # divided out so that squares neither overflow nor vanish
    return column.mean(), span * ((column - column[0]) / span).std()


def input_scaler(x: np.ndarray, levels: tuple[int, ...]) -> Scaler:
    """Standardise numbers, after a logarithm for those that are spread over decades."""
    codes = np.array(levels) > 0
    low, median, high = np.quantile(x[:: 1 + len(x) // 20_000], [0, 0.5, 1], axis=0)
    decades = (x.min(axis=0) > 0) & (high >= 100 * low) & (median < 0.12 * high)
    scaler = Scaler.fit(x, np.where(decades & ~codes, 0.0, 1.0), codes)
    # A query may differ from a constant input; it should then be far away, not infinitely so.
    steady = np.where(scaler.scale == _TINY, np.abs(scaler.centre), scaler.scale)
    return eqx.tree_at(lambda each: each.scale, scaler, np.where(steady == 0, 1, steady))
