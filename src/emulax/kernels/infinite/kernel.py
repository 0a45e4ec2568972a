"""The covariance of a random network's outputs (NNGP), and its neural tangent kernel (NTK)."""

import math
from collections.abc import Callable
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from emulax.data.values import Values
from emulax.kernels.base import AbstractKernel, Parameter, Points, logarithm
from emulax.kernels.fence import fenced
from emulax.kernels.infinite.expectations import BY_NAME
from emulax.kernels.infinite.layers import (
    Activation,
    AveragePool,
    Flatten,
    GlobalPool,
    Layers,
    check,
    walk,
)
from emulax.kernels.infinite.propagation import Covariance, propagate

_ROWS = 4
_IN_CACHE = 2**16
"""Entries of a covariance between images that are worked on at a time."""


class _Limit(AbstractKernel):
    """The kernel on rows that hold an input and then its variances before each activation."""

    layers: Layers
    shape: tuple[int, ...] = eqx.field(static=True)
    tangent: bool = eqx.field(static=True)

    @property
    def _pools(self) -> bool:
        return any(isinstance(layer, AveragePool | GlobalPool) for layer in walk(self.layers))

    @property
    def cost(self) -> int:
        return math.prod(self.shape[:-1]) ** (1 + self._pools)

    def _products(self, a: Array, b: Array) -> Covariance:
        """Of inputs that lie along the first axis."""
        state = Covariance(a, len(self.shape) - 1, self._pools)
        left, right = (
            state.spread(each[: math.prod(self.shape)].reshape(*self.shape, *each.shape[1:]), side)
            for side, each in enumerate((a, b))
        )
        return state._replace(values=jnp.mean(left * right, axis=left.ndim - a.ndim))

    def _through(self, state: Covariance, a: Values, b: Values) -> Array:
        def outputs(gain: Array | float) -> Array:
            start = math.prod(self.shape)

            def activate(layer: Activation, state: Covariance) -> Array:
                nonlocal start
                pixels = [state.values.shape[axes[0]] for axes in state.axes]
                own = slice(start, start := start + math.prod(pixels))
                variances = (
                    state.spread(each[own].reshape(*pixels, *each.shape[1:]), side)
                    for side, each in enumerate((a, b))
                )
                values = BY_NAME[layer.name](state.values, *variances)
                return fenced(values, values.ravel()[0])

            return propagate(self.layers, state, activate, gain).values

        return jax.jvp(outputs, (1.0,), (1.0,))[1] if self.tangent else outputs(1.0)

    def _by_row(self, work: Callable[[Array], Array], x: Points) -> Array:
        """`work` takes one input, or many along a last axis."""
        return jax.lax.map(jax.checkpoint(work), x) if self._pools else work(jnp.asarray(x).T).T

    @eqx.filter_jit
    def with_variances(self, x: Array) -> Array:
        def extended(a: Array) -> Array:
            found = [a]

            def activate(layer: Activation, state: Covariance) -> Array:
                state = state._replace(values=fenced(state.values, state.values.ravel()[0]))
                variance = state.same_pixel()
                found.append(variance.reshape(-1, *a.shape[1:]))
                sides = state.spread(variance, 0), state.spread(variance, 1)
                return BY_NAME[layer.name](state.values, *sides)

            propagate(self.layers, self._products(a, a), activate)
            return jnp.concatenate(found)

        return self._by_row(extended, x)

    def diagonal(self, x: Points) -> Float[Array, " n"]:
        return self._by_row(lambda a: self._through(self._products(a, a), a, a), x)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        if len(self.shape) == 1:
            [size] = self.shape
            products = jnp.matmul(x[:, :size], z[:, :size].T, precision="highest") * (1 / size)
            return self._through(Covariance(products, 0, False), x.T[:, :, None], z.T[:, None])

        @jax.checkpoint
        def against(a: Array, b: Array) -> Array:
            return self._through(self._products(a, b), a, b)

        if (count := _IN_CACHE // self.cost) < 16:  # too few to be worth a vector's axis
            return jax.lax.map(lambda a: jax.lax.map(lambda b: against(a, b), z), x)
        height = min(_ROWS, 1 << len(x).bit_length() - 1)
        left, right = _blocks(x, height), _blocks(z, min(len(z), max(count // height, 16)))
        tiles = jax.lax.map(
            lambda a: jax.lax.map(lambda b: against(a[:, :, None], b[:, None]), right), left
        )
        return tiles.swapaxes(1, 2).reshape(len(left) * height, -1)[: len(x), : len(z)]


def _blocks(x: Points, most: int) -> Float[Array, "blocks d size"]:
    size = 1 << most.bit_length() - 1
    return jnp.pad(x, [(0, -len(x) % size), (0, 0)]).reshape(-1, size, x.shape[1]).swapaxes(1, 2)


class AbstractInfinite(AbstractKernel):
    """`shape` is that of one input, with channels last; rows hold inputs flattened.

    Give a `length` per input to learn which of them matter.
    """

    layers: Layers
    shape: tuple[int, ...] = eqx.field(static=True)
    log_length: Parameter | None
    tangent: ClassVar[bool]

    def __init__(
        self, layers: Layers, shape: int | tuple[int, ...], length: ArrayLike | None = None
    ) -> None:
        shape = (shape,) if isinstance(shape, int) else tuple(shape)
        check(layers, shape)
        self.layers, self.log_length = tuple(layers), None if length is None else logarithm(length)
        self.shape = (math.prod(shape),) if isinstance(layers[0], Flatten) else shape

    @property
    def _limit(self) -> _Limit:
        return _Limit(self.layers, self.shape, self.tangent)

    @property
    def cost(self) -> int:
        return self._limit.cost

    def split(self, x: Points) -> tuple[AbstractKernel, Points]:
        if x.shape[1:] != (math.prod(self.shape),):
            raise ValueError(f"Expected rows of {math.prod(self.shape)} numbers, not {x.shape}.")
        x = jnp.asarray(x, jnp.result_type(x, 0.0))
        if self.log_length is not None:
            x = x * jnp.exp(-self.log_length).astype(x.dtype)
        return self._limit, self._limit.with_variances(x)

    def diagonal(self, x: Points) -> Float[Array, " n"]:
        return self._limit.diagonal(self.split(x)[1])

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return self._limit(self.split(x)[1], self.split(z)[1])


class NNGP(AbstractInfinite):
    """The prior of an infinitely wide Bayesian network."""

    tangent = False


class NTK(AbstractInfinite):
    """Its posterior mean is what an infinitely wide network learns by gradient descent."""

    tangent = True
