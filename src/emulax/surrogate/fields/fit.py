"""Fit a surrogate to runs with fields."""

from dataclasses import replace

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.fields.bundle import Bundle
from emulax.data.fields.coder import Coder
from emulax.data.fields.domains import Grid, Points, coincide
from emulax.data.fields.frame import Frame, wrapping_gaps
from emulax.data.fields.runs import CHUNK_VALUES, Cases, chunks
from emulax.data.fields.training import TrainingRuns, training_runs
from emulax.data.fields.transfer import carry
from emulax.data.roles import Request
from emulax.data.splits import sample
from emulax.errors import InputError
from emulax.settings.models import FieldSettings
from emulax.storage.arrays import section
from emulax.surrogate import retraining
from emulax.surrogate.fields.choice import USUAL_SECONDS, Contest, split
from emulax.surrogate.fields.examples import examples
from emulax.surrogate.fields.extent import Extent
from emulax.surrogate.fields.novelty import Novelty
from emulax.surrogate.fields.recording import announce, record_of
from emulax.surrogate.fields.surrogate import FieldSurrogate
from emulax.surrogate.fields.validation import calibrated
from emulax.surrogate.order import Order
from emulax.surrogate.region import Region
from emulax.training.cores import one_blas_thread


@one_blas_thread
def fit_fields(bundle: Bundle, request: Request, order: Order) -> FieldSurrogate:
    if getattr(order.settings, "transform", "auto") not in ("auto", "none"):
        raise InputError("Fields take no transform. Leave that setting out.")
    if getattr(order.settings, "symmetry", None):
        raise InputError("A symmetry is for tables. Leave that setting out.")
    settings = FieldSettings.sharing(order.settings)
    runs = training_runs(bundle, request, keep_wild=settings.diverged == "keep")
    seconds, job = order.started(USUAL_SECONDS)
    frame, raw_home = _frame(runs, settings), runs.data.domain.take(runs.rows[0])
    if old := order.old:
        same = old.layout.moving or (
            type(raw_home) is type(old.domain) and coincide(raw_home, old.domain)
        )
        retraining.check_same(old, runs.schema, same)
        frame = old.frame
    announce(runs, frame)
    unit = frame.unit(raw := runs.data.domain)
    unit = unit.weighted() if isinstance(unit, Points) else unit
    runs = runs._replace(data=replace(runs.data, domain=unit, at=unit))
    home, hole = unit.take(runs.rows[0]), runs.hole
    if isinstance(home, Points):
        real = home.real
        home, hole = Points(home.points[real], home.weights[real]), hole[real]
        raw_home = Points(raw_home.points[real])

    new = retraining.unseen(old, runs.fingerprints, runs.groups) if old else slice(None)
    held = split(runs._replace(rows=runs.rows[new], groups=runs.groups[new]), order.seed)
    training = np.setdiff1d(runs.rows, held[0])
    some = _some(runs, training, 500)
    if old:  # the weights keep their meaning only with the old encoders
        coder, typical = old.forecaster.coder, old.forecaster.typical
        raw_home, job = old.domain, job._replace(earlier=[section("parts.0", old.parameters())])
    else:
        by_point = settings.scaling == "point"
        coder = Coder.fit(runs.data, training, home, hole, runs.schema.levels, by_point=by_point)
        average = np.ma.masked_invalid(carry(some.results, some.at, home)).mean(axis=(0, 1))
        typical = np.where(np.ma.getmaskarray(average), average.mean(axis=0).filled(0), average)
    choice = Contest(runs, held, coder, typical, order).run(seconds, job)

    bands, validation = calibrated(choice)
    record = record_of(runs, bundle.count, some, choice, validation, order, job.deadline.cut_short)
    samples = examples(choice, bands, held, raw) | retraining.remembered(old, runs.fingerprints)
    record = replace(record, samples=record.samples | samples)
    meshes = bundle.meshes[runs.rows[0] :][:1] if len(bundle.meshes) > 1 else bundle.meshes
    return FieldSurrogate(
        runs.schema,
        record,
        runs.layout,
        raw_home,
        None if runs.layout.moving or not meshes else meshes[0],
        frame,
        replace(choice.forecaster, extent=Extent.fit(coder, some, runs.schema.levels)),
        bands,
        *_range_checks(runs, coder),
    )


def _some(runs: TrainingRuns, among: np.ndarray, most: int) -> Cases:
    most = int(np.clip(2 * CHUNK_VALUES // runs.data.values_each, 8, most))
    return runs.data.cases(among[sample(len(among), most, np.random.default_rng(0))])


def _frame(runs: TrainingRuns, settings: FieldSettings) -> Frame:
    domain = runs.data.domain
    if not isinstance(domain, Grid):
        if settings.periodic:
            raise InputError("Only a grid can be periodic.")
        return Frame.fit(domain.take(runs.rows), [None] * domain.points.shape[-1])
    some = _some(runs, runs.rows, 100)
    values = np.concatenate([some.fields, some.results[:, -1]], axis=-1)
    # Without an input field, position is all that a model has to go by.
    periodic = settings.periodic if some.fields.size else bool(settings.periodic)
    return Frame.fit(domain, wrapping_gaps(domain, values, periodic))


def _range_checks(runs: TrainingRuns, coder: Coder) -> tuple[Region | None, Novelty | None]:
    data, region, novelty = runs.data, None, None
    if levels := runs.schema.levels:
        scalars = Dataset(data.x[runs.rows], data.y[runs.rows], runs.groups, levels)
        region = Region.fit(scalars, coder.scalars, np.random.default_rng(0))
    if data.inputs or data.states or coder.moving:
        every = data.examples(runs.rows)
        some = every[sample(len(every), 400, np.random.default_rng(0))]
        parts = chunks(some, data.values_each // max(data.steps, 1))
        sensed = [coder.traces(each.fields, each.domain) for each in map(data.example_cases, parts)]
        novelty = Novelty.fit(np.concatenate(sensed), coder.home.points[coder.sensors])
    return region, novelty
