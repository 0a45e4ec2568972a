"""Fit Gaussian processes to a table, and say which kernels are worth trying."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import psutil

from emulax import kernels
from emulax.data.dataset import Dataset, Shape
from emulax.data.symmetry import Symmetry
from emulax.errors import InputError
from emulax.models.family import AbstractFamily, Job
from emulax.models.gp.building import build_kernel
from emulax.models.gp.evidence import EXACT_ROWS, Hyperparameters, learn
from emulax.models.gp.process import GaussianProcess, Posterior, condition
from emulax.settings.models import GPSettings
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import filled, named
from emulax.training import member
from emulax.training.cores import blas_threads, in_parallel

MOST_ROWS = 40_000
USUAL_ROWS = 12_000
"""Above this, a process is sparse unless an exact one is asked for."""
MULTISCALE = "matern52+matern12+matern32"

Chosen = TypeVar("Chosen", bound=GPSettings)


def check_size(rows: int) -> None:
    needed, free = 8 * rows**2, psutil.virtual_memory().available
    if rows > MOST_ROWS or (needed > 0.7 * free and rows > EXACT_ROWS):
        raise InputError(
            f"An exact GP on {rows:,} rows needs {needed / 1e9:,.1f} GB of memory. "
            f"{free / 1e9:.1f} GB are free, and {MOST_ROWS:,} rows are the limit. "
            "Use --model sparse-gp, or --model auto."
        )


def labelled(settings: Chosen, choices: list[tuple[str, bool]]) -> dict[str, Chosen]:
    """The settings with each kernel, and its usual warp unless they say otherwise."""
    variants = {}
    for kernel, usually_warped in choices:
        warp = usually_warped if settings.warp is None else settings.warp
        variants["warped " * warp + kernel] = replace(settings, kernel=kernel, warp=warp)
    return variants


def kernel_cost(settings: GPSettings, shape: Shape) -> float:
    """As a multiple of one plain kernel's."""
    parts = sum(map(len, settings.terms)) * (1 + shape.inputs / 20) + 2 * bool(settings.warp)
    images = len(Symmetry.by_position(settings.symmetry, shape.inputs).elements)
    return parts * (images**2 + 1) / 2


def pilot(data: Dataset, start: Hyperparameters | None = None) -> Hyperparameters:
    """A quick, plain fit to one output, for decisions that precede the real one."""
    kernel = build_kernel(GPSettings(), data.levels)
    starts = [(start.kernel, start.noise)] if start else []
    return learn(kernel, data.x, data.y[:, 0], starts=starts, tolerance=0.1)


class GPFamily(AbstractFamily):
    def variants(self, settings: GPSettings, shape: Shape) -> dict[str, GPSettings]:
        check_size(shape.rows)
        if settings.kernel is not None:
            choices = [(settings.kernel, False)]
        else:
            choices = [("matern52", False), ("rbf", True)]
            if shape.inputs <= 24 and shape.rows >= 10 * shape.inputs:
                choices.insert(0, (MULTISCALE, True))
        if not self.suits(shape):  # variants run side by side, each with a matrix of its own
            choices = choices[:1]
        return labelled(settings, choices)

    def suits(self, shape: Shape) -> bool:
        return shape.rows <= USUAL_ROWS

    def cost(self, settings: GPSettings, shape: Shape) -> float:
        learning = kernel_cost(settings, shape) * (0.02 + 6e-4 * min(shape.rows, 2000))
        factorisations = 8 if shape.rows <= EXACT_ROWS and not settings.warp else 1
        return shape.outputs * (learning + factorisations * 1e-11 * shape.rows**3)

    def fit(self, data: Dataset, settings: GPSettings, job: Job) -> GaussianProcess:
        return fitted(build_kernel(settings, data.levels), data, job)

    def state(self, model: GaussianProcess) -> Arrays:
        return {"x": model.x, **prefixed("outputs", named(model.outputs))}

    def restore(
        self, state: Arrays, settings: GPSettings, levels: tuple[int, ...]
    ) -> GaussianProcess:
        return restored(build_kernel(settings, levels), state)


def fitted(kernel: kernels.AbstractKernel, data: Dataset, job: Job) -> GaussianProcess:
    earlier = [_outputs(state, kernel) for state in filter(None, [*job.earlier, job.start])]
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
        return learn(kernel, one.x, one.y[:, 0], seed=job.seed, deadline=deadline, starts=starts)

    with blas_threads(1):
        learned = in_parallel(of_output, range(data.shape.outputs), deadline)
    return condition(
        [each.kernel for each in learned], [each.noise for each in learned], data.x, data.y
    )


def restored(kernel: kernels.AbstractKernel, state: Arrays) -> GaussianProcess:
    return GaussianProcess(state["x"], _outputs(state, kernel))


def _outputs(state: Arrays, kernel: kernels.AbstractKernel) -> Posterior:
    return filled(Posterior(kernel, *np.zeros((4, 1))), section("outputs", state))
