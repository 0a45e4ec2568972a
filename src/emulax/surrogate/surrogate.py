"""A fitted model: named inputs in raw units in, a prediction with its uncertainty out."""

import functools
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Array

from emulax.data import cells
from emulax.data.arrays import as_table, joined
from emulax.data.names import ByName
from emulax.data.queries import query
from emulax.data.runs import known_runs
from emulax.data.schema import Schema
from emulax.data.summaries import without_summaries
from emulax.errors import InputError, listed
from emulax.surrogate import file
from emulax.surrogate.function import as_function
from emulax.surrogate.pipeline import Pipeline
from emulax.surrogate.prediction import Prediction
from emulax.surrogate.record import Record
from emulax.surrogate.scores import Outcomes, Scores, check_level
from emulax.surrogate.verdict import Verdict
from emulax.uncertainty.model import Chunked

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class Surrogate:
    """Made by `emulax.fit` or `emulax.load`."""

    schema: Schema
    pipeline: Pipeline
    record: Record

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.schema.inputs)

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.schema.outputs)

    @property
    def validation(self) -> dict[str, Scores]:
        """Each output's scores on runs that neither trained, chose nor calibrated their model."""
        return ByName(self.record.validation)

    @property
    def verdict(self) -> dict[str, Verdict]:
        return ByName(self.record.verdict)

    @functools.cached_property
    def _answer(self) -> Chunked:
        return Chunked(Pipeline.answer, self.pipeline)

    def __repr__(self) -> str:
        parts = " + ".join(part.label for part in self.record.parts)
        return f"<Surrogate of {listed(self.outputs)} from {listed(self.inputs)}: {parts}>"

    def predict(
        self, data: Any, *, sheet: str | None = None, decimal: str | None = None
    ) -> Prediction:
        """Predict a file, DataFrame or dict by column name, or an array in `inputs` order."""
        table = as_table(data, self.inputs, sheet=sheet, decimal=decimal)
        x = query(table, self.schema.inputs, self.schema.missing)
        index = data.index if hasattr(data, "iloc") and len(data) == len(x) else None
        return Prediction(self.outputs, self.pipeline, table, x, self._answer(x), index)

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
        """Each output's rmse, mae, r2, nll and coverage on runs whose results are known."""
        check_level(level)
        table = as_table(data, self.inputs, sheet=sheet, decimal=decimal)
        if y is not None:
            results = np.asarray(y) if getattr(y, "ndim", 0) == 1 else y
            table = joined(table, as_table(results, self.outputs))
        schema = replace(self.schema, missing=self.schema.missing + cells.as_codes(missing))
        table = without_summaries(table)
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

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """A dict of inputs in, a dict of means out: pure JAX, for `jit`, `grad` and `vmap`.

        Inputs broadcast against each other. A category is given by its label, as a constant.
        """
        return as_function(self.pipeline, self.schema)

    def describe(self) -> dict[str, Any]:
        """Everything that `emulax inspect --json` prints."""
        arrays = file.model_arrays(self.pipeline.model, self.record.parts)
        powers = self.pipeline.outputs.power.tolist()
        return file.header(self.schema, self.record) | {
            "powers": dict(zip(self.outputs, powers, strict=True)),
            "weights": dict(zip(self.outputs, self.pipeline.model.weights.T.tolist(), strict=True)),
            "parameters": {name: list(array.shape) for name, array in arrays.items()},
            "parameter_count": sum(array.size for array in arrays.values()),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all. It holds training runs: see docs/model-file.md."""
        file.write(Path(path), self.schema, self.pipeline, self.record)


def load(path: str | os.PathLike[str]) -> Surrogate:
    """Open a model file. No code in it is run."""
    return Surrogate(*file.read(Path(path)))
