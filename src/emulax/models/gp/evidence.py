"""Learn a kernel's parameters and the noise by maximising the marginal likelihood."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from emulax.data.splits import sample
from emulax.errors import FitError
from emulax.kernels import AbstractKernel
from emulax.models.gp import lapack
from emulax.models.gp.tiles import Structure, Tiles, flatten
from emulax.training.bfgs import Objective, minimise
from emulax.training.cores import blas_threads
from emulax.training.stopping import Deadline

EXACT_ROWS = 4096
"""Beyond this, the likelihood and the variance always come from blocks."""
PRIOR_WIDTH = 2.0
"""Of the normal prior on each of a kernel's parameters, around the value that it came with."""
NOISE_PRIOR = (np.log(1e-3), 8.0)
"""Centre and width for the log of noise over signal: wide enough to reach zero in effect."""


class Hyperparameters(NamedTuple):
    """The covariance is a multiple of `kernel + noise * identity`."""

    kernel: AbstractKernel
    noise: float
    loss: float


def neighbourhoods(x: np.ndarray, size: int) -> list[np.ndarray]:
    """Split rows into equal blocks of at most `size` that each lie close together."""

    def split(rows: np.ndarray, blocks: int) -> list[np.ndarray]:
        if blocks == 1:
            return [rows]
        order = rows[np.argsort(x[rows, x[rows].var(axis=0).argmax()], kind="stable")]
        cut = len(rows) * (blocks // 2) // blocks
        return split(order[:cut], blocks // 2) + split(order[cut:], blocks - blocks // 2)

    return split(np.arange(len(x)), -(-len(x) // size))


class Evidence:
    """The negative log marginal likelihood of blocks of rows, taken as independent.

    A point is the kernel's parameters and then the log of the noise. The overall scale has a
    closed form and is not searched for (Rasmussen and Williams 2006, equations 5.8 and 5.9).
    Several columns of `y` share the kernel, and the loss is their mean.
    """

    def __init__(
        self, structure: Structure, x: np.ndarray, y: np.ndarray, blocks: list[np.ndarray]
    ) -> None:
        self._tiles = [Tiles(structure, x[rows]) for rows in blocks]
        self._targets = [y[rows].reshape(len(rows), -1) for rows in blocks]
        self._outputs = self._targets[0].shape[1]
        self.rows = sum(map(len, blocks))

    def _factorise(self, point: np.ndarray) -> tuple[float, float, list, list]:
        factors = [
            lapack.cholesky(lambda tiles=tiles: tiles.matrix(point[:-1]), np.exp(point[-1]))
            for tiles in self._tiles
        ]
        alphas = list(map(lapack.solve, factors, self._targets))
        scale = max(sum(map(np.vdot, alphas, self._targets)) / self.rows / self._outputs, 1e-30)
        half_log_det = sum(np.log(factor.diagonal()).sum() for factor in factors)
        loss = half_log_det + 0.5 * self.rows * (np.log(2 * np.pi * scale) + 1)
        return loss, scale, factors, alphas

    def loss(self, point: np.ndarray) -> float:
        return self._factorise(point)[0]

    def loss_and_gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, scale, factors, alphas = self._factorise(point)
        gradient = np.zeros_like(point)
        for tiles, factor, alpha in zip(self._tiles, factors, alphas, strict=True):
            inverse, alpha = lapack.inverse_from(factor), alpha / np.sqrt(scale * self._outputs)
            gradient[:-1] += tiles.gradient(point[:-1], functools.partial(_misfit, inverse, alpha))
            gradient[-1] += 0.5 * np.exp(point[-1]) * (inverse.trace() - np.vdot(alpha, alpha))
        return loss, gradient


def _misfit(inverse: np.ndarray, alpha: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    return inverse[rows, columns] - np.dot(alpha[rows], alpha[columns].T)


def _mask(kernel: AbstractKernel, field: str) -> np.ndarray:
    """Ones where the kernel's vector of parameters holds a field of this name."""

    def mark(path: tuple, leaf: np.ndarray) -> np.ndarray:
        return np.full(np.shape(leaf), float(str(path[-1]) == f".{field}"))

    return flatten(jax.tree.map_with_path(mark, kernel))[1]


def _starts(kernel: AbstractKernel) -> list[np.ndarray]:
    """Short to long scales, with little and much noise: one start alone can see only noise."""
    vector, lengths, periods = (
        flatten(kernel)[1],
        _mask(kernel, "log_length"),
        _mask(kernel, "log_period"),
    )
    shifts = [shift * lengths for shift in (0.0, -3.0, -1.5, 1.5)]
    if periods.any():  # the likelihood has narrow peaks in a period
        shifts += [shift * periods for shift in np.linspace(-3, 1.5, 150)]
    return [np.append(vector + shift, np.log(noise)) for shift in shifts for noise in (0.1, 1e-3)]


def _stages(rows: int, plain: bool) -> list[tuple[int, int, int]]:
    """Rows in a block, blocks, and evaluations allowed: cheap rounds prepare the costly ones."""
    if rows <= 384:
        return [(rows, 1, 200)]
    if rows <= 1280:
        return [(256, 4, 80), (rows, 1, 40)]
    if rows <= EXACT_ROWS:
        # A few exact steps settle a plain kernel, but would hardly move one of many parameters.
        return [(256, 4, 60), *([(1024, 4, 20), (rows, 1, 4)] if plain else [(768, 4, 20)])]
    return [(256, 8, 60), (640, 12, 10)]


def prior(kernel: AbstractKernel, shape: tuple[int, ...]) -> Objective:
    """The negative log prior of a point, and its gradient."""
    centre = np.append(flatten(kernel)[1], NOISE_PRIOR[0])
    precision = np.append(np.full(len(centre) - 1, PRIOR_WIDTH), NOISE_PRIOR[1]) ** -2
    # Given enough rows, an input's only length is free to grow until the input has no effect.
    lengths = np.append(_mask(kernel, "log_length"), 0)
    freedom = max(1, shape[0] / 64) ** 2 if lengths.sum() <= shape[1] else 1

    def penalty(point: np.ndarray) -> tuple[float, np.ndarray]:
        offset = point - centre
        pull = precision * offset / freedom ** (lengths * (offset > 0))
        return 0.5 * pull @ offset, pull

    return penalty


def total(first: Objective, second: Objective, point: np.ndarray) -> tuple[float, np.ndarray]:
    try:
        (a, gradient_a), (b, gradient_b) = first(point), second(point)
    except FitError:  # a step too far, which the search takes back
        return np.inf, np.zeros_like(point)
    return a + b, gradient_a + gradient_b


def learn(
    kernel: AbstractKernel,
    x: np.ndarray,
    y: np.ndarray,
    *,
    seed: int = 0,
    deadline: Deadline | None = None,
    starts: Sequence[tuple[AbstractKernel, float]] = (),
    tolerance: float = 0.01,
    rough: bool = False,
) -> Hyperparameters:
    """The most probable parameters, from the best of `starts` (kernel and noise) if given.

    With `rough`, only those of a few small blocks of rows.
    """
    (structure, vector), penalty = flatten(kernel), prior(kernel, x.shape)
    points = [np.append(flatten(start)[1], np.log(noise)) for start, noise in starts]
    stages = _stages(len(x), plain=len(vector) <= x.shape[1] + 1)
    stages = stages[-1:] if points else stages[:1] if rough else stages
    points, rng = points or _starts(kernel), np.random.default_rng(seed)
    deadline = deadline or Deadline()
    covariance = 300 * np.eye(len(points[0]))  # the inverse Hessian times the rows
    for stage, (size, count, evaluations) in enumerate(stages):
        if stage and deadline.passed():
            break
        blocks = neighbourhoods(x, size)
        evidence = Evidence(structure, x, y, [blocks[i] for i in sample(len(blocks), count, rng)])
        rows = max(evidence.rows, 1000)
        with blas_threads(1):
            best = minimise(
                functools.partial(total, evidence.loss_and_gradient, penalty),
                points[0] if len(points) == 1 else min(points, key=evidence.loss),
                covariance / rows,
                tolerance=tolerance * max(2, (evidence.rows / 700) ** 2),
                evaluations=evaluations,
                deadline=deadline,
            )
        points, covariance = [best.point], best.inverse_hessian * rows
    return Hyperparameters(structure.kernel(best.point[:-1]), np.exp(best.point[-1]), best.loss)
