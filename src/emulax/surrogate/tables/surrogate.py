"""A surrogate of a table."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.schema import Schema
from emulax.data.table import Table
from emulax.settings.models import CokrigingSettings
from emulax.storage.arrays import Arrays, section
from emulax.surrogate.function import too_fine
from emulax.surrogate.record import Record
from emulax.surrogate.rows import Query, RowSurrogate
from emulax.surrogate.scores import Outcomes, Scores
from emulax.surrogate.tables import aids, file
from emulax.surrogate.tables.calibration import Calibration
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.surrogate.tables.prediction import TablePrediction
from emulax.uncertainty.model import Chunked, moments
from emulax.uncertainty.predictive import stretched


@dataclass(frozen=True, repr=False, eq=False)
class TableSurrogate(RowSurrogate):
    pipeline: Pipeline

    kind = "table"

    @functools.cached_property
    def _answer(self) -> Chunked:
        return Chunked(Pipeline.answer, self.pipeline)

    def answer(self, query: Query) -> TablePrediction:
        return TablePrediction(self.outputs, query, self.pipeline, self._answer(query.x))

    def scores(self, x: np.ndarray, actual: np.ndarray, level: float) -> dict[str, Scores]:
        answer = self._answer(x)
        predictive = self.pipeline.predictive(answer.location, answer.spread)
        outcomes = Outcomes.of(predictive, actual, (answer.mean, answer.std))
        return {name: outcomes.scores(i, level) for i, name in enumerate(self.outputs)}

    def _scored(self, table: Table) -> np.ndarray | None:
        settings = self.record.parts[0].settings
        return aids.finest(table, settings) if isinstance(settings, CokrigingSettings) else None

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """Inputs broadcast against each other. A category is its label, as a constant."""
        pipeline, schema = self.pipeline, self.schema
        coarse = too_fine(pipeline.entrance.inputs, schema.inputs)
        coarse += too_fine(pipeline.outputs, schema.outputs)
        return self._function(coarse)

    def means(self, x: Array) -> Array:
        return jax.tree.map(jnp.asarray, self.pipeline).answer(x).mean

    def subset(self, members: Iterable[int]) -> Self:
        """Calibrated anew, on stand-in runs that lie as far from the whole as held-out ones did."""
        own, held = super().subset(members), section("held_out", self.record.samples)
        whole, x = self._answer(held["x"]), self.pipeline.entrance.encoded(held["x"])
        y = whole.location + whole.spread * stretched(
            held["normal"], self.pipeline.calibration.slopes
        )
        calibration = Calibration.fit(x, moments(own.pipeline.model, x), y)
        return replace(own, pipeline=replace(own.pipeline, calibration=calibration))

    def describe(self) -> dict[str, Any]:
        powers, weights = self.pipeline.outputs.power, self.pipeline.model.weights.T
        return super().describe() | {
            "powers": dict(zip(self.outputs, powers.tolist(), strict=True)),
            "weights": dict(zip(self.outputs, weights.tolist(), strict=True)),
        }

    def parameters(self) -> Arrays:
        return file.model_arrays(self.pipeline.model, self.record.parts)

    def _arrays(self) -> Arrays:
        return file.other_arrays(self.pipeline)

    @classmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self:
        return cls(schema, record, file.restored(schema, record, arrays))
