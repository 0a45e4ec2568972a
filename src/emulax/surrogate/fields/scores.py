"""How well predicted fields match known ones, in raw units, gathered a few runs at a time."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from emulax.data.fields.runs import chunks
from emulax.data.schema import Variable
from emulax.surrogate.fields.bands import Bands
from emulax.surrogate.fields.forecast import Answer, Field
from emulax.surrogate.scores import Scores, finite_scores


class Sums(NamedTuple):
    """Each runs by frames: over the points and channels that are known."""

    count: np.ndarray
    squared: np.ndarray
    absolute: np.ndarray
    size: np.ndarray
    spread: np.ndarray
    """The squared error of the training runs' average."""
    log_prob: np.ndarray
    covered: np.ndarray


def sums_of(answer: Answer, actual: Field, bands: Bands, level: float) -> Sums:
    errors, spread = actual - answer.mean, bands.spread(answer)
    known = ~np.isnan(errors)
    half = spread * bands.stretched(NormalDist().inv_cdf(0.5 + level / 2), errors.shape[1])
    pieces = chunks(np.arange(len(errors)), 16 * errors[0].size)
    log_prob = np.concatenate(
        [bands.log_prob(answer.mean[r], spread[r], actual[r]) for r in pieces]
    )
    terms = (
        known,
        errors**2,
        np.abs(errors),
        actual**2,
        (actual - answer.typical) ** 2,
        log_prob,
        np.abs(errors) <= half,
    )
    return Sums(*(np.sum(each, axis=(2, 3), where=known) for each in terms))


def scores_of(parts: list[Sums], variable: Variable, level: float, stepping: bool) -> Scores:
    sums = Sums(*map(np.concatenate, zip(*parts, strict=True)))
    sums = Sums(*(each[sums.count.any(axis=1)] for each in sums))
    total = Sums(*(each.sum() for each in sums))
    with np.errstate(all="ignore"):
        values = {
            "rmse": np.sqrt(total.squared / total.count),
            "mae": total.absolute / total.count,
            "r2": 1 - total.squared / total.spread
            if total.spread > 1e-26 * total.size
            else math.nan,
            "nll": -total.log_prob / total.count,
            "coverage": total.covered / total.count,
        }
    if variable.kind == "field":
        values = {
            "relative_l2": _relative(sums.squared.sum(axis=1), sums.size.sum(axis=1)),
            **values,
        }
    scores = finite_scores(values) | {"level": level, "rows": len(sums.count)}
    if stepping:
        scores["by_step"] = [
            finite_scores(
                {
                    "relative_l2": _relative(squared, size),
                    "coverage": covered.sum() / max(count.sum(), 1),
                }
            )
            for squared, size, covered, count in zip(
                sums.squared.T, sums.size.T, sums.covered.T, sums.count.T, strict=True
            )
        ]
    return scores


def _relative(squared: np.ndarray, size: np.ndarray) -> float:
    """The mean over runs. One that is zero everywhere has no relative error."""
    ratios = np.sqrt(squared[size > 0] / size[size > 0])
    return float(ratios.mean()) if len(ratios) else math.nan
