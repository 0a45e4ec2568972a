"""Gather what a finished fit should remember."""

from dataclasses import asdict

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.roles import Roles
from emulax.data.schema import Schema
from emulax.data.splits import sample
from emulax.models.family import Job
from emulax.settings.models import TableSettings
from emulax.storage.arrays import Arrays
from emulax.surrogate.record import Record, versions
from emulax.surrogate.tables.assembly import Assembly
from emulax.surrogate.tables.screening import Screened
from emulax.surrogate.verdict import diverged_caveat, judge

MOST_KEPT_ROWS = 2000


def record_of(
    built: Assembly,
    runs: Screened,
    schema: Schema,
    roles: Roles,
    model: str,
    settings: TableSettings,
    job: Job,
) -> Record:
    def by_output(values: list) -> dict:
        return dict(zip(roles.outputs, values, strict=True))

    def caveats(name: str) -> list[str]:
        found = []
        if built.pipeline.region.most_moved < len(roles.inputs):
            found.append(
                "The runs vary one input at a time, so these scores cannot see interactions; a "
                "query that moves two inputs is out of range."
            )
        if name in runs.diverged:
            found.append(diverged_caveat(runs.diverged[name]))
        return found

    scores = by_output([built.outcomes.scores(column) for column in range(len(roles.outputs))])
    limits = np.transpose([runs.usable.x.min(axis=0), runs.usable.x.max(axis=0)])
    return Record(
        model=model,
        settings=asdict(settings),
        parts=built.parts,
        seed=job.seed,
        stopped_by_time=job.deadline.cut_short,
        rows=len(runs.usable),
        ranges=dict(zip(roles.inputs, limits.tolist(), strict=True)),
        unused=roles.unused,
        group=roles.group,
        failed=by_output((~runs.every.observed).sum(axis=0).tolist()),
        validation=scores,
        verdict=by_output([judge(scores[y.name], y.unit, caveats(y.name)) for y in schema.outputs]),
        candidates=[each | {"rmse": by_output(each["rmse"])} for each in built.held.comparison],
        versions=versions(),
        samples=_samples(runs.every, runs.usable, built),
    )


def _samples(every: Dataset, usable: Dataset, built: Assembly) -> Arrays:
    def capped(name: str, **arrays: np.ndarray) -> Arrays:
        most = min(MOST_KEPT_ROWS, 200_000 // sum(every.shape[1:]))
        rows = sample(len(arrays["x"]), most, np.random.default_rng(0))
        return {f"{name}.{key}": array[rows] for key, array in arrays.items()}

    failed = every.take(every.observed_counts() < every.shape.outputs)
    return (
        capped("training", x=usable.x, y=usable.y)
        | capped("failed", x=failed.x, outputs=~failed.observed)
        | capped("held_out", x=usable.x[built.held.rows], **built.outcomes._asdict())
    )
