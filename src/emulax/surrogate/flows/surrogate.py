"""A surrogate that predicts whole distributions."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.names import ByName
from emulax.data.schema import Schema
from emulax.data.support import Support
from emulax.data.table import Table
from emulax.data.values import one_hot
from emulax.errors import InputError
from emulax.models.flow.density import Density, Layout
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import filled, named, rebuilt
from emulax.surrogate.flows.mixture import Mixture
from emulax.surrogate.flows.scores import Summary, assess, draws_for
from emulax.surrogate.function import spanning, too_fine
from emulax.surrogate.prediction import ByOutput, Interval
from emulax.surrogate.record import Record
from emulax.surrogate.rows import Query, RowPrediction, RowSurrogate
from emulax.surrogate.scores import Scores, check_level
from emulax.surrogate.tables.entrance import Entrance
from emulax.uncertainty.model import Chunked
from emulax.uncertainty.predictive import rows_needed


def features(entrance: Entrance, raw: Array) -> tuple[Array, Array]:
    """Far beyond the runs, a network's answer is arbitrary, and must at least be finite."""
    x, _, in_range = entrance(raw)
    return one_hot(x, entrance.region.levels).clip(-1e3, 1e3), in_range


@dataclass(frozen=True, repr=False, eq=False)
class FlowPrediction(RowPrediction):
    """Summaries come from draws, and are worked out when they are first asked for."""

    _model: "FlowSurrogate"
    _x: np.ndarray
    _in_range: np.ndarray
    _by_level: dict[float, Summary] = field(default_factory=dict)

    def _summary(self, level: float = 0.9) -> Summary:
        if level not in self._by_level:
            of_draws = functools.partial(Summary.of, level=level)
            found = self._model.mixture.summarised(of_draws, self._x, draws=draws_for(level))
            self._by_level[level] = Summary(*np.where(self.complete[:, None], found, np.nan))
        return self._by_level[level]

    @property
    def mean(self) -> ByOutput:
        return self._named(self._summary().mean)

    @property
    def std(self) -> ByOutput:
        return self._named(self._summary().std)

    @property
    def in_range(self) -> np.ndarray:
        return self._in_range

    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        """Whether enough runs were held out to check this level."""
        check_level(level)
        scores = self._model.validation
        return ByName({name: scores[name]["rows"] >= rows_needed(level) for name in self.outputs})

    def interval(self, level: float = 0.9) -> Interval:
        self._warn_if_uncalibrated(level)
        return Interval(*map(self._named, self._summary(level)[2:]))

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        """Joint across the outputs. Rows are separate runs of the simulator."""
        draws = self._model.mixture.sample(self._x, count, np.random.default_rng(seed))
        draws[:, ~self.complete] = np.nan
        return self._named(draws)

    def log_prob(self, results: Any) -> np.ndarray:
        y = self._results(results, self._model.schema)
        x, complete = (np.broadcast_to(a, (len(y), *a.shape[1:])) for a in (self._x, self.complete))
        known = complete & ~np.isnan(y).any(axis=1)
        return np.where(known, self._model.mixture.log_prob(x, y), np.nan)


@dataclass(frozen=True, repr=False, eq=False)
class FlowSurrogate(RowSurrogate):
    entrance: Entrance | None
    """None for a density without inputs."""
    mixture: Mixture

    kind = "flow"

    @functools.cached_property
    def _entering(self) -> Chunked:
        return Chunked(features, self.entrance)

    def entered(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._entering(x) if self.entrance else (x, np.ones(len(x), bool))

    def predict(
        self, data: Any = None, *, sheet: str | None = None, decimal: str | None = None
    ) -> RowPrediction:
        """A density without inputs needs no data, and then answers with one row."""
        if data is None and not self.inputs:
            return self.answer(Query(Table({}), np.zeros((1, 0))))
        return super().predict(data, sheet=sheet, decimal=decimal)

    def answer(self, query: Query) -> FlowPrediction:
        return FlowPrediction(self.outputs, query, self, *self.entered(query.x))

    def scores(self, x: np.ndarray, actual: np.ndarray, level: float) -> dict[str, Scores]:
        actual = np.where(np.isnan(x).any(axis=1, keepdims=True), np.nan, actual)
        found = assess(self.mixture, self.entered(x)[0], actual, level)
        return {name: found.scores(column, level) for column, name in enumerate(self.outputs)}

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        if (entrance := self.entrance) is None:
            raise InputError("A density without inputs is no function. Use predict().mean.")
        coarse = too_fine(spanning(self.record.samples["training.y"]), self.schema.outputs)
        return self._function(too_fine(entrance.inputs, self.schema.inputs) + coarse)

    def means(self, x: Array) -> Array:
        mean = self.mixture.mean(features(jax.tree.map(jnp.asarray, self.entrance), x)[0])
        return jnp.where(jnp.isnan(x).any(axis=1, keepdims=True), jnp.nan, mean)

    def describe(self) -> dict[str, Any]:
        support = self.mixture.support
        return super().describe() | {
            "supports": {name: support.described(i) for i, name in enumerate(self.outputs)}
        }

    def parameters(self) -> Arrays:
        return prefixed("parts.0", named(self.mixture.densities))

    def _arrays(self) -> Arrays:
        return named(self.entrance) | prefixed("support", named(self.mixture.support))

    @classmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self:
        support = rebuilt(Support, section("support", arrays))
        layout, inputs = Layout.of(support), sum(max(count, 1) for count in schema.levels)
        axes = np.zeros((1, 1)), np.ones(len(layout.flowing))
        skeleton = Density.build(record.parts[0].settings, layout, axes, inputs, 0)
        mixture = Mixture(filled(skeleton, section("parts.0", arrays)), support)
        entrance = Entrance.restored(schema, record, arrays) if schema.inputs else None
        return cls(schema, record, entrance, mixture)
