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
