"""Fixed-size pieces of arrays, so that compiled code meets few shapes."""

import functools
from typing import Any

import jax
import numpy as np


def padded(array: np.ndarray, rows: int) -> np.ndarray:
    """Extend with rows of zeros."""
    if len(array) == rows:
        return array
    result = np.zeros((rows, *array.shape[1:]), array.dtype)
    result[: len(array)] = array
    return result


def taken(arrays: Any, rows: np.ndarray) -> Any:
    return jax.tree.map(lambda array: array.take(rows, axis=0), arrays)


class Batches:
    """An endless series of batches that follows from the seed and the step alone.

    `data` is an array, or a tuple or dict of arrays, with rows first; or, to stream, a function
    from row numbers to such. Each epoch holds each of `rows` once, in batches of nearly equal
    size that are filled up with rows of weight zero.
    """

    def __init__(
        self,
        data: Any,
        size: int | None = None,
        *,
        seed: int,
        shuffle: bool = True,
        rows: np.ndarray | None = None,
    ) -> None:
        if not callable(data):
            arrays = jax.tree.map(np.asarray, data)
            lengths = {len(array) for array in jax.tree.leaves(arrays)}
            if len(lengths) != 1:
                raise ValueError(f"The arrays must have equally many rows, not {sorted(lengths)}.")
            rows = np.arange(lengths.pop()) if rows is None else rows
            data = functools.partial(taken, arrays)
        if rows is None:
            raise ValueError("Batches from a function need `rows`.")
        self._read, self._rows = data, rows
        self.size = size or len(self._rows)
        self.seed, self._shuffle = seed, shuffle
        self.per_epoch = -(-len(self._rows) // self.size)
        self._epoch = functools.lru_cache(maxsize=1)(self._epoch_rows)

    def _epoch_rows(self, epoch: int) -> np.ndarray:
        rng = np.random.default_rng((self.seed, epoch))
        order = rng.permutation(self._rows) if self._shuffle else self._rows
        ends = np.arange(self.per_epoch + 1) * len(order) // self.per_epoch
        table = np.full((self.per_epoch, self.size), -1)
        table[np.arange(self.size) < np.diff(ends)[:, None]] = order
        return table

    def take(
        self, start: int, steps: int, share: tuple[int, int] = (0, 1)
    ) -> tuple[Any, np.ndarray]:
        """Batches by step and row, and weights that sum to one in each step.

        With `share`, only that part of so many equal ones is read.
        """
        places = (divmod(step, self.per_epoch) for step in range(start, start + steps))
        rows = np.stack([self._epoch(epoch)[batch] for epoch, batch in places])
        rows = np.pad(rows, [(0, 0), (0, -self.size % share[1])], constant_values=-1)
        real = rows >= 0
        rows = np.where(real, rows, rows[:, :1])
        weights = real / real.sum(axis=1, keepdims=True)
        rows, weights = (np.hsplit(each, share[1])[share[0]] for each in (rows, weights))
        flat = self._read(rows.ravel())
        return jax.tree.map(lambda each: each.reshape(*rows.shape, *each.shape[1:]), flat), weights
