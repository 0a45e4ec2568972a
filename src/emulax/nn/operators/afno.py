"""The adaptive Fourier neural operator (Guibas and others, 2022), with a token per point."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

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
from emulax.nn.operators.spectrum import Modes, Spectrum, Transform, complex_product

_BLOCKS = 4
_SHRINK = 1e-3


class _Complex(NamedTuple):
    """A block-diagonal linear map that all modes share."""

    weights: Float[np.ndarray, "size blocks twice_size"]
    bias: Float[np.ndarray, "2 1 width"]

    def __call__(self, modes: Modes) -> Modes:
        size, blocks, _ = self.weights.shape
        by_block = modes.reshape(len(modes), 2, -1, blocks, size).transpose(3, 1, 0, 2, 4)
        mixed = complex_product(
            by_block.reshape(blocks, 2, -1, size), jnp.swapaxes(self.weights, 0, 1)
        )
        return (
            mixed.reshape(by_block.shape).transpose(2, 1, 3, 0, 4).reshape(modes.shape) + self.bias
        )


class _Layer(NamedTuple):
    first: _Complex
    second: _Complex
    mixer: MLP


class AFNO(AbstractOperator):
    """One small network acts on every mode, so the weights do not grow with the modes."""

    lift: MLP
    layers: list[_Layer]
    project: MLP
    spectrum: Spectrum = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        grid: Grid,
        *,
        width: int = 32,
        depth: int = 4,
        modes: int = 16,
        padding: float = 0.125,
        seed: int,
    ) -> None:
        rng, size = np.random.default_rng(seed), -(-width // _BLOCKS)
        width = size * _BLOCKS

        def block_map() -> _Complex:
            weights = normal(rng, (size, _BLOCKS, 2 * size), 0.5 / size)
            return _Complex(weights, np.zeros((2, 1, width), np.float32))

        self.spectrum = Spectrum.of(grid, modes, padding)
        self.lift = pointwise(inputs + position_count(grid), width, 2 * width, seed=rng)
        self.layers = [
            _Layer(block_map(), block_map(), pointwise(width, width, 2 * width, seed=rng))
            for _ in range(depth)
        ]
        self.project = pointwise(width, outputs, 2 * width, seed=rng, last_gain=0.1)

    def prepare(self, domain: Grid) -> Transform:
        return self.spectrum.on(domain)

    def apply(self, prepared: Transform, x: Batch, domain: Grid) -> Batch:
        transform, gain = jax.lax.stop_gradient(prepared), self.spectrum.size**0.5
        runs, x = len(x), jnp.moveaxis(with_positions(x, domain), 0, -2)
        h = self.lift(x.reshape(-1, x.shape[-1]))
        for layer in self.layers:
            modes = layer.second(gelu(layer.first(gain * transform.forward(_normed(h), runs))))
            h += transform.inverse(modes - jnp.clip(modes, -_SHRINK, _SHRINK)) / gain
            h += layer.mixer(_normed(h))
        return jnp.moveaxis(self.project(h).reshape(*domain.shape, runs, -1), -2, 0)


def _normed(h: Array) -> Array:
    return h * jax.lax.rsqrt(jnp.mean(h * h, axis=-1, keepdims=True) + 1e-6)
