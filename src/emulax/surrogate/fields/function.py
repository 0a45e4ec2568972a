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
from emulax.surrogate.fields.forecast import Answer, Forecaster, steepness_of
from emulax.surrogate.function import arguments, check_precision, too_fine


def shape_of(variable: Variable, home: Domain) -> tuple[int, ...]:
    channels = [variable.channels] * (variable.channels > 0)
    return (*home.shape, *channels) if variable.kind == "field" else ()


def given_fields(schema: Schema, stepping: bool) -> list[Variable]:
    """The input fields, and then the state of a trajectory."""
    return [each for each in schema.inputs + schema.outputs * stepping if each.kind == "field"]


def answers(
    forecaster: Forecaster, x: Array, fields: Array, *, single: bool = False
) -> list[Answer]:
    """From runs by numbers, and runs by points by channels. With `single`, in float32 inside."""
    coder, model, home = forecaster.coder, forecaster.model, forecaster.coder.home
    inputs = coder.inputs(x, fields, home, coder.hole[None], senses=forecaster.reach.senses)
    with jax.enable_x64(jax.enable_x64.value and not single):
        inputs = jax.tree.map(lambda each: each.astype(float), inputs)
        own = jax.tree.map(jnp.asarray, model) if not forecaster.reach.float64 else model
        outputs = own.predict(own.prepare(home), inputs, home)
    outputs = jax.tree.map(lambda each: jnp.asarray(each, float), outputs)
    mean, variance = coder.decoded(outputs.fields, outputs.field_variance, home)
    mean += fields[..., -mean.shape[-1] :] if coder.stepping else 0
    mean = jnp.where(coder.hole[:, None], jnp.nan, mean)[:, None]
    variance, gap = variance[:, None] * coder.targets.scale**2, np.zeros((1, 1, 1, mean.shape[-1]))
    numbers = (
        coder.numbers.decode(outputs.numbers),
        outputs.number_variance * coder.numbers.scale**2,
    )
    return forecaster.by_output(x, mean, variance, steepness_of(mean, home), gap, *numbers, home)


def means(forecaster: Forecaster, x: Array, fields: Array) -> dict[str, Array]:
    pairs = zip(forecaster.outputs, answers(forecaster, x, fields), strict=True)
    home = forecaster.coder.home
    return {each.name: own.mean.reshape(len(x), *shape_of(each, home)) for each, own in pairs}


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
    given = given_fields(schema, coder.stepping)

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
