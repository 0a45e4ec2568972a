"""Fit a surrogate to runs with fields."""

import logging
from dataclasses import asdict, replace

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.fields.bundle import Bundle
from emulax.data.fields.coder import Coder
from emulax.data.fields.domains import Grid, Points
from emulax.data.fields.frame import Frame, wrapping_gaps
from emulax.data.fields.runs import CHUNK_VALUES, Cases
from emulax.data.fields.training import TrainingRuns, training_runs
from emulax.data.fields.transfer import carry
from emulax.data.roles import Request, announce_roles
from emulax.data.schema import Variable
from emulax.data.splits import sample
from emulax.errors import InputError
from emulax.settings.models import FieldSettings
from emulax.surrogate.fields.bands import Bands
from emulax.surrogate.fields.choice import USUAL_SECONDS, Choice, Contest, split
from emulax.surrogate.fields.forecast import Answer, Field, channels_of
from emulax.surrogate.fields.novelty import Novelty
from emulax.surrogate.fields.scores import scores_of, sums_of
from emulax.surrogate.fields.surrogate import FieldSurrogate
from emulax.surrogate.order import Order
from emulax.surrogate.record import Record, versions
from emulax.surrogate.region import Region
from emulax.surrogate.scores import Scores
from emulax.surrogate.verdict import diverged_caveat, judge
from emulax.training.cores import one_blas_thread

logger = logging.getLogger(__name__)


