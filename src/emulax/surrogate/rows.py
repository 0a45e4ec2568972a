"""What all surrogates share that answer a row of inputs with a row of outputs."""

import abc
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import jax.numpy as jnp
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
from emulax.surrogate.function import arguments, check_precision
from emulax.surrogate.prediction import ByOutput, Prediction, beside
from emulax.surrogate.scores import Scores, check_level
from emulax.surrogate.surrogate import Surrogate
from emulax.uncertainty.precision import for_any_caller

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


class Query(NamedTuple):
    table: Table
    x: np.ndarray
    index: "pd.Index | None" = None


@dataclass(frozen=True, repr=False, eq=False)
class RowPrediction(Prediction):
    outputs: Sequence[str]
    _query: Query

    def _named(self, array: np.ndarray) -> ByOutput:
        return ByName({name: array[..., column] for column, name in enumerate(self.outputs)})

    @property
    def complete(self) -> np.ndarray:
        return ~np.isnan(self._query.x.sum(axis=1))

    def log_prob(self, results: Any) -> np.ndarray:
        """Each row's joint log likelihood of these results, in raw units."""
        raise InputError("Only a flow has a joint likelihood. `evaluate` gives each output's.")

    def _results(self, results: Any, schema: Schema) -> np.ndarray:
        """Rows by outputs. One row of results serves every query, and one query every result."""
        y = query(as_table(results, self.outputs), schema.outputs, schema.missing)
        if len(self) != len(y) and 1 not in (len(self), len(y)):
            raise InputError(f"The prediction has {len(self):,} rows, and the results {len(y):,}.")
        return np.broadcast_to(y, (max(len(y), len(self)), y.shape[1]))

    def sample_table(self, count: int, *, seed: int = 0) -> Table:
        """Each row of the query `count` times, with the draw's number and each output's value."""
        drawn, own = self.sample(count, seed=seed), self._query.table.columns
        added = {"draw": np.tile(np.arange(count), len(self))}
        added |= {f"{name}_sample": values.T.ravel() for name, values in drawn.items()}
        added |= {"in_range": np.repeat(self.in_range, count)}
        return Table(beside({name: np.repeat(own[name], count) for name in own}, added))

    def to_table(self, level: float = 0.9) -> Table:
        added = self.columns(level) | {"in_range": self.in_range}
        return Table(beside(self._query.table.columns, added))

    def to_frame(self, level: float = 0.9, **band: Any) -> "pd.DataFrame":
        """The predicted table, with the query's index if that was a DataFrame."""
        frame, index = super().to_frame(level, **band), self._query.index
        return frame if index is None else frame.set_axis(index)


@dataclass(frozen=True, repr=False, eq=False)
class RowSurrogate(Surrogate):
    suffixes = TABLE_SUFFIXES

    @abc.abstractmethod
    def answer(self, query: Query) -> RowPrediction: ...

    @abc.abstractmethod
    def scores(self, x: np.ndarray, actual: np.ndarray, level: float) -> dict[str, Scores]: ...

    def predict(
        self, data: Any, *, sheet: str | None = None, decimal: str | None = None
    ) -> RowPrediction:
        """Predict a file, DataFrame or dict by column name, or an array in `inputs` order."""
        table = as_table(data, self.inputs or self.outputs, sheet=sheet, decimal=decimal)
        self._refuse_longer_rows(table)
        x = query(table, self.schema.inputs, self.schema.missing)
        index = data.index if hasattr(data, "iloc") and len(data) == len(x) else None
        return self.answer(Query(table, x, index))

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
        table = as_table(data, self.inputs or self.outputs, sheet=sheet, decimal=decimal)
        if y is not None:
            results = np.asarray(y) if getattr(y, "ndim", 0) == 1 else y
            table = joined(table, as_table(results, self.outputs))
        schema = replace(self.schema, missing=self.schema.missing + cells.as_codes(missing))
        table = without_summaries(table)
        self._refuse_longer_rows(table)
        x, actual = known_runs(table, schema, cells.as_codes(accept))
        if (rows := self._scored(table)) is not None:
            x, actual = x[rows], actual[rows]
        return reported(self.scores(x, actual, level), len(x), table.source)

    def _scored(self, table: Table) -> np.ndarray | None:
        """The rows that are runs of what it predicts, if not all are."""
        return None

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

    def means(self, x: Array) -> Array:
        """Rows by outputs, and for classes by labels. Pure JAX, in float64."""
        raise NotImplementedError

    def _function(self, coarse: list[str]) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """Of named inputs that broadcast; float64 inside, whatever the caller's precision."""
        of_rows = for_any_caller(self.means)

        def function(inputs: Mapping[str, Any]) -> dict[str, Array]:
            check_precision(coarse)
            x = jnp.stack(jnp.broadcast_arrays(*arguments(inputs, self.schema.inputs)), axis=-1)
            y = of_rows(x.reshape(-1, x.shape[-1]))
            y = jnp.moveaxis(y, 1, 0).reshape(-1, *x.shape[:-1], *y.shape[2:])
            return dict(zip(self.outputs, y, strict=True))

        return function


def reported(scores: dict[str, Scores], rows: int, source: str) -> dict[str, Scores]:
    """The scores of the outputs that had anything to score, with a note on the rows left out."""
    if not any(each["rows"] for each in scores.values()):
        raise InputError(f"{source} has no row with both a prediction and a result to score.")
    if short := [name for name, each in scores.items() if each["rows"] != rows]:
        counts = (f"{rows - scores[name]['rows']:,} for {name!r}" for name in short)
        logger.warning(f"Runs with no result or no prediction are not scored: {listed(counts)}.")
    return ByName({name: each for name, each in scores.items() if each["rows"]})
