"""The prediction of a table."""

from dataclasses import dataclass

import numpy as np

from emulax.data.names import ByName
from emulax.surrogate.prediction import ByOutput, Interval
from emulax.surrogate.rows import RowPrediction
from emulax.surrogate.scores import check_level
from emulax.surrogate.tables.pipeline import Answer, Pipeline
from emulax.uncertainty.predictive import Predictive, rows_needed


@dataclass(frozen=True, repr=False, eq=False)
class TablePrediction(RowPrediction):
    _pipeline: Pipeline
    _answer: Answer

    @property
    def mean(self) -> ByOutput:
        return self._named(self._answer.mean)

    @property
    def std(self) -> ByOutput:
        return self._named(self._answer.std)

    def _part_of_std(self, variance: np.ndarray) -> ByOutput:
        answer = self._answer
        return self._named(
            answer.std * np.sqrt(variance / (answer.model_variance + answer.noise_variance))
        )

    @property
    def model_std(self) -> ByOutput:
        """The part of `std` that more runs would shrink. Squared, the two parts add up."""
        return self._part_of_std(self._answer.model_variance)

    @property
    def noise_std(self) -> ByOutput:
        return self._part_of_std(self._answer.noise_variance)

    @property
    def in_range(self) -> np.ndarray:
        return self._answer.in_range

    @property
    def distribution(self) -> Predictive:
        """The same as arrays of rows by outputs, with `quantile` and `log_prob`."""
        return self._pipeline.predictive(self._answer.location, self._answer.spread)

    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        check_level(level)
        enough = self._pipeline.calibration.rows >= rows_needed(level)
        return ByName(zip(self.outputs, enough.tolist(), strict=True))

    def interval(self, level: float = 0.9) -> Interval:
        self._warn_if_uncalibrated(level)
        return Interval(*map(self._named, self.distribution.interval(level)))

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        rng, answer = np.random.default_rng(seed), self._answer
        rows = self.complete
        normal = np.full((count, *answer.mean.shape), np.nan)
        if rows.any():
            drawn = self._pipeline.model.deviations(
                self._pipeline.entrance.encoded(self._query.x[rows]), count, rng
            )
            drawn += np.sqrt(answer.noise_variance[rows]) * rng.normal(size=drawn.shape)
            normal[:, rows] = drawn / np.sqrt(answer.model_variance + answer.noise_variance)[rows]
        for draws in np.array_split(normal, 1 + normal.size // 10**6):  # to bound the memory
            draws[:] = self.distribution.from_normal(draws)
        return self._named(normal)
