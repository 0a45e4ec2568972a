"""Sparse processes as a family; and infinite networks, which are exact or sparse by their size."""

from dataclasses import replace
from typing import Any

import numpy as np

from emulax.data.dataset import Dataset, Shape
from emulax.models.family import AbstractFamily, Job
from emulax.models.gp import sparse
from emulax.models.gp.building import build_kernel
from emulax.models.gp.collapsed import Bounds
from emulax.models.gp.family import USUAL_ROWS, GPFamily, kernel_cost, labelled
from emulax.models.gp.sparse import SparsePosterior, SparseProcess
from emulax.settings.models import NNGPSettings, SparseGPSettings
from emulax.storage.arrays import Arrays
from emulax.storage.trees import filled
from emulax.training import member
from emulax.training.cores import one_blas_thread
from emulax.uncertainty.model import AbstractModel


class SparseFamily(AbstractFamily):
    def variants(self, settings: SparseGPSettings, shape: Shape) -> dict[str, SparseGPSettings]:
        settings = replace(settings, most_inducing=settings.most_inducing or sparse.MOST_INDUCING)
        if settings.kernel is not None:
            return labelled(settings, [(settings.kernel, False)])
        return labelled(settings, [("rbf", True), ("matern52", False)])

    def suits(self, shape: Shape) -> bool:
        return shape.rows > USUAL_ROWS

    def cost(self, settings: SparseGPSettings, shape: Shape) -> float:
        count = min(settings.inducing or settings.most_inducing or 0, shape.rows)
        passes = shape.rows + 25 * min(shape.rows, 16 * count)
        per_pair = 5e-11 * count + 4e-9 * kernel_cost(settings, shape)
        return shape.outputs * (0.5 + passes * count * per_pair)

    @one_blas_thread
    def fit(self, data: Dataset, settings: SparseGPSettings, job: Job) -> SparseProcess:
        kernel = build_kernel(settings, data.levels)
        earlier = [
            self.restore(state, settings, data.levels).outputs
            for state in [*job.earlier, job.start][:1]
            if state
        ]

        def of_output(column: int) -> SparsePosterior:
            one = data.output(column)
            if len(one) == 0 or np.ptp(one.y) == 0:
                return sparse.condition(kernel, 1e-3, data.x[:1], data.x[:1], np.zeros(1))
            starts = (member(each, column) for each in earlier if column < len(each.noise))
            return sparse.learn(
                kernel,
                one.x,
                one.y[:, 0],
                inducing=settings.inducing,
                most=settings.most_inducing or sparse.MOST_INDUCING,
                selection=settings.selection,
                seed=job.seed,
                deadline=job.deadline.share(0.7 / (data.shape.outputs - column)),
                start=next(starts, None),
            )

        return sparse.joined([of_output(column) for column in range(data.shape.outputs)])

    def restore(self, state: Arrays, settings: Any, levels: tuple[int, ...]) -> SparseProcess:
        skeleton = SparsePosterior(build_kernel(settings, levels), *np.zeros((5, 1)), Bounds(0, 0))
        return filled(SparseProcess(skeleton), state)

    def notes(self, model: SparseProcess) -> list[str]:
        gaps = np.subtract(model.outputs.bounds.upper, model.outputs.bounds.lower)
        count = np.count_nonzero(model.outputs.weights[gaps.argmax()])
        return [
            f"The bounds are up to {gaps.max():,.1f} nats apart, with {count:,} inducing points."
        ]


class NNGPFamily(AbstractFamily):
    def _by(self, is_sparse: bool | None) -> AbstractFamily:
        return SparseFamily() if is_sparse else GPFamily()

    def variants(self, settings: NNGPSettings, shape: Shape) -> dict[str, NNGPSettings]:
        settings = settings.decided(shape.rows > USUAL_ROWS)
        build_kernel(settings, (0,) * shape.inputs)  # what is not for tables fails at once
        return {
            f"{'sparse ' * bool(own.sparse)}{own.activation} {name}": each
            for own in settings.activations
            for name, each in self._by(own.sparse).variants(own, shape).items()
        }

    def suits(self, shape: Shape) -> bool:
        return False

    def cost(self, settings: NNGPSettings, shape: Shape) -> float:
        return self._by(settings.sparse).cost(settings, shape)

    def fit(self, data: Dataset, settings: NNGPSettings, job: Job) -> AbstractModel:
        return self._by(settings.sparse).fit(data, settings, job)

    def state(self, model: AbstractModel) -> Arrays:
        return self._by(isinstance(model, SparseProcess)).state(model)

    def restore(self, state: Arrays, settings: Any, levels: tuple[int, ...]) -> AbstractModel:
        return self._by(settings.sparse).restore(state, settings, levels)

    def notes(self, model: AbstractModel) -> list[str]:
        return self._by(isinstance(model, SparseProcess)).notes(model)
