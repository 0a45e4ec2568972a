"""The prediction of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from emulax.data.names import ByName
from emulax.data.table import Table
from emulax.surrogate.prediction import ByOutput, Interval, Prediction, beside
from emulax.surrogate.scores import check_level
from emulax.surrogate.tables.pipeline import Answer, Pipeline
from emulax.uncertainty.predictive import Predictive, rows_needed

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class TablePrediction(Prediction):
    outputs: Sequence[str]
    _pipeline: Pipeline
    _table: Table
    _x: np.ndarray
    _answer: Answer
    _index: "pd.Index | None" = field(default=None)

    def _named(self, array: np.ndarray) -> ByOutput:
        return ByName({name: array[..., column] for column, name in enumerate(self.outputs)})

    @property
    def mean(self) -> ByOutput:
        return self._named(self._answer.mean)

    @property
    def std(self) -> ByOutput:
        return self._named(self._answer.std)

    @property
    def in_range(self) -> np.ndarray:
        return self._answer.in_range

    @property
    def complete(self) -> np.ndarray:
        return ~np.isnan(self._x.sum(axis=1))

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
        tails = (1 - level) / 2, (1 + level) / 2
        return Interval(*(self._named(self.distribution.quantile(tail)) for tail in tails))

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        rng, answer = np.random.default_rng(seed), self._answer
        rows = self.complete
        normal = np.full((count, *answer.mean.shape), np.nan)
        if rows.any():
            drawn = self._pipeline.model.deviations(
                self._pipeline.encoded(self._x[rows]), count, rng
            )
            drawn += np.sqrt(answer.noise_variance[rows]) * rng.normal(size=drawn.shape)
            normal[:, rows] = drawn / np.sqrt(answer.model_variance + answer.noise_variance)[rows]
        for draws in np.array_split(normal, 1 + normal.size // 10**6):  # to bound the memory
            draws[:] = self.distribution.from_normal(draws)
        return self._named(normal)

    def to_table(self, level: float = 0.9) -> Table:
        added = self._summaries(self.interval(level)) | {"in_range": self.in_range}
        return Table(beside(self._table.columns, added))

    def to_frame(self, level: float = 0.9, **band: Any) -> "pd.DataFrame":
        """The predicted table, with the query's index if that was a DataFrame."""
        frame = super().to_frame(level, **band)
        return frame if self._index is None else frame.set_axis(self._index)
