"""Split rows so that no held-out row has a twin among the training rows."""

import numpy as np


def sample(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """All of range(count), or `most` of it at random, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def repeats(x: np.ndarray) -> np.ndarray:
    """Number the distinct rows of `x` in order of appearance."""
    rows = np.ascontiguousarray(x + x.dtype.type(0))  # adding makes -0.0 into 0.0
    keys = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1])))[:, 0]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def copies(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Mark rows that repeat an earlier one, results and all.

    They would pass for evidence that there is no noise. Results that many different inputs give,
    such as counts or zeros, may well agree by chance, and are not marked.
    """
    marked = np.ones(len(x), bool)
    first = np.unique(repeats(np.hstack([x, y])), return_index=True)[1]
    marked[first] = False
    results = repeats(y)
    return marked & (np.bincount(results[first])[results] <= 3)


def groups_of(x: np.ndarray, declared: np.ndarray | None = None) -> np.ndarray:
    """Join rows that have equal inputs or the same declared group."""
    same = repeats(x)
    if declared is None:
        return same
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = declared.max() + 1
    links = coo_array((np.ones(len(x)), (declared, count + same)), (count + len(x),) * 2)
    joined = connected_components(links, directed=False)[1][declared]
    # Where the groups share their inputs, as batches of one design do, nothing would be left.
    return joined if len(np.unique(joined)) >= min(count, 3) else declared


def folds(groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Groups are dealt out, largest first; few groups give fewer folds."""
    _, inverse, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((rng.random(len(sizes)), -sizes))
    return (order.argsort() % count)[inverse]
