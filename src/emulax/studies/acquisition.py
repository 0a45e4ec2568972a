"""How much a further run would be worth, as a logarithm."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from emulax.data.samplers import unit_points
from emulax.studies.goals import Goals
from emulax.studies.neighbours import Neighbours
from emulax.studies.response import AbstractResponse, Belief
from emulax.studies.spaces.space import normals

_TINY = 1e-150


def log_improvement(gain: np.ndarray, std: np.ndarray) -> np.ndarray:
    """log E[max(gain + std * normal, 0)], also where that underflows (Ament et al. 2023)."""
    z = (gain / std).clip(-1e6, 1e6)
    ahead, behind = np.maximum(z, -1), np.minimum(z, -1)
    direct = ahead * ndtr(ahead) + np.exp(-0.5 * ahead**2) / np.sqrt(2 * np.pi)
    rest = np.maximum(1 + behind * np.sqrt(np.pi / 2) * erfcx(-behind / np.sqrt(2)), 1e-13)
    tail = np.log(rest) - 0.5 * behind**2 - 0.5 * np.log(2 * np.pi)
    return np.log(std) + np.where(z > -1, np.log(direct), tail)


def log_chance(
    response: AbstractResponse, goals: Goals, x: np.ndarray, belief: Belief
) -> np.ndarray:
    """That the conditions hold, with each one's margin taken as normal."""
    if not goals.conditions:
        return np.zeros(len(x))
    noise = normals(unit_points("lhs", 16, response.size, np.random.default_rng(0)))
    drawn = belief.location + belief.doubt * np.vstack([noise, -noise])[:, None]
    columns = response.named(x, response.raw(drawn))
    margins = (
        np.broadcast_to(each.margin(columns).clip(-1e100), drawn.shape[:2])
        for each in goals.conditions
    )
    return sum(log_ndtr(((m.mean(0) + _TINY) / (m.std(0) + _TINY / 9)).clip(-1e6)) for m in margins)


class Improvement:
    """Over the best predicted run that meets the conditions; until one does, their chance."""

    def __init__(self, response: AbstractResponse, goals: Goals, runs: np.ndarray) -> None:
        self._response, self._goals, self._best = response, goals, -np.inf
        self.expect(runs)

    def expect(self, x: np.ndarray) -> None:
        """Take it that these runs come out as predicted."""
        belief = self._response.belief(x)
        met = log_chance(self._response, self._goals, x, belief) > np.log(0.5)
        self._best = self._goals.gains(belief.location)[met].max(initial=self._best)

    def __call__(self, x: np.ndarray, belief: Belief) -> np.ndarray:
        chance = log_chance(self._response, self._goals, x, belief)
        doubt = belief.doubt[:, self._goals.columns[0]] + _TINY
        if self._best == -np.inf:
            return chance + np.log(doubt)
        return chance + log_improvement(
            self._goals.gains(belief.location)[:, 0] - self._best, doubt
        )


class Error:
    """The squared error to expect: the model's doubt, times how far nearby runs exceeded theirs."""

    def __init__(self, response: AbstractResponse, goals: Goals, neighbours: Neighbours) -> None:
        self._response, self._goals, self._neighbours = response, goals, neighbours
        samples, space = response.samples, response.space
        y = response.belief(space.at(space.draw(256, np.random.default_rng(0)))).location
        self._weights = np.ones(response.size)
        for own in response.columns.values():  # each output counts once, beside its own spread
            self._weights[own] /= np.nansum(np.ma.masked_invalid(y[:, own]).var(axis=0)) + _TINY
        self._tree = self._surprises = None
        if len(samples.get("held_out.mean", ())) >= 10:
            self._tree = neighbours.tree(samples["held_out.x"])
            sizes = np.nan_to_num(samples["held_out.actual"] - samples["held_out.mean"]) ** 2
            self._surprises = np.mean(sizes / (sizes.mean(axis=0) + _TINY), axis=1)

    def expect(self, x: np.ndarray) -> None:
        pass

    def __call__(self, x: np.ndarray, belief: Belief) -> np.ndarray:
        variance, local = np.nan_to_num(belief.doubt**2) @ self._weights, 1.0
        if self._tree is not None and self._surprises is not None:
            gaps, nearest = self._tree.query(self._neighbours.embedded(x), 4)
            local = 0.01 + np.average(self._surprises[nearest], 1, 1 / (gaps**2 + 1e-12))
        chance = log_chance(self._response, self._goals, x, belief)
        return np.log(variance * local + _TINY) + chance
