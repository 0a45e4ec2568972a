"""What a layer of a flow supplies."""

import abc
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from emulax.nn import MADE, MLP

Rows = Float[Array, "rows _"]
Step = tuple[Rows, Float[Array, " rows"]]
"""The rows on the other side, and what the layer adds to log p(latent) to give log p(data)."""


class AbstractLayer(eqx.Module):
    """`x` holds the conditions: a row for each row of data, or one for all, and maybe no column."""

    size: int = eqx.field(static=True, kw_only=True)
    """Of the data."""
    conditions: int = eqx.field(static=True, kw_only=True, default=0)

    @property
    def latent_size(self) -> int:
        return self.size

    @property
    def exact(self) -> bool:
        """Whether it gives the likelihood itself, and not a random bound that needs a key."""
        return True

    @abc.abstractmethod
    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        """From the data to the latent side."""

    @abc.abstractmethod
    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step: ...


def beside(own: Rows, x: Rows) -> Rows:
    """What a network sees. Conditions that all rows share stay one row if they are alone."""
    if own.shape[1] == 0:
        return x
    return jnp.hstack([own, jnp.broadcast_to(x, (len(own), x.shape[1]))])


def parameters(network: Any, inputs: Rows, each: int) -> Float[Array, "each dimensions rows"]:
    """With the rows last, where a transform's arithmetic vectorises whatever the dimensions."""
    network = network.masked() if isinstance(network, MADE) else network
    found = network.by_column(inputs.T) if isinstance(network, MLP) else network(inputs).T
    return found.reshape(each, -1, len(inputs))
