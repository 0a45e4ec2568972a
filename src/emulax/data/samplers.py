"""Points in the unit cube."""

import numpy as np


def unit_points(method: str, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """`method` is "sobol", "lhs" (a Latin hypercube) or else uniform."""
    if method == "lhs":
        cells = rng.permuted(np.tile(np.arange(count), (size, 1)), axis=1).T
        return (cells + rng.random((count, size))) / count
    if method == "sobol":
        from scipy.stats import qmc

        return qmc.Sobol(size, seed=rng).random_base2(int(np.ceil(np.log2(count))))[:count]
    return rng.random((count, size))
