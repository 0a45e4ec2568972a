"""Keep XLA from working the same array out again at each use."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array


def fenced(arrays: Any, number: Array) -> Any:
    """The same arrays, unless `number` is NaN. XLA cannot fuse across this, as it does across its
    own barrier, and so cannot work them out again at each use, ten times slower."""
    return jax.lax.cond(
        jnp.isnan(number), lambda: jax.tree.map(jnp.negative, arrays), lambda: arrays
    )


def once(value: Array, one: Array) -> Array:
    """Cheaper than a fence: XLA keeps a quotient that is used many times. `one` is all ones."""
    return value / one
