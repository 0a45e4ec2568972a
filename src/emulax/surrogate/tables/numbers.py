"""Fit a table's numeric outputs: compare, choose, calibrate, then fit on every row."""

import functools
from typing import NamedTuple

import numpy as np

from emulax.models.family import Job
from emulax.surrogate.scores import Outcomes
from emulax.surrogate.tables.assembly import compare, refit
from emulax.surrogate.tables.encoding import encode
from emulax.surrogate.tables.entrance import Entrance
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.surrogate.tables.recording import Task, caveats, record_of
from emulax.surrogate.tables.surrogate import TableSurrogate
from emulax.surrogate.tables.validation import choose, validate
from emulax.surrogate.verdict import judge
from emulax.training.cores import one_blas_thread


class Numbers(NamedTuple):
    surrogate: TableSurrogate
    rows: np.ndarray
    """The usable runs that were scored."""
    outcomes: Outcomes


@one_blas_thread
def fit_numbers(task: Task, seconds: float, job: Job) -> Numbers:
    data, settings, rng = task.runs.usable, task.settings, np.random.default_rng(job.seed)
    encode_rows = functools.partial(
        encode, settings=settings, positive=np.nanmin(data.y, axis=0) > 0
    )
    held, encoding, encoded = compared = compare(
        data, encode_rows, task.model, settings, seconds, job, rng
    )
    x, shared = encoded.x[held.rows], encoding.basis is not None
    outcomes = validate(held, data.take(held.rows), x, rng, shared=shared)
    weights, calibration = choose(held, x, np.ones(len(x), bool), shared=shared)
    entrance = Entrance.fit(data, task.runs.every, encoding.inputs, settings, rng)
    blend, parts = refit(compared, weights, job)
    scores = [outcomes.scores(column) for column in range(data.shape.outputs)]
    record = record_of(
        task,
        parts,
        job,
        validation=scores,
        verdict=[
            judge(own, output.unit, caveats(task, entrance, output.name))
            for output, own in zip(task.schema.outputs, scores, strict=True)
        ],
        candidates=held.comparison,
        held_out={"x": data.x[held.rows], **outcomes._asdict()},
    )
    pipeline = Pipeline(entrance, blend, calibration, encoding.outputs)
    return Numbers(TableSurrogate(task.schema, record, pipeline), held.rows, outcomes)
