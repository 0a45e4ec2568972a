"""Distributions that serve as a flow's base, or as a funnel's decoder or encoder."""

import abc
import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.models.flow.layer import Rows, Step, parameters
from emulax.models.flow.transforms import Affine
from emulax.nn import MLP


class AbstractDistribution(eqx.Module):
    """`x` holds the conditions: a row for each row of data, or one for all."""

    size: int = eqx.field(static=True, kw_only=True)
    conditions: int = eqx.field(static=True, kw_only=True, default=0)

    @property
    def exact(self) -> bool:
        return True

    @abc.abstractmethod
    def log_prob(self, y: Rows, x: Any = None, *, key: Any = None) -> Float[Array, " rows"]: ...

    @abc.abstractmethod
    def sample_and_log_prob(self, count: int, x: Any = None, *, key: Array) -> Step: ...

    def sample(self, count: int, x: Any = None, *, key: Array) -> Rows:
        return self.sample_and_log_prob(count, x, key=key)[0]


def standard_log_prob(z: Array) -> Array:
    """Of each number."""
    return -0.5 * (z**2 + math.log(2 * math.pi))


def _noise(key: Array, shape: tuple[int, int], x: Any) -> Array:
    return jax.random.normal(key, shape, float if x is None else x.dtype)


class Normal(AbstractDistribution):
    def __init__(self, size: int) -> None:
        self.size = size

    def log_prob(self, y: Rows, x: Any = None, *, key: Any = None) -> Float[Array, " rows"]:
        return standard_log_prob(y).sum(axis=1)

    def sample_and_log_prob(self, count: int, x: Any = None, *, key: Array) -> Step:
        z = _noise(key, (count, self.size), x)
        return z, self.log_prob(z)


class ConditionalNormal(AbstractDistribution):
    """Independent dimensions, whose means and then log scales come from a network."""

    network: Any

    def __init__(
        self,
        size: int,
        conditions: int,
        *,
        network: Any = None,
        width: int = 64,
        depth: int = 2,
        seed: int | np.random.Generator = 0,
    ) -> None:
        self.network = network or MLP(conditions, 2 * size, width, depth, seed=seed)
        self.size, self.conditions = size, conditions

    def log_prob(self, y: Rows, x: Any = None, *, key: Any = None) -> Float[Array, " rows"]:
        z, log_slopes = Affine().to_latent(parameters(self.network, x, 2), y.T)
        return jnp.sum(standard_log_prob(z) + log_slopes, axis=0)

    def sample_and_log_prob(self, count: int, x: Any = None, *, key: Array) -> Step:
        z = _noise(key, (self.size, count), x)
        y, log_slopes = Affine().to_data(parameters(self.network, x, 2), z)
        return y.T, jnp.sum(standard_log_prob(z) - log_slopes, axis=0)
