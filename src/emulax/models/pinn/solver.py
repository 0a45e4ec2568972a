"""Train one network: rounds of Gauss-Newton steps, with new points and weights between them.

The network starts narrow, where steps are cheap, and is widened when it stalls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from emulax.errors import InputError
from emulax.models.pinn import sampling
from emulax.models.pinn.collocation import Collocation, Measure, System
from emulax.models.pinn.embedding import corners_of
from emulax.models.pinn.jets import Jets
from emulax.models.pinn.journal import Journal
from emulax.models.pinn.network import Networks, widened
from emulax.models.pinn.weighting import Weighting
from emulax.settings.solvers import PINNSettings
from emulax.training import Check, Deadline, hosts
from emulax.training.least_squares import LevenbergMarquardt

MOST_WEIGHTS = 6000
_STEPS = 8
"""In a round."""


@dataclass
class Budget:
    """Work is counted in planned seconds, never by the clock, which is only a last resort."""

    seconds: float
    deadline: Deadline
    journal: Journal
    watch: Callable[[Networks, float, Check | None], None]
    """Gets the networks after each round, its planned seconds, and if new its worst residual."""
    spent: float = 0.0

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def tolerance(self) -> float:
        """The harder a problem proves, the less is asked of it."""
        return 5e-8 * max(16 * self.spent / self.seconds, 1) ** 2.5


class Solver:
    def __init__(
        self,
        system: System,
        settings: PINNSettings,
        networks: Networks,
        widths: list[int],
        seed: int,
        budget: Budget,
    ) -> None:
        """`widths` are those to grow to."""
        self.settings, self._system, self._widths, self._budget = settings, system, widths, budget
        self._rng, self._optimizer = np.random.default_rng(seed), LevenbergMarquardt()
        self._weighting, self.finished = Weighting(system), False
        self._begin(networks)

    def _begin(self, networks: Networks) -> None:
        self.jets = Jets(networks, self._system.wanted)
        if (count := len(self.jets.start)) > MOST_WEIGHTS:
            raise InputError(f"The network has {count:,} weights; the limit is {MOST_WEIGHTS:,}.")
        self._vectors, self.scores = [self.jets.start], [np.inf]
        self._sites = sampling.drawn(self._system, self.settings, count, self._rng)

    def _best(self) -> int:
        """With measurements the last, as the residuals alone do not tell."""
        return len(self.scores) - 1 if self._system.measured.any() else int(np.argmin(self.scores))

    @property
    def vector(self) -> np.ndarray:
        return self._vectors[self._best()]

    @property
    def earlier(self) -> np.ndarray:
        """The weights when the residual was a few times larger."""
        best = self._best()
        worse = (place for place in range(1, best) if self.scores[place] > 3 * self.scores[best])
        return self._vectors[max(worse, default=0)]

    def measured(self, vector: np.ndarray) -> tuple[sampling.ByPlace, list[Measure]]:
        """On fresh points."""
        fresh = sampling.drawn(self._system, self.settings, len(vector), self._rng, times=4)
        return fresh, Collocation(self._system, self.jets, fresh).measures(vector)

    def singular_corners(self) -> np.ndarray:
        """The outward corners that hold much of what is left, as where conditions disagree."""
        problem, networks = self._system.problem, self.jets.networks(self.vector)
        embedding = replace(networks.embedding, corners=corners_of(problem, inward=False))
        if not len(embedding.corners) or min(self.scores) < 1e-4:
            return embedding.corners[:0]
        fresh, measures = self.measured(self.vector)
        shares = Collocation(self._system, self.jets, fresh).shares_near(measures, embedding)
        return embedding.corners[(shares > 0.05) & (shares.sum() > 0.6)]

    def advance(self) -> None:
        """Take one round, and decide what follows it."""
        budget, system = self._budget, self._system
        self.collocation = Collocation(system, self.jets, self._sites, hosts.share())
        self._optimizer.damping, self._weighting.trust, *rest = budget.journal.result(self._descent)
        weights, vector = np.split(np.array(rest), [len(system.terms)])
        self.collocation.weights = self._weighting.last = weights
        fresh, measures = self.measured(vector)
        pairs = zip(system.terms, measures, strict=True)
        self.scores.append(max(each.relative for term, each in pairs if term.role != "data"))
        self._vectors.append(vector)
        cost = _STEPS * _step_seconds(self.collocation.counts.sum(), len(vector))
        budget.spent += cost
        check = Check(_STEPS * budget.journal.rounds, np.array(self.scores[-1:]), None, "solve")
        budget.watch(self.jets.networks(vector), cost, None if budget.journal.replaying else check)
        if self.settings.sampling == "adaptive":
            self._sites = sampling.adapted(system, self._sites, fresh, measures, self._rng)
        else:
            self._sites = sampling.drawn(system, self.settings, len(vector), self._rng)

        # A wider network costs some five times as much a round, and needs several to pay off.
        grows = bool(self._widths) and budget.left > 30 * cost
        patience, gain = (4, 0.6) if grows else (8, 0.75)
        stalled = min(self.scores[-patience:]) > gain * min(self.scores[:-patience], default=np.inf)
        reached = self.scores[-1] < (self.settings.tolerance or budget.tolerance())
        if reached or budget.left < cost or (stalled and not grows) or budget.deadline.passed():
            self.finished = True
        elif stalled:
            networks = self.jets.networks(self.vector)
            self._begin(widened(networks, self.settings, self._widths.pop(0), self._rng))
            self._optimizer.damping *= 100

    def _descent(self) -> np.ndarray:
        """All that a round's steps change: damping, trust, the terms' weights and the vector."""
        collocation, vector, self._optimizer.factor = self.collocation, self._vectors[-1], None
        for step in range(_STEPS):
            residuals, jacobian = collocation.linearised(vector)
            if step == 0:
                collocation.weights = self._weighting.weights(collocation, residuals, jacobian)
                for rows, weight in zip(collocation.rows, collocation.weights, strict=True):
                    residuals[rows] *= weight
                    jacobian[rows] *= weight
            vector = self._optimizer.step(collocation.residuals, vector, residuals, jacobian)
            if self._budget.deadline.passed():
                break
        if self._optimizer.factor is not None:
            self._weighting.review(collocation, residuals, jacobian, self._optimizer.factor)
        return np.r_[self._optimizer.damping, self._weighting.trust, collocation.weights, vector]


def _step_seconds(rows: int, weights: int) -> float:
    """On two cores; fitted to timings."""
    return 0.012 + rows * weights * (6e-9 + weights / 7e10) + weights**3 / 8e10
