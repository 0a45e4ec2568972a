"""Fit a classifier to labelled images."""

import logging
import math
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from emulax.data import names
from emulax.data.bookkeeping import run_numbers
from emulax.data.images import Images, copies_from, copies_in, image_source
from emulax.data.queries import codes
from emulax.data.roles import Request, announce_roles
from emulax.data.runs import class_variable
from emulax.data.schema import Schema, Variable
from emulax.data.splits import groups_of, repeats, sample
from emulax.errors import InputError, listed
from emulax.settings.models import ImageSettings
from emulax.surrogate import retraining
from emulax.surrogate.classes.image_models import Labelled, fit_networks, fit_process
from emulax.surrogate.classes.image_plan import SPARSE
from emulax.surrogate.classes.images import Form, ImageClassifier, Parts, with_copies
from emulax.surrogate.classes.pixels import Familiar
from emulax.surrogate.classes.scores import held_out_scores
from emulax.surrogate.order import Order
from emulax.surrogate.record import Record

logger = logging.getLogger(__name__)

_MODELS = (*SPARSE, "cnn")
_NOT_FOR_IMAGES = ("warp", "symmetry", "basis", "periodic")


def fit_images(images: Images, label: str, request: Request, order: Order) -> ImageClassifier:
    if order.model not in _MODELS:
        raise InputError(f"{order.model} does not classify images. Use {listed(_MODELS)}.")
    if given := [key for key in _NOT_FOR_IMAGES if getattr(order.settings, key, None)]:
        raise InputError(f"{listed(given)} is not for images. Leave that setting out.")
    if order.model == "auto" and order.settings.members:
        raise InputError("For an ensemble of networks, add --model cnn.")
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
    raw, known, groups = raw[rows], known[rows].astype(int), groups[rows]
    if len(np.unique(groups)) < 5:
        raise InputError(f"Classifying needs 5 different images or groups, unlike {table.source}.")

    job = order._replace(model="nngp").started(math.inf)[1]  # only a given limit holds
    rng, fit = (
        np.random.default_rng(job.seed),
        fit_networks if order.model == "cnn" else fit_process,
    )
    image = Variable(images.name, "field", channels=form.shape[2] * (form.shape[2] > 1))
    schema, new, seen = Schema((image,), (output,), request.missing), np.ones(len(raw), bool), {}
    if order.model == "cnn":
        marks = _fingerprints(flat)[rows]
        if old := order.old:
            retraining.check_same(old, schema, form == old.form)
            new = retraining.unseen(old, marks, groups)
        seen = retraining.remembered(old, marks)
    fitted = fit(Labelled(raw, known, groups, form, len(output.labels), new), order, job, rng)
    pixels, some = fitted.pixels, sample(len(raw), 2048, rng)
    familiar = Familiar.fit(pixels.scaled(raw[some, : flat.shape[1]]), groups[some], rng)
    samples = {"held_out.actual": known[fitted.held], "held_out.scores": fitted.scores}
    samples["training.classes"] = known.astype(np.uint8)
    scored, slopes = held_out_scores(samples, output, fitted.part.label)
    record = Record(
        model=order.model,
        settings=asdict(order.settings),
        parts=[fitted.part],
        seed=job.seed,
        stopped_by_time=job.deadline.cut_short,
        rows=len(raw),
        ranges={images.name: [float(pixels.low), float(pixels.high)]},
        unused=unused,
        group=group,
        failed={label: int(np.isnan(codes(table, label, output.labels, request.missing)).sum())},
        samples=samples | seen,
        **scored,
    )
    return ImageClassifier(
        schema,
        record,
        form,
        fitted.scorer,
        Parts(pixels, familiar, slopes),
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
        copies, rounds = copies_in(image_source(given, images.name), images, label)
    if not np.isfinite(copies).all():
        raise InputError("The copies have NaN or infinite pixels.")
    return Form(images.shape, None, copies.shape[1], rounds), with_copies(images, copies)


def _fingerprints(flat: np.ndarray) -> np.ndarray:
    return np.array([zlib.crc32(each.astype(np.float32).tobytes()) for each in flat], np.uint32)


def _usable(known: np.ndarray, same: np.ndarray) -> np.ndarray:
    labelled = np.flatnonzero(~np.isnan(known))
    first = np.unique(repeats(np.column_stack([same, known])[labelled]), return_index=True)[1]
    if left := len(known) - len(labelled):
        logger.warning(f"{left:,} of {len(known):,} images have no label, and are left out.")
    if again := len(labelled) - len(first):
        logger.info(f"{again:,} images are copies of earlier ones, and count once.")
    return labelled[first]
