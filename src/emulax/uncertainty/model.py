"""What every model answers, in encoded units."""

import abc
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from emulax.data.batches import padded
from emulax.data.values import Values
from emulax.training.cores import in_parallel

CHUNKS = (1, 16, 256)
"""The only row counts that predictions are compiled for."""


class Moments(NamedTuple):
    """Rows by outputs. More runs would shrink the model's variance, but not the noise."""

    mean: Values
    model_variance: Values
    noise_variance: Values

    @property
    def variance(self) -> Values:
        return self.model_variance + self.noise_variance


class AbstractModel(eqx.Module):
    @abc.abstractmethod
    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        """Pure JAX, row by row. Call it under `jax.enable_x64`."""

    @abc.abstractmethod
    def deviations(
        self, x: np.ndarray, count: int, rng: np.random.Generator
    ) -> Float[np.ndarray, "count rows outputs"]:
        """Noise-free functions that the model finds plausible, minus its mean, at `x`."""


@functools.lru_cache(maxsize=64)
def _compiled(function: Callable, structure: Any) -> Callable:
    return jax.jit(lambda leaves, x: function(structure.unflatten(leaves), x))


class Chunked:
    """`function(module, x)` on any number of rows, in bounded memory. NumPy out.

    `x` is an array or a tree of them.
    """

    def __init__(
        self, function: Callable, module: Any, sizes: tuple[int, ...] = CHUNKS, float64: bool = True
    ) -> None:
        leaves, structure = jax.tree.flatten(module)
        self._function, self._sizes, self._float64 = _compiled(function, structure), sizes, float64
        with jax.enable_x64(float64):
            self._leaves = jax.device_put(leaves)

    def __call__(self, x: Any) -> Any:
        count = len(jax.tree.leaves(x)[0])
        size = next((size for size in self._sizes if size >= count), self._sizes[-1])

        def chunk(start: int) -> Any:
            rows = jax.tree.map(lambda array: padded(array[start : start + size], size), x)
            with jax.enable_x64(self._float64):
                answer = self._function(self._leaves, rows)
            return jax.tree.map(lambda array: np.array(array)[: count - start], answer)

        if count <= size:
            return chunk(0)
        parts = in_parallel(chunk, range(0, count, size))
        return jax.tree.map(lambda *each: np.concatenate(each), *parts)


def _predict(model: AbstractModel, x: Array) -> Moments:
    return model.predict(x)


def moments(model: AbstractModel, x: np.ndarray) -> Moments:
    """`model.predict` for NumPy callers: float64, any number of rows."""
    return Chunked(_predict, model, CHUNKS[-1:])(np.asarray(x, float))
