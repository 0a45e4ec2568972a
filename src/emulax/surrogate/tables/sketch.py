"""A Gaussian process that is neither compared, calibrated nor scored: a guide between two runs."""

from collections.abc import Sequence

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.runs import known_runs
from emulax.data.schema import Schema, Variable
from emulax.data.table import Table
from emulax.models.family import Job
from emulax.settings.models import GPSettings
from emulax.surrogate.record import Record
from emulax.surrogate.registry import Candidate
from emulax.surrogate.tables.calibration import Calibration
from emulax.surrogate.tables.encoding import encode
from emulax.surrogate.tables.entrance import Entrance
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.surrogate.tables.surrogate import TableSurrogate
from emulax.training import Deadline
from emulax.training.cores import one_blas_thread
from emulax.uncertainty.blend import Blend
from emulax.uncertainty.model import Moments

_PART = Candidate("gp", "", GPSettings(kernel="matern52", basis=0))


@one_blas_thread
def sketch(
    table: Table, inputs: Sequence[Variable], outputs: Sequence[str], seed: int
) -> TableSurrogate:
    schema = Schema(tuple(inputs), tuple(map(Variable, outputs)))
    x, y = known_runs(table, schema, ())
    every = Dataset(x, y, np.arange(len(x)), schema.levels)
    data = every.take(every.observed_counts() > 0)
    # Trying powers costs several fits, and pays only where the results span decades.
    least, most = np.fmin.reduce(data.y), np.fmax.reduce(data.y)
    encoding, encoded = encode(data, _PART.settings, (least > 0) & (most > 1000 * least))
    model = _PART.family.fit(encoded, _PART.settings, Job(seed, Deadline()))
    pipeline = Pipeline(
        Entrance.fit(data, every, encoding.inputs, _PART.settings, np.random.default_rng(seed)),
        Blend((model,), np.ones((1, len(outputs)))),
        Calibration.fit(x[:0], Moments(*[y[:0]] * 3), y[:0]),
        encoding.outputs,
    )
    failed = every.observed_counts() < len(outputs)
    ranges = np.transpose([np.nanmin(x, axis=0), np.nanmax(x, axis=0)]).tolist()
    record = Record(
        model="gp",
        parts=[_PART],
        seed=seed,
        rows=len(data),
        ranges={each.name: own for each, own in zip(inputs, ranges, strict=True)},
        samples={
            "training.x": data.x,
            "failed.x": x[failed],
            "failed.outputs": ~every.observed[failed],
        },
    )
    return TableSurrogate(schema, record, pipeline)
