"""What gives an image's copies a score for each class: a Gaussian process, or networks."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.batches import padded
from emulax.data.values import Values
from emulax.kernels import AbstractKernel
from emulax.kernels.invariant import Augmentation
from emulax.models.gp.tiles import prepared, tile_size
from emulax.uncertainty.ensemble import of_members


class Blocks(eqx.Module):
    """A process with its centres in blocks, and their own work done."""

    kernel: AbstractKernel
    points: Float[np.ndarray, "blocks size values"]
    weights: Float[np.ndarray, "blocks size classes"]
    shares: Values

    def __call__(self, x: Float[Array, "rows values"]) -> Float[Array, "rows classes"]:
        kernel, points = self.kernel.split(x)

        def add(total: Array, block: tuple) -> tuple[Array, None]:
            return total + kernel(points, block[0]) @ block[1], None

        return jax.lax.scan(add, jnp.tile(self.shares, (len(x), 1)), (self.points, self.weights))[0]


class Process(eqx.Module):
    """The centres are training images, or else inducing points."""

    kernel: AbstractKernel
    centres: Float[np.ndarray, "centres values"]
    weights: Float[np.ndarray, "centres classes"]
    shares: Float[np.ndarray, " classes"]
    augmented: Values
    """Whether the centres are averaged over their copies, as inducing points are not."""

    @property
    def rows_at_once(self) -> int:
        return tile_size(self.kernel.cost)

    def ready(self, augment: Augmentation) -> Blocks:
        centres, size = self.centres.astype(float), self.rows_at_once
        copies = augment(centres) if self.augmented else centres[:, None]
        points = prepared(self.kernel, copies.reshape(-1, copies.shape[2]))[1]
        weights = np.repeat(self.weights / copies.shape[1], copies.shape[1], axis=0)
        points, weights = (
            padded(each, -(-len(each) // size) * size).reshape(-1, size, each.shape[1])
            for each in (points, weights)
        )
        return Blocks(self.kernel, points, weights, self.shares)


class Voters(eqx.Module):
    networks: Any
    """A stack."""

    @property
    def rows_at_once(self) -> int:
        return 64

    def ready(self, augment: Augmentation) -> "Voters":
        return self

    def each(self, x: Array) -> Float[Array, "rows networks classes"]:
        return jax.nn.log_softmax(of_members(self.networks, x.astype(jnp.float32))).astype(x.dtype)

    def __call__(self, x: Float[Array, "rows values"]) -> Float[Array, "rows classes"]:
        return self.each(x).mean(axis=1)
