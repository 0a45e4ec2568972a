"""The response of each kind of surrogate."""

import functools
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import ndtr

from emulax.data.encoders import Scaler
from emulax.data.table import Table
from emulax.studies.response import AbstractResponse, Belief, Combined, refuse_unstudied
from emulax.surrogate.fields.function import means, shape_of
from emulax.surrogate.rows import Query
from emulax.surrogate.surrogate import Surrogate
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.uncertainty.model import Chunked, moments
from emulax.uncertainty.predictive import stretched

_NINETY = NormalDist().inv_cdf(0.95)


def _table_means(pipeline: Any, x: Array) -> Array:
    return pipeline.answer(x).mean


class TableResponse(AbstractResponse):
    """Its own scale is the encoded one, where a normal matches the calibrated 90% interval."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._pipeline, self.noise_size = model.pipeline, self.size
        self._answer = Chunked(Pipeline.answer, model.pipeline, (256,))

    @property
    def input_scaler(self) -> Scaler:
        return self._pipeline.entrance.inputs

    @functools.cached_property
    def means(self) -> Callable[[np.ndarray], np.ndarray]:
        """Leaving the variance out takes another compilation, which only large models repay."""
        if sum(each.nbytes for each in jax.tree.leaves(self._pipeline.model)) < 2**20:
            return lambda x: self._answer(x).mean
        return Chunked(_table_means, self._pipeline, (256,))

    def _calibrated(self, x: np.ndarray) -> tuple[Belief, np.ndarray]:
        """And the factor by which calibration widens the model's own errors."""
        answer = self._answer(x)
        stretch = stretched(np.full(1, _NINETY), self._pipeline.calibration.slopes) / _NINETY
        factor = answer.spread * stretch / np.sqrt(answer.model_variance + answer.noise_variance)
        parts = (factor * np.sqrt(each) for each in (answer.model_variance, answer.noise_variance))
        return Belief(answer.location, *parts, answer.in_range), factor

    def belief(self, x: np.ndarray) -> Belief:
        return self._calibrated(x)[0]

    def in_range(self, x: np.ndarray) -> np.ndarray:
        entrance, pieces = self._pipeline.entrance, np.array_split(x, 1 + len(x) // 512)
        return np.concatenate([entrance.covers(entrance.encoded(each)) for each in pieces])

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        encoded = self._pipeline.entrance.encoded(x)
        return self._calibrated(x)[1] * self._pipeline.model.deviations(encoded, count, rng)

    def raw(self, own: np.ndarray) -> np.ndarray:
        return self._pipeline.outputs.decode(own)

    def own(self, raw: np.ndarray) -> np.ndarray:
        return self._pipeline.outputs.encode(raw)

    def runs(self, x: np.ndarray, normal: np.ndarray) -> np.ndarray:
        belief = self.belief(x)
        return self.raw(belief.location + belief.noise * normal)


class ClassResponse(AbstractResponse):
    """The probability of each label. It is most in doubt where the classes meet."""

    def __init__(self, model: Any) -> None:
        [output] = model.schema.outputs
        super().__init__(model, {f"{output.name}_prob_{label}": () for label in output.labels})

    @property
    def input_scaler(self) -> Scaler:
        return self.model.pipeline.entrance.inputs

    def belief(self, x: np.ndarray) -> Belief:
        chances, in_range = self.model.chances(x)
        return Belief(chances, chances * (1 - chances), 0 * chances, in_range)

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        pipeline = self.model.pipeline
        encoded = pipeline.entrance.encoded(x)
        scores = moments(pipeline.model, encoded).mean
        drawn = scores + pipeline.model.deviations(encoded, count, rng)
        return np.array([pipeline.of_scores(each) for each in drawn]) - pipeline.of_scores(scores)


class FlowResponse(AbstractResponse):
    """The doubt is how much its members' means differ."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.noise_size = model.mixture.noise_size + 1

    @property
    def input_scaler(self) -> Scaler:
        return self.model.entrance.inputs

    def _members(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mixture, (encoded, in_range) = self.model.mixture, self.model.entered(x)
        each = [
            mixture.alone(place).summarised(lambda y: (y.mean(-1), y.var(-1)), encoded, draws=64)
            for place in range(mixture.members)
        ]
        means, variances = np.swapaxes(each, 0, 1)
        return means, variances, in_range

    def belief(self, x: np.ndarray) -> Belief:
        means, variances, in_range = self._members(x)
        return Belief(means.mean(0), means.std(0), np.sqrt(variances.mean(0)), in_range)

    @functools.cached_property
    def means(self) -> Callable[[np.ndarray], np.ndarray]:
        return lambda x: self._members(x)[0].mean(axis=0)

    def in_range(self, x: np.ndarray) -> np.ndarray:
        return self.model.entered(x)[1]

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        means = self._members(x)[0]
        shares = rng.normal(size=(count, len(means))) / np.sqrt(max(len(means) - 1, 1))
        return np.tensordot(shares, means - means.mean(axis=0), 1)

    def runs(self, x: np.ndarray, normal: np.ndarray) -> np.ndarray:
        mixture, uniform = self.model.mixture, ndtr(normal)
        members = np.minimum(uniform[:, 0] * mixture.members, mixture.members - 1).astype(int)
        return mixture.drawn(self.model.entered(x)[0], members, uniform[:, 1:])


class SolutionResponse(AbstractResponse):
    def belief(self, x: np.ndarray) -> Belief:
        found = self.model.answer(Query(Table({}), x))
        mean, std = (np.column_stack(list(each.values())) for each in (found.mean, found.std))
        return Belief(mean, std, np.zeros_like(std), found.in_range)

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        found = self.model.answer(Query(Table({}), x))
        drawn = found.sample(count, seed=rng.integers(2**32))
        return np.stack([drawn[name] - mean for name, mean in found.mean.items()], axis=-1)


class FieldResponse(AbstractResponse):
    """A column for each channel of each training point."""

    def __init__(self, model: Any) -> None:
        super().__init__(model, {v.name: shape_of(v, model.domain) for v in model.schema.outputs})

    @property
    def input_scaler(self) -> Scaler:
        return self.model.forecaster.coder.scalars

    def function(self, x: Array) -> Array:
        outputs = means(self.model.forecaster, x, jnp.zeros((len(x), self.model.domain.size, 0)))
        return jnp.hstack([each.reshape(len(x), -1) for each in outputs.values()]).astype(float)

    @functools.cached_property
    def means(self) -> Callable[[np.ndarray], np.ndarray]:
        rows = int(np.clip(2**17 // self.size, 1, 256))
        return Chunked(lambda _, x: self.function(x), None, (rows,))

    def _flat(self, arrays: dict[str, np.ndarray], rows: int) -> np.ndarray:
        return np.hstack([each.reshape(rows, -1) for each in arrays.values()])

    def belief(self, x: np.ndarray) -> Belief:
        found = self.model.predict(self.space.table(x))
        mean, std = self._flat(found.mean, len(x)), self._flat(found.std, len(x))
        return Belief(mean, std, np.zeros_like(std), found.in_range)

    @property
    def patterns(self) -> np.ndarray:
        count = min(len(each.errors) for each in self.model.bands.values())
        errors = [each.errors[:count].reshape(count, -1) for each in self.model.bands.values()]
        return np.hstack(
            [each / (np.sqrt(np.mean(each**2)) + 1e-30) for each in errors], dtype=float
        )

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Held-out errors, mixed in shares that change over about a third of each input's range."""
        patterns, points = self.patterns, self.space.embedded(x)
        patterns = patterns / np.maximum(np.linalg.norm(patterns, axis=0), 1e-30)
        rates = 3 * rng.normal(size=(count, points.shape[1], len(patterns)))
        shares = np.sqrt(2) * np.cos(points @ rates + 2 * np.pi * rng.random(rates[:, :1].shape))
        return shares @ patterns * self.belief(x).doubt


_BY_KIND = {
    "table": TableResponse,
    "classes": ClassResponse,
    "flow": FlowResponse,
    "solution": SolutionResponse,
    "fields": FieldResponse,
}


@functools.lru_cache(maxsize=2)  # so that a series of studies compiles once
def response_of(model: Surrogate) -> AbstractResponse:
    refuse_unstudied(model)
    if model.kind == "joined":
        return Combined(model, [_BY_KIND[each.kind](each) for each in vars(model)["members"]])
    return _BY_KIND[model.kind](model)
