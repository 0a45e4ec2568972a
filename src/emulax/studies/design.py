"""Plan runs that fill a space."""

import bisect
import itertools
import logging
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from emulax.data.queries import query
from emulax.data.readers import read_table
from emulax.data.splits import repeats
from emulax.data.summaries import without_summaries
from emulax.errors import InputError, suggestion
from emulax.studies.arguments import counted, generator
from emulax.studies.hypercube import hypercube
from emulax.studies.spaces.marginals import Choice, Distributed
from emulax.studies.spaces.reading import Given, read_space
from emulax.studies.spaces.space import Space

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

METHODS = ("lhs", "sobol", "factorial")
MOST_RUNS = 1_000_000
MOST_VALUES = 50_000_000
_MOST_SPREAD = 5000
"""Runs that are picked one by one, which costs their number squared."""


def design(
    space: Given,
    n: int | None = None,
    *,
    method: str = "lhs",
    levels: int | None = None,
    extend: Any = None,
    seed: int = 0,
) -> "pd.DataFrame":
    """Plan `n` runs, all different.

    Args:
        space: A TOML file, or a dict like one.
        method: "lhs", an optimised Latin hypercube; "sobol"; or "factorial".
        levels: Of each range in a factorial design. By default the most that `n` allows.
        extend: A table of earlier runs. The new ones fill the gaps between them.
    """
    import pandas as pd

    own, method, rng = read_space(space), method.strip().lower(), generator(seed)
    if method not in METHODS:
        raise InputError(f"There is no design {method!r}. {suggestion(method, METHODS)}")
    if (n is None) == (levels is None) or (levels is not None and method != "factorial"):
        raise InputError("Give the number of runs, -n; or for a factorial design, its --levels.")
    most = min(MOST_RUNS, MOST_VALUES // len(own.names))
    count = most if n is None else counted(n, "The number of runs", most)
    earlier = points_in(extend, own)
    if method == "factorial":
        x = fresh(_factorial(own, levels, count), earlier)
        if not len(x):
            raise InputError("Every run of that grid is done, or breaks a constraint. Add levels.")
    else:
        x = spread(own, count, earlier, rng, method)
    return pd.DataFrame(own.table(x).columns)


def points_in(runs: Any, space: Space) -> np.ndarray:
    """The rows of a table that have every input."""
    if runs is None:
        return np.zeros((0, len(space.names)))
    x = query(without_summaries(read_table(runs)), space.variables, ())
    return x[~np.isnan(x).any(axis=1)]


def fresh(x: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """The rows that repeat none before them."""
    first = np.unique(repeats(np.vstack([earlier, x])), return_index=True)[1]
    return x[np.sort(first[first >= len(earlier)]) - len(earlier)]


def spread(
    space: Space, count: int, earlier: np.ndarray, rng: np.random.Generator, method: str = "lhs"
) -> np.ndarray:
    few = count <= _MOST_SPREAD
    if not len(earlier) and not (space.constraints and method == "lhs" and few):
        plain = method == "sobol" or space.constraints
        x = space.at(space.draw(count, rng) if plain else hypercube(count, len(space.free), rng))
        if len(fresh(x, earlier)) == count:
            return x
    # Among only a few times as many, the farthest are not all at the edges.
    for factor in (4, 64) if few else (1, 2):
        pool = fresh(space.at(space.draw(factor * count + min(len(earlier), 4096), rng)), earlier)
        if len(pool) >= count:
            picked = farthest(space.embedded(pool), space.embedded(earlier), count) if few else None
            return pool[:count] if picked is None else pool[picked]
    raise InputError(
        f"Only {len(pool):,} different new runs were found in the space, not {count:,}."
    )


def farthest(points: np.ndarray, taken: np.ndarray, count: int) -> list[int]:
    """Pick points one by one, each as far as can be from all so far."""
    from scipy.spatial import KDTree

    gaps, picked = KDTree(taken).query(points)[0] ** 2, []
    for _ in range(count):
        picked.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.sum((points - points[picked[-1]]) ** 2, axis=1))
        gaps[picked[-1]] = -1
    return picked


def _factorial(space: Space, levels: int | None, most: int) -> np.ndarray:
    def axes(levels: int) -> list[np.ndarray]:
        ends, middles = np.linspace(0, 1, levels), (np.arange(levels) + 0.5) / levels
        return [
            np.array(each.values, float)
            if isinstance(each, Choice)
            else np.unique(each.quantile(middles if isinstance(each, Distributed) else ends))
            for each in space.marginals
        ]

    def size(levels: int) -> int:
        return math.prod(map(len, axes(levels)))

    if space.correlation is not None:
        raise InputError("A factorial design cannot be correlated. Use lhs or sobol.")
    if levels is None:
        levels = 1 + max(bisect.bisect(range(2, most + 1), most, key=size), 1)
    if size(counted(levels, "The number of levels", MOST_RUNS, least=2)) > most:
        raise InputError(
            f"A grid of {levels} levels has {size(levels):,} runs, more than {most:,}."
        )
    x = np.array(list(itertools.product(*axes(levels))))
    x = x[space.violation(x) == 0]
    logger.info(f"A grid of {levels} levels has {len(x):,} runs in the space.")
    return x
