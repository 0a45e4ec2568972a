"""How well predictions match known outputs, in raw units."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from emulax.errors import InputError
from emulax.uncertainty.predictive import Predictive

Scores = dict[str, Any]
"""None stands for a score that is undefined or infinite, such as R2 of a constant."""


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, such as 0.9, and is {level}.")


class Outcomes(NamedTuple):
    """Known values beside their predictions; each rows by outputs."""

    actual: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    normal: np.ndarray
    """The actual value's place in its predictive distribution, as a standard normal score."""
    log_prob: np.ndarray

    @classmethod
    def of(cls, predictive: Predictive, actual: np.ndarray, mean_and_std: tuple) -> "Outcomes":
        return cls(actual, *mean_and_std, predictive.to_normal(actual), predictive.log_prob(actual))

    def scores(self, column: int, level: float = 0.9) -> Scores:
        rows = ~np.isnan(self.actual[:, column] + self.mean[:, column])
        actual, mean, _, normal, log_prob = (array[rows, column] for array in self)
        values = dict.fromkeys(("rmse", "mae", "r2", "nll", "coverage"), math.nan)
        if len(actual):
            rmse = _root_mean_square(mean - actual)
            spread = _root_mean_square(actual - actual.mean()) if np.ptp(actual) else math.nan
            values = {
                "rmse": rmse,
                "mae": np.abs(mean - actual).mean(),
                "r2": 1 - min(rmse / spread, 1e100) ** 2,
                "nll": -log_prob.mean(),
                "coverage": np.mean(np.abs(normal) <= NormalDist().inv_cdf(0.5 + level / 2)),
            }
        return {**finite_scores(values), "level": level, "rows": len(actual)}


def finite_scores(values: dict[str, float]) -> Scores:
    return {key: float(value) if math.isfinite(value) else None for key, value in values.items()}


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.hypot.reduce(values, initial=0) / math.sqrt(len(values)))
