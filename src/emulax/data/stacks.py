"""Like-shaped modules as one, whose arrays have a further first axis."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import numpy as np


def map_arrays(function: Callable[..., Any], *trees: Any) -> Any:
    """Map over the arrays of trees that may hold other things too, such as activations."""
    return jax.tree.map(
        lambda *leaves: function(*leaves) if eqx.is_array(leaves[0]) else leaves[0], *trees
    )


def stack(trees: Sequence[Any]) -> Any:
    """Give the arrays of like-shaped models a first axis, as an ensemble's members have."""
    return map_arrays(lambda *leaves: np.stack(leaves), *trees)


def member(stacked: Any, index: int) -> Any:
    """One model out of a stack."""
    return map_arrays(lambda leaf: leaf[index], stacked)
