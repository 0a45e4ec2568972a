"""A heavy model in training: each core takes a share of the batch, a few rows at a time."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from emulax.data.batches import Batches
from emulax.data.stacks import map_arrays, member
from emulax.training.cores import free_lanes, in_parallel
from emulax.training.members import Members
from emulax.training.steps import Group, Loss, Steps, mean_loss


class Split(NamedTuple):
    rows: int
    """At most this many at a time, so that their activations stay in the cache."""
    prepare: Callable[[Any], Any] = lambda model: model
    """The work that does not depend on the rows. The loss gets its result for a model."""


class Shards(Members):
    def __init__(self, *members: Any, split: Split) -> None:
        super().__init__(*members)
        self._split = split

    def _group_size(self, count: int, weights: int) -> int:
        return 1

    def advance(
        self, loss: Loss, sources: Sequence[Batches], start: int, count: int, rates: np.ndarray
    ) -> np.ndarray:
        steps = list(enumerate(rates[:count], start))
        return np.array([self._of_member(loss, *each, steps) for each in enumerate(sources)])

    def _of_member(self, loss: Loss, place: int, source: Batches, steps: list) -> list[Array]:
        trainable, fixed, state = self._groups[place]
        fixed, static = eqx.partition(fixed, eqx.is_array)
        gradient = _gradient(loss, self._split.prepare, *_hashable(static))
        pieces = -(-source.size // self._split.rows)
        lanes = min(free_lanes(), pieces)
        pieces = -(-pieces // lanes)
        shape = lanes, pieces, -(-source.size // (lanes * pieces))
        # Rows that fill the last piece up repeat earlier ones, and weigh nothing.
        order = np.arange(np.prod(shape)).reshape(shape)
        rows, real = order % source.size, order < source.size
        losses = []
        for step, rate in steps:
            batch, weights = member(source.take(step, 1), 0)
            keys = ((source.seed % 2**32, step) + (order[..., :1] << 24)).astype(np.uint32)
            shards = map_arrays(lambda array: array[rows], batch), weights[rows] * real, keys
            run = functools.partial(_finished, gradient, trainable, fixed)
            parts = in_parallel(run, [member(shards, lane) for lane in range(lanes)])
            trainable, state, value = _update(self._optimizer, trainable, state, parts, rate)
            losses.append(value)
        self._groups[place] = Group(trainable, eqx.combine(fixed, static), state)
        return losses

    def evaluate(self, loss: Loss, epoch: list[Steps]) -> np.ndarray:
        return super().evaluate(prepared_loss(loss, self._split.prepare), epoch)


def _hashable(tree: Any) -> tuple[tuple, Any]:
    leaves, structure = jax.tree.flatten(tree)
    return tuple(leaves), structure


def _finished(function: Callable, *arguments: Any) -> Any:
    return jax.block_until_ready(function(*arguments))


@functools.lru_cache(maxsize=16)
def prepared_loss(loss: Loss, prepare: Callable) -> Loss:
    return lambda model, batch, key: loss(prepare(model), batch, key)


@functools.lru_cache(maxsize=16)
def _gradient(loss: Loss, prepare: Callable, leaves: tuple, structure: Any) -> Callable:
    """A compiled function from a stack of one model and a shard to its loss and gradient."""

    def gradient(trainable: Any, fixed: Any, shard: tuple) -> tuple[Array, Any]:
        def prepared(trainable: Any) -> tuple[Any, Any]:
            model = member(eqx.combine(trainable, fixed, structure.unflatten(leaves)), 0)
            return eqx.partition(prepare(model), eqx.is_inexact_array)

        ready, pull_back, rest = eqx.filter_vjp(prepared, trainable, has_aux=True)

        def of_piece(piece: tuple) -> tuple[Array, Any]:
            return jax.value_and_grad(lambda r: mean_loss(loss, eqx.combine(r, rest), *piece))(
                ready
            )

        if len(shard[1]) == 1:
            value, total = of_piece(member(shard, 0))
        else:
            zero = jax.tree.map(jnp.zeros_like, (jnp.zeros(()), ready))
            value, total = jax.lax.scan(
                lambda sums, piece: (jax.tree.map(jnp.add, sums, of_piece(piece)), None),
                zero,
                shard,
            )[0]
        return value, pull_back(total)[0]

    return jax.jit(gradient)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=(1, 2))
def _update(
    optimizer: optax.GradientTransformation, trainable: Any, state: Any, parts: list, rate: float
) -> tuple[Any, Any, Array]:
    value, gradient = jax.tree.map(lambda *each: sum(each), *parts)
    change, state = optimizer.update(*member((gradient, state, trainable), 0))
    trainable = jax.tree.map(lambda p, c: (p + rate * c).astype(p.dtype), trainable, change)
    return trainable, jax.tree.map(lambda array: array[None], state), value
