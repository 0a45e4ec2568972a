"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of each weight array's gradients."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

_LONGEST_SIDE = 256
_REFRESH_STEPS = 20


class _State(NamedTuple):
    """Of one array. The moments are kept in the rotated basis."""

    first: Array
    second: Array
    covariances: dict[int, Array]
    bases: dict[int, Array]


def soap(
    learning_rate: float,
    *,
    b1: float = 0.9,
    b2: float = 0.98,
    weight_decay: float = 0.0,
    mask: Any = None,
) -> optax.GradientTransformation:
    """An array is rotated along its first and last axes. One with fewer gets plain Adam.

    `mask` picks the arrays that decay, as in Optax.
    """

    def of_array(weights: Array) -> _State:
        axes = (0, -1) if weights.ndim > 1 else ()
        sides = {a: weights.shape[a] for a in axes if 1 < weights.shape[a] <= _LONGEST_SIDE}
        bases = {axis: jnp.eye(side, dtype=weights.dtype) for axis, side in sides.items()}
        zeros = jnp.zeros_like(weights)
        return _State(zeros, zeros, jax.tree.map(jnp.zeros_like, bases), bases)

    def init(params: Any) -> tuple[Array, list[_State]]:
        return jnp.zeros((), jnp.int32), list(map(of_array, jax.tree.leaves(params)))

    def update(updates: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        count, (leaves, structure) = state[0] + 1, jax.tree.flatten(updates)
        changes, states = [], []
        for gradient, own in zip(leaves, state[1], strict=True):
            rotated = _rotated(gradient, own.bases)
            first = b1 * own.first + (1 - b1) * rotated
            second = b2 * own.second + (1 - b2) * rotated**2
            step = first / (1 - b1**count) / (jnp.sqrt(second / (1 - b2**count)) + 1e-12)
            changes.append(_rotated(step, _inverse(own.bases)))
            covariances = {
                axis: b2 * old + _covariance(gradient, axis)
                for axis, old in own.covariances.items()
            }
            states.append(_State(first, second, covariances, own.bases))
        due = count % _REFRESH_STEPS == 1
        states = jax.lax.cond(due, lambda: list(map(_refreshed, states)), lambda: states)
        return structure.unflatten(changes), (count, states)

    return optax.chain(
        optax.GradientTransformation(init, update),
        optax.add_decayed_weights(weight_decay, mask),
        optax.scale(-learning_rate),
    )


def _rotated(array: Array, bases: dict[int, Array]) -> Array:
    if 0 in bases:
        array = (bases[0].T @ array.reshape(len(array), -1)).reshape(array.shape)
    return array @ bases[-1] if -1 in bases else array


def _inverse(bases: dict[int, Array]) -> dict[int, Array]:
    return {axis: basis.T for axis, basis in bases.items()}


def _covariance(array: Array, axis: int) -> Array:
    rows = array.reshape(len(array), -1) if axis == 0 else array.reshape(-1, array.shape[-1]).T
    return rows @ rows.T


def _refreshed(state: _State) -> _State:
    """Carry both moments into the new basis, the second as if its entries were independent."""
    bases = {axis: jnp.linalg.eigh(each)[1] for axis, each in state.covariances.items()}
    turns = {axis: state.bases[axis].T @ basis for axis, basis in bases.items()}
    squares = jax.tree.map(jnp.square, turns)
    return _State(
        _rotated(state.first, turns), _rotated(state.second, squares), state.covariances, bases
    )