@one_blas_thread
def fit_fields(bundle: Bundle, request: Request, order: Order) -> FieldSurrogate:
    if getattr(order.settings, "transform", "auto") not in ("auto", "none"):
        raise InputError("Fields take no transform. Leave that setting out.")
    settings = FieldSettings.sharing(order.settings)
    runs = training_runs(bundle, request, keep_wild=settings.diverged == "keep")
    seconds, job = order.started(USUAL_SECONDS)
    frame, raw_home = _frame(runs, settings), runs.data.domain.take(runs.rows[0])
    _announce(runs, frame)
    unit = frame.unit(runs.data.domain)
    unit = unit.weighted() if isinstance(unit, Points) else unit
    runs = runs._replace(data=replace(runs.data, domain=unit, at=unit))
    home, hole = unit.take(runs.rows[0]), runs.hole
    if isinstance(home, Points):
        real = home.real
        home, hole = Points(home.points[real], home.weights[real]), hole[real]
        raw_home = Points(raw_home.points[real])

    held, levels = split(runs, order.seed), runs.schema.levels
    training = np.setdiff1d(runs.rows, held[0])
    coder = Coder.fit(runs.data, training, home, hole, levels, by_point=settings.scaling == "point")
    some = _some(runs, training, 500)
    average = np.ma.masked_invalid(carry(some.results, some.at, home))
    typical = average.mean(axis=(0, 1)).filled(np.nan)
    typical = np.where(
        np.isnan(typical) & ~hole[:, None], np.nan_to_num(np.nanmean(typical, axis=0)), typical
    )
    choice = Contest(runs, held, coder, typical, order).run(seconds, job)

    bands, validation = {}, {}
    for place, output in enumerate(runs.schema.outputs):
        answer, actual = _joined(choice, place)
        size = home.size if output.kind == "field" else 1
        bands[output.name] = Bands.fit(answer, actual, size)
        validation[output.name] = _validated(answer, actual, size, output, coder.stepping)
    record = _record(runs, bundle.count, some, choice, validation, order, job.deadline.cut_short)
    meshes = bundle.meshes[runs.rows[0] :][:1] if len(bundle.meshes) > 1 else bundle.meshes
    return FieldSurrogate(
        runs.schema,
        record,
        runs.layout,
        raw_home,
        None if runs.layout.moving or not meshes else meshes[0],
        frame,
        choice.forecaster,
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


def _announce(runs: TrainingRuns, frame: Frame) -> None:
    def described(variable: Variable) -> str:
        kind = f"field of {variable.channels} channels" if variable.channels > 1 else variable.kind
        return variable.name + f" ({kind})" * (variable.kind in ("field", "category"))

    schema, layout, domain = runs.schema, runs.layout, runs.data.domain
    inputs = [
        *map(described, schema.inputs),
        *["the geometry"] * layout.moving,
        *["the state"] * (layout.steps > 0),
    ]
    announce_roles(inputs, map(described, schema.outputs), runs.roles.unused)
    wrapped = [name for name, wraps in zip(layout.along, frame.periodic, strict=False) if wraps]
    facts = [
        f"a grid of {' x '.join(map(str, domain.shape))}"
        if isinstance(domain, Grid)
        else f"{'up to ' * layout.moving}{domain.size:,} points",
        *[f"periodic along {' and '.join(wrapped)}"] * bool(wrapped),
        *["two branches kept apart"] * bool(layout.sides),
        *[f"a hole of {runs.hole.sum():,} points"] * bool(runs.hole.any()),
        *[f"{layout.steps:,} time steps"] * (layout.steps > 0),
    ]
    logger.info(f"Fields: {len(runs.rows):,} runs on {', '.join(facts)}.")


def _joined(choice: Choice, place: int) -> tuple[Answer, Field]:
    """One output's held-out runs of all folds, with every array as long as the runs."""

    def whole(answer: Answer) -> list[np.ndarray]:
        return [np.broadcast_to(each, (len(answer.mean), *each.shape[1:])) for each in answer]

    parts = zip(*(whole(trial.answers[place]) for trial in choice.held_out), strict=True)
    actual = np.concatenate([trial.actual[place] for trial in choice.held_out])
    answer = Answer(*map(np.concatenate, parts))
    shared = np.all(answer.nearest == answer.nearest[0])
    return answer._replace(nearest=answer.nearest[:1]) if shared else answer, actual


def _validated(
    answer: Answer, actual: Field, size: int, output: Variable, stepping: bool
) -> Scores:
    """Each part of the held-out runs is scored with bands from the other parts."""

    def of(rows: np.ndarray) -> tuple[Answer, Field]:
        return Answer(*(each[rows] if len(each) > 1 else each for each in answer)), actual[rows]

    count = min(len(actual), 5 if len(actual) < 50 else 2)
    parts = np.arange(len(actual)) % count == np.arange(count)[:, None]
    sums = [
        sums_of(*of(rows), Bands.fit(*of(~rows if count > 1 else rows), size), 0.9)
        for rows in parts
    ]
    scores = scores_of(sums, output, 0.9, stepping)
    return scores if count > 1 else scores | {"coverage": None, "nll": None}


def _range_checks(runs: TrainingRuns, coder: Coder) -> tuple[Region | None, Novelty | None]:
    data, region, novelty = runs.data, None, None
    if levels := runs.schema.levels:
        scalars = Dataset(data.x[runs.rows], data.y[runs.rows], runs.groups, levels)
        region = Region.fit(scalars, coder.scalars, np.random.default_rng(0))
    if data.inputs or data.states or coder.moving:
        examples = data.examples(runs.rows)
        some = np.array_split(
            examples[sample(len(examples), 400, np.random.default_rng(0))],
            1 + min(len(examples), 400) * data.values_each // CHUNK_VALUES // max(data.steps, 1),
        )
        sensed = [coder.traces(data.example_cases(each)) for each in some if len(each)]
        novelty = Novelty.fit(np.concatenate(sensed), coder.home.points[coder.sensors])
    return region, novelty


def _record(
    runs: TrainingRuns,
    count: int,
    some: Cases,
    choice: Choice,
    validation: dict,
    order: Order,
    cut: bool,
) -> Record:
    schema, x = runs.schema, runs.data.x[runs.rows]
    columns = list(x.T) + [
        some.fields[..., own] for _, own in channels_of(schema.inputs[x.shape[1] :])
    ]
    names = [each.name for each in schema.outputs]
    caveats = [diverged_caveat(runs.diverged)] if runs.diverged else []
    return Record(
        model=order.model,
        settings=asdict(order.settings),
        parts=[choice.part],
        seed=order.seed,
        stopped_by_time=cut,
        rows=len(runs.rows),
        ranges={
            each.name: [float(np.nanmin(values)), float(np.nanmax(values))]
            for each, values in zip(schema.inputs, columns, strict=True)
        },
        unused=runs.roles.unused,
        group=runs.roles.group,
        failed=dict.fromkeys(names, count - len(runs.rows)),
        validation=validation,
        verdict={
            each.name: judge(validation[each.name], each.unit, caveats) for each in schema.outputs
        },
        candidates=[
            {
                "model": each.name,
                "rows": len(each.actual[0]),
                "rmse": dict(zip(names, each.rmse, strict=True)),
            }
            for each in choice.compared
        ],
        versions=versions(),
        samples={"training.x": x[:2000], "training.y": runs.data.y[runs.rows[:2000]]},
    )
