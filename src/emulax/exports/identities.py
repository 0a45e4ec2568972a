"""Primitives that runtimes lack, or lack in float64, in terms of simpler ones."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array


def _near_zero(x: Array, series: Array, direct: Array) -> Array:
    return jnp.where(jnp.abs(x) < jnp.finfo(x.dtype).eps ** (1 / 3), series, direct)


def _atan2(y: Array, x: Array) -> Array:
    """A guess in float32, and a Newton step that cubes its error."""
    guess = jnp.arctan((y / jnp.where(x == 0, 1e-30, x)).astype(np.float32)).astype(x.dtype)
    guess += jnp.where(x < 0, jnp.where(y < 0, -np.pi, np.pi), 0)
    cos, sin = jnp.cos(guess), jnp.sin(guess)
    radius = x * cos + y * sin
    return guess + (y * cos - x * sin) / jnp.where(radius == 0, 1, radius)


def _cosine_of(x: Array) -> Array:
    return jnp.sqrt((1 - x) * (1 + x))


def _power(x: Array, y: int) -> Array:
    if y < 0:
        return 1 / _power(x, -y)
    return (
        jnp.ones_like(x) if y == 0 else x if y == 1 else _power(x, y // 2) * _power(x, y - y // 2)
    )


def _select(which: Array, *cases: Array) -> Array:
    """By a number, or among truth values."""
    if which.dtype == bool:
        return (which & cases[1]) | (~which & cases[0])
    return (
        cases[0]
        if len(cases) == 1
        else jnp.where(which < 1, cases[0], _select(which - 1, *cases[1:]))
    )


def _split(x: Array, sizes: Any, axis: int) -> list[Array]:
    ends = np.cumsum([0, *sizes]).tolist()
    return [jax.lax.slice_in_dim(x, a, b, axis=axis) for a, b in itertools.pairwise(ends)]


def _unstack(x: Array, axis: int) -> list[Array]:
    return [jax.lax.index_in_dim(x, place, axis, keepdims=False) for place in range(x.shape[axis])]


def _cumsum(x: Array, axis: int, reverse: bool) -> Array:
    ones = (np.tril if reverse else np.triu)(np.ones((x.shape[axis],) * 2, x.dtype))
    return jnp.moveaxis(jnp.moveaxis(x, axis, -1) @ ones, -1, axis)


def _scan(*operands: Array, jaxpr: Any, length: int, reverse: bool, **layout: Any) -> list[Array]:
    """Unrolled."""
    from jax.extend.core import jaxpr_as_fun

    shapes = [each.aval.shape for each in getattr(jaxpr, "jaxpr", jaxpr).invars]
    whole = sum(each.shape == shape for each, shape in zip(operands, shapes, strict=True))
    fixed = layout["num_consts"] if "num_consts" in layout else len(layout["ft_in"].unpack()[0])
    carried, steps = list(operands[fixed:whole]), []
    for step in range(length)[:: -1 if reverse else 1]:
        found = jaxpr_as_fun(jaxpr)(
            *operands[:fixed], *carried, *(x[step] for x in operands[whole:])
        )
        carried, steps = found[: len(carried)], [*steps, found[len(carried) :]]
    return [*carried, *map(jnp.stack, zip(*steps[:: -1 if reverse else 1], strict=True))]


IDENTITIES: dict[str, Callable[..., Any]] = {
    "square": lambda x: x * x,
    "integer_pow": _power,
    "rsqrt": lambda x: 1 / jnp.sqrt(x),
    "exp2": lambda x: jnp.exp(np.log(2) * x),
    "expm1": lambda x: _near_zero(x, x + x * x / 2, jnp.exp(x) - 1),
    "log1p": lambda x: _near_zero(x, x - x * x / 2, jnp.log(1 + x)),
    "tan": lambda x: jnp.sin(x) / jnp.cos(x),
    "sinh": lambda x: (jnp.expm1(x) - jnp.expm1(-x)) / 2,
    "cosh": lambda x: (jnp.exp(x) + jnp.exp(-x)) / 2,
    "asinh": lambda x: jnp.sign(x) * jnp.log(jnp.abs(x) + jnp.sqrt(x * x + 1)),
    "acosh": lambda x: jnp.log(x + jnp.sqrt(x * x - 1)),
    "atanh": lambda x: (jnp.log1p(x) - jnp.log1p(-x)) / 2,
    "atan2": _atan2,
    "atan": lambda x: _atan2(x, jnp.ones_like(x)),
    "asin": lambda x: _atan2(x, _cosine_of(x)),
    "acos": lambda x: _atan2(_cosine_of(x), x),
    "erf": lambda x: jax.lax.erf(x.astype(np.float32)).astype(x.dtype),
    "erfc": lambda x: 1 - jax.lax.erf(x),
    "rem": lambda x, y: x - y * jnp.sign(x / y) * jnp.floor(jnp.abs(x / y)),
    "ne": lambda x, y: ~(x == y),
    "is_finite": lambda x: jnp.abs(x) < np.inf,
    "clamp": lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high),
    "select_n": _select,
    "stack": lambda *xs, axis: jnp.concatenate([jnp.expand_dims(x, axis) for x in xs], axis),
    "split": _split,
    "unstack": _unstack,
    "cumsum": _cumsum,
    "scan": _scan,
    "optimization_barrier": lambda *xs: list(xs),
}
