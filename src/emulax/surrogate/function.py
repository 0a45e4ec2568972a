"""A surrogate's means as a JAX function, float64 inside whatever the caller's precision."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.custom_batching import custom_vmap
from jaxtyping import Array

from emulax.data.queries import codes, find_columns
from emulax.data.readers import read_table
from emulax.data.readers.naming import units_in
from emulax.data.schema import Schema
from emulax.data.table import Table
from emulax.errors import InputError, listed, suggestion
from emulax.surrogate.pipeline import Pipeline

_FLOAT32_SHARE = 1e-4
"""The most that rounding to float32 may move a variable, as a share of its spread."""

OnRows = Callable[[Array], Array]


def as_function(
    pipeline: Pipeline, schema: Schema
) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
    def means(x: Array) -> Array:
        return jax.tree.map(jnp.asarray, pipeline).answer(x).mean

    wide, narrow = jax.jit(means), _for_float32(means)
    too_fine = _too_fine(pipeline, schema)

    def function(inputs: Mapping[str, Any]) -> dict[str, Array]:
        if too_fine and not jax.enable_x64.value:
            raise InputError(
                f"float32 cannot resolve the variation of {listed(map(repr, too_fine))}. Call "
                "this function inside `with jax.enable_x64(True):`, with float64 inputs."
            )
        columns = []
        header = Table(dict.fromkeys(inputs, np.zeros(0)), units=units_in(inputs))
        for variable, name in zip(schema.inputs, find_columns(header, schema.inputs), strict=True):
            if name is None:
                hint = suggestion(variable.name, inputs) if inputs else ""
                raise InputError(f"The input {variable.name!r} is missing. {hint}")
            value = inputs[name]
            if variable.kind == "category":
                if isinstance(value, Tracer):
                    raise InputError(
                        f"{variable.name!r} is a category, so its label must be a constant, not an "
                        "argument of a jitted or differentiated function."
                    )
                table = read_table({variable.name: np.ravel(value)})
                value = codes(table, variable.name, variable.labels, ()).reshape(np.shape(value))
            columns.append(jnp.asarray(value, float))
        x = jnp.stack(jnp.broadcast_arrays(*columns), axis=-1)
        y = (wide if jax.enable_x64.value else narrow)(x.reshape(-1, len(columns)))
        return {each.name: y[:, i].reshape(x.shape[:-1]) for i, each in enumerate(schema.outputs)}

    return function


def _too_fine(pipeline: Pipeline, schema: Schema) -> list[str]:
    coarse, limits = [], np.finfo(np.float32)
    for scaler, variables in ((pipeline.inputs, schema.inputs), (pipeline.outputs, schema.outputs)):
        low, high = scaler.decode(np.array([[-1.0], [1.0]]))
        size, spread = np.maximum(abs(low), abs(high)), (high - low) / 2
        lost = np.maximum(limits.eps / 2 * size, limits.tiny) > _FLOAT32_SHARE * spread
        bad = (lost & (spread > 1e-90)) | (size > 1e-3 * float(limits.max))
        coarse += [variable.name for variable, flag in zip(variables, bad, strict=True) if flag]
    return coarse


def _for_float32(function: OnRows) -> OnRows:
    """Wrap a float64 function of independent rows, so that a float32 caller can transform it.

    JAX would retrace it outside the float64 scope for `vmap` and for the backward pass. So
    batching becomes more rows, and a derivative is a Jacobian, itself wrapped in this way.
    """
    compiled = jax.jit(function)

    @custom_vmap
    def scoped(x: Array) -> Array:
        with jax.enable_x64(True):
            return compiled(x.astype(jnp.float64)).astype(jnp.float32)

    @scoped.def_vmap
    def _(size: int, batched: list[bool], x: Array) -> tuple[Array, bool]:
        y = scoped(x.reshape(-1, x.shape[-1]))
        return y.reshape(*x.shape[:2], *y.shape[1:]), True

    def jacobian(x: Array) -> Array:
        return jax.jacfwd(lambda shift: function(x + shift))(jnp.zeros(x.shape[1]))

    derivative = functools.cache(lambda: _for_float32(jacobian))  # built when first needed
    differentiable = jax.custom_jvp(lambda x: scoped(x))

    @differentiable.defjvp
    def _(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        slopes = derivative()(*primals)
        return differentiable(*primals), jnp.einsum("r...i,ri->r...", slopes, *tangents)

    return differentiable
