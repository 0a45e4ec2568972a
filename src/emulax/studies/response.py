"""Any surrogate as a study sees it: rows of numbers in, rows of numbers out."""

import abc
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.encoders import Scaler
from emulax.data.fields.tabular import positioned
from emulax.data.schema import Variable
from emulax.errors import InputError, listed
from emulax.storage.arrays import Arrays, section
from emulax.studies.spaces.marginals import AbstractMarginal, Choice, Range
from emulax.studies.spaces.space import Space
from emulax.uncertainty.model import Chunked


class Belief(NamedTuple):
    """Rows by columns, but for `in_range`. Errors are normal in the response's own scale."""

    location: np.ndarray
    doubt: np.ndarray
    """The standard deviation that more runs would shrink."""
    noise: np.ndarray
    in_range: np.ndarray


class AbstractResponse(abc.ABC):
    noise_size = 0
    """How many normal numbers decide a run, beside its inputs."""

    def __init__(self, model: Any, shapes: dict[str, tuple[int, ...]] | None = None) -> None:
        self.model, self.shapes = model, shapes or dict.fromkeys(model.outputs, ())
        ends = np.cumsum([0, *map(math.prod, self.shapes.values())]).tolist()
        self.columns = dict(
            zip(self.shapes, itertools.starmap(slice, itertools.pairwise(ends)), strict=True)
        )
        self.size: int = ends[-1]

    @functools.cached_property
    def scalars(self) -> dict[str, int]:
        """The outputs that are single numbers, with their columns."""
        return {name: self.columns[name].start for name, shape in self.shapes.items() if not shape}

    @property
    def variables(self) -> list[Variable]:
        """What a condition on runs can speak of."""
        return [*self.space.variables, *map(Variable, self.scalars)]

    def named(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        return self.space.columns(x) | {name: y[..., i] for name, i in self.scalars.items()}

    @property
    def input_scaler(self) -> Scaler | None:
        return None

    @functools.cached_property
    def space(self) -> Space:
        """The training ranges; even in the logarithm where the runs were spread over decades."""
        variables, scaler = self.model.schema.inputs, self.input_scaler

        def marginal(place: int, variable: Variable) -> AbstractMarginal:
            low, high = self.model.record.ranges[variable.name]
            if variable.labels or low == high:
                return Choice(tuple(range(len(variable.labels))) or (low,))
            log = bool(scaler and scaler.power[place] == 0 and low > 0)
            return Range(low, high, log, variable.kind == "integer")

        return Space(variables, tuple(itertools.starmap(marginal, enumerate(variables))))

    def function(self, x: Array) -> Array:
        """The means, in raw units. Pure JAX, in float64."""
        return self.model.means(x).reshape(len(x), -1)

    @functools.cached_property
    def means(self) -> Callable[[np.ndarray], np.ndarray]:
        return Chunked(lambda _, x: self.function(x), None, (256,))

    @abc.abstractmethod
    def belief(self, x: np.ndarray) -> Belief: ...

    def in_range(self, x: np.ndarray) -> np.ndarray:
        return self.belief(x).in_range

    @abc.abstractmethod
    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Count by rows by columns: plausible noise-free functions, less the location."""

    @functools.cached_property
    def curves(self) -> dict[str, list[int]]:
        """Columns such as u_0 to u_499, by their stem."""
        found, columns = positioned(self.scalars), self.scalars
        return {
            stem: [columns[name] for name in own] for stem, own in found.items() if len(own) >= 8
        }

    def pooled(self, sizes: np.ndarray) -> np.ndarray:
        """With one size for each curve, so that dividing by it keeps the shape of an error."""
        sizes = sizes.copy()
        for own in self.curves.values():
            sizes[..., own] = np.sqrt(np.mean(sizes[..., own] ** 2, axis=-1, keepdims=True))
        return sizes

    @property
    def patterns(self) -> np.ndarray | None:
        """Examples by columns: held-out errors of unit size, which show how they are correlated."""
        held = section("held_out", self.samples)
        if "std" not in held:
            return None
        errors = np.nan_to_num(
            (held["actual"] - held["mean"]) / (self.pooled(held["std"]) + 1e-300)
        )
        return errors / (self.pooled(np.sqrt(np.mean(errors**2, axis=0))) + 1e-300)

    @property
    def samples(self) -> Arrays:
        return self.model.record.samples

    def raw(self, own: np.ndarray) -> np.ndarray:
        return own

    def own(self, raw: np.ndarray) -> np.ndarray:
        return raw

    def central(self, belief: Belief) -> tuple[np.ndarray, np.ndarray]:
        """A run's median and about its standard deviation, in raw units."""
        total = np.hypot(belief.doubt, belief.noise)
        half = (self.raw(belief.location + total) - self.raw(belief.location - total)) / 2
        return self.raw(belief.location), half

    def runs(self, x: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """Results in raw units, with the noise that `normal` decides."""
        return self.means(x)

    def perturbed(
        self, x: np.ndarray, y: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """What the results `y` might really be, given the surrogate's error."""
        return self.raw(self.own(y) + self.deviations(x, count, rng))


class Combined(AbstractResponse):
    """Of a surrogate that has numbers and classes."""

    def __init__(self, model: Any, parts: list[AbstractResponse]) -> None:
        super().__init__(model, {k: v for each in parts for k, v in each.shapes.items()})
        self._parts, self.noise_size = parts, parts[0].noise_size  # any numbers come first

    def _by_part(self, method: str, values: np.ndarray) -> np.ndarray:
        pieces = np.split(values, np.cumsum([each.size for each in self._parts])[:-1], axis=-1)
        pairs = zip(self._parts, pieces, strict=True)
        return np.concatenate([getattr(part, method)(piece) for part, piece in pairs], axis=-1)

    @property
    def input_scaler(self) -> Scaler | None:
        return self._parts[0].input_scaler

    @property
    def samples(self) -> Arrays:
        return self._parts[0].samples

    @property
    def patterns(self) -> np.ndarray | None:
        own = self._parts[0].patterns
        return None if own is None else np.pad(own, ((0, 0), (0, self.size - own.shape[1])))

    def function(self, x: Array) -> Array:
        return jnp.hstack([each.function(x) for each in self._parts])

    def belief(self, x: np.ndarray) -> Belief:
        each = [part.belief(x) for part in self._parts]
        joined = jax.tree.map(lambda *own: np.column_stack(own), *each)
        return joined._replace(in_range=joined.in_range.all(axis=1))

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.concatenate([each.deviations(x, count, rng) for each in self._parts], axis=-1)

    def raw(self, own: np.ndarray) -> np.ndarray:
        return self._by_part("raw", own)

    def own(self, raw: np.ndarray) -> np.ndarray:
        return self._by_part("own", raw)

    def runs(self, x: np.ndarray, normal: np.ndarray) -> np.ndarray:
        return np.hstack([each.runs(x, normal) for each in self._parts])


def refuse_unstudied(model: Any) -> None:
    fields = [each.name for each in model.schema.inputs if each.kind == "field"]
    layout = getattr(model, "layout", None)
    fields += ["images"] * (model.kind == "images")
    fields += ["a state to step from"] * bool(layout and layout.steps)
    fields += ["a geometry"] * bool(layout and layout.moving)
    if fields or not model.inputs:
        raise InputError(
            "Studies vary inputs that are numbers or categories, and this model takes "
            f"{listed(fields) or 'none'}."
        )
