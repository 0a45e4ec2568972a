"""The values that one input takes, as a map from the unit interval."""

import abc
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


class AbstractMarginal(abc.ABC):
    @abc.abstractmethod
    def quantile(self, unit: np.ndarray) -> np.ndarray: ...

    @abc.abstractmethod
    def position(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `quantile`, carried on past the ends where that means something."""

    @property
    def count(self) -> float:
        """Of its distinct values."""
        return math.inf

    def boxed(self) -> "AbstractMarginal":
        """An even range to search."""
        return self


@dataclass(frozen=True)
class Range(AbstractMarginal):
    low: float
    high: float
    log: bool = False
    integer: bool = False

    def _line(self, values: Any) -> Any:
        return np.log(np.maximum(values, 1e-300)) if self.log else values

    @property
    def _ends(self) -> np.ndarray:
        return self._line(np.array([self.low, self.high]) + np.array([-0.5, 0.5]) * self.integer)

    def quantile(self, unit: np.ndarray) -> np.ndarray:
        values = (1 - unit) * self._ends[0] + unit * self._ends[1]
        values = np.exp(values) if self.log else values
        values = np.where(unit <= 0, self.low, np.where(unit >= 1, self.high, values))
        return np.clip(values.round() if self.integer else values, self.low, self.high) + 0.0

    def position(self, values: np.ndarray) -> np.ndarray:
        return (self._line(values) - self._ends[0]) / np.ptp(self._ends)

    @property
    def count(self) -> float:
        return self.high - self.low + 1 if self.integer else math.inf


@dataclass(frozen=True)
class Choice(AbstractMarginal):
    """Numbers, or the positions of a category's labels. A fixed value is a choice of one."""

    values: tuple[float, ...]
    weights: tuple[float, ...] = ()

    @property
    def _edges(self) -> np.ndarray:
        sums = np.cumsum([0, *(self.weights or [1] * len(self.values))])
        return sums / sums[-1]

    def quantile(self, unit: np.ndarray) -> np.ndarray:
        return np.array(self.values, float)[np.searchsorted(self._edges[1:-1], unit, "right")]

    def position(self, values: np.ndarray) -> np.ndarray:
        nearest = np.abs(values[..., None] - self.values).argmin(axis=-1)
        return (self._edges[nearest] + self._edges[nearest + 1]) / 2

    @property
    def count(self) -> float:
        return len(self.values)


@dataclass(frozen=True)
class Distributed(AbstractMarginal):
    law: Any
    """One of scipy.stats, with its parameters."""
    limits: tuple[float, float] = (-math.inf, math.inf)

    def quantile(self, unit: np.ndarray) -> np.ndarray:
        below, above = self.law.cdf(self.limits)
        return self.law.ppf((below + unit * (above - below)).clip(1e-16, 1 - 1e-16))

    def position(self, values: np.ndarray) -> np.ndarray:
        below, above = self.law.cdf(self.limits)
        return (self.law.cdf(values) - below) / (above - below)

    def boxed(self) -> Range:
        return Range(*self.quantile(np.array([0.001, 0.999])).tolist())


def _lognormal(stats: Any, mean: float, std: float) -> Any:
    ratio = 1 + (std / mean) ** 2
    return stats.lognorm(np.sqrt(np.log(ratio)), scale=mean / np.sqrt(ratio))


def _gumbel(stats: Any, mean: float, std: float) -> Any:
    scale = std * np.sqrt(6) / np.pi
    return stats.gumbel_r(mean - np.euler_gamma * scale, scale)


LAWS: dict[str, tuple[tuple[str, ...], Callable[..., Any]]] = {
    "normal": (("mean", "std"), lambda stats, mean, std: stats.norm(mean, std)),
    "lognormal": (("mean", "std"), _lognormal),
    "gumbel": (("mean", "std"), _gumbel),
    "exponential": (("mean",), lambda stats, mean: stats.expon(scale=mean)),
    "weibull": (("shape", "scale"), lambda stats, k, scale: stats.weibull_min(k, scale=scale)),
    "gamma": (("shape", "scale"), lambda stats, k, scale: stats.gamma(k, scale=scale)),
    "triangular": (
        ("mode", "low", "high"),
        lambda stats, mode, low, high: stats.triang((mode - low) / (high - low), low, high - low),
    ),
    "beta": (
        ("alpha", "beta", "low", "high"),
        lambda stats, a, b, low, high: stats.beta(a, b, low, high - low),
    ),
}
"""By name: the parameters, and a function of scipy.stats and their values."""
