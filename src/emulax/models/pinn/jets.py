"""The only compiled parts of a solve: the networks' derivatives by position, and by weight.

Equations and conditions are worked out in NumPy from these, so any number of them costs no
further compilation, and all share each derivative.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.batches import padded
from emulax.models.pinn.network import Networks
from emulax.training.cores import in_parallel

Axes = tuple[int, ...]
"""The inputs that a derivative is taken by, sorted."""

_VALUE_TILE, _ROW_TILE = 512, 128


def derivatives(function: Callable[[Array], Array], z: Array, wanted: tuple[Axes, ...]) -> Array:
    """Wanted by outputs, in forward mode. One pass for the highest gives all that it contains."""
    found: dict[Axes, Array] = {}

    def differentiated(inner: Callable, axis: int) -> Callable:
        def outer(z: Array) -> dict[Axes, Array]:
            values, slopes = jax.jvp(inner, (z,), (jnp.asarray(np.eye(len(z))[axis], z.dtype),))
            return {(*key, axis): slope for key, slope in slopes.items()} | values

        return outer

    for axes in sorted(wanted, key=len, reverse=True):
        if axes not in found:
            found = functools.reduce(differentiated, axes, lambda z: {(): function(z)})(z) | found
    return jnp.stack([found[axes] for axes in wanted])


class Jets:
    """For networks of one shape, whose weights are given as one vector."""

    def __init__(self, networks: Networks, wanted: tuple[Axes, ...]) -> None:
        learns = eqx.tree_at(
            lambda each: each.embedding, jax.tree.map(eqx.is_inexact_array, networks), False
        )
        weights, self._fixed = eqx.partition(networks, learns)
        leaves, self._structure = jax.tree.flatten(weights)
        self._shapes, self.wanted = [leaf.shape for leaf in leaves], wanted
        self._ends = np.cumsum([0, *(leaf.size for leaf in leaves)])
        self.start = np.concatenate([np.ravel(leaf) for leaf in leaves]).astype(float)

        def at_point(leaves: list, z: Array) -> Array:
            return derivatives(self._assembled(leaves), z, wanted)

        def row(leaves: list, z: Array, shares: Array) -> list:
            return jax.grad(lambda own: jnp.sum(shares * at_point(own, z)))(leaves)

        self._values = jax.jit(jax.vmap(at_point, (None, 0)))
        self._rows = jax.jit(jax.vmap(row, (None, 0, 0)))

    def _leaves(self, vector: np.ndarray) -> list[np.ndarray]:
        parts = np.split(vector, self._ends[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _assembled(self, leaves: list) -> Networks:
        return eqx.combine(self._structure.unflatten(leaves), self._fixed)

    def networks(self, vector: np.ndarray) -> Networks:
        return self._assembled(self._leaves(vector))

    def _by_tile(self, work: Callable, vector: np.ndarray, size: int, *arrays: np.ndarray) -> list:
        """Tiles of the arrays' rows are dealt out to the cores and devices."""
        copies = [jax.device_put(self._leaves(vector), each) for each in jax.local_devices()]

        def tile(start: int) -> Any:
            rows = slice(start, start + size)
            leaves = copies[start // size % len(copies)]
            return work(rows, leaves, *(padded(each[rows], size) for each in arrays))

        return in_parallel(tile, range(0, len(arrays[0]), size))

    def values(
        self, vector: np.ndarray, z: np.ndarray
    ) -> Float[np.ndarray, "points wanted outputs"]:
        def tile(rows: slice, *given: Any) -> np.ndarray:
            return np.asarray(self._values(*given))[: len(z[rows])]

        return np.concatenate(self._by_tile(tile, vector, _VALUE_TILE, z))

    def rows(self, vector: np.ndarray, z: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
        """Fill each row of `out` with the gradient of one point's mix of derivatives."""

        def tile(rows: slice, *given: Any) -> None:
            spans = itertools.pairwise(self._ends)
            for part, (first, last) in zip(self._rows(*given), spans, strict=True):
                out[rows, first:last] = np.asarray(part).reshape(_ROW_TILE, -1)[: len(z[rows])]

        self._by_tile(tile, vector, _ROW_TILE, z, shares)
