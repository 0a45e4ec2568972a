"""Work out the operations whose operands are all constant."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from emulax.exports.graph import Unsupported


def _broadcast(x: np.ndarray, shape: Any, broadcast_dimensions: Any, **_: Any) -> np.ndarray:
    added = [axis for axis in range(len(shape)) if axis not in broadcast_dimensions]
    return np.broadcast_to(np.expand_dims(x, added), shape)


def _slice(x: np.ndarray, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return x[*map(slice, start_indices, limit_indices, strides or [1] * x.ndim)]


_UFUNCS: dict = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "exp": np.exp,
}
_UFUNCS |= {"log": np.log, "sqrt": np.sqrt, "max": np.maximum, "min": np.minimum, "eq": np.equal}
_IN_NUMPY: dict[str, Callable[..., Any]] = {
    **{name: lambda *x, own=own, **_: own(*x) for name, own in _UFUNCS.items()},
    "broadcast_in_dim": _broadcast,
    "slice": _slice,
    "squeeze": lambda x, dimensions: x.squeeze(dimensions),
    "transpose": lambda x, permutation: x.transpose(permutation),
    "convert_element_type": lambda x, new_dtype, **_: x.astype(new_dtype),
}
"""The commonest, as JAX would compile each for each shape."""


def folded(equation: Any, *operands: Any) -> list[np.ndarray]:
    primitive, options = equation.primitive, equation.params
    if any(
        jax.dtypes.issubdtype(each.aval.dtype, jax.dtypes.extended) for each in equation.outvars
    ):
        raise Unsupported
    with np.errstate(all="ignore"):
        found = _IN_NUMPY.get(primitive.name, primitive.bind)(*operands, **options)
    return list(map(np.asarray, found if primitive.multiple_results else [found]))
