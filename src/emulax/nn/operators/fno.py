"""The Fourier neural operator (Li and others, 2021), on grids of one to three axes."""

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
from emulax.nn.operators.spectrum import Spectrum, Transform, complex_product


class _Layer(NamedTuple):
    spectral: Float[np.ndarray, "width modes twice_width"]
    local: MLP
    mixer: MLP
    gate: Float[np.ndarray, " width"]


class FNO(AbstractOperator):
    """Each layer is a Fourier and a local linear map, then a small MLP with a gated skip."""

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
        rng = np.random.default_rng(seed)
        self.spectrum = Spectrum.of(grid, modes, padding)
        self.lift = pointwise(inputs + position_count(grid), width, 2 * width, seed=rng)
        self.layers = [
            _Layer(
                normal(rng, (width, self.spectrum.size, 2 * width), 0.05 / width),
                pointwise(width, width, depth=0, seed=rng),
                pointwise(width, width, max(width // 2, 1), seed=rng),
                np.ones(width, np.float32),
            )
            for _ in range(depth)
        ]
        self.project = pointwise(width, outputs, 2 * width, seed=rng, last_gain=0.1)

    def prepare(self, domain: Grid) -> tuple[Transform, list[Array]]:
        return self.spectrum.on(domain), [jnp.swapaxes(each.spectral, 0, 1) for each in self.layers]

    def apply(self, prepared: tuple[Transform, list[Array]], x: Batch, domain: Grid) -> Batch:
        transform, spectral = jax.lax.stop_gradient(prepared[0]), prepared[1]
        runs, x = len(x), jnp.moveaxis(with_positions(x, domain), 0, -2)
        h = self.lift(x.reshape(-1, x.shape[-1]))  # flat, or gradients are taken by transposing
        for layer, weights in zip(self.layers, spectral, strict=True):
            activation = jnp.asarray if layer is self.layers[-1] else gelu
            modes = complex_product(transform.forward(h, runs), weights)
            mixed = activation(transform.inverse(modes) + layer.local(h))
            h = activation(layer.mixer(mixed) + layer.gate * h)
        return jnp.moveaxis(self.project(h).reshape(*domain.shape, runs, -1), -2, 0)
