"""Learned input warps, for responses that change faster in one part of a range."""

from collections.abc import Iterable

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float

from emulax.data.values import namespace
from emulax.kernels.base import AbstractKernel, Parameter, Points


class Warped(AbstractKernel):
    """A kernel on asinh((x - centre) / width), per standardised input but those in `skip`.

    A wide warp is linear. A narrow one is a logarithm when its centre lies at an end of the
    range, and a soft step when it lies inside. Every one is smooth and rises without bound.
    """

    kernel: AbstractKernel
    centre: Parameter
    log_width: Parameter
    skip: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, kernel: AbstractKernel, inputs: int, skip: Iterable[int] = ()) -> None:
        self.kernel = kernel
        self.centre = np.zeros(inputs)
        self.log_width = np.ones(inputs)
        self.skip = tuple(map(int, skip))

    def split(self, x: Points) -> tuple[AbstractKernel, Points]:
        xp = namespace(x, self.centre)

        def bend(value: Points | float) -> Points:
            return xp.asinh((value - self.centre) * xp.exp(-self.log_width))

        # Keeping -1 to 1 two long leaves the kernel's lengths their meaning.
        warped = 2 * (bend(x) - bend(0.0)) / (bend(1.0) - bend(-1.0))
        return self.kernel, xp.where(np.isin(np.arange(x.shape[1]), self.skip), x, warped)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return self.kernel(self.split(x)[1], self.split(z)[1])
