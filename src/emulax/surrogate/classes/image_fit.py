"""Fit a classifier to labelled images."""

import logging
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from emulax.data import names
from emulax.data.arrays import is_array
from emulax.data.fields.sources import Source
from emulax.data.images import Images, copies_from, copies_in
from emulax.data.queries import codes
from emulax.data.roles import Request, announce_roles, run_numbers
from emulax.data.runs import class_variable
from emulax.data.schema import Schema, Variable
from emulax.data.splits import groups_of, repeats, sample
from emulax.errors import InputError, listed
from emulax.kernels import Invariant
from emulax.models.gp import expansion
from emulax.models.gp.inducing import choose, note_excess
from emulax.settings.models import ImageSettings
from emulax.surrogate.classes.image_plan import MOST_INDUCING, SPARSE, piloted, planned
from emulax.surrogate.classes.images import Form, ImageClassifier, Parts, Scorer, with_copies
from emulax.surrogate.classes.pixels import Familiar, Pixels
from emulax.surrogate.classes.scores import class_scores, judge
from emulax.surrogate.order import Order
from emulax.surrogate.record import Record, versions
from emulax.surrogate.registry import Candidate
from emulax.uncertainty import classes

logger = logging.getLogger(__name__)

_HELD_ROWS = 4000
_NOT_FOR_IMAGES = ("warp", "symmetry", "basis", "members", "periodic")


def fit_images(images: Images, label: str, request: Request, order: Order) -> ImageClassifier:
    if order.model not in SPARSE:
        raise InputError(f"{order.model} does not classify images. Use {listed(SPARSE)}.")
    if given := [key for key in _NOT_FOR_IMAGES if getattr(order.settings, key, None)]:
        raise InputError(f"{listed(given)} is not for images. Leave that setting out.")
    table, output = images.table, class_variable(images.table, label, request.missing)
    group = names.select(request.group, table.columns, table.source)
    unused = dict.fromkeys(table.columns.keys() - {label, *group}, "not an image")
    announce_roles([f"{images.name} (image)"], [f"{label} (class)"], dict(sorted(unused.items())))
    form, raw = _copied(images, label, request, order.settings)
    known = codes(table, label, output.labels, request.missing)
    declared = [run_numbers(table.columns[name]) for name in group]
    flat = raw[:, : math.prod(form.shape)]
    groups = groups_of(flat, repeats(np.column_stack(declared)) if group else None)
    rows = _usable(known, repeats(flat))
    raw, known, groups = raw[rows], known[rows], groups[rows]
    if len(np.unique(groups)) < 5:
        raise InputError(f"Classifying needs 5 different images or groups, unlike {table.source}.")

    job = order._replace(model="nngp").started(math.inf)[1]  # only a given limit holds
    settings = planned(order, form, len(raw), job)
    rng, indicators = np.random.default_rng(job.seed), np.eye(len(output.labels))[known.astype(int)]
    shares = indicators.mean(axis=0)
    settings, pixels, kernel, noise = piloted(settings, form, raw, indicators - shares, job)
    x = np.vstack(
        [_encoded(pixels, each, form) for each in np.array_split(raw, 1 + len(raw) // 2000)]
    )
    whole = Invariant(kernel, form.augment) if form.augment.count > 1 else kernel
    held = _held_groups(groups, len(x) // 4 if settings.sparse else len(x), rng)
    if settings.sparse:
        note_excess(settings.inducing, x)
        count = settings.inducing or settings.most_inducing or MOST_INDUCING
        # A row among the inducing points is easier to predict than a new one, unless all are.
        others = np.delete(np.arange(len(x)), np.concatenate(held))
        pool = x[others]
        centres = choose(
            whole, pool if len(pool) >= count else x, count, settings.selection, job.seed
        ).astype(np.float32)
        fitted = expansion.sparse(whole, noise, centres.astype(float), x, indicators - shares, held)
    else:
        centres, fitted = x, expansion.exact(whole, noise, x, indicators - shares, held)

    scores, actual = shares + fitted.held_out, known[np.concatenate(held)]
    chances = classes.cross_fitted(scores, actual.astype(int))
    validation = class_scores(chances, actual, output.labels)
    some = sample(len(raw), 2048, rng)
    familiar = Familiar.fit(pixels.scaled(raw[some, : flat.shape[1]]), groups[some], rng)
    variant = f"{'sparse ' * bool(settings.sparse)}{settings.activation} {settings.kernel}"
    record = Record(
        model=order.model,
        settings=asdict(order.settings),
        parts=[Candidate("nngp", variant, settings)],
        seed=job.seed,
        stopped_by_time=job.deadline.cut_short,
        rows=len(raw),
        ranges={images.name: [float(pixels.low), float(pixels.high)]},
        unused=unused,
        group=group,
        failed={label: int(np.isnan(codes(table, label, output.labels, request.missing)).sum())},
        validation={label: validation},
        verdict={label: judge(validation, output, known)},
        candidates=[],
        versions=versions(),
        samples={"held_out.actual": actual, "held_out.probabilities": chances},
    )
    image = Variable(images.name, "field", channels=form.shape[2] * (form.shape[2] > 1))
    return ImageClassifier(
        Schema((image,), (output,), request.missing),
        record,
        form,
        Scorer(kernel, centres, fitted.weights, shares, np.asarray(not settings.sparse)),
        Parts(pixels, familiar, classes.fitted_slopes(scores, actual.astype(int))),
        request.copies if callable(request.copies) else None,
    )


def _copied(
    images: Images, label: str, request: Request, settings: ImageSettings
) -> tuple[Form, np.ndarray]:
    given: Any = request.copies
    if given is None:
        return Form(images.shape, settings.augment or None), with_copies(images, None)
    if settings.augment:
        raise InputError("Give either augment or copies, not both.")
    if callable(given):
        copies, rounds = copies_from(given, images), None
    else:
        copies, rounds = copies_in(
            Source({images.name: given} if is_array(given) else given), images, label
        )
    if not np.isfinite(copies).all():
        raise InputError("The copies have NaN or infinite pixels.")
    return Form(images.shape, None, copies.shape[1], rounds), with_copies(images, copies)


def _usable(known: np.ndarray, same: np.ndarray) -> np.ndarray:
    labelled = np.flatnonzero(~np.isnan(known))
    first = np.unique(repeats(np.column_stack([same, known])[labelled]), return_index=True)[1]
    if left := len(known) - len(labelled):
        logger.warning(f"{left:,} of {len(known):,} images have no label, and are left out.")
    if again := len(labelled) - len(first):
        logger.info(f"{again:,} images are copies of earlier ones, and count once.")
    return labelled[first]


def _encoded(pixels: Pixels, raw: np.ndarray, form: Form) -> np.ndarray:
    return pixels.encode(raw.reshape(len(raw), -1, math.prod(form.shape))).reshape(len(raw), -1)


def _held_groups(groups: np.ndarray, rows: int, rng: np.random.Generator) -> list[np.ndarray]:
    order = np.argsort(groups, kind="stable")
    each = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    most = max(5, len(each) * min(rows, _HELD_ROWS) // len(groups))
    return [each[place] for place in rng.permutation(len(each))[:most]]
