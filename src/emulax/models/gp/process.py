"""A Gaussian process conditioned on runs: one independent process per output."""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emulax.data.batches import padded
from emulax.kernels import AbstractKernel
from emulax.models.gp import lapack
from emulax.models.gp.evidence import EXACT_ROWS, learn, neighbourhoods
from emulax.models.gp.sampling import correlated
from emulax.models.gp.tiles import Tiles, flatten
from emulax.training import stack
from emulax.training.cores import blas_threads, in_parallel
from emulax.uncertainty.model import AbstractModel, Chunked, Moments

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


class GaussianProcess(AbstractModel):
    x: Float[np.ndarray, "blocks size inputs"]
    outputs: Posterior
    """A stack, with the outputs first."""
    whiteners: Float[np.ndarray, "outputs blocks size size"]
    """Each block's inverse Cholesky factor. It is large, so it is derived rather than saved."""

    def __init__(self, x: np.ndarray, outputs: Posterior) -> None:
        self.x, self.outputs = x, outputs
        self.whiteners = whiteners = np.zeros((*outputs.observed.shape, x.shape[1]))

        def fill(place: tuple[int, ...]) -> None:
            output = self.output(place[0])
            structure, vector = flatten(output.kernel)
            if len(rows := np.flatnonzero(output.observed[place[1]])):
                tiles = Tiles(structure, x[place[1], rows])
                whitener = lapack.whitener(lambda: tiles.matrix(vector), float(output.noise))
                whiteners[place][: len(rows), rows] = whitener

        with blas_threads(1):
            in_parallel(fill, np.ndindex(whiteners.shape[:2]))

    def output(self, column: int) -> Posterior:
        return jax.tree.map(lambda leaf: leaf[column], self.outputs)

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        def of_output(output: Posterior, whiteners: Array) -> Moments:
            cross, whitened = _against_runs((output.kernel, self.x, whiteners), x)
            prior = output.kernel.diagonal(x)
            left = prior - jnp.max(jnp.sum(whitened**2, axis=-1), axis=1)
            return Moments(
                cross @ output.alpha.ravel(),
                output.scale * jnp.maximum(left, 1e-15 * prior),
                jnp.full(len(x), output.scale * output.noise),
            )

        by_output = jax.vmap(of_output)(self.outputs, self.whiteners)
        return jax.tree.map(jnp.transpose, by_output)

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows that take their variance from different blocks are drawn independently."""
        draws = np.zeros((count, len(x), len(self.whiteners)))
        for column, whiteners in enumerate(self.whiteners):
            output = self.output(column)
            block, whitened = Chunked(_best_block, (output.kernel, self.x, whiteners))(x)
            for rows in (block == each for each in np.unique(block)):
                draw = correlated(output.kernel, x[rows], whitened[rows], count, rng)
                draws[:, rows, column] = np.sqrt(output.scale) * draw
        return draws


def _against_runs(parts: tuple, x: Array) -> tuple[Array, Float[Array, "rows blocks size"]]:
    kernel, runs, whiteners = parts
    cross = kernel(x, runs.reshape(-1, runs.shape[-1]))
    return cross, jnp.einsum("rbj,bij->rbi", cross.reshape(len(x), *runs.shape[:2]), whiteners)


def _best_block(parts: tuple, x: Array) -> tuple[Array, Float[Array, "rows size"]]:
    whitened = _against_runs(parts, x)[1]
    block = jnp.argmax(jnp.sum(whitened**2, axis=-1), axis=1)
    return block, whitened[jnp.arange(len(x)), block]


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


def fit(kernel: AbstractKernel, x: np.ndarray, y: np.ndarray, *, seed: int = 0) -> GaussianProcess:
    """Learn the kernel and noise of one output, and condition on it. The prior mean is zero."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    if x.ndim != 2 or y.shape != x.shape[:1]:
        raise ValueError(
            f"Expected shapes (rows, inputs) and (rows,), not {x.shape} and {y.shape}."
        )
    best = learn(kernel, x, y, seed=seed)
    return condition([best.kernel], [best.noise], x, y[:, None])
