"""Train a model, or the members of an ensemble together."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import numpy as np
import optax

from emulax.data.batches import Batches
from emulax.data.stacks import map_arrays, member, stack
from emulax.errors import FitError
from emulax.training import hosts
from emulax.training.checkpoints import Checkpoints, identity
from emulax.training.members import Members
from emulax.training.mesh import Meshed
from emulax.training.progress import progress_bar
from emulax.training.schedules import Schedule
from emulax.training.shards import Shards, Split, prepared_loss
from emulax.training.steps import Loss
from emulax.training.stopping import Deadline, EarlyStopping


class Check(NamedTuple):
    """The state of training after `step` steps. Losses have one entry per member."""

    step: int
    loss: np.ndarray
    validation_loss: np.ndarray | None
    training: str = ""
    """Tells apart the trainings of one fit."""


class Trained(NamedTuple):
    model: Any
    history: list[Check]
    stopped: Literal["steps", "patience", "time", "callback"]


def train(
    loss: Loss,
    model: Any,
    batches: Batches | Sequence[Batches],
    *,
    optimizer: optax.GradientTransformation,
    steps: int,
    schedule: Schedule = np.ones_like,
    frozen: Callable[[Any], Any] | None = None,
    split: Split | None = None,
    validation: Batches | Sequence[Batches] | None = None,
    validation_loss: Loss | None = None,
    stopping: EarlyStopping | None = None,
    deadline: Deadline | None = None,
    check_every: int = 50,
    callbacks: Sequence[Callable[[Check, Any], bool | None]] = (),
    checkpoints: Checkpoints | None = None,
    progress: bool = False,
) -> Trained:
    """Minimise the mean of `loss(model, batch, key)`, which gives one number per row.

    With a sequence of `batches`, `model` is a `stack` of as many members, which train
    independently in one vectorised pass. `frozen` picks parts of the model to leave unchanged.
    With `split`, for heavy models, the cores share each batch's rows, and members take turns.
    With `validation`, each member's best weights are returned. A callback gets each `Check` and
    the current model, and stops training by returning True. On several devices or hosts,
    members and rows are spread over one mesh. `checkpoints` let the same call go on after a crash.
    """
    single = isinstance(batches, Batches)
    sources = [batches] if isinstance(batches, Batches) else batches
    if stopping and validation is None:
        raise ValueError("Early stopping needs validation batches.")
    rule, deadline = stopping or EarlyStopping(patience=steps + 1), deadline or Deadline()
    best = stack([model]) if single else model
    engine = functools.partial(Shards, split=split) if split else Members
    if jax.device_count() > 1:
        engine = Meshed
        if split:
            loss, validation_loss = (
                prepared_loss(each or loss, split.prepare) for each in (loss, validation_loss)
            )
    members = engine(best, len(sources), optimizer, frozen)
    held_out = None if validation is None else members.whole_epoch(validation)
    best_score, best_check = np.full(len(sources), np.inf), 0
    history: list[Check] = []
    done, allowed, stopped = 0, deadline.remaining(), "steps"

    name = (
        identity(best, sources[0].take(0, 1), np.array([steps])) if checkpoints or callbacks else ""
    )
    if checkpoints and (found := checkpoints.load(name, (members.state(), best, best_score))):
        reached, (state, best, best_score) = found
        members.restore(state)
        done, best_check, stopped = reached["done"], reached["best_check"], reached["stopped"]
        history = [
            Check(step, np.array(a), b and np.array(b), name) for step, a, b in reached["history"]
        ]
        if stopped == "time":
            deadline.record_cut()

    def shown(models: Any) -> Any:
        return member(models, 0) if single else models

    with progress_bar("Training", steps, show=progress) as advance_bar:
        advance_bar(done)
        while done < steps and stopped == "steps":
            count = min(check_every, steps - done)
            share = np.minimum((done + np.arange(check_every) + 0.5) / steps, 1)
            # A run that will not finish in time hurries its schedule, so that it ends annealed.
            late = 1 - 2.5 * deadline.remaining() / allowed if 0 < allowed < math.inf else 0
            if late > share[0]:
                share = np.maximum(share, min(late, 1))
                deadline.record_cut()
            losses = members.advance(loss, sources, done, count, schedule(share))
            current = members.models()
            _check_finite(losses, current, done)
            done += count
            advance_bar(count)
            scores = (
                None if held_out is None else members.evaluate(validation_loss or loss, held_out)
            )
            history.append(Check(done, losses.mean(axis=1), scores, name))
            if scores is None:
                best = current
            else:
                score = rule.score([check.validation_loss for check in history])
                if not np.isfinite(score).all():
                    raise FitError(f"The validation loss became NaN or infinite at step {done}.")
                better = score < best_score
                best, best_score = _choose(better, current, best), np.minimum(score, best_score)
                best_check = len(history) if better.any() else best_check
            asked = [True for call in callbacks if call(history[-1], shown(current))]
            if callbacks and hosts.gathered(len(asked)).any():
                stopped = "callback"
            elif scores is not None and rule.exhausted(len(history), best_check):
                stopped = "patience"
            elif done < steps and deadline.passed():
                stopped = "time"
            if checkpoints and checkpoints.is_due(
                name, finished=done == steps or stopped != "steps"
            ):
                curves = [
                    (step, a.tolist(), b if b is None else b.tolist()) for step, a, b, _ in history
                ]
                reached = {
                    "done": done,
                    "best_check": best_check,
                    "stopped": stopped,
                    "history": curves,
                }
                checkpoints.save(name, reached, (members.state(), best, best_score))
    return Trained(shown(best), history, stopped)


def _check_finite(losses: np.ndarray, models: Any, done: int) -> None:
    bad = ~np.isfinite(losses.sum(axis=0))
    weights = jax.tree.leaves(eqx.filter(models, eqx.is_inexact_array))
    bad[-1] |= not all(np.isfinite(leaf).all() for leaf in weights)
    if bad.any():
        raise FitError(
            f"Training diverged at step {done + bad.argmax() + 1}: the loss or a weight became "
            "NaN or infinite. Lower the learning rate."
        )


def _choose(better: np.ndarray, new: Any, old: Any) -> Any:
    return map_arrays(lambda a, b: np.where(better, a.T, b.T).T, new, old)
