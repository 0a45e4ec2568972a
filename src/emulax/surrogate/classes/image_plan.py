"""Decide which Gaussian process to fit to images."""

import logging
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emulax.data.splits import sample
from emulax.kernels import AbstractKernel
from emulax.models.family import Job
from emulax.models.gp import Hyperparameters, gram, learn
from emulax.models.gp.building import image_kernel
from emulax.models.gp.family import USUAL_ROWS, check_size
from emulax.settings.models import NNGPSettings
from emulax.surrogate.classes.images import Form
from emulax.surrogate.classes.pixels import Pixels
from emulax.surrogate.order import Order

logger = logging.getLogger(__name__)

MOST_INDUCING = 4096
SPARSE = {"auto": None, "nngp": None, "gp": False, "sparse-gp": True}
"""By the models that take images, whether they are sparse; None if that depends."""
_PILOT_ROWS = 640


def planned(order: Order, form: Form, rows: int, job: Job) -> NNGPSettings:
    """A fit cannot be stopped halfway, so a time limit sizes it beforehand."""
    asked = NNGPSettings.sharing(order.settings)
    asked = asked if SPARSE[order.model] is None else replace(asked, sparse=SPARSE[order.model])
    cost, copies = image_kernel(asked.decided(False), form.shape).cost, form.augment.count
    pair = 2.5e-11 * math.prod(form.shape) + asked.depth * cost * (1e-9 if cost == 1 else 6e-9)

    def seconds(own: NNGPSettings) -> float:
        """On two cores."""
        if not own.sparse:
            return (rows * copies) ** 2 / 2 * pair + 1e-11 * rows**3
        count = min(own.inducing or own.most_inducing or MOST_INDUCING, rows)
        return count * ((rows * copies + 8 * count) * pair + 4e-11 * count * (rows + 5 * count))

    settings, limit = asked.decided(rows > USUAL_ROWS), order.time_limit or math.inf
    for count in 2 ** np.arange(12, 4, -1):
        if seconds(settings) > 0.7 * limit and asked.sparse is not False and not asked.inducing:
            most = min(int(count), asked.most_inducing or MOST_INDUCING)
            settings = replace(settings, sparse=True, most_inducing=most)
            job.deadline.record_cut()
    if not settings.sparse:
        check_size(rows)
    if seconds(settings) > min(120, limit):
        logger.warning(f"This will take about {seconds(settings) / 60:,.1f} minutes on two cores.")
    return settings


class Pilot(NamedTuple):
    settings: NNGPSettings
    pixels: Pixels
    kernel: AbstractKernel
    noise: float


def piloted(settings: NNGPSettings, form: Form, raw: np.ndarray, y: np.ndarray, job: Job) -> Pilot:
    """The scaling, activation, kernel and noise under which a sample's labels are likeliest.

    Convolutions are too slow for that. They keep their scales, and take the rest from a dense net.
    """
    rows = sample(len(raw), _PILOT_ROWS, np.random.default_rng(job.seed))
    some = raw[rows, : math.prod(form.shape)]

    def tried(own: NNGPSettings, pixels: Pixels) -> tuple[Hyperparameters, NNGPSettings, Pixels]:
        quick = image_kernel(replace(own, architecture="dense", pool=False), form.shape)
        x = pixels.encode(some).astype(float)
        return learn(quick, x, y[rows], seed=job.seed, deadline=job.deadline), own, pixels

    def likeliest(found: list[tuple]) -> tuple:
        return min(found, key=lambda each: each[0].loss)

    first, *others = settings.activations
    leader = likeliest([tried(first, Pixels.fit(raw, some, each=each)) for each in (True, False)])
    best, settings, pixels = likeliest([leader, *(tried(own, leader[2]) for own in others)])
    kernel = image_kernel(settings, form.shape)
    if kernel.cost == 1:
        return Pilot(settings, pixels, best.kernel, best.noise)

    def contrast(kernel: AbstractKernel) -> float:
        matrix = gram(kernel, pixels.encode(some[:8]).astype(float))
        return max(matrix.diagonal().mean() - matrix.mean(), 1e-9 * matrix.mean())

    return Pilot(settings, pixels, kernel, best.noise * contrast(kernel) / contrast(best.kernel))
