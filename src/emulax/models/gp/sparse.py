"""Sparse Gaussian processes: time linear in the rows, and memory that does not grow with them."""

import functools
from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.batches import padded
from emulax.data.splits import sample
from emulax.kernels import AbstractKernel
from emulax.models.gp import evidence
from emulax.models.gp.collapsed import Bounds, Collapsed
from emulax.models.gp.inducing import Selection, choose, note_excess, unaugmented
from emulax.models.gp.process import checked
from emulax.models.gp.sampling import correlated
from emulax.models.gp.tiles import flatten
from emulax.training import Deadline, member, stack
from emulax.training.bfgs import minimise
from emulax.training.cores import one_blas_thread
from emulax.uncertainty.model import AbstractModel, Chunked, Moments

MOST_INDUCING = 1024
_FIRST_COUNT = 128
_SMALL_GAP = 0.01
"""Between the bounds, for each row."""


class SparsePosterior(eqx.Module):
    """One output."""

    kernel: AbstractKernel
    noise: Float[np.ndarray, ""]
    scale: Float[np.ndarray, ""]
    inducing: Float[np.ndarray, "count inputs"]
    weights: Float[np.ndarray, " count"]
    root: Float[np.ndarray, "count count"]
    """Maps covariances with the inducing points to a vector whose square the runs explain."""
    bounds: Bounds

    def cross(self, x: Array) -> Float[Array, "rows count"]:
        base, augment = unaugmented(self.kernel)
        copies = augment(x)
        flat = base(copies.reshape(-1, copies.shape[2]), self.inducing)
        return flat.reshape(*copies.shape[:2], -1).mean(axis=1)

    def whitened(self, x: Array) -> Float[Array, "rows count"]:
        return self.cross(x) @ self.root.T


class SparseProcess(AbstractModel):
    outputs: SparsePosterior
    """A stack, with the outputs first."""

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        def of_output(output: SparsePosterior) -> Moments:
            cross, prior = output.cross(x), output.kernel.diagonal(x)
            left = prior - jnp.sum((cross @ output.root.T) ** 2, axis=1)
            return Moments(
                cross @ output.weights,
                output.scale * jnp.maximum(left, 1e-15 * prior),
                jnp.full(len(x), output.scale * output.noise),
            )

        return jax.tree.map(jnp.transpose, jax.lax.map(of_output, self.outputs))

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        def of_output(column: int) -> np.ndarray:
            output = member(self.outputs, column)
            whitened = Chunked(SparsePosterior.whitened, output)(x)
            return np.sqrt(output.scale) * correlated(output.kernel, x, whitened, count, rng)

        return np.stack([of_output(column) for column in range(len(self.outputs.noise))], axis=-1)


def joined(outputs: Sequence[SparsePosterior]) -> SparseProcess:
    """Points without weight fill each up to a round count, so that fits share compilations."""
    size = -(-max(len(each.weights) for each in outputs) // 32) * 32

    def arrays(each: SparsePosterior) -> tuple:
        return each.inducing, each.weights, each.root

    def filled(each: SparsePosterior) -> SparsePosterior:
        wide = eqx.tree_at(lambda own: own.root, each, padded(each.root.T, size).T)
        return eqx.tree_at(arrays, wide, replace_fn=lambda array: padded(array, size))

    return SparseProcess(stack([filled(each) for each in outputs]))


def condition(
    kernel: AbstractKernel, noise: float, inducing: np.ndarray, x: np.ndarray, y: np.ndarray
) -> SparsePosterior:
    """The covariance `kernel + noise * identity` is scaled by the factor that fits best."""
    summary = Collapsed(kernel, inducing, x, y).summary(flatten(kernel)[1])
    scale, shares = summary.best_scale(noise), summary.strengths / (summary.strengths + noise)
    return SparsePosterior(
        kernel,
        np.asarray(noise),
        np.asarray(scale),
        inducing,
        summary.basis.T @ summary.coefficients(noise)[:, 0],
        np.sqrt(shares)[:, None] * summary.basis,
        Bounds(*map(np.asarray, summary.bounds(noise, scale))),
    )


@one_blas_thread
def learn(
    kernel: AbstractKernel,
    x: np.ndarray,
    y: np.ndarray,
    *,
    inducing: int | None = None,
    most: int = MOST_INDUCING,
    selection: Selection = "greedy",
    seed: int = 0,
    deadline: Deadline | None = None,
    start: SparsePosterior | None = None,
) -> SparsePosterior:
    """Raise the lower bound on a growing sample of the rows, doubling the inducing points.

    Unless their number is given, that ends when the bounds are close, or the lower one settles.
    """
    deadline, rng, most = deadline or Deadline(), np.random.default_rng(seed), inducing or most
    structure, prior = flatten(kernel)[0], evidence.prior(kernel, x.shape)
    pick = functools.partial(choose, x=x, selection=selection, seed=seed, copies=True)
    if start is None:
        few = sample(len(x), 2048, rng)
        first = evidence.learn(kernel, x[few], y[few], seed=seed, deadline=deadline, rough=True)
        count = _FIRST_COUNT
        # With too few points for the response, the bound is highest if it calls everything noise.
        while count < most:
            chosen = pick(first.kernel, count=count)
            left = Collapsed(kernel, chosen, x[few], y[few]).summary(flatten(first.kernel)[1])
            if left.unexplained < max(len(few) * first.noise, 1e-3 * left.strengths.sum()):
                break
            count *= 2
    else:
        first, count = start, max(int(np.count_nonzero(start.weights)), _FIRST_COUNT)
    point = np.append(flatten(first.kernel)[1], np.log(first.noise))
    covariance, lower = 300 * np.eye(len(point)), -np.inf  # the inverse Hessian times the rows
    while True:
        count = min(count, most)
        rows = sample(len(x), max(16 * count, 2048), rng)
        chosen = pick(structure.kernel(point[:-1]), count=count)
        bound = Collapsed(kernel, chosen, x[rows], y[rows])
        best = minimise(
            functools.partial(evidence.total, bound.loss_and_gradient, prior),
            point,
            covariance / max(len(rows), 1000),
            tolerance=1e-4 * len(rows),
            evaluations=max(6, min(60, 8000 // len(chosen))),
            deadline=deadline,
        )
        point, covariance = best.point, best.inverse_hessian * max(len(rows), 1000)
        last = count >= most or deadline.passed()
        if last or not inducing:
            learned = structure.kernel(point[:-1])
            chosen = pick(learned, count=count)
            posterior = condition(learned, np.exp(point[-1]), chosen, x, y)
            gain, (lower, upper) = posterior.bounds.lower - lower, posterior.bounds
            if last or min(upper - lower, 5 * abs(gain)) < _SMALL_GAP * len(x):
                return posterior
        count *= 2


@one_blas_thread
def fit(
    kernel: AbstractKernel,
    x: np.ndarray,
    y: np.ndarray,
    *,
    inducing: int | None = None,
    selection: Selection = "greedy",
    seed: int = 0,
) -> SparseProcess:
    """Learn the kernel, noise and inducing points of one output. The prior mean is zero."""
    x, y = checked(x, y)
    note_excess(inducing, x)
    return joined([learn(kernel, x, y, inducing=inducing, selection=selection, seed=seed)])
