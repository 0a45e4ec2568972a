"""What every surrogate's JAX function checks of its arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jaxtyping import Array

from emulax.data.encoders import Scaler
from emulax.data.queries import codes, find_columns
from emulax.data.readers import read_table
from emulax.data.readers.naming import units_in
from emulax.data.schema import Variable
from emulax.data.table import Table
from emulax.errors import InputError, listed, suggestion

_FLOAT32_SHARE = 1e-4
"""The most that rounding to float32 may move a variable, as a share of its spread."""


def arguments(inputs: Mapping[str, Any], variables: Sequence[Variable]) -> list[Array]:
    """Each variable's array, found by name. A category's label becomes its position."""
    columns = []
    header = Table(dict.fromkeys(inputs, np.zeros(0)), units=units_in(inputs))
    for variable, name in zip(variables, find_columns(header, variables), strict=True):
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
    return columns


def spanning(values: np.ndarray) -> Scaler:
    return Scaler.fit(values, np.ones(values.shape[1]))


def too_fine(scaler: Scaler, variables: Sequence[Variable]) -> list[str]:
    """Of the variables, one for each column of the scaler, those that float32 cannot carry."""
    limits = np.finfo(np.float32)
    low, high = scaler.decode(np.array([[-1.0], [1.0]]))
    size, spread = np.maximum(abs(low), abs(high)), (high - low) / 2
    lost = np.maximum(limits.eps / 2 * size, limits.tiny) > _FLOAT32_SHARE * spread
    bad = (lost & (spread > 1e-90)) | (size > 1e-3 * float(limits.max))
    return [variable.name for variable, flag in zip(variables, bad, strict=True) if flag]


def check_precision(coarse: list[str]) -> None:
    if coarse and not jax.enable_x64.value:
        raise InputError(
            f"float32 cannot resolve the variation of {listed(map(repr, dict.fromkeys(coarse)))}. "
            "Call this function inside `with jax.enable_x64(True):`, with float64 inputs."
        )
