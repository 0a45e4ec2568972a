"""What a model of fields answers, and what its family supplies. All is in encoded units."""

import abc
from typing import Any, NamedTuple

import equinox as eqx
from jaxtyping import Float

from emulax.data.fields.coder import Examples, Inputs
from emulax.data.fields.domains import Domain
from emulax.data.values import Values
from emulax.models.family import Job
from emulax.storage.arrays import Arrays


class Outputs(NamedTuple):
    """The variances are the model's own, and zero if it has none."""

    fields: Float[Values, "runs points channels"]
    field_variance: Float[Values, "runs points channels"]
    numbers: Float[Values, "runs numbers"]
    number_variance: Float[Values, "runs numbers"]


class Reach(NamedTuple):
    senses: bool = False
    """It reads the input fields at fixed sensors."""
    at_home: bool = False
    """It answers at the training points, from which others are interpolated."""
    fixed: bool = False
    """It refuses any other grid."""
    float64: bool = False


class AbstractFieldModel(eqx.Module):
    def prepare(self, domain: Domain) -> Any:
        """What all runs on these points share."""
        return None

    @abc.abstractmethod
    def predict(self, prepared: Any, inputs: Inputs, domain: Domain) -> Outputs:
        """Pure JAX, run by run."""


class Plan(NamedTuple):
    settings: Any
    """With nothing left `auto`."""
    examples: Examples
    seconds: float
    """Roughly, on two cores. It follows from sizes, never from the clock."""


class AbstractFieldFamily(abc.ABC):
    @abc.abstractmethod
    def reach(self, settings: Any) -> Reach: ...

    @abc.abstractmethod
    def plan(self, examples: Examples, settings: Any, seconds: float, epochs: float) -> Plan:
        """As much work as takes so long, but at most so many passes over the examples."""

    @abc.abstractmethod
    def fit(self, plan: Plan, job: Job) -> AbstractFieldModel: ...

    @abc.abstractmethod
    def state(self, model: Any) -> Arrays: ...

    @abc.abstractmethod
    def restore(
        self, state: Arrays, settings: Any, home: Domain, levels: tuple[int, ...], numbers: int
    ) -> AbstractFieldModel: ...
