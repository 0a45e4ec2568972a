"""Move a population from a standard normal prior toward rare or likely places."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emulax.errors import FitError

Score = Callable[[np.ndarray], np.ndarray]
"""Of each row; minus infinity where a row is not allowed."""

_KEPT = 0.2
_MOST_TEMPERATURES = 200


class Population:
    def __init__(self, score: Score, z: np.ndarray, rng: np.random.Generator) -> None:
        self._score, self._rng, self._step = score, rng, 0.6
        self.z, self.scores = z, score(z)

    def resample(self, weights: np.ndarray) -> None:
        marks = (self._rng.random() + np.arange(len(weights))) / len(weights)
        rows = np.searchsorted(np.cumsum(weights) / weights.sum(), marks).clip(0, len(marks) - 1)
        self.z, self.scores = self.z[rows], self.scores[rows]

    def move(self, log_weight: Score, accepted: float, local: float) -> None:
        """Metropolis steps on the prior times a weight of the score, until so many each are taken.

        A `local` share are Crank-Nicolson steps. The rest follow the difference of two other
        particles (ter Braak 2006), which suits ridges and leaps between modes.
        """
        rng, (count, size), taken = self._rng, self.z.shape, 0.0
        for _ in range(int(8 * accepted)):
            near, z = rng.random(count) < local, self.z
            lengths = np.minimum(np.exp(rng.uniform(-2.5, 1.2, (count, 1))) / np.sqrt(size), 1)
            leaps = z + lengths * (rng.permutation(z) - rng.permutation(z))
            steps = np.sqrt(1 - self._step**2) * z + self._step * rng.normal(size=z.shape)
            trial = np.where(near[:, None], steps, leaps)
            scores = self._score(trial)
            prior = np.where(near, 0, 0.5 * np.sum(z**2 - trial**2, axis=1))
            take = np.log(rng.random(count)) < prior + log_weight(scores) - log_weight(self.scores)
            self.z = np.where(take[:, None], trial, z)
            self.scores = np.where(take, scores, self.scores)
            self._step = min(
                self._step * np.exp(2 * (take[near].sum() / max(near.sum(), 1) - 0.35)), 1
            )
            if (taken := taken + take.mean()) >= accepted:
                break


class Strata(NamedTuple):
    """A weighted sample of the prior that is ever denser toward high scores."""

    z: np.ndarray
    scores: np.ndarray
    weights: np.ndarray


def strata(
    score: Score, z: np.ndarray, rng: np.random.Generator, goal: float, least: float
) -> Strata:
    """Subset simulation (Au and Beck 2001), until `goal` is common or the mass left is `least`."""
    population, mass, layers = Population(score, z, rng), 1.0, []
    while True:
        scores = population.scores
        level = np.quantile(scores, 1 - _KEPT, method="lower")
        above = scores > level
        if level >= goal or mass <= least or not above.any():
            layers.append((population.z, scores, np.full(len(z), mass / len(z))))
            return Strata(*map(np.concatenate, zip(*layers, strict=True)))
        layers.append(
            (population.z[~above], scores[~above], np.full(np.sum(~above), mass / len(z)))
        )
        mass *= above.mean()
        population.resample(above)
        population.move(lambda own, level=level: np.where(own > level, 0, -np.inf), 2, local=0.7)


def tempered(log_likelihood: Score, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The posterior, by sequential Monte Carlo: each step halves the effective sample size."""
    from scipy.optimize import brentq

    population, power = Population(log_likelihood, z, rng), 0.0
    possible = np.isfinite(population.scores)
    if not possible.any():
        raise FitError("No input can explain the measurements: the model holds them impossible.")
    population.resample(possible)
    for _ in range(_MOST_TEMPERATURES):
        logs = population.scores - population.scores.max()

        def spare(log_step: float, logs: np.ndarray = logs) -> float:
            weights = np.exp(np.exp(log_step) * logs)
            return weights.mean() ** 2 / np.mean(weights**2) - 0.5

        last = spare(np.log(1 - power)) >= 0
        step = 1 - power if last else np.exp(brentq(spare, -700, np.log(1 - power)))
        population.resample(np.exp(step * logs))
        power += step
        population.move(
            lambda own, power=power: power * own, (2 + z.shape[1]) * (1 + 2 * last), 0.2
        )
        if last:
            return population.z
    raise FitError("The posterior is too narrow to sample. Check the noise and its units.")
