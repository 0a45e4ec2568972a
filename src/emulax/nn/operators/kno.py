"""The kernel neural operator (Lowery and others, arXiv 2407.00809).

Each layer is gelu(W h + K h), where K integrates every channel against a kernel of its own.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax import kernels
from emulax.data.fields.domains import Grid, Points
from emulax.data.stacks import map_arrays, stack
from emulax.kernels.mixture import AbstractMixture, Space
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

Matrices = Float[Array, "channels n n"]
Inside = Float[Array, "channels ..."]


def kernel_bank(
    name: str, channels: int, inputs: int, space: Space, components: int, rng: np.random.Generator
) -> AbstractMixture:
    """A stack of kernels whose lengths run from the finest that resolves to the whole domain."""

    def one() -> AbstractMixture:
        length = np.exp(rng.uniform(np.log(min(space.finest, 0.25)), np.log(0.5), components))
        seed = int(rng.integers(2**31))
        if name in ("gaussian", "anisotropic"):
            return kernels.Gaussian(
                np.full(() if name == "gaussian" else inputs, length[0]), space=space
            )
        if name == "gibbs":
            return kernels.Gibbs(length[0], inputs, seed=seed, space=space)
        frequency = rng.normal(0, 0.2, (components, inputs)) / (length[:, None] + space.finest)
        mixture = kernels.SpectralMixture(length, frequency, space=space)
        return mixture if name == "spectral" else kernels.NonstationaryMixture(mixture, seed=seed)

    return map_arrays(np.float32, stack([one() for _ in range(channels)]))


class Layer(NamedTuple):
    weights: Float[np.ndarray, "width width"]
    bias: Float[np.ndarray, " width"]
    banks: list[AbstractMixture]
    """One for each factor of the domain."""
    leads: list[Float[np.ndarray, "width components"]] | None


def _layers(
    spaces: Sequence[tuple[int, Space]],
    width: int,
    depth: int,
    kernel: str,
    components: int,
    skew: bool,
    rng: np.random.Generator,
) -> list[Layer]:
    skew &= kernel in ("spectral", "nonstationary")  # the others have no phase
    return [
        Layer(
            normal(rng, (width, width), 1 / width),
            np.zeros(width, np.float32),
            [kernel_bank(kernel, width, *each, components, rng) for each in spaces],
            [normal(rng, (width, components), 1) for _ in spaces] if skew else None,
        )
        for _ in range(depth)
    ]


def _grams(layer: Layer, factors: Sequence[Array]) -> list[Matrices]:
    gram = jax.vmap(AbstractMixture.gram, (0, None, 0 if layer.leads else None))
    return list(map(gram, layer.banks, factors, layer.leads or [0.0] * len(factors)))


def _by_channel(network: MLP, h: Inside) -> Inside:
    """The network with the channels first, which spares transposing its wide layers."""
    return network.by_column(h.reshape(len(h), -1)).reshape(-1, *h.shape[1:])


def _run(layers: list[Layer], matrices: list[list[Matrices]], h: Inside, weights: Any) -> Inside:
    """`h` has the runs before its last axis, so that the outer axes need no transposition."""
    for layer, factors in zip(layers, matrices, strict=True):
        integral, width = h * weights, len(h)
        for axis, matrix in enumerate(factors[:-1], 1):
            moved = jnp.moveaxis(integral, axis, 1)
            product = matrix @ moved.reshape(width, moved.shape[1], -1)
            integral = jnp.moveaxis(product.reshape(moved.shape), 1, axis)
        integral = integral.reshape(width, -1, h.shape[-1]) @ factors[-1].mT
        local = jnp.matmul(layer.weights, h.reshape(width, -1)) + layer.bias[:, None]
        h = (local + integral.reshape(width, -1)).reshape(h.shape)
        h = h if layer is layers[-1] else gelu(h)
    return h


class KNO(AbstractOperator):
    """On a grid of one to three axes. Each kernel is a product of one kernel per axis."""

    lift: MLP
    layers: list[Layer]
    project: MLP

    def __init__(
        self,
        inputs: int,
        outputs: int,
        grid: Grid,
        *,
        width: int = 64,
        depth: int = 4,
        kernel: str = "nonstationary",
        components: int = 2,
        skew: bool = True,
        seed: int,
    ) -> None:
        rng = np.random.default_rng(seed)
        spaces = [
            (1, Space(1.0 if wraps else None, 0.5 / count))
            for count, wraps in zip(grid.shape, grid.periodic, strict=True)
        ]
        self.lift = pointwise(inputs + position_count(grid), width, depth=0, seed=rng)
        self.layers = _layers(spaces, width, depth, kernel, components, skew, rng)
        self.project = pointwise(width, outputs, width, seed=rng, last_gain=0.1)

    def prepare(self, domain: Grid) -> list[list[Matrices]]:
        return [_grams(layer, [x[:, None] for x in domain.axes]) for layer in self.layers]

    def apply(self, prepared: list[list[Matrices]], x: Batch, domain: Grid) -> Batch:
        x = jnp.moveaxis(with_positions(x, domain), 0, -3)
        weights = domain.weights.reshape(*domain.shape[:-1], 1, -1)
        h = _run(self.layers, prepared, _by_channel(self.lift, jnp.moveaxis(x, -1, 0)), weights)
        return jnp.moveaxis(_by_channel(self.project, h), (0, -2), (-1, 0))


class _Carriers(NamedTuple):
    """Between a run's points and the nodes; each with the runs first if their points differ."""

    gather: Float[Array, "... points nodes"]
    mass: Float[Array, "... nodes"]
    scatter: Float[Array, "... points nodes"]


