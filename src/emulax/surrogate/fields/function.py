"""A field surrogate's means, on its training points, as a JAX function."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.fields.domains import Domain
from emulax.data.schema import Schema, Variable
from emulax.errors import InputError
from emulax.surrogate.fields.forecast import Forecaster, channels_of
from emulax.surrogate.function import arguments, check_precision, too_fine


def shape_of(variable: Variable, home: Domain) -> tuple[int, ...]:
    channels = [variable.channels] * (variable.channels > 0)
    return (*home.shape, *channels) if variable.kind == "field" else ()


def means(forecaster: Forecaster, x: Array, fields: Array) -> dict[str, Array]:
    """From runs by numbers, and runs by points by channels."""
    coder, model, home = forecaster.coder, forecaster.model, forecaster.coder.home
    own = jax.tree.map(jnp.asarray, model) if not forecaster.reach.float64 else model
    inputs = coder.inputs(x, fields, home, coder.hole[None], senses=forecaster.reach.senses)
    outputs = own.predict(own.prepare(home), inputs, home)
    mean = coder.decoded(outputs.fields, outputs.field_variance, home)[0]
    mean += fields[..., -mean.shape[-1] :] if coder.stepping else 0
    mean = jnp.where(coder.hole[:, None], jnp.nan, mean)
    numbers = coder.numbers.decode(outputs.numbers)
    return {
        each.name: (mean if each.kind == "field" else numbers)[..., own].reshape(
            len(x), *shape_of(each, home)
        )
        for each, own in channels_of(forecaster.outputs)
    }


def as_function(
    forecaster: Forecaster, schema: Schema
) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
    coder, home = forecaster.coder, forecaster.coder.home
    if coder.moving:
        raise InputError(
            "A model whose geometry changes has no fixed points for a function. Use predict."
        )
    scalars = schema.scalars
    results = [each for each in schema.outputs if each.kind == "field"]
    given = [each for each in schema.inputs if each.kind == "field"] + results * coder.stepping

    def by_channel(fields: list[Variable]) -> list[Variable]:
        return [each for each in fields for _ in range(max(each.channels, 1))]

    roles = (coder.scalars, scalars.inputs), (coder.fields, by_channel(given))
    roles += (coder.targets, by_channel(results)), (coder.numbers, scalars.outputs)
    coarse = [name for each in roles for name in too_fine(*each)]
    compiled = jax.jit(functools.partial(means, forecaster))

    def function(inputs: Mapping[str, Any]) -> dict[str, Array]:
        check_precision(coarse)
        variables = [*scalars.inputs, *given]
        shapes, leads = [shape_of(each, home) for each in variables], []
        pairs = list(zip(arguments(inputs, variables), shapes, strict=True))
        for variable, (array, own) in zip(variables, pairs, strict=True):
            leads.append(array.shape[: max(array.ndim - len(own), 0)])
            if array.shape != leads[-1] + own:
                raise InputError(
                    f"{variable.name!r} must end in the shape {own}, and has {array.shape}."
                )
        lead = np.broadcast_shapes(*leads)
        runs = int(np.prod(lead))
        flat = [
            jnp.broadcast_to(array, lead + own).reshape(runs, home.size if own else 1, -1)
            for array, own in pairs
        ]
        count = len(scalars.inputs)
        x = jnp.concatenate([jnp.zeros((runs, 1, 0)), *flat[:count]], axis=-1)[:, 0]
        fields = jnp.concatenate([jnp.zeros((runs, home.size, 0)), *flat[count:]], axis=-1)
        found = compiled(x, fields)
        return {v.name: found[v.name].reshape(lead + shape_of(v, home)) for v in schema.outputs}

    return function
