"""Choose the inducing points of a sparse Gaussian process from among the rows."""

import logging
from typing import Literal

import jax
import numpy as np

from emulax.data.splits import repeats
from emulax.kernels import AbstractKernel, Invariant
from emulax.kernels.invariant import Augmentation, Stored
from emulax.models.gp.tiles import Tiles, flatten

logger = logging.getLogger(__name__)

Selection = Literal["greedy", "random", "first"]


def unaugmented(kernel: AbstractKernel) -> tuple[AbstractKernel, Augmentation]:
    """Inducing points are values of the function before it is averaged over copies."""
    return (kernel.kernel, kernel.augment) if isinstance(kernel, Invariant) else (kernel, Stored(1))


def _distinct(x: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    """The first `count` rows in this order that repeat none before, reading no more than needed."""
    read = count
    while True:
        first = np.unique(repeats(x[order[:read]]), return_index=True)[1]
        if len(first) >= count or read >= len(order):
            return x[order[first[:count]]]
        read *= 4


def note_excess(count: int | None, x: np.ndarray) -> None:
    if count and (distinct := len(_distinct(x, np.arange(len(x)), count))) < count:
        logger.warning(f"There are {distinct:,} distinct rows, so as many inducing points at most.")


def choose(
    kernel: AbstractKernel,
    x: np.ndarray,
    count: int,
    selection: Selection = "greedy",
    seed: int = 0,
    *,
    copies: bool = False,
) -> np.ndarray:
    """Up to `count` distinct rows; with `copies`, any of their copies, which may lie far off.

    Greedy selection takes the row that those before explain least (Burt and others 2020), from a
    sample of bounded size, and stops early when nothing is left to explain.
    """
    from scipy.linalg import get_lapack_funcs

    (base, augment), rng = unaugmented(kernel), np.random.default_rng(seed)
    order = np.arange(len(x)) if selection == "first" else rng.permutation(len(x))
    size = count if selection != "greedy" else max(count, min(4 * count, 8192))
    points = _distinct(x, order, size).astype(float)
    if copies:
        with jax.enable_x64(True):
            points = np.concatenate(np.asarray(augment(points), float))
        points = _distinct(points, np.arange(len(points)), size)
    elif isinstance(augment, Stored):
        points = augment(points)[:, 0]
    if selection != "greedy":
        return points
    structure, vector = flatten(base)
    matrix = Tiles(structure, points).matrix(vector)
    pivoted_cholesky = get_lapack_funcs("pstrf", (matrix,))
    _, pivots, rank, _ = pivoted_cholesky(
        matrix.T, 1e-11 * matrix.diagonal().max(), overwrite_a=True
    )
    return points[pivots[: max(min(rank, count), 1)] - 1]
