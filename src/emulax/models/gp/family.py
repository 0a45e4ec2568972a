"""Fit Gaussian processes to a table: kernels from settings, and which are worth trying."""

import functools
import math
import operator
from dataclasses import replace

import numpy as np
import psutil

from emulax import kernels
from emulax.data.dataset import Dataset, Shape
from emulax.errors import InputError
from emulax.models.family import AbstractFamily, Job
from emulax.models.gp.evidence import EXACT_ROWS, Hyperparameters, learn
from emulax.models.gp.process import GaussianProcess, Posterior, condition
from emulax.settings.models import GPSettings
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import filled, named
from emulax.training import member
from emulax.training.cores import blas_threads, in_parallel

MOST_ROWS = 40_000
MULTISCALE = "matern52+matern12+matern32"

_BY_NAME = {
    "rbf": kernels.SquaredExponential,
    "matern52": functools.partial(kernels.Matern, nu=2.5),
    "matern32": functools.partial(kernels.Matern, nu=1.5),
    "matern12": functools.partial(kernels.Matern, nu=0.5),
    "linear": kernels.Linear,
    "periodic": lambda length: kernels.Periodic(length, np.ones_like(length)),
}


def build_kernel(settings: GPSettings, levels: tuple[int, ...]) -> kernels.AbstractKernel:
    """Each term of a sum starts finer and weaker than the last, so that they divide the work."""
    numbers, codes = np.flatnonzero(np.equal(levels, 0)), np.flatnonzero(levels)

    def term(place: int, names: list[str]) -> kernels.AbstractKernel:
        length = np.full(len(numbers), math.sqrt(len(numbers)) * 0.1 ** (min(place, 2) / 2))
        product = functools.reduce(operator.mul, (_BY_NAME[name](length) for name in names))
        return product * 0.1 ** (1 + min(place, 2)) if place else product

    total = functools.reduce(operator.add, map(term, range(16), settings.terms))
    if len(codes):
        by_label = kernels.Columns(kernels.Categorical(np.full(len(codes), 3.0)), codes)
        total = by_label * kernels.Columns(total, numbers) if len(numbers) else by_label
    return kernels.Warped(total, len(levels), skip=codes) if settings.warp else total


def pilot(data: Dataset, start: Hyperparameters | None = None) -> Hyperparameters:
    """A quick, plain fit to one output, for decisions that precede the real one."""
    kernel = build_kernel(GPSettings(), data.levels)
    starts = [(start.kernel, start.noise)] if start else []
    return learn(kernel, data.x, data.y[:, 0], starts=starts, tolerance=0.1)


class GPFamily(AbstractFamily):
    def variants(self, settings: GPSettings, shape: Shape) -> dict[str, GPSettings]:
        needed, free = 8 * shape.rows**2, psutil.virtual_memory().available
        if shape.rows > MOST_ROWS or (needed > 0.7 * free and shape.rows > EXACT_ROWS):
            raise InputError(
                f"An exact GP on {shape.rows:,} rows needs {needed / 1e9:,.1f} GB of memory. "
                f"{free / 1e9:.1f} GB are free, and {MOST_ROWS:,} rows are the limit. "
                "Use --model mlp, or --model auto."
            )
        if settings.kernel is not None:
            choices = [(settings.kernel, False)]
        else:
            choices = [("matern52", False), ("rbf", True)]
            if shape.inputs <= 24 and shape.rows >= 10 * shape.inputs:
                choices.insert(0, (MULTISCALE, True))
        if not self.suits(shape):  # variants run side by side, each with a matrix of its own
            choices = choices[:1]
        variants = {}
        for kernel, usually_warped in choices:
            warp = usually_warped if settings.warp is None else settings.warp
            variants["warped " * warp + kernel] = replace(settings, kernel=kernel, warp=warp)
        return variants

    def suits(self, shape: Shape) -> bool:
        return shape.rows <= 12_000

    def cost(self, settings: GPSettings, shape: Shape) -> float:
        parts = sum(map(len, settings.terms)) * (1 + shape.inputs / 20) + 2 * bool(settings.warp)
        learning = parts * (0.02 + 6e-4 * min(shape.rows, 2000))
        factorisations = 8 if shape.rows <= EXACT_ROWS and not settings.warp else 1
        return shape.outputs * (learning + factorisations * 1e-11 * shape.rows**3)

    def fit(self, data: Dataset, settings: GPSettings, job: Job) -> GaussianProcess:
        kernel = build_kernel(settings, data.levels)
        earlier = [_outputs(state, kernel) for state in job.earlier]
        deadline = job.deadline.share(0.8)  # conditioning cannot be cut short

        def of_output(column: int) -> Hyperparameters:
            one = data.output(column)
            if len(one) == 0 or np.ptp(one.y) == 0:
                return Hyperparameters(kernel, 1e-3, 0.0)
            starts = [
                member((outputs.kernel, outputs.noise), column)
                for outputs in earlier
                if column < len(outputs.noise)
            ]
            return learn(
                kernel, one.x, one.y[:, 0], seed=job.seed, deadline=deadline, starts=starts
            )

        with blas_threads(1):
            learned = in_parallel(of_output, range(data.shape.outputs), on_error=deadline.expire)
        return condition(
            [each.kernel for each in learned], [each.noise for each in learned], data.x, data.y
        )

    def state(self, model: GaussianProcess) -> Arrays:
        return {"x": model.x, **prefixed("outputs", named(model.outputs))}

    def restore(
        self, state: Arrays, settings: GPSettings, levels: tuple[int, ...]
    ) -> GaussianProcess:
        return GaussianProcess(state["x"], _outputs(state, build_kernel(settings, levels)))


def _outputs(state: Arrays, kernel: kernels.AbstractKernel) -> Posterior:
    return filled(Posterior(kernel, *np.zeros((4, 1))), section("outputs", state))
