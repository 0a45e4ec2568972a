"""A surrogate of a table."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Array

from emulax.data import cells
from emulax.data.arrays import as_table, joined
from emulax.data.names import ByName
from emulax.data.queries import query
from emulax.data.runs import known_runs
from emulax.data.schema import Schema
from emulax.data.summaries import without_summaries
from emulax.data.table import TABLE_SUFFIXES, Table
from emulax.errors import InputError, listed
from emulax.storage.arrays import Arrays
from emulax.surrogate.record import Record
from emulax.surrogate.scores import Outcomes, Scores, check_level
from emulax.surrogate.surrogate import Surrogate
from emulax.surrogate.tables import file
from emulax.surrogate.tables.function import as_function
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.surrogate.tables.prediction import TablePrediction
from emulax.uncertainty.model import Chunked

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class TableSurrogate(Surrogate):
    pipeline: Pipeline

    kind = "table"
    suffixes = TABLE_SUFFIXES

    @functools.cached_property
    def _answer(self) -> Chunked:
        return Chunked(Pipeline.answer, self.pipeline)

    def predict(
        self, data: Any, *, sheet: str | None = None, decimal: str | None = None
    ) -> TablePrediction:
        """Predict a file, DataFrame or dict by column name, or an array in `inputs` order."""
        table = as_table(data, self.inputs, sheet=sheet, decimal=decimal)
        self._refuse_longer_rows(table)
        x = query(table, self.schema.inputs, self.schema.missing)
        index = data.index if hasattr(data, "iloc") and len(data) == len(x) else None
        return TablePrediction(self.outputs, self.pipeline, table, x, self._answer(x), index)

    def evaluate(
        self,
        data: Any,
        y: Any = None,
        *,
        level: float = 0.9,
        missing: float | Iterable[float] = (),
        accept: float | Iterable[float] = (),
        sheet: str | None = None,
        decimal: str | None = None,
    ) -> dict[str, Scores]:
        check_level(level)
        table = as_table(data, self.inputs, sheet=sheet, decimal=decimal)
        if y is not None:
            results = np.asarray(y) if getattr(y, "ndim", 0) == 1 else y
            table = joined(table, as_table(results, self.outputs))
        schema = replace(self.schema, missing=self.schema.missing + cells.as_codes(missing))
        table = without_summaries(table)
        self._refuse_longer_rows(table)
        x, actual = known_runs(table, schema, cells.as_codes(accept))
        answer = self._answer(x)
        predictive = self.pipeline.predictive(answer.location, answer.spread)
        outcomes = Outcomes.of(predictive, actual, (answer.mean, answer.std))
        scores = {name: outcomes.scores(i, level) for i, name in enumerate(self.outputs)}
        if short := [name for name, each in scores.items() if each["rows"] != len(x)]:
            counts = (f"{len(x) - (scores[name]['rows'] or 0):,} for {name!r}" for name in short)
            logger.warning(f"Runs with no result or no input are not scored: {listed(counts)}.")
        if not any(each["rows"] for each in scores.values()):
            raise InputError(f"{table.source} has no row with all inputs and a result to score.")
        return ByName({name: each for name, each in scores.items() if each["rows"]})

    def _refuse_longer_rows(self, table: Table) -> None:
        """An array of inputs f_0 to f_63 must not be read as the start of a finer one."""
        if len(table.columns) <= len(self.inputs):
            return
        known = {*self.inputs, *self.outputs, *self.record.unused}
        for name in table.columns.keys() - known:
            stem, _, place = name.rpartition("_")
            if (
                place.isdecimal()
                and len(place) < 9
                and int(place) > 4
                and {f"{stem}_0", f"{stem}_{int(place) - 1}"} <= set(self.inputs)
            ):
                raise InputError(
                    f"{stem!r} has more values in {table.source} than the {place} of the fit. For "
                    "a field of any resolution, fit with its coordinates as `grid`."
                )

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """Inputs broadcast against each other. A category is its label, as a constant."""
        return as_function(self.pipeline, self.schema)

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
