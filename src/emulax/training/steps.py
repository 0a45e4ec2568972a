"""The compiled part of training: many optimiser steps of several members in one call."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Float

Loss = Callable[[Any, Any, Array], Float[Array, " rows"]]
"""From a model, a batch and a random key, the loss of each row."""


class Group(NamedTuple):
    """Members that step together. Every array here has them as its first axis."""

    trainable: Any
    fixed: Any
    optimizer_state: Any


class Steps(NamedTuple):
    """What some steps consume, by member and step."""

    batches: Any
    weights: Any
    keys: Any
    rates: Any


def mean_loss(loss: Loss, model: Any, batch: Any, weights: Array, key: Array) -> Array:
    losses = loss(model, batch, jax.random.wrap_key_data(key, impl="threefry2x32"))
    if jnp.shape(losses) != weights.shape:
        raise ValueError(
            f"The loss must give one number per row, shape {weights.shape}, "
            f"not {jnp.shape(losses)}."
        )
    return jnp.sum(losses * weights.astype(losses.dtype))


@eqx.filter_jit
def initial_state(optimizer: optax.GradientTransformation, trainable: Any) -> Any:
    return jax.vmap(optimizer.init)(trainable)


@eqx.filter_jit
def advance(
    loss: Loss,
    optimizer: optax.GradientTransformation,
    group: Group,
    steps: Steps,
    count: ArrayLike,
) -> tuple[Group, Float[Array, "members steps"]]:
    """Take the first `count` of the steps, and return each one's loss."""
    update = optax.with_extra_args_support(optimizer).update

    def of_member(member: Group, steps: Steps) -> tuple[Group, Array]:
        def step(index: Array, carry: tuple) -> tuple:
            params, state, losses = carry
            batch, weights, key, rate = jax.tree.map(lambda array: array[index], steps)

            def objective(params: Any) -> Array:
                return mean_loss(loss, eqx.combine(params, member.fixed), batch, weights, key)

            value, grad = jax.value_and_grad(objective)(params)
            # The keywords serve line searches, as in L-BFGS.
            change, state = update(grad, state, params, value=value, grad=grad, value_fn=objective)
            params = jax.tree.map(lambda p, c: (p + rate * c).astype(p.dtype), params, change)
            return params, state, losses.at[index].set(value)

        start = member.trainable, member.optimizer_state, jnp.zeros_like(steps.rates)
        params, state, losses = jax.lax.fori_loop(0, count, step, start)
        return Group(params, member.fixed, state), losses

    return eqx.filter_vmap(of_member)(group, steps)


@eqx.filter_jit
def evaluate(loss: Loss, models: Any, steps: Steps) -> Float[Array, " members"]:
    """Each member's mean loss over the batches, without learning from them."""

    def of_member(model: Any, steps: Steps) -> Array:
        return jax.lax.map(lambda step: mean_loss(loss, model, *step[:3]), steps).mean()

    return eqx.filter_vmap(of_member)(models, steps)
