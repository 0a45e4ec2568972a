"""What `Surrogate.predict` returns."""

import abc
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from emulax.data.names import ByName
from emulax.data.table import Table
from emulax.errors import listed
from emulax.uncertainty.predictive import rows_needed

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

ByOutput = dict[str, np.ndarray]


class Interval(NamedTuple):
    lower: ByOutput
    upper: ByOutput


class Prediction(abc.ABC):
    """A distribution for each run and output, in raw units. NaN where a run lacks an input."""

    def __len__(self) -> int:
        return len(self.in_range)

    def __repr__(self) -> str:
        return f"<Prediction of {listed([*self.mean, *self.classes])} for {len(self):,} rows>"

    @property
    @abc.abstractmethod
    def mean(self) -> ByOutput: ...

    @property
    @abc.abstractmethod
    def std(self) -> ByOutput:
        """The standard deviation of a new run: the model's doubt and the noise together."""

    @property
    def classes(self) -> ByOutput:
        """Each class output's likeliest label."""
        return ByName()

    @property
    def probabilities(self) -> dict[str, ByOutput]:
        """By class output and label."""
        return ByName()

    @property
    @abc.abstractmethod
    def in_range(self) -> np.ndarray:
        """False for the runs that lie outside what the training runs cover."""

    @property
    @abc.abstractmethod
    def complete(self) -> np.ndarray:
        """False for the runs that lack an input."""

    @abc.abstractmethod
    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        """Whether enough runs were held out to calibrate each output at this level."""

    @abc.abstractmethod
    def interval(self, level: float = 0.9) -> Interval:
        """The central interval that should hold this share of new runs."""

    @abc.abstractmethod
    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        """`count` possible results of all runs, on a first axis, with correlated errors."""

    def columns(self, level: float) -> ByOutput:
        """What the predicted table says of the outputs."""
        return self._summaries(self.interval(level))

    @abc.abstractmethod
    def to_table(self, level: float = 0.9) -> Table:
        """The query's columns, then each output's mean, std, lower and upper, then in_range."""

    def to_frame(self, level: float = 0.9, **band: Any) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_table(level, **band).columns)

    def save(self, path: str | os.PathLike[str], level: float = 0.9, **band: Any) -> None:
        """Write the predicted table, in the format that the suffix names."""
        from emulax.data.writers import write_table

        write_table(self.to_table(level, **band), Path(path))

    def _warn_if_uncalibrated(self, level: float) -> None:
        if unchecked := [name for name, enough in self.calibrated(level).items() if not enough]:
            logger.warning(
                f"The {100 * level:g}% intervals of {listed(map(repr, unchecked))} are "
                f"uncalibrated: that level needs {rows_needed(level):,} held-out runs."
            )

    def _summaries(self, interval: Interval) -> ByOutput:
        parts = {"mean": self.mean, "std": self.std, **interval._asdict()}
        return {f"{name}_{kind}": parts[kind][name] for name in parts["mean"] for kind in parts}


def beside(own: dict[str, np.ndarray], added: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Join new columns to a query's own, overwriting none."""
    suffix, copy = "", 1
    while any(name + suffix in own for name in added):
        suffix = f"_{(copy := copy + 1)}"
    if suffix:
        logger.warning(f"The query has columns of the same names, so new ones end in {suffix}.")
    return own | {name + suffix: added[name] for name in added}
