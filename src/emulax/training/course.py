"""How far a training has come, and the best weights that it has found."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import numpy as np

from emulax.data.stacks import map_arrays
from emulax.errors import FitError
from emulax.training.checkpoints import Checkpoints
from emulax.training.members import Members
from emulax.training.stopping import EarlyStopping

Ending = Literal["steps", "patience", "time", "callback"]


class Check(NamedTuple):
    """The state of training after `step` steps. Losses have one entry per member."""

    step: int
    loss: np.ndarray
    validation_loss: np.ndarray | None
    training: str = ""
    """Tells apart the trainings of one fit."""


@dataclass
class Course:
    name: str
    best: Any
    best_score: np.ndarray
    best_check: int = 0
    stopped: Ending = "steps"
    history: list[Check] = field(default_factory=list)

    @property
    def done(self) -> int:
        return self.history[-1].step if self.history else 0

    def add(
        self, losses: np.ndarray, scores: np.ndarray | None, models: Any, rule: EarlyStopping
    ) -> Check:
        """After further steps, whose `losses` are by member and step."""
        _check_finite(losses, models, self.done)
        check = Check(self.done + losses.shape[1], losses.mean(axis=1), scores, self.name)
        self.history.append(check)
        if scores is None:
            self.best = models
            return check
        score = rule.score([each.validation_loss for each in self.history])
        if not np.isfinite(score).all():
            raise FitError(f"The validation loss became NaN or infinite at step {check.step}.")
        if (better := score < self.best_score).any():
            self.best = map_arrays(lambda a, b: np.where(better, a.T, b.T).T, models, self.best)
            self.best_score, self.best_check = np.minimum(score, self.best_score), len(self.history)
        if rule.exhausted(len(self.history), self.best_check):
            self.stopped = "patience"
        return check

    def save(self, checkpoints: Checkpoints, members: Members) -> None:
        curves = [(n, a.tolist(), b if b is None else b.tolist()) for n, a, b, _ in self.history]
        reached = {"done": self.done, "best_check": self.best_check, "stopped": self.stopped}
        state = members.state(), self.best, self.best_score
        checkpoints.save(self.name, reached | {"history": curves}, state)

    def resume(self, checkpoints: Checkpoints, members: Members) -> None:
        if not (found := checkpoints.load(self.name)):
            return
        reached, arrays = found
        like, rest = eqx.partition((members.state(), self.best, self.best_score), eqx.is_array)
        own = jax.tree.structure(like).unflatten(arrays)
        state, self.best, self.best_score = eqx.combine(own, rest)
        members.restore(state)
        self.best_check, self.stopped = reached["best_check"], reached["stopped"]
        self.history = [
            Check(step, np.array(a), b and np.array(b), self.name)
            for step, a, b in reached["history"]
        ]


def _check_finite(losses: np.ndarray, models: Any, done: int) -> None:
    bad = ~np.isfinite(losses.sum(axis=0))
    weights = jax.tree.leaves(eqx.filter(models, eqx.is_inexact_array))
    bad[-1] |= not all(np.isfinite(leaf).all() for leaf in weights)
    if bad.any():
        raise FitError(
            f"Training diverged at step {done + bad.argmax() + 1}: the loss or a weight became "
            "NaN or infinite. Lower the learning rate."
        )
