"""Kernel matrices and their gradients, a tile at a time.

Tiles have a fixed size, so that one compilation serves any number of rows, and each stays in
cache. Only those of the lower triangle are computed.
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

TILE = 128
_LOWER = np.tri(TILE)
_LOWER_HALF = _LOWER - 0.5 * np.eye(TILE)


class Structure(NamedTuple):
    """A kernel without its parameters, which travel as one vector."""

    tree: Any
    shapes: tuple[tuple[int, ...], ...]

    def kernel(self, vector: np.ndarray | Array) -> AbstractKernel:
        leaves, start = [], 0
        for shape in self.shapes:
            leaves.append(vector[start : (start := start + math.prod(shape))].reshape(shape))
        return jax.tree.unflatten(self.tree, leaves)


def flatten(kernel: AbstractKernel) -> tuple[Structure, np.ndarray]:
    leaves, tree = jax.tree.flatten(kernel)
    vector = np.concatenate([np.zeros(0), *map(np.ravel, leaves)])
    return Structure(tree, tuple(map(np.shape, leaves))), vector


@functools.partial(jax.jit, static_argnums=0)
def _tile(structure: Structure, vector: Array, x: Array, z: Array) -> Array:
    return structure.kernel(vector)(x, z)


@functools.partial(jax.jit, static_argnums=0)
def _tile_gradient(structure: Structure, vector: Array, x: Array, z: Array, weight: Array) -> Array:
    return jax.grad(lambda v: jnp.vdot(weight, structure.kernel(v)(x, z)))(vector)


class Tiles:
    """The kernel matrix of one set of rows."""

    def __init__(self, structure: Structure, x: np.ndarray) -> None:
        self._structure, self._rows = structure, len(x)
        self._spans = [slice(start, start + TILE) for start in range(0, len(x), TILE)]
        with jax.enable_x64(True):
            self._points = [jax.device_put(padded(x[span], TILE)) for span in self._spans]

    def matrix(self, vector: np.ndarray) -> np.ndarray:
        """The lower triangle, with zeros above it."""
        matrix = np.zeros((self._rows, self._rows))

        def fill(i: int) -> None:
            for j in range(i + 1):
                target = matrix[self._spans[i], self._spans[j]]
                tile = _tile(self._structure, vector, self._points[i], self._points[j])
                tile = np.asarray(tile) * _LOWER if i == j else np.asarray(tile)
                target[:] = tile[: target.shape[0], : target.shape[1]]

        self._each_strip(fill)
        return matrix

    def gradient(self, vector: np.ndarray, symmetric: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        """The gradient of sum((symmetric - alpha alpha^T) * matrix) / 2."""

        def strip(i: int) -> np.ndarray:
            total = np.zeros_like(vector)
            for j in range(i + 1):
                rows, columns = self._spans[i], self._spans[j]
                part = symmetric[rows, columns] - np.outer(alpha[rows], alpha[columns])
                weight = np.zeros((TILE, TILE))
                weight[: part.shape[0], : part.shape[1]] = part
                if i == j:
                    weight *= _LOWER_HALF
                points = self._points[i], self._points[j]
                total += np.asarray(_tile_gradient(self._structure, vector, *points, weight))
            return total

        return np.sum(self._each_strip(strip), axis=0)

    def _each_strip(self, work: Callable[[int], Any]) -> list[Any]:
        longest_first = range(len(self._spans))[::-1]
        with jax.enable_x64(True):
            if self._rows < 600:  # threads would cost more than they save
                return [work(i) for i in longest_first]
            return in_parallel(work, longest_first)
