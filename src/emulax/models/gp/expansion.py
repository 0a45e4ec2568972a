"""The means of many outputs that share a kernel, as the scores of classes do.

Each fit also gives what it would predict of some rows without their group, in closed form.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from emulax.kernels import AbstractKernel
from emulax.models.gp import lapack
from emulax.models.gp.collapsed import Collapsed
from emulax.models.gp.tiles import LARGE_TILE, Tiles, flatten, prepared


class Expansion(NamedTuple):
    """The mean is the covariance with the centres, times the weights."""

    weights: Float[np.ndarray, "centres outputs"]
    held_out: Float[np.ndarray, "held outputs"]
    """The rows of the held groups, one group after another."""


def exact(
    kernel: AbstractKernel, noise: float, x: np.ndarray, y: np.ndarray, held: list[np.ndarray]
) -> Expansion:
    """The centres are the rows. Rasmussen and Williams (2006), equation 5.12, for groups."""
    kernel, points = prepared(kernel, x.astype(float))
    structure, vector = flatten(kernel)
    tiles = Tiles(structure, points, most=LARGE_TILE)
    factor = lapack.cholesky(lambda: tiles.matrix(vector), noise)
    weights = lapack.solve(factor, y)
    root = lapack.inverted(factor)
    errors = [np.linalg.solve(root[:, rows].T @ root[:, rows], weights[rows]) for rows in held]
    return Expansion(weights, y[np.concatenate(held)] - np.vstack(errors))


def sparse(
    kernel: AbstractKernel,
    noise: float,
    inducing: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    held: list[np.ndarray],
) -> Expansion:
    """The centres are the inducing points. The noise is the multiple that predicts best."""
    bound, vector, rows = (
        Collapsed(kernel, inducing, x, y),
        flatten(kernel)[1],
        np.concatenate(held),
    )
    summary = bound.summary(vector)
    pieces = np.array_split(rows, -(-len(rows) // 1024))
    features = np.vstack([(summary.basis @ bound.cross(vector, each)).T for each in pieces])
    ends = np.cumsum([len(each) for each in held])[:-1]

    def errors(noise: float) -> np.ndarray:
        left = np.split(y[rows] - features @ summary.coefficients(noise), ends)
        own = np.split(features / np.sqrt(summary.strengths + noise), ends)
        pairs = zip(own, left, strict=True)
        return np.vstack([np.linalg.solve(np.eye(len(f)) - f @ f.T, e) for f, e in pairs])

    tried = {each: errors(each) for each in noise * np.logspace(-1, 3, 5)}
    noise = min(tried, key=lambda each: np.sum(tried[each] ** 2))
    return Expansion(summary.basis.T @ summary.coefficients(noise), y[rows] - tried[noise])
