"""What `Surrogate.predict` returns."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from emulax.data.names import ByName
from emulax.data.table import Table
from emulax.errors import listed
from emulax.surrogate.calibration import rows_needed
from emulax.surrogate.pipeline import Answer, Pipeline
from emulax.surrogate.scores import check_level
from emulax.uncertainty.predictive import Predictive

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

ByOutput = dict[str, np.ndarray]


class Interval(NamedTuple):
    lower: ByOutput
    upper: ByOutput


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    """A distribution for each row and output, in raw units. NaN where a row lacks an input."""

    outputs: Sequence[str]
    _pipeline: Pipeline
    _table: Table
    _x: np.ndarray
    _answer: Answer
    _index: "pd.Index | None" = field(default=None)

    def __len__(self) -> int:
        return len(self._x)

    def __repr__(self) -> str:
        return f"<Prediction of {listed(self.outputs)} for {len(self):,} rows>"

    def _named(self, array: np.ndarray) -> ByOutput:
        return ByName({name: array[..., column] for column, name in enumerate(self.outputs)})

    @property
    def mean(self) -> ByOutput:
        return self._named(self._answer.mean)

    @property
    def std(self) -> ByOutput:
        """The standard deviation of a new run: the model's doubt and the noise together."""
        return self._named(self._answer.std)

    @property
    def in_range(self) -> np.ndarray:
        """False for the rows that lie outside what the training runs cover."""
        return self._answer.in_range

    @property
    def complete(self) -> np.ndarray:
        """False for the rows that lack an input."""
        return ~np.isnan(self._x.sum(axis=1))

    @property
    def distribution(self) -> Predictive:
        """The same as arrays of rows by outputs, with `quantile` and `log_prob`."""
        return self._pipeline.predictive(self._answer.location, self._answer.spread)

    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        """Whether enough runs were held out to calibrate each output at this level."""
        check_level(level)
        enough = self._pipeline.calibration.rows >= rows_needed(level)
        return ByName(zip(self.outputs, enough.tolist(), strict=True))

    def interval(self, level: float = 0.9) -> Interval:
        """The central interval that should hold this share of new runs."""
        if unchecked := [name for name, enough in self.calibrated(level).items() if not enough]:
            logger.warning(
                f"The {100 * level:g}% intervals of {listed(map(repr, unchecked))} are "
                f"uncalibrated: that level needs {rows_needed(level):,} held-out runs."
            )
        tails = (1 - level) / 2, (1 + level) / 2
        return Interval(*(self._named(self.distribution.quantile(tail)) for tail in tails))

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        """Possible results of running all rows, each `count` by rows, with correlated errors."""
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
        """The query's columns, then each output's mean, std, lower and upper, then in_range."""
        parts = {"mean": self.mean, "std": self.std, **self.interval(level)._asdict()}
        added = {f"{name}_{kind}": parts[kind][name] for name in self.outputs for kind in parts}
        added["in_range"] = self.in_range
        suffix, copy = "", 1
        while any(name + suffix in self._table.columns for name in added):
            suffix = f"_{(copy := copy + 1)}"
        if suffix:
            logger.warning(f"The query has columns of the same names, so new ones end in {suffix}.")
        return Table(self._table.columns | {name + suffix: added[name] for name in added})

    def to_frame(self, level: float = 0.9) -> "pd.DataFrame":
        """The predicted table, with the query's index if that was a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.to_table(level).columns, index=self._index)
