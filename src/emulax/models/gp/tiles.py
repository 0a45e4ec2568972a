"""Kernel matrices and their gradients, a tile at a time.

Tiles have a fixed size, so that one compilation serves any number of rows, and each stays in
cache. Strips of them are dealt out to the cores and devices, and gathered in host memory.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.batches import padded
from emulax.kernels import AbstractKernel
from emulax.training.cores import in_parallel
from emulax.uncertainty.model import Chunked

SMALL_TILE, LARGE_TILE = 128, 256
_TILE_ENTRIES = 2**22


class Structure(NamedTuple):
    """A kernel without its parameters, which travel as one vector."""

    tree: Any
    shapes: tuple[tuple[int, ...], ...]
    cost: int

    def kernel(self, vector: np.ndarray | Array) -> Any:
        leaves, start = [], 0
        for shape in self.shapes:
            leaves.append(vector[start : (start := start + math.prod(shape))].reshape(shape))
        return jax.tree.unflatten(self.tree, leaves)


def flatten(kernel: AbstractKernel) -> tuple[Structure, np.ndarray]:
    leaves, tree = jax.tree.flatten(kernel)
    vector = np.concatenate([np.zeros(0), *map(np.ravel, leaves)])
    return Structure(tree, tuple(map(np.shape, leaves)), kernel.cost), vector


def tile_size(cost: int, most: int = LARGE_TILE) -> int:
    """Where a pair is costly, tiles are small, so that little is spent on filling them up."""
    return min(most, 1 << max(math.isqrt(_TILE_ENTRIES // cost), 1).bit_length() - 1)


@functools.partial(jax.jit, static_argnums=0)
def _tile(structure: Structure, vector: Array, x: Array, z: Array) -> Array:
    return structure.kernel(vector)(x, z)


@functools.partial(jax.jit, static_argnums=0)
def _tile_gradient(structure: Structure, vector: Array, x: Array, z: Array, weight: Array) -> Array:
    return jax.grad(lambda v: jnp.vdot(weight, structure.kernel(v)(x, z)))(vector)


class Tiles:
    """The kernel matrix of `x` with `z`; without `z`, the lower triangle of `x` with itself."""

    def __init__(
        self,
        structure: Structure,
        x: np.ndarray,
        z: np.ndarray | None = None,
        most: int = SMALL_TILE,
    ) -> None:
        self._structure, self._size = structure, tile_size(structure.cost, most)
        self._symmetric, self._dtype = z is None, x.dtype
        self._shape = len(x), len(x if z is None else z)
        self._devices = jax.local_devices()
        self._rows = self._placed(x)
        self._columns = self._rows if z is None else self._placed(z)

    def _placed(self, x: np.ndarray) -> list[tuple[slice, Any]]:
        spans = [slice(start, start + self._size) for start in range(0, len(x), self._size)]
        tiles = [padded(x[span], self._size) for span in spans]
        with jax.enable_x64(True):  # with several devices, each call takes what it needs
            tiles = jax.device_put(tiles) if len(self._devices) == 1 else tiles
        return list(zip(spans, tiles, strict=True))

    def matrix(self, vector: np.ndarray) -> np.ndarray:
        matrix, vector = np.zeros(self._shape, self._dtype), vector.astype(self._dtype)

        def fill(rows: slice, columns: slice, x: Array, z: Array) -> int:
            tile, target = np.asarray(_tile(self._structure, vector, x, z)), matrix[rows, columns]
            tile = np.tril(tile) if self._symmetric and rows == columns else tile
            target[:] = tile[: target.shape[0], : target.shape[1]]
            return 0

        self._sum(fill)
        return matrix

    def gradient(
        self, vector: np.ndarray, weights: Callable[[slice, slice], np.ndarray]
    ) -> np.ndarray:
        """Of the sum of the matrix times the weights; of half that, if both are symmetric."""

        def of_tile(rows: slice, columns: slice, x: Array, z: Array) -> np.ndarray:
            part = weights(rows, columns)
            weight = np.zeros((self._size, self._size))
            weight[: part.shape[0], : part.shape[1]] = part
            if self._symmetric and rows == columns:
                weight = (np.tril(weight) + np.tril(weight, -1)) / 2
            return np.asarray(_tile_gradient(self._structure, vector, x, z, weight))

        return self._sum(of_tile)

    def _sum(self, work: Callable[[slice, slice, Any, Any], Any]) -> Any:
        def strip(i: int) -> Any:
            rows, x = self._rows[i]
            if len(self._devices) > 1:
                x = jax.device_put(x, self._devices[i % len(self._devices)])
            others = self._columns[: i + 1] if self._symmetric else self._columns
            return sum(work(rows, columns, x, z) for columns, z in others)

        longest_first = range(len(self._rows))[::-1]
        with jax.enable_x64(True):
            if math.prod(self._shape) * self._structure.cost < 600**2:  # threads would not pay
                return sum(map(strip, longest_first))
            return sum(in_parallel(strip, longest_first))


def _points(kernel: AbstractKernel, x: Array) -> Any:
    return kernel.split(x)[1]


def _diagonal(kernel: AbstractKernel, x: Array) -> Array:
    return kernel.diagonal(x)


def _floats(x: np.ndarray) -> np.ndarray:
    x = np.asarray(x)
    return x.reshape(len(x), -1).astype(x.dtype if x.dtype == np.float32 else float, copy=False)


def _by_row(function: Callable, kernel: AbstractKernel, x: np.ndarray) -> np.ndarray:
    sizes = (tile_size(kernel.cost),)
    return Chunked(function, kernel, sizes, float64=x.dtype != np.float32)(x)


def prepared(kernel: AbstractKernel, x: np.ndarray) -> tuple[AbstractKernel, np.ndarray]:
    """`kernel.split` on any number of rows."""
    x, inner = _floats(x), []
    one = jax.ShapeDtypeStruct((1, x.shape[1]), np.float32)
    jax.eval_shape(lambda row: inner.append(kernel.split(row)[0]), one)
    return inner[0], x if inner[0] is kernel else _by_row(_points, kernel, x)


def gram(kernel: AbstractKernel, x: np.ndarray, z: np.ndarray | None = None) -> np.ndarray:
    """`kernel(x, z)` for any number of rows or images: float32 if they are, else float64."""
    inner, left = prepared(kernel, x)
    right = None if z is None else prepared(kernel, _floats(z).astype(left.dtype, copy=False))[1]
    structure, vector = flatten(inner)
    matrix = Tiles(structure, left, right, LARGE_TILE).matrix(vector)
    for start in range(0, len(matrix) * (z is None), SMALL_TILE):
        block = slice(start, start + SMALL_TILE)
        matrix[:start, block] = matrix[block, :start].T
        matrix[block, block] += np.tril(matrix[block, block], -1).T
    return matrix


def diagonal(kernel: AbstractKernel, x: np.ndarray) -> np.ndarray:
    """That of `gram(kernel, x)`, without the rest."""
    return _by_row(_diagonal, kernel, _floats(x))
