"""From checked runs to a pipeline: compare, choose, calibrate, then fit on every row."""

import functools
from typing import NamedTuple

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.splits import folds
from emulax.models.family import Job
from emulax.settings.models import TableSettings
from emulax.surrogate.region import Region
from emulax.surrogate.registry import Candidate
from emulax.surrogate.scores import Outcomes
from emulax.surrogate.tables import plan
from emulax.surrogate.tables.encoding import encode
from emulax.surrogate.tables.heldout import HeldOut, cross_validate
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.surrogate.tables.validation import choose, validate
from emulax.training.cores import blas_threads
from emulax.uncertainty.blend import Blend


class Assembly(NamedTuple):
    pipeline: Pipeline
    parts: list[Candidate]
    held: HeldOut
    outcomes: Outcomes


def assemble(
    data: Dataset, model: str, settings: TableSettings, seconds: float, job: Job
) -> Assembly:
    """`seconds` sizes the plan; the job's deadline is what stops a plan that runs late."""
    rng = np.random.default_rng(job.seed)
    plan.candidates(model, settings, data.shape, seconds)  # what cannot be fitted fails at once
    encode_rows = functools.partial(
        encode, settings=settings, positive=np.nanmin(data.y, axis=0) > 0
    )
    with blas_threads(1):
        encoding, encoded = encode_rows(data)
        candidates = plan.candidates(model, settings, encoded.shape, seconds)
        count, used = plan.folds_for(len(data))
        fold = folds(data.groups, count, rng)
        held_rows = [np.flatnonzero(fold == number) for number in range(min(used, fold.max() + 1))]
        comparing = job._replace(deadline=job.deadline.share(0.65))
        held = cross_validate(data, held_rows, encode_rows, candidates, comparing)

        x, shared = encoded.x[held.rows], encoding.basis is not None
        outcomes = validate(held, data.take(held.rows), x, rng, shared=shared)
        weights, calibration = choose(held, x, np.ones(len(x), bool), shared=shared)
        region = Region.fit(data.take(_covering(data)), encoding.inputs, rng)

        chosen = np.flatnonzero(weights.any(axis=1))
        parts, models = [held.candidates[place] for place in chosen], []
        costs = np.array([part.family.cost(part.settings, encoded.shape) for part in parts])
        for turn, (part, place) in enumerate(zip(parts, chosen, strict=True)):
            deadline = job.deadline.share(max(0.5, costs[turn] / costs[turn:].sum()))
            own = job._replace(deadline=deadline, earlier=held.states[place])
            models.append(encoding.of_outputs(part.family.fit(encoded, part.settings, own)))
    blend = Blend(tuple(models), weights[chosen])
    pipeline = Pipeline(encoding.inputs, blend, calibration, encoding.outputs, region)
    return Assembly(pipeline, parts, held, outcomes)


def _covering(data: Dataset) -> np.ndarray:
    """The runs that vouch for every output: where one kept failing, nothing is known of it."""
    complete = data.observed_counts() == data.shape.outputs
    sparsest = data.observed[:, data.observed.sum(axis=0).argmin()]
    return complete if complete.sum() >= max(3, sparsest.sum() / 2) else sparsest
