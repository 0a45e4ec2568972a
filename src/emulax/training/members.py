"""An ensemble in training, spread over the cores."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import numpy as np
import optax

from emulax.data.batches import Batches
from emulax.data.stacks import map_arrays, stack
from emulax.training.cores import free_lanes, in_parallel
from emulax.training.steps import Group, Loss, Steps, advance, evaluate, initial_state

_IN_CACHE = 50_000
"""Members with more weights are quicker one after another than vectorised."""


def steps_of(
    source: Batches, start: int, rates: np.ndarray, share: tuple[int, int] = (0, 1)
) -> Steps:
    keys = [(source.seed % 2**32, step) for step in range(start, start + len(rates))]
    return Steps(*source.take(start, len(rates), share), np.array(keys, np.uint32), rates)


class Members:
    """One vectorised group of members per core: small layers cannot keep several cores busy.

    Groups are made equal by repeating a member, so that they share one compilation.
    """

    def __init__(
        self,
        models: Any,
        count: int,
        optimizer: optax.GradientTransformation,
        frozen: Callable[[Any], Any] | None,
    ) -> None:
        if any(
            leaf.shape[:1] != (count,) for leaf in jax.tree.leaves(eqx.filter(models, eqx.is_array))
        ):
            raise ValueError(f"For {count} series of batches, give a stack of {count} models.")
        weights = sum(leaf.size for leaf in jax.tree.leaves(eqx.filter(models, eqx.is_array)))
        size = self._group_size(count, weights // count)
        self._places = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
        self._count, self._optimizer = count, optimizer
        learns = jax.tree.map(eqx.is_inexact_array, models)
        if frozen:
            learns = eqx.tree_at(frozen, learns, replace_fn=lambda _: False)

        def group(places: np.ndarray) -> Group:
            trainable, fixed = eqx.partition(_taken(models, places), learns)
            return self._placed(Group(trainable, fixed, initial_state(optimizer, trainable)))

        self._groups = [group(places) for places in self._places]

    def _group_size(self, count: int, weights: int) -> int:
        if weights > _IN_CACHE and jax.default_backend() == "cpu":
            return 1
        return -(-count // free_lanes())

    def _placed(self, tree: Any) -> Any:
        return map_arrays(jax.device_put, tree)

    def state(self) -> tuple:
        """All that training changes, by member, however the members are grouped."""
        return self._joined([(each.trainable, each.optimizer_state) for each in self._groups])

    def restore(self, state: tuple) -> None:
        for group, places in enumerate(self._places):
            trainable, optimizer_state = self._placed(_taken(state, places))
            self._groups[group] = Group(trainable, self._groups[group].fixed, optimizer_state)

    def _joined(self, parts: Sequence[Any]) -> Any:
        return map_arrays(lambda *leaves: np.concatenate(leaves)[: self._count], *parts)

    def _steps(
        self, sources: Sequence[Batches], group: int, start: int, rates: np.ndarray
    ) -> Steps:
        return stack([steps_of(sources[place], start, rates) for place in self._places[group]])

    def _by_group(self) -> list[Any]:
        return [eqx.combine(each.trainable, each.fixed) for each in self._groups]

    def models(self) -> Any:
        return self._joined(self._by_group())

    def advance(
        self, loss: Loss, sources: Sequence[Batches], start: int, count: int, rates: np.ndarray
    ) -> np.ndarray:
        """Take `count` steps, and return the losses by member and step."""

        def run(group: int) -> np.ndarray:
            steps = self._steps(sources, group, start, rates)
            self._groups[group], losses = advance(
                loss, self._optimizer, self._groups[group], steps, np.asarray(count, np.int32)
            )
            return np.asarray(losses)[:, :count]

        return self._joined(in_parallel(run, range(len(self._groups))))

    def whole_epoch(self, sources: Batches | Sequence[Batches]) -> list[Steps]:
        each = [sources] * self._count if isinstance(sources, Batches) else sources
        rates = np.zeros(max(source.per_epoch for source in each))
        return [self._steps(each, group, 0, rates) for group in range(len(self._groups))]

    def evaluate(self, loss: Loss, epoch: list[Steps]) -> np.ndarray:
        pairs = zip(self._by_group(), epoch, strict=True)
        return self._joined([evaluate(loss, *pair) for pair in pairs])


def _taken(stacked: Any, places: np.ndarray) -> Any:
    return map_arrays(lambda leaf: np.asarray(leaf)[places], stacked)
