"""Kernels for rows that observe something other than the response: a coarse version, or a slope.

A last column says which, as a multiple of TAG. Zero is the response itself.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.kernels.base import AbstractKernel, Parameter, Points, logarithm

TAG = 2.0**-12
"""So small that the rows of one run stay neighbours."""


def _own_noise(x: Points, z: Points, log_noise: Parameter) -> Float[Array, "n m"]:
    """These rows may be noisier than the response."""
    same = jnp.all(x[:, None] == z, axis=2) & (x[:, -1:] > 0)
    return jnp.where(same, jnp.exp(4 * log_noise), 0)


class Fidelities(AbstractKernel):
    """Each level is a multiple of the next coarser, plus a process of its own.

    Kennedy and O'Hagan (2000). The parts come finest first, and the tag is a row's level.
    """

    parts: tuple[AbstractKernel, ...]
    ratios: Parameter
    log_noise: Parameter

    def __init__(self, parts: Sequence[AbstractKernel]) -> None:
        self.parts, self.ratios = tuple(parts), np.ones(len(parts) - 1)
        self.log_noise = logarithm(0.02)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        def shares(points: Points) -> list[Array]:
            found = [1.0 * (points[:, -1] == 0)]
            for level in range(1, len(self.parts)):
                found.append(self.ratios[level - 1] * found[-1] + (points[:, -1] == level * TAG))
            return found

        triples = zip(self.parts, shares(x), shares(z), strict=True)
        terms = (jnp.outer(a, b) * part(x[:, :-1], z[:, :-1]) for part, a, b in triples)
        return sum(terms, _own_noise(x, z, self.log_noise))


class Slopes(AbstractKernel):
    """A process and its derivatives (Morris et al. 1993). The tag counts the inputs from 1."""

    kernel: AbstractKernel
    log_noise: Parameter

    def __init__(self, kernel: AbstractKernel) -> None:
        self.kernel, self.log_noise = kernel, logarithm(0.02)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        def observed(function: Callable, points: Points) -> Array:
            """A row of the result follows its own point only, so one derivative serves all."""
            tags = points[:, -1:]
            direction = (tags == TAG * np.arange(1, points.shape[1])).astype(points.dtype)
            value, slope = jax.jvp(function, (points[:, :-1],), (direction,))
            return jnp.where(tags == 0, value, slope)

        both = observed(lambda a: observed(lambda b: self.kernel(b, a), z).T, x)
        return both + _own_noise(x, z, self.log_noise)
