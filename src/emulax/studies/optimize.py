"""The surrogate's best inputs, among those where it can be trusted."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from emulax.data.splits import repeats
from emulax.errors import InputError, listed
from emulax.studies.arguments import counted
from emulax.studies.climbing import REFUSED, climb, penalised
from emulax.studies.design import farthest
from emulax.studies.goals import Goals, Texts
from emulax.studies.neighbours import Neighbours
from emulax.studies.response import AbstractResponse
from emulax.studies.spaces.reading import Given
from emulax.studies.trust import begin, reported
from emulax.surrogate.prediction import beside
from emulax.surrogate.scores import check_level
from emulax.surrogate.surrogate import Model
from emulax.training.cores import one_blas_thread

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


@one_blas_thread
def optimize(
    model: Model,
    *,
    minimize: Texts = None,
    maximize: Texts = None,
    subject_to: Texts = None,
    space: Given | None = None,
    points: int = 30,
    level: float = 0.9,
    extrapolate: bool = False,
    seed: int = 0,
) -> "pd.DataFrame":
    """The predicted table of the best run; with several objectives, of a Pareto front.

    Args:
        minimize: Outputs. A model's only output is minimised by default.
        subject_to: Conditions on the inputs and the predicted means, such as "lift >= 0.5".
        points: The most that a Pareto front has.
        extrapolate: Allow points that are out of range, or nearest to a failed run.
    """
    import pandas as pd

    check_level(level)
    response, own, rng, distrusted = begin(model, space, seed)
    if not (minimize or maximize):
        if len(response.scalars) != 1:
            raise InputError(f"Say what to --minimize or --maximize: {listed(response.shapes)}.")
        minimize = list(response.scalars)
        logger.info(f"Minimising {minimize[0]!r}.")
    goals, own = Goals.of(response, minimize, maximize, subject_to), own.boxed()
    neighbours, size, shares = Neighbours(response, goals, rng), len(own.free), []

    def assessed(unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = own.at(unit.reshape(-1, size))
        y, inside = response.means(x), response.in_range(x)
        shares.append(1 - inside.mean())
        trusted = (inside & (neighbours.success(x) >= 0.5)) | extrapolate
        violation = own.violation(x) + goals.violation(response.named(x, y)) + 1e50 * ~trusted
        return goals.gains(y).reshape(*unit.shape[:-1], -1), violation.reshape(unit.shape[:-1])

    def searched(
        pool: np.ndarray, tries: int, ideal: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """For each row of weights, the least weighted distance from the ideal (Tchebycheff)."""

        def score(unit: np.ndarray, weights: np.ndarray) -> np.ndarray:
            gains, violation = assessed(unit)
            short = (ideal - gains) * weights[:, None]
            used = np.where(weights[:, None] > 0, short, -np.inf)
            return penalised(-used.max(axis=2) - 1e-3 * short.sum(axis=2), violation)

        starts = pool[np.argsort(-score(pool[None], weights), axis=1)[:, :tries]]
        each, rounds = np.repeat(weights, tries, axis=0), 80 + 12 * min(size, 50)
        found, scores = climb(lambda unit: score(unit, each), starts.reshape(-1, size), rounds, rng)
        if scores.max() <= REFUSED:
            raise InputError(_nowhere(goals, scores.max() < 1e40 * REFUSED))
        return found[scores > REFUSED]

    count = len(goals.columns)
    pool = np.vstack([own.draw(2048, rng), own.positions(neighbours.runs).clip(0, 1)])
    found = searched(pool, 8, np.zeros(count), np.eye(count))
    share, gains = shares[0], assessed(found)[0]
    ends = found[gains.argmax(axis=0)]
    if count > 1:
        gains, many = assessed(ends)[0], 2 * counted(points, "points", 1000, least=count)
        spans = np.ptp(gains, axis=0) + 1e-9 * np.abs(gains).max(axis=0) + 1e-300
        weights = 1 / (rng.dirichlet(np.ones(count), many) + 1e-3) / spans
        found = np.vstack([ends, searched(np.vstack([pool, ends]), 1, gains.max(axis=0), weights)])
        ends = found[_front(assessed(found)[0] / spans, points)]
    x = own.at(ends)
    frame = pd.DataFrame(_predicted(response, x, level))
    frame.attrs |= {"out_of_range": reported(share), "distrusted": distrusted}
    return frame


def _nowhere(goals: Goals, untrusted: bool) -> str:
    if untrusted:
        return (
            "The result is withheld, as no point of the space was found in range. Add runs there, "
            "change the --space, or pass --extrapolate."
        )
    texts = listed(repr(each.text) for each in goals.conditions)
    return f"No point in range was found that is predicted to meet {texts}."


def _front(gains: np.ndarray, most: int) -> np.ndarray:
    """Evenly spread rows that no other beats, in order of the first objective."""
    ahead = gains[:, None] - gains
    kept = np.flatnonzero(~((ahead >= 0).all(axis=2) & (ahead > 0).any(axis=2)).any(axis=0))
    kept = kept[np.unique(repeats(gains[kept].round(6)), return_index=True)[1]]
    kept = kept[np.argsort(-gains[kept, 0])]
    return kept[np.sort(farthest(gains[kept], gains[:0], min(most, len(kept))))]


def _predicted(response: AbstractResponse, x: np.ndarray, level: float) -> dict[str, np.ndarray]:
    """The predicted table, less any fields."""
    table = response.space.table(x)
    prediction = response.model.predict(table)
    added = {k: v for k, v in prediction.columns(level).items() if v.ndim == 1}
    return beside(table.columns, added | {"in_range": prediction.in_range})
