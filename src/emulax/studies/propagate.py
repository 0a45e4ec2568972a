"""From distributions of the inputs to those of the outputs, far into their tails."""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from emulax.data.names import ByName
from emulax.equations.inequalities import Inequality
from emulax.errors import InputError
from emulax.studies.arguments import texts
from emulax.studies.goals import Texts
from emulax.studies.particles import strata
from emulax.studies.spaces.reading import Given
from emulax.studies.spaces.space import normals
from emulax.studies.trust import Coverage, Study, begin, check_defined
from emulax.surrogate.scores import check_level
from emulax.surrogate.surrogate import Model
from emulax.training.cores import one_blas_thread

logger = logging.getLogger(__name__)

RAREST = 1e-7
_USUAL = 0.005
"""Anything rarer gets a sample of its own tail."""
_REPLICAS = 8

Statistic = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Of inputs, outputs and weights that add up to 1."""


class Sample(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    replica: np.ndarray


@one_blas_thread
def propagate(
    model: Model,
    *,
    space: Given | None = None,
    quantiles: float | Sequence[float] = (0.05, 0.5, 0.95),
    exceed: Texts = None,
    level: float = 0.9,
    extrapolate: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Each output's "mean", "std" and "quantiles", and the probability of each of the "events".

    Each is a "value" between "lower" and "upper", which allow for the surrogate's own error.

    Args:
        exceed: Events such as "stress > 300", over the inputs and outputs.
    """
    check_level(level)
    study, chances = begin(model, space, seed), np.ravel(quantiles).tolist()
    response = study.response
    if bad := [each for each in chances if not RAREST <= each <= 1 - RAREST + 1e-16]:
        raise InputError(f"A quantile lies from {RAREST:g} to 1 - {RAREST:g}, unlike {bad[0]}.")
    events = [Inequality.parse(text, response.variables) for text in texts(exceed)]
    rows = int(np.clip(2**22 // response.size, 64, 2**12))
    bulk = _sample(
        study, [(_start(study, rows), np.full(rows, 1 / rows)) for _ in range(_REPLICAS)]
    )
    check_defined(bulk.y)
    share = Coverage.of(response, bulk.x).checked(extrapolate)
    usual, outputs = Estimator(study, bulk, level), ByName()

    def rare(score: Callable, statistic: Statistic, goal: float, least: float) -> dict[str, Any]:
        sample = _tail(study, score, goal, least)
        found, scores = Estimator(study, sample, level)(statistic), score(sample.x, sample.y)
        if scores.max() < goal < np.inf:  # the rule of three, for the finest layer reached
            found["upper"] = max(found["upper"], 3 * float(sample.weights.min()))
        order = np.argsort(-scores)
        rests = order[(scores[order] >= goal) | (np.cumsum(sample.weights[order]) <= least)]
        return _vetted(found, study, sample, np.sort(np.r_[order[0], rests]), extrapolate)

    for name, own in response.columns.items():
        shape, found = response.shapes[name], {}
        for chance in chances:
            tail, statistic = min(chance, 1 - chance), _quantile(own, chance)
            if tail >= _USUAL:
                found[f"{chance:.10g}"] = usual(statistic, shape)
            elif shape:
                raise InputError(f"For the field {name!r}, quantiles go down to {_USUAL}.")
            else:
                side = np.sign(chance - 0.5)
                score = functools.partial(_signed, own.start, side)
                found[f"{chance:.10g}"] = rare(score, statistic, np.inf, tail)
        outputs[name] = {
            "mean": usual(lambda x, y, w, own=own: w @ y[:, own], shape),
            "std": usual(
                lambda x, y, w, own=own: np.sqrt(w @ (y[:, own] - w @ y[:, own]) ** 2), shape
            ),
            "quantiles": found,
        }

    def probability(event: Inequality) -> dict[str, Any]:
        def margin(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return event.margin(response.named(x, y))

        def statistic(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
            return weights @ (margin(x, y) >= 0)

        hits = np.flatnonzero(margin(bulk.x, bulk.y) >= 0)
        if len(hits) >= 4 * _USUAL * len(bulk.x):
            found = _vetted(usual(statistic), study, bulk, hits, extrapolate)
        else:
            found = rare(margin, statistic, 0, RAREST / 10)
        if found["value"] is None:
            return found
        # No sample shows that something is impossible, or certain.
        lower = np.clip(found["lower"], 0, 1 - 3 / len(bulk.x))
        ends = {"lower": float(lower), "upper": min(max(found["upper"], RAREST), 1)}
        return found | ends | {"value": min(found["value"], 1)}

    found = {event.text: probability(event) for event in events}
    facts = {"level": level, "out_of_range": share, "distrusted": study.distrusted}
    return {"outputs": outputs, "events": found, **facts}


def _start(study: Study, count: int) -> np.ndarray:
    return normals(study.space.draw(count, study.rng, study.response.noise_size))


def _runs(study: Study, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x = study.space.at_normal(z)
    return x, study.response.runs(x, z[:, len(study.space.free) :])


def _sample(study: Study, replicas: list[tuple[np.ndarray, np.ndarray]]) -> Sample:
    z, weights = map(np.concatenate, zip(*replicas, strict=True))
    replica = np.repeat(np.arange(len(replicas)), [len(each[0]) for each in replicas])
    return Sample(*_runs(study, z), weights / len(replicas), replica)


def _tail(study: Study, score: Callable, goal: float, least: float) -> Sample:
    def of_normals(z: np.ndarray) -> np.ndarray:
        x, y = _runs(study, z)
        return np.where(study.space.violation(x) == 0, score(x, y), -np.inf)

    found = (
        strata(of_normals, _start(study, 1024), study.rng, goal, 5 * least)
        for _ in range(_REPLICAS)
    )
    return _sample(study, [(each.z, each.weights) for each in found])


def _signed(column: int, sign: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return sign * y[:, column]


def _quantile(own: slice, chance: float) -> Statistic:
    return lambda x, y, w: np.quantile(y[:, own], chance, axis=0, weights=w, method="inverted_cdf")


def _vetted(found: dict, study: Study, sample: Sample, rows: np.ndarray, extrapolate: bool) -> dict:
    """Withheld, if the rows that it rests on are out of range."""
    coverage = Coverage.of(study.response, sample.x[rows], sample.weights[rows])
    if not (coverage.holds or extrapolate):
        logger.warning(f"A figure is withheld, as {coverage.complaint()}")
        found = dict.fromkeys(found)
    return found | {"out_of_range": coverage.outside}


class Estimator:
    """Intervals from how the replicas differ, and from draws of the surrogate on some rows."""

    def __init__(self, study: Study, sample: Sample, level: float) -> None:
        self._sample, self._level, self._rng = sample, level, study.rng
        count = 200 if study.response.size < 100 else 40
        most = int(np.clip(2**24 // (count * study.response.size), 16, 1024))
        rows = study.rng.permutation(len(sample.x))[:most]
        self._few = x, y, _ = sample.x[rows], sample.y[rows], _shares(sample.weights[rows])
        self._drawn = study.response.perturbed(x, y, count, study.rng)

    def __call__(self, statistic: Statistic, shape: tuple[int, ...] = ()) -> dict[str, Any]:
        (x, y, weights, replica), few = self._sample, self._few
        value = statistic(x, y, weights)
        replicas = [
            statistic(x[own], y[own], _shares(weights[own]))
            for own in replica == np.arange(_REPLICAS)[:, None]
        ]
        shifts = np.array([statistic(few[0], each, few[2]) for each in self._drawn]) - statistic(
            *few
        )
        sampling = np.std(replicas, axis=0, ddof=1) / np.sqrt(_REPLICAS)
        shifts = shifts + sampling * self._rng.standard_t(_REPLICAS - 1, shifts.shape)
        lower, upper = np.quantile(shifts, [0.5 - self._level / 2, 0.5 + self._level / 2], axis=0)
        found = {"value": value, "lower": value + lower.clip(max=0), "upper": value + upper.clip(0)}
        return {k: v.reshape(shape) if shape else np.asarray(v).item() for k, v in found.items()}


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()
