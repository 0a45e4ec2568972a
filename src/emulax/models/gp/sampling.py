"""Joint draws from a posterior, in time and memory linear in the number of queries."""

import numpy as np
from jaxtyping import Array

from emulax.data.batches import padded
from emulax.data.splits import sample
from emulax.kernels import AbstractKernel
from emulax.uncertainty.model import Chunked

EXACT_QUERIES = 2048


def _cross(parts: tuple[AbstractKernel, Array], x: Array) -> tuple[Array, Array]:
    kernel, anchors = parts
    return kernel(x, anchors), kernel.diagonal(x)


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
    room = max(16, 1 << (len(anchors) - 1).bit_length())
    against_anchors = Chunked(_cross, (kernel, padded(x[anchors], room)))
    known = whitened[anchors]

    def posterior(rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        cross, prior = against_anchors(x[rows])
        own = whitened[rows]
        return cross[:, : len(anchors)] - own @ known.T, prior - np.sum(own**2, axis=1)

    values, vectors = np.linalg.eigh(posterior(anchors)[0])
    # The most negative eigenvalue shows how large the rounding errors are.
    kept = values > max(-2 * values[0], 1e-14 * values[-1])
    to_normal = vectors[:, kept] / np.sqrt(values[kept])
    normal, draws = rng.normal(size=(count, kept.sum())), []
    for start in range(0, len(x), EXACT_QUERIES):
        covariance, variance = posterior(slice(start, start + EXACT_QUERIES))
        loadings = covariance @ to_normal
        rest = np.sqrt(np.maximum(variance - np.sum(loadings**2, axis=1), 0))
        draws.append(normal @ loadings.T + rest * rng.normal(size=(count, len(rest))))
    return np.hstack(draws)
