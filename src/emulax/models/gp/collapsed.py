"""Bounds on the log marginal likelihood from inducing points (Titsias 2009 and 2014).

All that they need of the rows is a few sums, so memory does not grow with their number.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.batches import padded
from emulax.kernels import AbstractKernel
from emulax.models.gp import lapack
from emulax.models.gp.inducing import unaugmented
from emulax.models.gp.tiles import Structure, Tiles, flatten, tile_size
from emulax.training.cores import in_parallel

_CHUNK = 1024
_LANES = 8
"""Fixed, so that the order of the sums does not depend on the cores."""


class Bounds(NamedTuple):
    lower: float
    upper: float


class Summary(NamedTuple):
    """Of features whose prior is white, and whose Gram matrix over the rows is diagonal."""

    basis: Float[np.ndarray, "features inducing"]
    """From the covariances with the inducing points to the features."""
    strengths: Float[np.ndarray, " features"]
    projections: Float[np.ndarray, "features outputs"]
    squares: float
    unexplained: float
    """The prior variance that the inducing points leave, summed over the rows."""
    rows: int

    def coefficients(self, noise: float) -> Float[np.ndarray, "features outputs"]:
        return self.projections / (self.strengths + noise)[:, None]

    def misfit(self, noise: float) -> float:
        left = self.squares - np.vdot(self.projections, self.coefficients(noise))
        return max(left, 1e-14 * self.squares) / noise

    def best_scale(self, noise: float) -> float:
        return max(self.misfit(noise) / self.rows / self.projections.shape[1], 1e-30)

    def bounds(self, noise: float, scale: float = 1.0) -> Bounds:
        """For the covariance `scale * (kernel + noise * identity)` of each output."""
        outputs = self.projections.shape[1]
        log_det = self.rows * np.log(2 * np.pi * scale * noise)
        log_det += np.log1p(self.strengths / noise).sum()
        return Bounds(
            -0.5 * (outputs * (log_det + self.unexplained / noise) + self.misfit(noise) / scale),
            -0.5 * (outputs * log_det + self.misfit(noise + self.unexplained) / scale),
        )


@functools.partial(jax.jit, static_argnums=0)
def _trace(structure: Structure, vector: Array, x: Array, count: int) -> tuple[Array, Array]:
    def total(vector: Array) -> Array:
        return jnp.where(jnp.arange(len(x)) < count, structure.kernel(vector).diagonal(x), 0).sum()

    return jax.value_and_grad(total)(vector)


class Collapsed:
    """A point is the kernel's parameters and then the log of the noise, as for `Evidence`."""

    def __init__(
        self, kernel: AbstractKernel, inducing: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> None:
        base, self._augment = unaugmented(kernel)
        self._whole, self._base = flatten(kernel)[0], flatten(base)[0]
        self._inducing, self._x, self._y = inducing, x, y.reshape(len(x), -1)
        self._among = Tiles(self._base, inducing)
        self._chunk = _CHUNK if kernel.cost == 1 else tile_size(kernel.cost)

    def _against(self, rows: slice | np.ndarray) -> tuple[Tiles, int]:
        with jax.enable_x64(True):
            copies = np.asarray(self._augment(self._x[rows].astype(float)), float)
        flat = copies.reshape(-1, copies.shape[2])
        return Tiles(self._base, self._inducing, flat), copies.shape[1]

    def _averaged(self, tiles: Tiles, copies: int, vector: np.ndarray) -> np.ndarray:
        matrix = tiles.matrix(vector)
        return matrix if copies == 1 else matrix.reshape(len(matrix), -1, copies).mean(axis=2)

    def cross(self, vector: np.ndarray, rows: np.ndarray) -> Float[np.ndarray, "inducing rows"]:
        return self._averaged(*self._against(rows), vector)

    def _summed(self, of_chunk: Callable[[slice], tuple]) -> tuple:
        def add(total: tuple, part: tuple) -> tuple:
            return tuple(map(np.add, total, part))

        def of_lane(starts: range) -> tuple:
            with jax.enable_x64(True):
                return functools.reduce(add, (of_chunk(slice(i, i + self._chunk)) for i in starts))

        starts = range(0, len(self._x), self._chunk)
        lanes = [starts[lane::_LANES] for lane in range(min(_LANES, len(starts)))]
        return functools.reduce(add, in_parallel(of_lane, lanes))

    def _summary(self, vector: np.ndarray) -> tuple[Summary, np.ndarray]:
        """And the gradient of the kernel's trace."""
        whitener = lapack.whitener(lambda: self._among.matrix(vector), 0.0)

        def of_chunk(rows: slice) -> tuple[Any, ...]:
            features = _lower_times(whitener, self._averaged(*self._against(rows), vector))
            x = padded(self._x[rows].astype(float), self._chunk)
            trace = map(np.asarray, _trace(self._whole, vector, x, features.shape[1]))
            return features @ features.T, features @ self._y[rows], *trace

        products, projections, trace, slope = self._summed(of_chunk)
        strengths, axes = np.linalg.eigh(products)
        sums = np.vdot(self._y, self._y), max(trace - products.trace(), 0), len(self._x)
        return Summary(axes.T @ whitener, strengths.clip(0), axes.T @ projections, *sums), slope

    def summary(self, vector: np.ndarray) -> Summary:
        return self._summary(vector)[0]

    def loss_and_gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative lower bound for each output, at the best scale."""
        vector, noise = point[:-1], np.exp(point[-1])
        (summary, trace_slope), outputs = self._summary(vector), self._y.shape[1]
        basis, strengths, scale = summary.basis, summary.strengths, summary.best_scale(noise)
        coefficients = summary.coefficients(noise)
        pull = coefficients / (scale * noise * outputs)
        # The loss's derivative in a row's features f, with targets y, is curvature @ f - pull @ y.
        curvature = pull @ coefficients.T - np.diag(strengths / (strengths + noise) / noise)
        back, towards = basis.T @ curvature, basis.T @ pull

        def of_chunk(rows: slice) -> tuple[np.ndarray]:
            tiles, copies = self._against(rows)
            weights = back @ (basis @ self._averaged(tiles, copies, vector))
            weights -= np.dot(towards, self._y[rows].T)
            weights = weights if copies == 1 else np.repeat(weights / copies, copies, axis=1)
            return (tiles.gradient(vector, lambda *tile: weights[tile]),)

        among = (towards @ summary.projections.T - back * strengths) @ basis
        among = (among + among.T) / 2
        gradient = self._summed(of_chunk)[0] + trace_slope / (2 * noise)
        gradient += self._among.gradient(vector, lambda *tile: among[tile])
        in_noise = noise * np.vdot(pull, coefficients) - summary.unexplained / noise
        in_noise -= np.sum(strengths / (strengths + noise))
        return -summary.bounds(noise, scale).lower / outputs, np.append(gradient, in_noise / 2)


def _lower_times(lower: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """In strips that leave out most of the zeros."""
    ends = range(128, len(lower) + 128, 128)
    return np.vstack([lower[end - 128 : end, :end] @ matrix[:end] for end in ends])


def bounds(
    kernel: AbstractKernel, inducing: np.ndarray, x: np.ndarray, y: np.ndarray, noise: float
) -> Bounds:
    """On the log likelihood of `y` under `kernel + noise * identity`."""
    return Collapsed(kernel, inducing, x, y).summary(flatten(kernel)[1]).bounds(noise)
