import itertools
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.nn.mlp import MLP


class MADE(eqx.Module):
    """An MLP masked so that what it says of a dimension follows from those before, and from the
    conditions (Germain and others 2015).

    It takes the dimensions and then the conditions, and gives `each` numbers for every dimension:
    first one of them for all dimensions, then the next.
    """

    network: MLP
    size: int = eqx.field(static=True)

    def __init__(
        self,
        size: int,
        each: int,
        conditions: int = 0,
        width: int = 64,
        depth: int = 2,
        *,
        seed: int | np.random.Generator,
        activation: Callable[[Array], Array] = jax.nn.silu,
    ) -> None:
        shape, self.size = (size + conditions, size * each, width, depth), size
        self.network = MLP(*shape, seed=seed, activation=activation)

    def masked(self) -> MLP:
        """A unit's degree is the number of dimensions that it may see."""
        weights, places = self.network.weights, np.arange(self.size)
        conditions = len(weights[0]) - self.size
        least = int(conditions == 0 and self.size > 1)
        degrees = [np.append(places + 1, np.zeros(conditions))]
        degrees += [least + np.arange(n) * (self.size - least) // n for n in map(len, weights[1:])]
        degrees += [np.tile(places, weights[-1].shape[1] // self.size)]
        masks = (before[:, None] <= after for before, after in itertools.pairwise(degrees))
        kept = [jnp.where(mask, each, 0) for mask, each in zip(masks, weights, strict=True)]
        return eqx.tree_at(lambda network: network.weights, self.network, kept)

    def apart(self) -> tuple[MLP, tuple[Array, Array]]:
        """The masked network, and its last layer's weights and biases, by dimension."""
        network = self.masked()
        last = network.weights[-1], network.biases[-1]
        weights, biases = (
            jnp.moveaxis(a.reshape(*a.shape[:-1], -1, self.size), -1, 0) for a in last
        )
        return network, (weights, biases)

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        return self.masked()(x)
