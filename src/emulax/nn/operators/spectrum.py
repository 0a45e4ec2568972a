"""The few Fourier modes that an operator keeps, by real matrix products.

That is several times faster than an FFT that is then cut short, and it takes any size and spacing.
An axis that does not wrap gets a longer period, which is zero padding with no added points.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.fields.domains import Grid

Modes = Float[Array, "modes 2 runs channels"]
"""Real and imaginary parts."""
Inside = Float[Array, "points_by_runs channels"]
"""With the runs next to the channels, no product needs a transposition."""


class Transform(NamedTuple):
    analysis: list[Array]
    synthesis: list[Array]

    def forward(self, h: Inside, runs: int) -> Modes:
        channels, done = h.shape[-1], 1
        for matrix in self.analysis:
            h = _left_product(matrix, h.reshape(done, matrix.shape[1], -1))
            done *= len(matrix) // 2
        return h.reshape(done, 2, runs, channels)

    def inverse(self, modes: Modes) -> Inside:
        h, left = modes, len(modes)
        for matrix in reversed(self.synthesis):
            left //= matrix.shape[1] // 2
            h = _left_product(matrix, h.reshape(left, matrix.shape[1], -1))
        return h.reshape(-1, modes.shape[-1])


def _left_product(matrix: Array, stack: Array) -> Array:
    return jnp.broadcast_to(matrix, (len(stack), *matrix.shape)) @ stack


@dataclass(frozen=True)
class Spectrum:
    frequencies: tuple[range, ...]
    """Waves per period, by axis. The first has no negative ones, as the fields are real."""
    periods: tuple[float, ...]

    @classmethod
    def of(cls, grid: Grid, modes: int, padding: float) -> Self:
        """At most `modes` along each axis, and none that this grid cannot resolve."""
        periods = tuple(1.0 if wraps else 1 + padding for wraps in grid.periodic)
        resolved = [int(count * period) for count, period in zip(grid.shape, periods, strict=True)]
        first, *others = (min(modes, count) for count in resolved)
        signed = (range(-(count // 2), (count + 1) // 2) for count in others)
        return cls((range(first // 2 + 1), *signed), periods)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.frequencies))

    def on(self, grid: Grid) -> Transform:
        transform = Transform([], [])
        axes = zip(grid.axes, grid.axis_weights, self.frequencies, self.periods, strict=True)
        for place, (x, weights, numbers, period) in enumerate(axes):
            waves = np.array(numbers)
            angle = jnp.outer(2 * np.pi * waves / period, x)
            # A grid that is too coarse for a mode would take it for another.
            seen = (2 * np.abs(waves) <= len(x) * period)[:, None]
            cos, sin = jnp.cos(angle) * seen, jnp.sin(angle) * seen
            # By mode and part of the result, then by part of the field and point.
            matrix = jnp.stack([jnp.stack([cos, sin], 1), jnp.stack([-sin, cos], 1)], 1)
            back = matrix
            if place == 0:
                matrix = matrix[:, :, :1]
                back = matrix * np.where(waves == 0, 1, 2)[:, None, None, None]
            transform.analysis.append((matrix * weights / period).reshape(2 * len(waves), -1))
            transform.synthesis.append(back.reshape(2 * len(waves), -1).T)
        return transform


def complex_product(modes: Modes, weights: Float[Array, "modes inputs twice_outputs"]) -> Modes:
    """`weights` holds the real parts, then the imaginary ones."""
    count, _, runs, _ = modes.shape
    parts = (modes.reshape(count, 2 * runs, -1) @ weights).reshape(count, 2, runs, 2, -1)
    real, imaginary = parts[:, 0], parts[:, 1]
    return jnp.stack([real[:, :, 0] - imaginary[:, :, 1], real[:, :, 1] + imaginary[:, :, 0]], 1)
