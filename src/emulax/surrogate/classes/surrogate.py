"""What classifiers of tables and of images share."""

import abc
from dataclasses import dataclass

import numpy as np

from emulax.data.names import ByName
from emulax.surrogate.classes.scores import CALIBRATION_ROWS, class_scores
from emulax.surrogate.prediction import ByOutput, Interval
from emulax.surrogate.rows import Query, RowPrediction, RowSurrogate
from emulax.surrogate.scores import Scores, check_level


@dataclass(frozen=True, repr=False, eq=False)
class ClassPrediction(RowPrediction):
    """A class has no mean, std or interval, so those are empty."""

    _labels: tuple[str, ...]
    _chances: np.ndarray
    _in_range: np.ndarray
    _calibrated: bool

    @property
    def mean(self) -> ByOutput:
        return ByName()

    @property
    def std(self) -> ByOutput:
        return ByName()

    @property
    def in_range(self) -> np.ndarray:
        return self._in_range

    def _labelled(self, places: np.ndarray) -> ByOutput:
        labels = np.array([*self._labels, None], object)
        return ByName({self.outputs[0]: labels[np.where(self.complete, places, -1)]})

    @property
    def classes(self) -> ByOutput:
        return self._labelled(self._chances.argmax(axis=1))

    @property
    def probabilities(self) -> dict[str, ByOutput]:
        return ByName({self.outputs[0]: ByName(zip(self._labels, self._chances.T, strict=True))})

    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        check_level(level)
        return ByName({self.outputs[0]: self._calibrated})

    def interval(self, level: float = 0.9) -> Interval:
        check_level(level)
        return Interval(ByName(), ByName())

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        """Labels, drawn independently for each row."""
        uniform = np.random.default_rng(seed).random((count, len(self)))
        places = np.zeros(uniform.shape, int)
        for below in self._chances.cumsum(axis=1).T[:-1]:
            places += uniform > below
        return self._labelled(places)

    def columns(self, level: float) -> ByOutput:
        check_level(level)
        [name] = self.outputs
        chances = {f"{name}_prob_{k}": v for k, v in self.probabilities[name].items()}
        return {f"{name}_class": self.classes[name], **chances}


@dataclass(frozen=True, repr=False, eq=False)
class AbstractClassifier(RowSurrogate):
    @abc.abstractmethod
    def chances(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows by classes, NaN where an input is missing; and whether each row is in range."""

    def answer(self, query: Query) -> ClassPrediction:
        [output] = self.schema.outputs
        enough = self.validation[output.name]["rows"] >= CALIBRATION_ROWS
        return ClassPrediction(self.outputs, query, output.labels, *self.chances(query.x), enough)

    def scores(self, x: np.ndarray, actual: np.ndarray, level: float) -> dict[str, Scores]:
        [output] = self.schema.outputs
        return {output.name: class_scores(self.chances(x)[0], actual[:, 0], output.labels)}
