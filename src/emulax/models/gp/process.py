"""A Gaussian process conditioned on runs: one independent process per output."""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emulax.data.batches import padded
from emulax.data.values import Values, namespace
from emulax.kernels import AbstractKernel
from emulax.models.gp import lapack
from emulax.models.gp.evidence import EXACT_ROWS, learn, neighbourhoods
from emulax.models.gp.sampling import correlated
from emulax.models.gp.tiles import Tiles, flatten
from emulax.training import member, stack
from emulax.training.cores import blas_threads, in_parallel
from emulax.uncertainty.model import AbstractModel, Moments

_WHITENER_ENTRIES = 2 * EXACT_ROWS**2


class Posterior(eqx.Module):
    """One output. Its runs lie in blocks, each filled up with rows that are not `observed`.

    The mean uses all runs. The variance is that given the one block which knows most about the
    query: exact for a single block, and an upper bound that costs rows x block for several.
    """

    kernel: AbstractKernel
    noise: Float[np.ndarray, ""]
    scale: Float[np.ndarray, ""]
    observed: Bool[np.ndarray, "blocks size"]
    alpha: Float[np.ndarray, "blocks size"]


class _Prepared(NamedTuple):
    """What predictions need of one output's runs. It is large, so it is derived, not saved."""

    points: Float[np.ndarray, "runs inputs"]
    panels: tuple[Float[np.ndarray, "blocks height width"], ...]
    """Each block's inverse Cholesky factor, in strips that leave out most of its zeros."""


def _prepare(x: np.ndarray, output: Posterior) -> _Prepared:
    (blocks, size, inputs), (structure, vector) = x.shape, flatten(output.kernel)
    height = size // 4 if size > 400 else size
    panels = tuple(np.zeros((blocks, height, end)) for end in range(height, size + 1, height))

    def fill(block: int) -> None:
        if len(rows := np.flatnonzero(output.observed[block])):
            tiles = Tiles(structure, x[block, rows])
            whitener = lapack.whitener(lambda: tiles.matrix(vector), float(output.noise))
            for panel in panels:
                first, last = np.searchsorted(rows, (panel.shape[2] - height, panel.shape[2]))
                panel[block][: last - first, rows[:last]] = whitener[first:last, :last]

    in_parallel(fill, range(blocks))
    with jax.enable_x64(True):
        return _Prepared(np.asarray(output.kernel.split(x.reshape(-1, inputs))[1]), panels)


def _whitened(prepared: _Prepared, cross: Values) -> list[Values]:
    """The covariance of the runs with some queries, in strips of blocks by height by queries."""
    by_block = cross.reshape(len(prepared.panels[0]), -1, cross.shape[1])
    return [namespace(cross).matmul(each, by_block[:, : each.shape[2]]) for each in prepared.panels]


def _explained(strips: list[Values]) -> Float[Values, "blocks rows"]:
    return functools.reduce(operator.add, ((strip**2).sum(axis=1) for strip in strips))


def _best_block(
    runs: np.ndarray, kernel: AbstractKernel, prepared: _Prepared, x: np.ndarray
) -> tuple[np.ndarray, Float[np.ndarray, "rows size"]]:
    """From the tiles that conditioning has compiled already."""
    structure, vector = flatten(kernel)
    strips = _whitened(prepared, Tiles(structure, runs.reshape(-1, x.shape[1]), x).matrix(vector))
    block = _explained(strips).argmax(axis=0)
    return block, np.concatenate(strips, axis=1)[block, :, np.arange(len(x))]


class GaussianProcess(AbstractModel):
    x: Float[np.ndarray, "blocks size inputs"]
    outputs: Posterior
    prepared: _Prepared
    """Both are stacks, with the outputs first."""

    def __init__(self, x: np.ndarray, outputs: Posterior) -> None:
        self.x, self.outputs = x, outputs
        each = [member(outputs, column) for column in range(len(outputs.noise))]
        with blas_threads(1):
            self.prepared = stack(in_parallel(functools.partial(_prepare, x), each))

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        def of_output(output: Posterior, prepared: _Prepared) -> Moments:
            kernel, points = output.kernel.split(x)
            cross, prior = kernel(prepared.points, points), output.kernel.diagonal(x)
            left = prior - _explained(_whitened(prepared, cross)).max(axis=0)
            return Moments(
                output.alpha.ravel() @ cross,
                output.scale * jnp.maximum(left, 1e-15 * prior),
                jnp.full(len(x), output.scale * output.noise),
            )

        return jax.tree.map(jnp.transpose, jax.vmap(of_output)(self.outputs, self.prepared))

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows that take their variance from different blocks are drawn independently."""
        draws = np.zeros((count, len(x), len(self.outputs.noise)))
        for column in range(draws.shape[2]):
            output, prepared = member((self.outputs, self.prepared), column)
            best = functools.partial(_best_block, self.x, output.kernel, prepared)
            pieces = in_parallel(best, np.array_split(x, -(-len(x) // 512)))
            block, whitened = map(np.concatenate, zip(*pieces, strict=True))
            for rows in (block == each for each in np.unique(block)):
                draw = correlated(output.kernel, x[rows], whitened[rows], count, rng)
                draws[:, rows, column] = np.sqrt(output.scale) * draw
        return draws


def condition(
    kernels: Sequence[AbstractKernel], noises: Sequence[float], x: np.ndarray, y: np.ndarray
) -> GaussianProcess:
    """The posterior of each column of `y`, skipping NaN, given its kernel and relative noise.

    The covariance `kernel + noise * identity` is scaled by the factor that fits best.
    """
    most = _WHITENER_ENTRIES // y.size
    whole = len(x) <= min(EXACT_ROWS, most)
    blocks = neighbourhoods(x, len(x) if whole else int(np.clip(most, 128, 1024)))
    size = -(-max(map(len, blocks)) // 32) * 32  # similar row counts share a compilation

    def blocked(array: np.ndarray) -> np.ndarray:
        return np.stack([padded(array[rows], size) for rows in blocks])

    def of_output(column: int) -> Posterior:
        observed, alpha = ~np.isnan(y[:, column]), np.zeros(len(x))
        structure, vector = flatten(kernels[column])
        scale = 1.0
        if observed.any():
            tiles, target = Tiles(structure, x[observed]), y[observed, column]
            factor = lapack.cholesky(lambda: tiles.matrix(vector), noises[column])
            alpha[observed] = lapack.solve(factor, target)
            scale = max(alpha[observed] @ target / len(target), 1e-30)
        numbers = np.asarray(noises[column]), np.asarray(scale)
        return Posterior(kernels[column], *numbers, blocked(observed), blocked(alpha))

    with blas_threads(1):
        columns = range(y.shape[1])
        # Large matrices take turns, each on all cores, so that only one is in memory.
        outputs = in_parallel(of_output, columns) if whole else list(map(of_output, columns))
    return GaussianProcess(blocked(x), stack(outputs))


def checked(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.asarray(x, float), np.asarray(y, float)
    if x.ndim != 2 or y.shape != x.shape[:1]:
        raise ValueError(
            f"Expected shapes (rows, inputs) and (rows,), not {x.shape} and {y.shape}."
        )
    return x, y


def fit(kernel: AbstractKernel, x: np.ndarray, y: np.ndarray, *, seed: int = 0) -> GaussianProcess:
    """Learn the kernel and noise of one output, and condition on it. The prior mean is zero."""
    x, y = checked(x, y)
    best = learn(kernel, x, y, seed=seed)
    return condition([best.kernel], [best.noise], x, y[:, None])
