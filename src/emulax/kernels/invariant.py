"""Kernels of functions that some changes of their input leave alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.values import Values, namespace
from emulax.kernels.base import AbstractKernel, Points

Augmentation = Callable[[Values], Values]
"""From rows by inputs to rows by copies by inputs, in JAX."""


@dataclass(frozen=True)
class Stored:
    """The augmentation of rows that already hold their copies, one after another."""

    count: int

    def __call__(self, x: Values) -> Values:
        return x.reshape(len(x), self.count, x.shape[1] // self.count)


class Invariant(AbstractKernel):
    """Of the mean of a function over an input's copies (van der Wilk and others 2018).

    It is exactly invariant if the copies form a group, and nearly so for small changes.
    """

    kernel: AbstractKernel
    augment: Augmentation = eqx.field(static=True)

    def _copies(self, x: Points) -> tuple[AbstractKernel, Float[Array, "n copies d"]]:
        copies = self.augment(jnp.asarray(x))
        if copies.ndim != 3 or len(copies) != len(x):
            raise ValueError(
                f"An augmentation must give {len(x)} rows by copies by inputs, not {copies.shape}."
            )
        kernel, points = self.kernel.split(copies.reshape(-1, copies.shape[2]))
        return kernel, jnp.reshape(points, (*copies.shape[:2], -1))

    def split(self, x: Points) -> tuple[AbstractKernel, Points]:
        kernel, copies = self._copies(x)
        return Invariant(kernel, Stored(copies.shape[1])), copies.reshape(len(x), -1)

    def diagonal(self, x: Points) -> Float[Array, " n"]:
        kernel, copies = self._copies(x)
        return jax.vmap(lambda own: kernel(own, own).mean())(copies)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        (kernel, left), (_, right) = self._copies(x), self._copies(z)
        right = right.swapaxes(0, 1).reshape(-1, right.shape[2])

        def against(copy: Array) -> Array:
            return kernel(copy, right).reshape(len(x), -1, len(z)).mean(axis=1)

        zero = jnp.zeros((len(x), len(z)), jax.eval_shape(against, left[:, 0]).dtype)
        add = jax.checkpoint(lambda total, copy: (total + against(copy), None))
        return jax.lax.scan(add, zero, left.swapaxes(0, 1))[0] / left.shape[1]


class Circular(AbstractKernel):
    """Some inputs are angles. Each becomes its cosine, and their sines follow the last input."""

    kernel: AbstractKernel
    columns: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, kernel: AbstractKernel, columns: Iterable[int]) -> None:
        self.kernel, self.columns = kernel, tuple(map(int, columns))

    def split(self, x: Points) -> tuple[AbstractKernel, Points]:
        xp, angles = namespace(x), np.isin(np.arange(x.shape[1]), self.columns)
        return self.kernel.split(xp.hstack([xp.where(angles, xp.cos(x), x), xp.sin(x[:, angles])]))

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        kernel, points = self.split(x)
        return kernel(points, self.split(z)[1])
