"""The networks behind a solution: from one point to a number for each unknown and estimate."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.equations.problem import Problem
from emulax.models.pinn.embedding import Embedding
from emulax.nn import MLP
from emulax.settings.solvers import PINNSettings

Factory = Callable[[int, int, int], Any]
"""From the numbers of inputs and outputs, and a seed, a module that maps one vector to another."""

_MOST_CORNERS = 8
_WAVES = 16


class Networks(eqx.Module):
    embedding: Embedding
    main: Any
    estimates: list[Any]
    """A number for each constant, and a small network for each field."""
    columns: tuple[tuple[int, ...], ...] = eqx.field(static=True)
    """The inputs that each estimate depends on."""

    def __call__(self, z: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        pairs = zip(self.estimates, self.columns, strict=True)
        extra = [each(z[np.array(own)]) if own else each for each, own in pairs]
        return jnp.concatenate([self.main(self.embedding(z)), *extra])


def _mlp(
    inputs: int,
    outputs: int,
    width: int,
    depth: int,
    rng: np.random.Generator,
    frequency: float = 0,
) -> MLP:
    """Of tanh units, or with a `frequency` of sines. Without biases it would start as odd."""
    network = MLP(
        inputs, outputs, width, depth, seed=rng, activation=jnp.sin if frequency else jnp.tanh
    )
    weights = [each.astype(float) for each in network.weights]
    weights[0] *= frequency or 1.5
    biases = [rng.normal(0, 0.2 if place else 0.8, width) for place in range(depth)]
    parts = weights, [*biases, np.zeros(outputs)]
    return eqx.tree_at(lambda each: (each.weights, each.biases), network, parts)


def _main(
    inputs: int, outputs: int, settings: PINNSettings, width: int, rng: np.random.Generator
) -> MLP:
    if settings.network == "sine":
        return _mlp(inputs, outputs, width, settings.depth or 1, rng, settings.frequency)
    return _mlp(inputs, outputs, width, settings.depth or 3, rng)


def widths_for(settings: PINNSettings) -> list[int]:
    """The first, and those to grow to."""
    depth = settings.depth or (1 if settings.network == "sine" else 3)
    if settings.width:
        return [settings.width]
    return (
        [96, 224, 512]
        if depth == 1
        else [round(each / (depth - 1) ** 0.5) for each in (23, 34, 51)]
    )


def networks_for(
    problem: Problem,
    switches: int,
    corners: np.ndarray,
    settings: PINNSettings,
    width: int,
    seed: int,
    factory: Factory | None,
) -> Networks:
    rng, corners = np.random.default_rng(seed), corners[:_MOST_CORNERS]
    plain = len(problem.ranges) + len(problem.periodic) + switches
    waves = rng.normal(0, settings.frequency, (plain, _WAVES * (settings.network == "fourier")))
    waves[plain - switches :] = 0
    embedding = Embedding.of(problem, corners, waves)
    inputs, outputs = plain + 2 * waves.shape[1] + 3 * len(corners), len(problem.unknowns)
    main = (
        factory(inputs, outputs, seed) if factory else _main(inputs, outputs, settings, width, rng)
    )
    columns = tuple(
        tuple(map(problem.coordinates.index, each.over)) for each in problem.estimates.values()
    )
    estimates = [_mlp(len(own), 1, 10, 2, rng) if own else np.zeros(1) for own in columns]
    return Networks(embedding, main, estimates, columns)


def widened(
    networks: Networks, settings: PINNSettings, width: int, rng: np.random.Generator
) -> Networks:
    """The same function, with further units that nothing listens to yet."""
    old = networks.main
    new = _main(len(old.weights[0]), len(old.biases[-1]), settings, width, rng)
    for before, after in zip(old.weights, new.weights, strict=True):
        rows, columns = before.shape
        after[:, :columns] = np.pad(before, [(0, len(after) - rows), (0, 0)])
    for before, after in zip(old.biases, new.biases, strict=True):
        after[: len(before)] = before
    return eqx.tree_at(lambda each: each.main, networks, new)
