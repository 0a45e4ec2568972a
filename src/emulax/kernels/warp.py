"""Learned input warps, for responses that change faster in one part of a range."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.kernels.base import AbstractKernel, Parameter, Points


class Warped(AbstractKernel):
    """A kernel on asinh((x - centre) / width), per standardised input.

    A wide warp is linear. A narrow one is a logarithm when its centre lies at an end of the
    range, and a soft step when it lies inside. Every one is smooth and rises without bound.
    """

    kernel: AbstractKernel
    centre: Parameter
    log_width: Parameter

    def __init__(self, kernel: AbstractKernel, inputs: int) -> None:
        self.kernel = kernel
        self.centre = np.zeros(inputs)
        self.log_width = np.ones(inputs)

    def warp(self, x: Points) -> Float[Array, "n d"]:
        def bend(value: Points | float) -> Array:
            return jnp.arcsinh((value - self.centre) * jnp.exp(-self.log_width))

        # Keeping -1 to 1 two long leaves the kernel's lengths their meaning.
        return 2 * (bend(x) - bend(0.0)) / (bend(1.0) - bend(-1.0))

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return self.kernel(self.warp(x), self.warp(z))
