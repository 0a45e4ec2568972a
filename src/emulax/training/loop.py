"""Train a model, or the members of an ensemble together."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from emulax.data.batches import Batches
from emulax.data.stacks import member, stack
from emulax.training import hosts
from emulax.training.checkpoints import Checkpoints, identity
from emulax.training.course import Check, Course, Ending
from emulax.training.members import Members
from emulax.training.mesh import Meshed
from emulax.training.progress import progress_bar
from emulax.training.schedules import Schedule
from emulax.training.shards import Shards, Split, prepared_loss
from emulax.training.steps import Loss
from emulax.training.stopping import Deadline, EarlyStopping


class Trained(NamedTuple):
    model: Any
    history: list[Check]
    stopped: Ending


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
    start, watched = stack([model]) if single else model, validation_loss or loss
    engine = functools.partial(Shards, split=split) if split else Members
    if jax.device_count() > 1:
        engine = Meshed
        if split:
            loss, watched = (prepared_loss(each, split.prepare) for each in (loss, watched))
    members = engine(start, len(sources), optimizer, frozen)
    held_out = None if validation is None else members.whole_epoch(validation)
    named = checkpoints or callbacks
    name = identity(start, sources[0].take(0, 1), np.array([steps])) if named else ""
    course, allowed = Course(name, start, np.full(len(sources), np.inf)), deadline.remaining()
    if checkpoints:
        course.resume(checkpoints, members)
    if course.stopped == "time":
        deadline.record_cut()

    def shown(models: Any) -> Any:
        return member(models, 0) if single else models

    def going() -> bool:
        return course.done < steps and course.stopped == "steps"

    with progress_bar("Training", steps, show=progress) as advance_bar:
        advance_bar(course.done)
        while going():
            count = min(check_every, steps - course.done)
            share = (course.done + np.arange(check_every) + 0.5) / steps
            rates = schedule(_hurried(share, deadline, allowed))
            losses = members.advance(loss, sources, course.done, count, rates)
            scores = None if held_out is None else members.evaluate(watched, held_out)
            check = course.add(losses, scores, current := members.models(), rule)
            advance_bar(count)
            asked = [True for call in callbacks if call(check, shown(current))]
            if callbacks and hosts.summed(len(asked)):
                course.stopped = "callback"
            elif going() and deadline.passed():
                course.stopped = "time"
            if checkpoints and checkpoints.is_due(name, finished=not going()):
                course.save(checkpoints, members)
    return Trained(shown(course.best), course.history, course.stopped)


def _hurried(share: np.ndarray, deadline: Deadline, allowed: float) -> np.ndarray:
    """A run that will not finish in time hurries its schedule, so that it ends annealed."""
    late = 1 - 2.5 * deadline.remaining() / allowed if 0 < allowed < math.inf else 0
    if late > share[0]:
        deadline.record_cut()
    return np.minimum(np.maximum(share, late), 1)