class MeshKNO(AbstractOperator):
    """On any points, at a cost that is linear in their number.

    The layers work on fixed quadrature nodes. A trainable partition of unity averages the lifted
    input around each node, and kernel interpolation carries the result to the points. A point of
    weight zero is only a query.
    """

    lift: MLP
    gather: kernels.SquaredExponential
    layers: list[Layer]
    scatter: kernels.Matern
    project: MLP
    nodes: Float[np.ndarray, "nodes d"]

    def __init__(
        self,
        inputs: int,
        outputs: int,
        nodes: Float[np.ndarray, "nodes d"],
        *,
        width: int = 64,
        depth: int = 4,
        kernel: str = "nonstationary",
        components: int = 2,
        skew: bool = True,
        seed: int,
    ) -> None:
        rng, size = np.random.default_rng(seed), nodes.shape[1]
        self.nodes = nodes = np.asarray(nodes, np.float32)
        apart = np.sort(np.linalg.norm(nodes[:, None] - nodes, axis=-1), axis=1)
        spacing = float(np.median(apart[:, 1])) if len(nodes) > 1 else 1.0
        self.lift = pointwise(inputs + size, width, width, seed=rng)
        self.layers = _layers(
            [(size, Space(None, spacing / 2))], width, depth, kernel, components, skew, rng
        )
        self.gather, self.scatter = map_arrays(
            np.float32,
            (
                kernels.SquaredExponential(np.full(size, spacing / 2)),
                kernels.Matern(np.full(size, 2 * spacing)),
            ),
        )
        self.project = pointwise(width, outputs, width, seed=rng, last_gain=0.1)

    def given(self) -> tuple:
        return (self.nodes,)

    def _carriers(self, points: Array, weights: Array) -> _Carriers:
        nodes, points = self.nodes, jnp.nan_to_num(points)
        near = self.gather(points, nodes) + 1e-12
        shares = near * (weights / near.sum(axis=1))[:, None]
        return _Carriers(shares, shares.sum(axis=0), self.scatter(points, nodes))

    def prepare(self, domain: Points) -> tuple:
        nodes = jnp.asarray(self.nodes)
        matrices = [_grams(layer, [nodes]) for layer in self.layers]
        inverse = jnp.linalg.inv(self.scatter(nodes, nodes) + 1e-3 * jnp.eye(len(nodes)))
        carriers = self._carriers(domain.points, domain.weights) if domain.shared else None
        return matrices, inverse, carriers

    def apply(self, prepared: tuple, x: Batch, domain: Points) -> Batch:
        matrices, inverse, carriers = prepared
        gather, mass, scatter = carriers or jax.vmap(self._carriers)(domain.points, domain.weights)
        lifted = _by_channel(self.lift, jnp.moveaxis(with_positions(x, domain), -1, 0))
        own = "" if domain.shared else "r"
        h = jnp.einsum(f"crp,{own}pn->crn", lifted, gather) / (mass + 1e-3 / len(self.nodes))
        h = _run(self.layers, matrices, h, mass) @ inverse
        # The skip lets through what is finer than the nodes.
        h = jnp.einsum(f"crn,{own}pn->crp", h, scatter) + lifted
        return jnp.moveaxis(_by_channel(self.project, h), 0, -1)
