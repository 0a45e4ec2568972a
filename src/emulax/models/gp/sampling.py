"""Joint draws from a posterior, in time and memory linear in the number of queries."""

import numpy as np

from emulax.data.splits import sample
from emulax.kernels import AbstractKernel
from emulax.models.gp.tiles import Tiles, diagonal, flatten

EXACT_QUERIES = 2048


def correlated(
    kernel: AbstractKernel,
    x: np.ndarray,
    whitened: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """`count` draws with covariance `kernel(x, x) - whitened @ whitened.T`.

    They are exact at up to EXACT_QUERIES anchors. Other rows follow the anchors as far as the
    covariance says, and the rest of their variance is independent.
    """
    anchors = sample(len(x), EXACT_QUERIES, rng)
    (structure, vector), known = flatten(kernel), whitened[anchors]

    def posterior(rows: np.ndarray | slice) -> np.ndarray:
        return Tiles(structure, x[rows], x[anchors]).matrix(vector) - whitened[rows] @ known.T

    values, vectors = np.linalg.eigh(posterior(anchors))
    # The most negative eigenvalue shows how large the rounding errors are.
    kept = values > max(-2 * values[0], 1e-14 * values[-1])
    normal = rng.normal(size=(count, kept.sum()))
    if len(anchors) == len(x):
        return normal * np.sqrt(values[kept]) @ vectors[:, kept].T
    to_normal, draws = vectors[:, kept] / np.sqrt(values[kept]), []
    variance = diagonal(kernel, x) - np.einsum("ij,ij->i", whitened, whitened)
    for rows in (slice(i, i + EXACT_QUERIES) for i in range(0, len(x), EXACT_QUERIES)):
        loadings = posterior(rows) @ to_normal
        rest = np.sqrt(np.maximum(variance[rows] - np.sum(loadings**2, axis=1), 0))
        draws.append(normal @ loadings.T + rest * rng.normal(size=(count, len(rest))))
    return np.hstack(draws)
