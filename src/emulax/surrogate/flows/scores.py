"""Score a mixture from its draws, and say how far to trust it."""

import math
from typing import NamedTuple, Self

import numpy as np

from emulax.data.values import Values
from emulax.surrogate.flows.mixture import DRAWS, Mixture
from emulax.surrogate.scores import Outcomes, Scores, finite_scores
from emulax.surrogate.verdict import Verdict

CALIBRATION_ROWS = 100
_NEIGHBOURS = 16


class Summary(NamedTuple):
    """Each is rows by outputs."""

    mean: np.ndarray
    std: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, draws: Values, level: float) -> Self:
        """From sorted draws. The ends are draws themselves, so a count's are whole."""
        tail, middle = int((1 - level) / 2 * draws.shape[2]), draws[..., draws.shape[2] // 2]
        gaps = draws - middle[..., None]
        return cls(
            middle + gaps.mean(axis=2), gaps.std(axis=2), draws[..., tail], draws[..., -1 - tail]
        )


def draws_for(level: float) -> int:
    """Enough for some ten in each tail."""
    return int(np.clip(2 ** math.ceil(math.log2(20 / (1 - level))), DRAWS, 2**18))


class Assessed(NamedTuple):
    outcomes: Outcomes
    """With several outputs, each one's own likelihood is an estimate from the draws."""
    covered: np.ndarray
    joint: np.ndarray
    """Each row's log likelihood."""

    def scores(self, column: int, level: float = 0.9) -> Scores:
        own, known = self.outcomes.scores(column, level), ~np.isnan(self.outcomes.actual[:, column])
        if not own["rows"]:
            return own
        whole = self.joint[~np.isnan(self.joint)]
        joint = -whole.mean() if len(whole) else math.nan
        return own | finite_scores(
            {"coverage": self.covered[known, column].mean(), "joint_nll": joint}
        )


def assess(mixture: Mixture, x: np.ndarray, actual: np.ndarray, level: float = 0.9) -> Assessed:
    from scipy.special import digamma, ndtri

    support = mixture.support
    on_atom = support.on_atom(actual)

    def placed(draws: np.ndarray, y: np.ndarray, on_atom: np.ndarray, uniform: np.ndarray) -> tuple:
        count, summary, gaps = draws.shape[2], Summary.of(draws, level), draws - y[..., None]
        slack = 1e-6 * support.step
        below, equal = (
            (gaps < -slack[:, None]).sum(axis=2),
            (np.abs(gaps) <= slack[:, None]).sum(axis=2),
        )
        normal = ndtri(((below + uniform * (equal + 1)) / (count + 1)).clip(1e-9, 1 - 1e-9))
        # The density from the distance to a near draw (Kozachenko and Leonenko 1987).
        gaps = np.where(support.on_atom(draws.swapaxes(1, 2)).swapaxes(1, 2), np.inf, gaps)
        reach = np.partition(np.abs(gaps), _NEIGHBOURS - 1)[..., _NEIGHBOURS - 1]
        log = digamma(_NEIGHBOURS) - digamma(count + 1) - np.log(2 * reach.clip(1e-300, 1e300))
        log += np.log(np.where(support.step > 0, support.step, 1))
        mass = np.log((equal + 0.5) / (count + 0.5))
        log = np.where(on_atom | (equal >= _NEIGHBOURS), mass, np.where(reach < np.inf, log, mass))
        covered = (summary.lower - slack <= y) & (y <= summary.upper + slack)
        return summary.mean, summary.std, normal, log, covered

    uniform = np.random.default_rng(0).random(actual.shape)
    *found, log, covered = mixture.summarised(
        placed, x, actual, on_atom, uniform, draws=draws_for(level)
    )
    joint = np.where(np.isnan(actual).any(axis=1), np.nan, mixture.log_prob(x, actual))
    log = joint[:, None] if actual.shape[1] == 1 else log
    return Assessed(Outcomes(actual, *found, log), covered, joint)


def distance_from_normal(normal: np.ndarray) -> float:
    """Kolmogorov's."""
    from scipy.special import ndtr

    shares = ndtr(np.sort(normal))
    return float(np.abs(shares - (np.arange(len(shares)) + 0.5) / len(shares)).max())


def judge(scores: Scores, normal: np.ndarray, caveats: list[str]) -> Verdict:
    """A stochastic output may have no R2 to speak of, so its distribution is what is judged."""
    rows, coverage = scores["rows"], scores["coverage"]
    if scores["r2"] is None and not scores["rmse"]:
        return Verdict("good", "The same in every held-out run, and predicted as that constant.")
    distance, luck = distance_from_normal(normal), 1.63 / math.sqrt(rows)
    measured = (
        f"On {rows:,} held-out runs, 90% intervals cover {coverage:.0%}, the predicted quantiles "
        f"are within {100 * distance:.1f} points of the runs', and the mean explains "
        f"{max(scores['r2'] or 0, 0):.0%} of the variance."
    )
    if distance > 0.15 + luck or coverage < 0.7 - luck:
        return Verdict.against(measured, "the distribution is far from the runs'")
    doubts = list(caveats)
    if rows < CALIBRATION_ROWS:
        doubts.append("So few runs show a distribution only roughly.")
    if coverage < 0.88 - 2.5 * math.sqrt(0.09 / rows):
        doubts.append("The intervals cover too little.")
    elif distance > 0.03 + luck:
        doubts.append("The distribution's shape is off.")
    return Verdict.of(measured, doubts)
