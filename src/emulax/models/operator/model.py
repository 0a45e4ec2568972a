"""An operator network between encoded runs: scalars and fields in, fields and scalars out."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from emulax.data.fields.coder import Example, Inputs
from emulax.data.fields.domains import Domain, Grid
from emulax.data.values import one_hot
from emulax.models.fields import AbstractFieldModel, Outputs
from emulax.nn.operators import AbstractOperator


class Head(eqx.Module):
    """Scalar inputs become constant channels, and scalar outputs are means of channels."""

    network: AbstractOperator
    levels: tuple[int, ...] = eqx.field(static=True)
    numbers: int = eqx.field(static=True)
    senses: bool = eqx.field(static=True)

    def __call__(self, prepared: Any, inputs: Inputs, domain: Domain) -> tuple[Array, Array]:
        domain, runs = inputs.points or domain, len(inputs.fields)
        scalars = one_hot(jnp.asarray(inputs.scalars), self.levels)
        if self.senses:
            x = jnp.hstack([scalars, inputs.fields.reshape(runs, -1)])
        else:
            spread = jnp.broadcast_to(scalars[:, None], (runs, domain.size, scalars.shape[1]))
            x = jnp.concatenate([spread, inputs.fields], axis=-1)
            x = x.reshape(runs, *domain.shape, x.shape[-1])
        y = self.network.apply(prepared, x, domain).reshape(runs, domain.size, -1)
        fields, pooled = jnp.split(y, [y.shape[-1] - self.numbers], axis=-1)
        return fields, jnp.sum(pooled * domain.weights[..., None], axis=1)


class OperatorModel(AbstractFieldModel):
    heads: Head
    """A stack, with the members first."""

    def prepare(self, domain: Domain) -> Any:
        return jax.lax.map(lambda head: head.network.prepare(domain), self.heads)

    def predict(self, prepared: Any, inputs: Inputs, domain: Domain) -> Outputs:
        """The members take turns in a loop, so that compiling does not grow with their number."""
        pairs = self.heads, prepared
        fields, numbers = jax.lax.map(lambda own: own[0](own[1], inputs, domain), pairs)
        return Outputs(
            fields.mean(axis=0), fields.var(axis=0), numbers.mean(axis=0), numbers.var(axis=0)
        )


class Learner(NamedTuple):
    """What is trained. Only the head learns."""

    head: Head
    domain: Domain
    slope_weight: Array
    prepared: Any = None


def frozen(learner: Learner) -> tuple:
    return learner.domain, learner.slope_weight, *learner.head.network.given()


def prepare(learner: Learner) -> Learner:
    return learner._replace(prepared=learner.head.network.prepare(learner.domain))


def relative_loss(learner: Learner, batch: Example, key: Array) -> Float[Array, " runs"]:
    """Each channel's relative L2 error. On a grid that of its slopes counts too, as in H1."""
    domain, slope_weight = jax.lax.stop_gradient((learner.domain, learner.slope_weight))
    fields, numbers = learner.head(learner.prepared, batch.inputs, domain)
    errors = (fields - batch.fields) * batch.emphasis
    squares = jnp.mean(errors**2, axis=1) + slope_weight * squared_slopes(errors, domain)
    return jnp.sqrt(jnp.hstack([squares, (numbers - batch.numbers) ** 2]) + 1e-12).mean(axis=1)


def squared_slopes(values: Any, domain: Domain) -> Any:
    """The mean squared difference between neighbours, by run and channel. Zero without a grid."""
    xp, total = values.__array_namespace__(), 0 * values[:, 0]
    if isinstance(domain, Grid):
        shaped = values.reshape(len(values), *domain.shape, values.shape[-1])
        space = tuple(range(1, shaped.ndim - 1))
        for axis in (axis for axis in space if shaped.shape[axis] > 3):
            total += xp.mean(xp.diff(shaped, axis=axis) ** 2, axis=space)
    return total
