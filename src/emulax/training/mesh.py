"""An ensemble in training on several devices: one mesh, with an axis of members and one of rows.

The steps are those of one device. XLA divides them, and sums the gradients along the rows' axis.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from emulax.data.batches import Batches
from emulax.data.stacks import map_arrays, stack
from emulax.training import hosts
from emulax.training.members import Members, steps_of
from emulax.training.steps import Loss, Steps, advance, evaluate

_TURNS = threading.Lock()
"""Programs that wait for all devices would block each other, if threads started them together."""


def mesh_for(members: int) -> Mesh:
    """Members need no exchange, so they take as many devices as they can keep busy."""
    devices = np.array(jax.devices())
    splits = [count for count in range(len(devices), 0, -1) if len(devices) % count == 0]
    across = min(splits, key=lambda count: -(-members // count) * count)
    return Mesh(devices.reshape(across, -1), ("member", "data"))


@functools.partial(jax.jit, static_argnums=0)
def _replicated(mesh: Mesh, stacked: Any) -> Any:
    """Arrays of one type travel together, as each exchange takes time whatever its size."""
    leaves, structure = jax.tree.flatten(stacked)
    for dtype in dict.fromkeys(leaf.dtype for leaf in leaves):
        own = {
            i: leaf.reshape(len(leaf), -1) for i, leaf in enumerate(leaves) if leaf.dtype == dtype
        }
        joined = jnp.hstack(list(own.values()))
        for spec in (PartitionSpec("member"), PartitionSpec()):
            joined = jax.lax.with_sharding_constraint(joined, NamedSharding(mesh, spec))
        parts = jnp.split(joined, np.cumsum([each.shape[1] for each in own.values()]), axis=1)
        for i, part in zip(own, parts, strict=False):
            leaves[i] = part.reshape(leaves[i].shape)
    return jax.lax.with_sharding_constraint(
        structure.unflatten(leaves), NamedSharding(mesh, PartitionSpec())
    )


class Meshed(Members):
    """One group, spread over the mesh. Members or rows that do not divide are filled up."""

    def __init__(
        self,
        models: Any,
        count: int,
        optimizer: optax.GradientTransformation,
        frozen: Callable[[Any], Any] | None,
    ) -> None:
        self._mesh = mesh_for(count)
        super().__init__(models, count, optimizer, frozen)

    def _group_size(self, count: int, weights: int) -> int:
        return -(-count // self._mesh.shape["member"]) * self._mesh.shape["member"]

    def _placed(self, tree: Any) -> Any:
        sharding = NamedSharding(self._mesh, PartitionSpec("member"))

        def placed(leaf: Any) -> Any:
            return jax.make_array_from_callback(leaf.shape, sharding, np.asarray(leaf).__getitem__)

        return map_arrays(placed, tree)

    def _joined(self, parts: Sequence[Any]) -> Any:
        arrays, rest = eqx.partition(parts[0], eqx.is_array)
        with _TURNS, hosts.together():
            whole = jax.tree.map(np.asarray, _replicated(self._mesh, arrays))
        return super()._joined([eqx.combine(whole, rest)])

    def _steps(
        self, sources: Sequence[Batches], group: int, start: int, rates: np.ndarray
    ) -> Steps:
        """Each device's own members and rows are all that is read."""
        across, parts = self._mesh.devices.shape
        places, pieces, devices = self._places[0].reshape(across, -1), [], self._mesh.local_devices
        for device in devices:
            [(row, part)] = np.argwhere(self._mesh.devices == device)
            own = [steps_of(sources[place], start, rates, (part, parts)) for place in places[row]]
            pieces.append(stack(own))

        def whole(by_rows: bool, *shards: np.ndarray) -> Any:
            spec = PartitionSpec("member", None, "data") if by_rows else PartitionSpec("member")
            members, steps, *rest = shards[0].shape
            shape = (
                members * across,
                steps,
                *[n * parts if by_rows else n for n in rest[:1]],
                *rest[1:],
            )
            sharding = NamedSharding(self._mesh, spec)
            return jax.make_array_from_single_device_arrays(
                shape, sharding, list(map(jax.device_put, shards, devices))
            )

        rows = jax.tree.map(functools.partial(whole, True), *(each[:2] for each in pieces))
        return Steps(
            *rows, *jax.tree.map(functools.partial(whole, False), *(each[2:] for each in pieces))
        )

    def advance(
        self, loss: Loss, sources: Sequence[Batches], start: int, count: int, rates: np.ndarray
    ) -> np.ndarray:
        steps, count_array = self._steps(sources, 0, start, rates), np.asarray(count, np.int32)
        with _TURNS, hosts.together():
            found = advance(loss, self._optimizer, self._groups[0], steps, count_array)
            self._groups[0], losses = jax.block_until_ready(found)
        return self._joined([losses])[:, :count]

    def evaluate(self, loss: Loss, epoch: list[Steps]) -> np.ndarray:
        with _TURNS, hosts.together():
            scores = jax.block_until_ready(evaluate(loss, self._by_group()[0], epoch[0]))
        return self._joined([scores])
