"""Write and run StableHLO, as `jax.export` serialises it."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from emulax.exports.summaries import Signature


def written(signature: Signature) -> bytes:
    [rows] = jax.export.symbolic_shape("rows")
    shapes = {
        variable.name: jax.ShapeDtypeStruct((rows, *shape), np.int32 if variable.labels else float)
        for variable, shape in signature.inputs.items()
    }

    def of_row(inputs: dict[str, Any]) -> dict[str, Any]:
        def value(variable: Any) -> Any:
            own = inputs[variable.name]
            known = (own >= 0) & (own < len(variable.labels))
            return jax.numpy.where(known, own.astype(float), np.nan) if variable.labels else own

        return dict(signature.function(*map(value, signature.inputs)))

    with jax.enable_x64(True):
        return bytes(jax.export.export(jax.jit(jax.vmap(of_row)))(shapes).serialize())


def opened(content: bytes) -> Callable[[dict[str, np.ndarray]], dict[str, Any]]:
    function = jax.export.deserialize(bytearray(content))

    def call(inputs: dict[str, np.ndarray]) -> dict[str, Any]:
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, function.call(inputs))

    return call
