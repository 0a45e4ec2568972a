"""The prediction of a solution. No runs were held out, so its spread is never calibrated."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from emulax.data.names import ByName
from emulax.surrogate.prediction import ByOutput, Interval
from emulax.surrogate.rows import RowPrediction
from emulax.surrogate.scores import check_level

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class SolutionPrediction(RowPrediction):
    """NaN outside the domain."""

    _mean: np.ndarray
    _std: np.ndarray
    _deviations: Callable[[], np.ndarray]

    @property
    def mean(self) -> ByOutput:
        return self._named(self._mean)

    @property
    def std(self) -> ByOutput:
        return self._named(self._std)

    @property
    def in_range(self) -> np.ndarray:
        return ~np.isnan(self._mean[:, 0])

    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        check_level(level)
        return ByName(dict.fromkeys(self.outputs, False))

    def interval(self, level: float = 0.9) -> Interval:
        check_level(level)
        logger.warning(
            "The intervals are uncalibrated: they show a spread, with no measured coverage."
        )
        half = NormalDist().inv_cdf(0.5 + level / 2) * self._std
        return Interval(self._named(self._mean - half), self._named(self._mean + half))

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        deviations = self._deviations()
        shares = np.random.default_rng(seed).normal(size=(count, deviations.shape[1]))
        return self._named(self._mean + np.einsum("cd,rdo->cro", shares, deviations))
