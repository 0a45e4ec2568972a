"""Fit a table's numeric outputs: compare, choose, calibrate, then fit on every row."""

import functools

import numpy as np

from emulax.models.family import Job
from emulax.surrogate.tables.assembly import compare, refit
from emulax.surrogate.tables.encoding import encode
from emulax.surrogate.tables.entrance import Entrance
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.surrogate.tables.recording import Task, record_of, verdicts
from emulax.surrogate.tables.surrogate import TableSurrogate
from emulax.surrogate.tables.validation import choose, validate
from emulax.training.cores import one_blas_thread


@one_blas_thread
def fit_numbers(task: Task, seconds: float, job: Job) -> TableSurrogate:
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
    entrance = Entrance.fit(data, encoding.inputs, settings, rng)
    blend, parts = refit(compared, weights, job)
    scores = [outcomes.scores(column) for column in range(data.shape.outputs)]
    record = record_of(
        task,
        parts,
        job,
        validation=scores,
        verdict=verdicts(task, scores, entrance),
        candidates=held.comparison,
        held_out={"x": data.x[held.rows], **outcomes._asdict()},
    )
    pipeline = Pipeline(entrance, blend, calibration, encoding.outputs)
    return TableSurrogate(task.schema, record, pipeline)
