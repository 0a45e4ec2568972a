"""The next runs to make."""

from typing import TYPE_CHECKING, Any

import numpy as np

from emulax.errors import InputError
from emulax.studies.acquisition import Error, Improvement
from emulax.studies.arguments import counted
from emulax.studies.climbing import REFUSED, climb, penalised
from emulax.studies.design import points_in
from emulax.studies.goals import Goals, Texts
from emulax.studies.neighbours import Neighbours
from emulax.studies.spaces.reading import Given
from emulax.studies.trust import Coverage, Study, begin, reported
from emulax.surrogate.surrogate import Model
from emulax.training.cores import one_blas_thread

if TYPE_CHECKING:
    import pandas as pd

MOST_SUGGESTED = 500
_SAME = 1e-4
"""Runs that lie closer, as a share of the ranges, are repeats."""


@one_blas_thread
def suggest(
    model: Model,
    n: int = 1,
    *,
    minimize: Texts = None,
    maximize: Texts = None,
    subject_to: Texts = None,
    pending: Any = None,
    space: Given | None = None,
    seed: int = 0,
) -> "pd.DataFrame":
    """`n` new runs that would most improve the surrogate everywhere, or else one output's best.

    Args:
        subject_to: Conditions on the inputs and outputs, such as "lift >= 0.5".
        pending: A table of runs that are under way.
    """
    import pandas as pd

    study = begin(model, space, seed)
    response, count = study.response, counted(n, "The number of runs", MOST_SUGGESTED)
    goals = Goals.of(response, minimize, maximize, subject_to)
    if len(goals.columns) > 1:
        raise InputError("suggest takes one objective. Hold the others with --subject-to.")
    if response.model.kind == "solution":
        raise InputError("A solution has no runs to add to. Solve it again with a lower tolerance.")
    x = _batch(study, goals, count, points_in(pending, response.space))
    frame = pd.DataFrame(study.space.table(x).columns)
    frame.attrs["out_of_range"] = reported(1 - response.in_range(x).mean())
    return frame


def _batch(study: Study, goals: Goals, count: int, pending: np.ndarray) -> np.ndarray:
    """One run after another. Near those that are planned, the doubt is taken to shrink."""
    response, space, rng = study.response, study.space.boxed(), study.rng
    neighbours, size = Neighbours(response, goals, rng), len(space.free)
    seeking = bool(goals.columns)
    worth = (
        Improvement(response, goals, np.vstack([neighbours.runs, pending]))
        if seeking
        else Error(response, goals, neighbours)
    )
    planned = np.vstack([neighbours.failed, pending])

    def prospects(unit: np.ndarray) -> tuple:
        x = space.at(unit)
        points, success = neighbours.embedded(x), neighbours.success(x)
        gaps = neighbours.gaps(points)
        violation = space.violation(x) + (gaps < _SAME) + np.maximum(0.6 - success, 0)
        return x, response.belief(x), points, gaps, np.log(success + 1e-300), violation

    def scored(x: np.ndarray, belief: Any, points: np.ndarray, *rest: np.ndarray) -> np.ndarray:
        (gaps, success, violation), apart = rest, neighbours.tree(planned).query(points)[0]
        shrunk = belief.doubt * np.minimum(apart / (gaps + 1e-300), 1)[:, None] ** 2
        value = worth(x, belief._replace(doubt=shrunk)) + 4 * success
        if not seeking:  # a run mends the error in the gap around it
            reach = np.minimum(gaps, apart)
            value += _log_volume(space.positions(x), reach)
        return penalised(value, violation + (apart < _SAME + 0.1 * gaps))

    pool = space.draw(
        2048 if seeking else min(2048 + 32 * min(count, 128), 2**24 // response.size), rng
    )
    if seeking:  # the best often lies near the best runs, where an even pool is thin
        best = np.argsort(-goals.gains(response.belief(neighbours.runs).location)[:, 0])[:4]
        near = space.positions(neighbours.runs[np.resize(best, 256)])
        pool = np.vstack([pool, (near + 0.05 * rng.normal(size=near.shape)).clip(0, 1)])
    known = prospects(pool)
    for made in range(count):
        found, scores = pool, scored(*known)
        if seeking:
            order = np.argsort(-scores)
            starts = np.r_[order[order >= 2048][:3], order[order < 2048][:5]]
            found, scores = climb(
                lambda unit: scored(*prospects(unit.reshape(-1, size))).reshape(unit.shape[:2]),
                pool[starts],
                14 + 2 * min(size, 20),
                rng,
            )
        if scores.max() <= REFUSED:
            causes = "".join(f" {each}." for each in Coverage.of(response, known[0]).culprits[:4])
            raise InputError(
                f"Only {made:,} runs were found in the space that are new, and not nearest to a "
                f"failed one.{causes}"
            )
        planned = np.vstack([planned, space.at(found[[scores.argmax()]])])
        worth.expect(planned[-1:])
    return planned[-count:]


def _log_volume(unit: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Of the part in the space of a cube around each point that about reaches the nearest run."""
    half = np.minimum(reach, 10)[:, None] / np.sqrt(unit.shape[1]) / 1.5 + 1e-12
    return np.log((unit + half).clip(0, 1) - (unit - half).clip(0, 1) + 1e-300).sum(axis=1)
