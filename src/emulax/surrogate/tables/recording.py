"""Gather what a finished fit should remember."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.roles import Roles
from emulax.data.schema import Schema
from emulax.data.splits import sample
from emulax.models.family import Job
from emulax.settings.models import TableSettings
from emulax.storage.arrays import Arrays
from emulax.surrogate.record import Record
from emulax.surrogate.registry import Candidate
from emulax.surrogate.scores import Scores
from emulax.surrogate.tables.entrance import Entrance
from emulax.surrogate.tables.screening import Screened
from emulax.surrogate.verdict import Verdict, diverged_caveat

MOST_KEPT_ROWS = 2000


class Task(NamedTuple):
    """The outputs of a table that one model answers for."""

    schema: Schema
    roles: Roles
    runs: Screened
    model: str
    settings: TableSettings
    """With any symmetry by position."""
    asked: TableSettings


def caveats(task: Task, entrance: Entrance | None, output: str) -> list[str]:
    found = []
    if entrance and entrance.region.most_moved < len(task.schema.inputs):
        found.append(
            "The runs vary one input at a time, so these scores cannot see interactions; a "
            "query that moves two inputs is out of range."
        )
    if output in task.runs.diverged:
        found.append(diverged_caveat(task.runs.diverged[output]))
    return found


def record_of(
    task: Task,
    parts: list[Candidate],
    job: Job,
    *,
    validation: list[Scores],
    verdict: list[Verdict],
    candidates: list[dict],
    held_out: Arrays,
) -> Record:
    def by_output(values: list) -> dict:
        return dict(zip((each.name for each in task.schema.outputs), values, strict=True))

    runs, roles = task.runs, task.roles
    return Record(
        model=task.model,
        settings=asdict(task.asked),
        parts=parts,
        seed=job.seed,
        stopped_by_time=job.deadline.cut_short,
        rows=len(runs.usable),
        ranges=dict(zip(roles.inputs, runs.limits.tolist(), strict=True)),
        unused=roles.unused,
        group=roles.group,
        failed=by_output((~runs.every.observed).sum(axis=0).tolist()),
        validation=by_output(validation),
        verdict=by_output(verdict),
        candidates=[each | {"rmse": by_output(each["rmse"])} for each in candidates],
        samples=_samples(runs.every, runs.usable.take(runs.usable.finest), held_out),
    )


def _samples(every: Dataset, usable: Dataset, held_out: Arrays) -> Arrays:
    def capped(name: str, **arrays: np.ndarray) -> Arrays:
        most = min(MOST_KEPT_ROWS, 200_000 // sum(every.shape[1:]))
        rows = sample(len(arrays["x"]), most, np.random.default_rng(0))
        return {f"{name}.{key}": array[rows] for key, array in arrays.items()}

    failed = every.take(every.observed_counts() < every.shape.outputs)
    return (
        capped("training", x=usable.x, y=usable.y)
        | capped("failed", x=failed.x, outputs=~failed.observed)
        | capped("held_out", **held_out)
    )
