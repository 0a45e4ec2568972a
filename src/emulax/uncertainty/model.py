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
from emulax.data.encoders import Values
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
    """`function(module, x)` in float64 on any number of rows, in bounded memory. NumPy out."""

    def __init__(self, function: Callable, module: Any, sizes: tuple[int, ...] = CHUNKS) -> None:
        leaves, structure = jax.tree.flatten(module)
        self._function, self._sizes = _compiled(function, structure), sizes
        with jax.enable_x64(True):
            self._leaves = jax.device_put(leaves)

    def __call__(self, x: np.ndarray) -> Any:
        size = next((size for size in self._sizes if size >= len(x)), self._sizes[-1])

        def chunk(start: int) -> Any:
            rows = x[start : start + size]
            with jax.enable_x64(True):
                answer = self._function(self._leaves, padded(rows, size))
            return jax.tree.map(lambda array: np.array(array)[: len(rows)], answer)

        first = chunk(0)
        if len(x) <= size:
            return first
        whole = jax.tree.map(lambda array: padded(array, len(x)), first)

        def fill(start: int) -> None:
            parts = jax.tree.leaves(chunk(start))
            for target, part in zip(jax.tree.leaves(whole), parts, strict=True):
                target[start : start + size] = part

        in_parallel(fill, range(size, len(x), size))
        return whole


def _predict(model: AbstractModel, x: Array) -> Moments:
    return model.predict(x)


def moments(model: AbstractModel, x: np.ndarray) -> Moments:
    """`model.predict` for NumPy callers: float64, any number of rows."""
    return Chunked(_predict, model, CHUNKS[-1:])(np.asarray(x, float))
