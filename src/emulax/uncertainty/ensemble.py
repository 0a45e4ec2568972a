"""A stack of any networks as one, and the loss that trains its members jointly."""

import functools
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from emulax.training.steps import Loss


def of_members(networks: Any, x: Array, *, own: bool = False) -> Float[Array, "rows members ..."]:
    """Each member's outputs. With `own`, the second axis of `x` has an input for each."""
    call = eqx.filter_vmap(lambda each, x: each(x), in_axes=(eqx.if_array(0), 1 if own else None))
    return call(networks, x).swapaxes(0, 1)


def class_loss(network: Any, batch: tuple[Array, Array], key: Array) -> Float[Array, " rows"]:
    return optax.softmax_cross_entropy_with_integer_labels(network(batch[0]), batch[1])


@functools.cache
def joint_class_loss(dropout: float = 0.0, own: bool = False) -> Loss:
    """Of the members' mean logits. Each sits a row out with the chance `dropout`, but never all."""

    def loss(networks: Any, batch: tuple[Array, Array], key: Array) -> Array:
        logits = of_members(networks, batch[0], own=own)
        luck = jax.random.uniform(key, logits.shape[:2])
        present = (luck >= jnp.minimum(dropout, luck.max(axis=1, keepdims=True)))[..., None]
        mean = jnp.mean(logits, axis=1, where=present)
        return optax.softmax_cross_entropy_with_integer_labels(mean, batch[1])

    return loss
