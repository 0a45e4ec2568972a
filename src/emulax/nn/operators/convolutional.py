"""Convolutional networks on grids of one to three axes, of any size. Their filters span a number
of points, not a distance, so they hold only for the grid that they were trained on."""

import itertools
import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from emulax.data.fields.domains import Grid
from emulax.nn.activations import gelu
from emulax.nn.mlp import MLP
from emulax.nn.operators.base import (
    AbstractOperator,
    Batch,
    normal,
    pointwise,
    position_count,
    with_positions,
)


class Convolution(eqx.Module):
    """Three points wide. It wraps around periodic axes, and sees zeros beyond the others."""

    weights: Float[np.ndarray, "inputs *window outputs"]
    bias: Float[np.ndarray, " outputs"]
    periodic: tuple[bool, ...] = eqx.field(static=True)

    def __init__(self, inputs: int, outputs: int, grid: Grid, rng: np.random.Generator) -> None:
        window = (3,) * len(grid.shape)
        self.weights = normal(rng, (inputs, *window, outputs), 1.5 / inputs / math.prod(window))
        self.bias, self.periodic = np.zeros(outputs, np.float32), grid.periodic

    def __call__(self, h: Batch, stride: int = 1) -> Batch:
        for axis, wraps in enumerate(self.periodic, 1):
            widths = [(1, 1) if each == axis else (0, 0) for each in range(h.ndim)]
            h = jnp.pad(h, widths, "wrap" if wraps else "constant")
        weights, lead = jnp.moveaxis(self.weights, 0, -2).astype(h.dtype), h.shape[:1]
        if len(self.periodic) == 3:  # XLA is several times faster on planes
            planes = [h[:, start : h.shape[1] - 2 + start : stride] for start in range(3)]
            h, weights = jnp.concatenate(planes, -1), jnp.concatenate(list(weights), -2)
            h, lead = h.reshape(-1, *h.shape[2:]), h.shape[:2]
        space, strides = "XY"[: h.ndim - 2], (stride,) * (h.ndim - 2)
        layouts = f"N{space}C", f"{space}IO", f"N{space}C"
        h = jax.lax.conv_general_dilated(h, weights, strides, "VALID", dimension_numbers=layouts)
        return h.reshape(*lead, *h.shape[1:]) + self.bias


def _doubled(h: Batch, shape: tuple[int, ...]) -> Batch:
    for axis, count in enumerate(shape, 1):
        h = jax.lax.slice_in_dim(jnp.repeat(h, 2, axis), 0, count, axis=axis)
    return h


class _Level(NamedTuple):
    down: Convolution
    across: Convolution
    narrow: MLP
    up: Convolution


class UNet(AbstractOperator):
    """Ronneberger and others (2015). Each of up to `depth` levels halves the grid."""

    lift: Convolution
    levels: list[_Level]
    project: MLP

    def __init__(
        self, inputs: int, outputs: int, grid: Grid, *, width: int = 16, depth: int = 6, seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        count = int(np.clip(math.log2(max(grid.shape)) - 1, 1, depth))
        widths = [width * 2 ** min(level, 2) for level in range(count + 1)]
        self.lift = Convolution(inputs + position_count(grid), width, grid, rng)
        self.levels = [
            _Level(
                Convolution(fine, coarse, grid, rng),
                Convolution(coarse, coarse, grid, rng),
                pointwise(coarse, fine, depth=0, seed=rng),
                Convolution(2 * fine, fine, grid, rng),
            )
            for fine, coarse in itertools.pairwise(widths)
        ]
        self.project = pointwise(width, outputs, 2 * width, seed=rng, last_gain=0.1)

    def apply(self, prepared: None, x: Batch, domain: Grid) -> Batch:
        def through(levels: list[_Level], h: Batch) -> Batch:
            if not levels:
                return h
            level = levels[0]
            coarse = through(levels[1:], gelu(level.across(gelu(level.down(h, stride=2)))))
            joined = jnp.concatenate([h, _doubled(level.narrow(coarse), h.shape[1:-1])], -1)
            return gelu(level.up(joined))

        return self.project(through(self.levels, gelu(self.lift(with_positions(x, domain)))))


class DenseED(AbstractOperator):
    """The dense encoder-decoder of Zhu and Zabaras (2018), without batch normalisation.

    Three dense blocks, of `depth`, twice `depth` and `depth` layers that each add `width`
    channels, work at a half, a quarter and a half of the resolution. No skip joins them.
    """

    lift: Convolution
    blocks: list[list[Convolution]]
    narrowings: list[MLP]
    transitions: list[Convolution]
    project: MLP

    def __init__(
        self, inputs: int, outputs: int, grid: Grid, *, width: int = 16, depth: int = 3, seed: int
    ) -> None:
        rng, channels = np.random.default_rng(seed), 3 * width
        self.lift = Convolution(inputs + position_count(grid), channels, grid, rng)
        self.blocks, self.narrowings, self.transitions = [], [], []
        for layers, kept in ((depth, None), (2 * depth, None), (depth, width)):
            sizes = range(channels, channels + layers * width, width)
            self.blocks.append([Convolution(size, width, grid, rng) for size in sizes])
            channels = kept or sizes.stop // 2
            self.narrowings.append(pointwise(sizes.stop, channels, depth=0, seed=rng))
            self.transitions.append(Convolution(channels, channels, grid, rng))
        self.project = pointwise(width + position_count(grid), outputs, seed=rng, last_gain=0.1)

    def apply(self, prepared: None, x: Batch, domain: Grid) -> Batch:
        h = gelu(self.lift(with_positions(x, domain), stride=2))
        larger = None, h.shape[1:-1], domain.shape
        stages = zip(self.blocks, self.narrowings, self.transitions, larger, strict=True)
        for block, narrowing, transition, shape in stages:
            for layer in block:
                h = jnp.concatenate([h, gelu(layer(h))], -1)
            h = gelu(narrowing(h))
            h = gelu(transition(_doubled(h, shape)) if shape else transition(h, stride=2))
        return self.project(with_positions(h, domain))
