"""One exact process over the runs, their derivatives, and the runs of coarser simulators."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax import kernels
from emulax.data.dataset import Dataset, Shape
from emulax.kernels.aided import TAG, Fidelities, Slopes
from emulax.models.family import AbstractFamily, Job
from emulax.models.gp.building import build_kernel
from emulax.models.gp.family import GPFamily, check_size, fitted, labelled, restored
from emulax.models.gp.process import GaussianProcess
from emulax.settings.models import CokrigingSettings
from emulax.storage.arrays import Arrays
from emulax.uncertainty.model import AbstractModel, Moments


class Cokriging(AbstractModel):
    process: GaussianProcess
    tags: int = eqx.field(static=True)

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        return self.process.predict(jnp.pad(x, ((0, 0), (0, self.tags))))

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.process.deviations(np.pad(x, ((0, 0), (0, self.tags))), count, rng)


def _kernel(settings: CokrigingSettings, levels: tuple[int, ...]) -> kernels.AbstractKernel:
    kernel = build_kernel(settings, levels)
    if settings.fidelities:
        # A correction is often little more than an offset and a tilt.
        tilt = kernels.Columns(kernels.Linear(2.0), np.flatnonzero(np.equal(levels, 0)))
        corrections = [0.03 * kernel + 0.1 * tilt] * (len(settings.fidelities) - 1)
        kernel = Fidelities([*corrections, kernel])
    return Slopes(kernel) if settings.gradients else kernel


def _observations(data: Dataset) -> Dataset:
    """A row for each value and each derivative, with the tags that say which."""
    x, y = data.x, data.y
    if data.fidelity is not None:
        x = np.column_stack([x, TAG * data.fidelity])
    if data.slopes is not None:
        values = np.concatenate([y[:, None], data.slopes], axis=1)
        run, kind = np.nonzero(~np.isnan(values).all(axis=2))
        x, y = np.column_stack([x[run], TAG * kind]), values[run, kind]
    return Dataset(x, y, np.arange(len(x)), data.levels)


class CokrigingFamily(AbstractFamily):
    def variants(self, settings: CokrigingSettings, shape: Shape) -> dict[str, CokrigingSettings]:
        check_size(self._rows(settings, shape))
        names = [settings.kernel] if settings.kernel else ["rbf", "matern52"]
        return labelled(settings, [(name, False) for name in names])

    def suits(self, shape: Shape) -> bool:
        return False

    def _rows(self, settings: CokrigingSettings, shape: Shape) -> int:
        return shape.rows * (1 + shape.inputs * settings.gradients)

    def cost(self, settings: CokrigingSettings, shape: Shape) -> float:
        return 2 * GPFamily().cost(settings, shape._replace(rows=self._rows(settings, shape)))

    def fit(self, data: Dataset, settings: CokrigingSettings, job: Job) -> Cokriging:
        rows = _observations(data)
        process = fitted(_kernel(settings, data.levels), rows, job)
        return Cokriging(process, rows.shape.inputs - data.shape.inputs)

    def state(self, model: Cokriging) -> Arrays:
        return GPFamily().state(model.process)

    def restore(
        self, state: Arrays, settings: CokrigingSettings, levels: tuple[int, ...]
    ) -> Cokriging:
        process = restored(_kernel(settings, levels), state)
        return Cokriging(process, process.x.shape[2] - len(levels))
