"""A table surrogate's means as a JAX function, float64 inside whatever the caller's precision."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from emulax.data.schema import Schema
from emulax.surrogate.function import arguments, check_precision, too_fine
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.uncertainty.precision import for_float32


def as_function(
    pipeline: Pipeline, schema: Schema
) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
    def means(x: Array) -> Array:
        return jax.tree.map(jnp.asarray, pipeline).answer(x).mean

    wide, narrow = jax.jit(means), for_float32(means)
    coarse = too_fine(pipeline.inputs, schema.inputs) + too_fine(pipeline.outputs, schema.outputs)

    def function(inputs: Mapping[str, Any]) -> dict[str, Array]:
        check_precision(coarse)
        x = jnp.stack(jnp.broadcast_arrays(*arguments(inputs, schema.inputs)), axis=-1)
        y = (wide if jax.enable_x64.value else narrow)(x.reshape(-1, x.shape[-1]))
        return {each.name: y[:, i].reshape(x.shape[:-1]) for i, each in enumerate(schema.outputs)}

    return function
