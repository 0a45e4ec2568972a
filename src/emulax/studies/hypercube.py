"""Latin hypercubes of low centred L2 discrepancy (Hickernell 1998).

Swapping two entries of a column keeps a design Latin. One matrix product prices all such swaps
among some rows, where SciPy's optimiser tries them one by one.
"""

import numpy as np

from emulax.data.samplers import unit_points

_ROWS = 32
_SWEEPS = 700
_MOST_VALUES, _MOST_INPUTS = 100_000, 200
"""Beyond these, so few swaps would change little."""


def hypercube(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    x = unit_points("lhs", count, size, rng)
    if 1 < size <= _MOST_INPUTS and x.size <= _MOST_VALUES:
        for _ in range(max(_SWEEPS // size, 10)):
            _improve(x, rng.permutation(count)[:_ROWS])
    return x


def _single(values: np.ndarray) -> np.ndarray:
    offsets = np.abs(values - 0.5)
    return 1 + (offsets - offsets**2) / 2


def _pairs(column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    offsets = np.abs(column - 0.5)
    return 1 + (offsets[rows, None] + offsets - np.abs(column[rows, None] - column)) / 2


def _swapped(products: np.ndarray) -> np.ndarray:
    """How the trace changes when two rows trade their second factors."""
    return products + products.T - products.diagonal() - products.diagonal()[:, None]


def _improve(x: np.ndarray, rows: np.ndarray) -> None:
    """In each column, swap the rows that are each other's best partner.

    The discrepancy is a sum over pairs of rows, less one over rows, of products over the columns.
    """
    whole = np.prod([_pairs(column, rows) for column in x.T], axis=0)
    for column in x.T:
        pairs, single = _pairs(column, rows), _single(column[rows])
        rest, others = whole / pairs, _single(x[rows]).prod(axis=1) / single
        a, b = rest[:, rows], pairs[:, rows]
        within = (a.diagonal()[:, None] - a) * (b - b.diagonal()[:, None])
        change = 2 * (_swapped(rest @ pairs.T) - within - within.T)
        change += _swapped(
            np.outer(a.diagonal(), b.diagonal()) - 2 * len(x) * np.outer(others, single)
        )
        partner = change.argmin(axis=1)
        mutual = (partner[partner] == np.arange(len(rows))) & (change.min(axis=1) < 0)
        column[rows[mutual]] = column[rows[partner[mutual]]]
        whole = rest * _pairs(column, rows)
