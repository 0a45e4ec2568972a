"""Fit a Gaussian process or an ensemble of networks to images, and score held-out ones."""

import math
from typing import Any, NamedTuple

import numpy as np

from emulax.kernels import Invariant
from emulax.models.family import Job
from emulax.models.gp import expansion
from emulax.models.gp.inducing import choose, note_excess
from emulax.models.network import images as networks
from emulax.storage.trees import named
from emulax.surrogate.classes.image_plan import MOST_INDUCING, piloted, planned
from emulax.surrogate.classes.images import Form
from emulax.surrogate.classes.pixels import Pixels
from emulax.surrogate.classes.scorers import Process, Voters
from emulax.surrogate.order import Order
from emulax.surrogate.registry import Candidate
from emulax.uncertainty.model import Chunked

_HELD_ROWS = 4000


class Labelled(NamedTuple):
    raw: np.ndarray
    """A row for each image: itself, then any supplied copies."""
    known: np.ndarray
    groups: np.ndarray
    form: Form
    classes: int
    new: np.ndarray
    """The rows that may be held out."""

    def encoded(self, pixels: Pixels) -> np.ndarray:
        size, pieces = (
            math.prod(self.form.shape),
            np.array_split(self.raw, 1 + len(self.raw) // 2000),
        )
        return np.vstack(
            [pixels.encode(each.reshape(-1, size)).reshape(len(each), -1) for each in pieces]
        )

    def held(self, share: float, rng: np.random.Generator) -> list[np.ndarray]:
        """Some groups' rows."""
        order = np.flatnonzero(self.new)[np.argsort(self.groups[self.new], kind="stable")]
        each = np.split(order, np.flatnonzero(np.diff(self.groups[order])) + 1)
        most = max(2, int(len(each) * min(share, _HELD_ROWS / len(order))))
        return [each[place] for place in rng.permutation(len(each))[:most]]


class Fitted(NamedTuple):
    part: Candidate
    pixels: Pixels
    scorer: Process | Voters
    held: np.ndarray
    scores: np.ndarray
    """By held row, member and class."""


def fit_process(data: Labelled, order: Order, job: Job, rng: np.random.Generator) -> Fitted:
    form, indicators = data.form, np.eye(data.classes)[data.known]
    y = indicators - (shares := indicators.mean(axis=0))
    settings = planned(order, form, len(y), job)
    settings, pixels, kernel, noise = piloted(settings, form, data.raw, y, job)
    whole = Invariant(kernel, form.augment) if form.augment.count > 1 else kernel
    x, held = data.encoded(pixels), data.held(0.25 if settings.sparse else 1, rng)
    if settings.sparse:
        note_excess(settings.inducing, x)
        count = settings.inducing or settings.most_inducing or MOST_INDUCING
        # A row among the inducing points is easier to predict than a new one, unless all are.
        others = np.delete(x, np.concatenate(held), axis=0)
        pool = others if len(others) >= count else x
        centres = choose(whole, pool, count, settings.selection, job.seed).astype(np.float32)
        fitted = expansion.sparse(whole, noise, centres.astype(float), x, y, held)
    else:
        centres, fitted = x, expansion.exact(whole, noise, x, y, held)
    variant = f"{'sparse ' * bool(settings.sparse)}{settings.activation} {settings.kernel}"
    scorer = Process(kernel, centres, fitted.weights, shares, np.asarray(not settings.sparse))
    scores = (shares + fitted.held_out)[:, None]
    return Fitted(
        Candidate("nngp", variant, settings), pixels, scorer, np.concatenate(held), scores
    )


def fit_networks(data: Labelled, order: Order, job: Job, rng: np.random.Generator) -> Fitted:
    """Copies are further images to learn from. A held image takes its own with it."""
    form, size = data.form, math.prod(data.form.shape)
    if order.old:
        pixels, job = order.old.parts.pixels, job._replace(start=named(order.old.scorer.networks))
    else:
        pixels = Pixels.fit(data.raw, data.raw[:: 1 + len(data.raw) // 1000, :size], each=False)
    x, held = (
        data.encoded(pixels),
        np.concatenate(data.held(0.1 if len(data.raw) > 1000 else 0.2, rng)),
    )
    copies = form.augment(np.delete(x, held, axis=0))
    labels = np.repeat(np.delete(data.known, held), copies.shape[1])
    settings: Any = networks.decided(order.settings, form.shape, len(labels))
    stack = networks.fit(copies.reshape(-1, size), labels, form.shape, data.classes, settings, job)
    logs = Chunked(Voters.each, Voters(stack), (64,))(
        form.augment(x[held]).reshape(-1, size).astype(float)
    )
    scores = logs.reshape(len(held), copies.shape[1], settings.members, -1, data.classes).mean(
        axis=(1, 3)
    )
    variant = "joint" if settings.joint else settings.bayesian.replace("none", "")
    return Fitted(Candidate("cnn", variant, settings), pixels, Voters(stack), held, scores)
