"""Any family for tables as a family for fields, through principal components of both sides."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from emulax.data.basis import MOST_MODES, Basis
from emulax.data.dataset import Dataset, Shape
from emulax.data.fields.coder import Examples, Inputs
from emulax.data.fields.domains import Domain
from emulax.data.fields.runs import chunks
from emulax.data.gaps import filled
from emulax.data.splits import sample
from emulax.data.values import Values, namespace
from emulax.errors import InputError
from emulax.models.family import AbstractFamily, Job
from emulax.models.fields import AbstractFieldFamily, AbstractFieldModel, Outputs, Plan, Reach
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import named, rebuilt
from emulax.uncertainty.model import AbstractModel
from emulax.uncertainty.precision import for_float32

_BASIS_ROWS = 500


class Reduction(eqx.Module):
    input_centre: Float[np.ndarray, " sensed"]
    projection: Float[np.ndarray, "sensed components"]
    centre: Float[np.ndarray, "points channels"]
    modes: Float[np.ndarray, "modes values"]
    truncation: Float[np.ndarray, " values"]

    def features(self, inputs: Inputs) -> Values:
        flat = inputs.fields.reshape(len(inputs.fields), -1)
        components = (flat - self.input_centre) @ self.projection
        return namespace(flat).concatenate([inputs.scalars, components], axis=1)

    def coefficients(self, fields: np.ndarray, known: np.ndarray) -> np.ndarray:
        """By least squares on each run's known values, with a unit prior where they say little."""
        anomalies = ((fields - self.centre) * known).reshape(len(fields), -1)
        masks = known[:1] if (known == known[0]).all() else known
        normal = np.stack([self.modes * mask.ravel() @ self.modes.T for mask in masks])
        noise = (
            (np.median(self.truncation) if self.modes.size else 0)
            + 1e-14 * np.sum(self.modes**2)
            + 1e-200
        )
        normal += noise * np.eye(len(self.modes))
        return np.linalg.solve(normal, (anomalies @ self.modes.T)[..., None])[..., 0]


class ReducedModel(AbstractFieldModel):
    reduction: Reduction
    model: AbstractModel
    """Of the coefficients, then the scalar outputs."""

    def predict(self, prepared: None, inputs: Inputs, domain: Domain) -> Outputs:
        def moments(x: jax.Array) -> jax.Array:
            predicted = jax.tree.map(jnp.asarray, self.model).predict(x)
            return jnp.stack([predicted.mean, predicted.variance], axis=1)

        own = self.reduction
        both = (moments if jax.enable_x64.value else for_float32(moments))(own.features(inputs))
        (mean, variance), count = both.swapaxes(0, 1), len(own.modes)
        shape = len(mean), *own.centre.shape
        return Outputs(
            own.centre + (mean[:, :count] @ own.modes).reshape(shape),
            (variance[:, :count] @ own.modes**2 + own.truncation).reshape(shape),
            mean[:, count:],
            variance[:, count:],
        )


def _principal(values: np.ndarray, size: int | None) -> tuple[np.ndarray, Basis]:
    """The mean and basis of runs by values. NaN is unknown; what no run knows has no part."""
    seen = np.flatnonzero(~np.isnan(values).all(axis=0))
    (centre, truncation), (whole, doubt) = np.zeros((2, values.shape[1])), filled(values[:, seen])
    centre[seen] = whole.mean(axis=0)
    if not np.any(np.abs(whole - centre[seen]) > 1e-6):  # no more than rounding
        return centre, Basis(np.zeros((0, len(centre))), truncation)
    basis = Basis.fit(whole - centre[seen], size and min(size, len(values) - 1))[0]
    modes = np.zeros((len(basis.modes), len(centre)))
    modes[:, seen], truncation[seen] = basis.modes, basis.truncation + doubt
    return centre, Basis(modes, truncation)


def reduction_of(examples: Examples, size: int | None) -> Reduction:
    some = examples.sample(_BASIS_ROWS)
    count, fields = len(some.fields), np.where(some.emphasis > 0, some.fields, np.nan).astype(float)
    input_centre, inputs = _principal(some.inputs.fields.reshape(count, -1).astype(float), None)
    centre, basis = _principal(fields.reshape(count, -1), size)
    # Distances between fields are kept, as a kernel's first guess at what is near.
    lengths = np.linalg.norm(inputs.modes, axis=1)
    projection = inputs.modes.T / lengths * np.sqrt(len(lengths) / max(np.sum(lengths**2), 1e-300))
    return Reduction(
        input_centre, projection, centre.reshape(fields.shape[1:]), basis.modes, basis.truncation
    )


@dataclass(frozen=True)
class ReducedFamily(AbstractFieldFamily):
    family: AbstractFamily

    def reach(self, settings: Any) -> Reach:
        return Reach(senses=True, at_home=True, float64=True)

    def plan(self, examples: Examples, settings: Any, seconds: float, epochs: float) -> Plan:
        """Its quickest variant, on as many examples as time allows."""
        one = examples.read(examples.rows[:1])
        inputs = len(examples.levels) + min(one.inputs.fields.size, MOST_MODES)

        def planned(count: int) -> Plan:
            modes = min(one.fields.size, settings.basis or MOST_MODES, count)
            shape = Shape(count, inputs, modes + one.numbers.size)
            variants = self.family.variants(settings, shape).values()
            chosen = min(variants, key=lambda each: self.family.cost(each, shape))
            bases = (
                2e-10 * min(count, _BASIS_ROWS) ** 2 * (one.fields.size + one.inputs.fields.size)
            )
            rows = examples.rows[sample(len(examples.rows), count, np.random.default_rng(0))]
            return Plan(
                chosen, examples._replace(rows=rows), self.family.cost(chosen, shape) / 2 + bases
            )

        count = min(len(examples.rows), 12_000)
        while planned(count).seconds > seconds and count > 100:
            count = int(0.8 * count)
        return planned(count)

    def fit(self, plan: Plan, job: Job) -> ReducedModel:
        examples = plan.examples
        reduction, x, y = reduction_of(examples, plan.settings.basis), [], []
        for rows in chunks(examples.rows, reduction.centre.size + len(reduction.input_centre)):
            each = examples.read(rows)
            x.append(reduction.features(each.inputs))
            y.append(
                np.hstack([reduction.coefficients(each.fields, each.emphasis > 0), each.numbers])
            )
        x, y = np.vstack(x), np.vstack(y)
        if not x.size or not y.size:
            raise InputError("The runs' inputs, or their outputs, are all the same.")
        data = Dataset(x, y, np.arange(len(x)), _levels(examples.levels, reduction))
        return ReducedModel(reduction, self.family.fit(data, plan.settings, job))

    def state(self, model: ReducedModel) -> Arrays:
        own = prefixed("reduction", named(model.reduction))
        return own | prefixed("model", self.family.state(model.model))

    def restore(
        self, state: Arrays, settings: Any, home: Domain, levels: tuple[int, ...], numbers: int
    ) -> ReducedModel:
        reduction = rebuilt(Reduction, section("reduction", state))
        model = self.family.restore(section("model", state), settings, _levels(levels, reduction))
        return ReducedModel(reduction, model)


def _levels(levels: tuple[int, ...], reduction: Reduction) -> tuple[int, ...]:
    return levels + (0,) * reduction.projection.shape[1]
