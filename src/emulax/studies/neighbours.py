"""Where a surrogate's runs lie, and where runs failed."""

import numpy as np
from scipy.spatial import KDTree

from emulax.studies.design import fresh
from emulax.studies.goals import Goals
from emulax.studies.response import AbstractResponse
from emulax.studies.spaces.space import Space


class Neighbours:
    """Distances count each input by how much it moves the outputs."""

    def __init__(self, response: AbstractResponse, goals: Goals, rng: np.random.Generator) -> None:
        samples, self._space = response.samples, response.space
        none = np.zeros((0, len(self._space.names)))
        self.runs, self.failed = samples.get("training.x", none), samples.get("failed.x", none)
        if len(self.failed) and goals.columns:  # a run may lack only outputs that are not asked for
            asked = {name for each in goals.conditions for name in each.names}
            wanted = [*goals.columns, *(i for name, i in response.scalars.items() if name in asked)]
            lacking = samples["failed.outputs"]
            self.failed = self.failed[
                lacking[:, [i for i in wanted if i < lacking.shape[1]]].any(1)
            ]
        worked = fresh(self.runs, self.failed)
        self.runs = worked if len(worked) else self.runs
        self._weights = _relevance(response, self._space, rng)
        self._runs = self.tree(self.runs)

    def embedded(self, x: np.ndarray) -> np.ndarray:
        return self._space.embedded(x, self._weights)

    def tree(self, x: np.ndarray) -> KDTree:
        return KDTree(self.embedded(x))

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """From embedded points to the nearest run that worked."""
        return self._runs.query(points)[0]

    def success(self, x: np.ndarray) -> np.ndarray:
        """A guess at the chance that a run works: a half midway between a success and a failure."""
        if not len(self.failed):
            return np.ones(len(x))
        # What makes runs fail need not be what moves the outputs.
        good, bad = (
            KDTree(self._space.embedded(runs)).query(self._space.embedded(x))[0]
            for runs in (self.runs, self.failed)
        )
        return bad**4 / (bad**4 + good**4 + 1e-300)


def _relevance(response: AbstractResponse, space: Space, rng: np.random.Generator) -> np.ndarray:
    size = len(space.free)
    base, other = rng.random((2, max(256 // (size + 1), 8), size))
    mixed = np.where(np.eye(size + 1, size, -1, dtype=bool)[:, None], other, base)
    y = response.belief(space.at(mixed.reshape(-1, size))).location.reshape(size + 1, len(base), -1)
    y = np.nan_to_num(y)
    effects = np.sqrt(np.mean((y[1:] - y[0]) ** 2 / (y.var(axis=(0, 1)) + 1e-300), axis=(1, 2)))
    return np.sqrt((effects + 1e-150) / (effects.max() + 1e-150)).clip(0.2)
