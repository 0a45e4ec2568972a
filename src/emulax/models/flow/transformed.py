"""A base distribution seen through a chain of layers."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from emulax.models.flow.distributions import AbstractDistribution, Normal
from emulax.models.flow.layer import AbstractLayer, Rows, Step


class Flow(AbstractDistribution):
    """The layers are listed from the data to the base, which by default is standard normal.

    Each takes all the conditions, or none.
    """

    layers: tuple[AbstractLayer, ...]
    base: AbstractDistribution

    def __init__(
        self, layers: Sequence[AbstractLayer], base: AbstractDistribution | None = None
    ) -> None:
        if not layers and base is None:
            raise ValueError("A flow needs a layer or a base.")
        self.layers, self.base = tuple(layers), base or Normal(layers[-1].latent_size)
        self.size = self._parts[0].size
        self.conditions = max(part.conditions for part in self._parts)
        for place, part in enumerate(self._parts):
            if place and part.size != (given := self.layers[place - 1].latent_size):
                raise ValueError(
                    f"{self._name(place)} takes {part.size} dimensions, but the layer before it "
                    f"gives {given}."
                )
            if part.conditions not in (0, self.conditions):
                raise ValueError(
                    f"{self._name(place)} takes {part.conditions} conditions, and another takes "
                    f"{self.conditions}."
                )

    @property
    def _parts(self) -> list[AbstractLayer | AbstractDistribution]:
        return [*self.layers, self.base]

    def _name(self, place: int) -> str:
        what = f"Layer {place}" if place < len(self.layers) else "The base"
        return f"{what} ({type(self._parts[place]).__name__})"

    @property
    def exact(self) -> bool:
        """False if `log_prob` is a random lower bound, which needs a key."""
        return all(part.exact for part in self._parts)

    def _conditions(self, x: Any, rows: int, dtype: Any) -> Rows:
        given = jnp.zeros((1, 0), dtype) if x is None else jnp.atleast_2d(jnp.asarray(x, dtype))
        if given.shape not in ((1, self.conditions), (rows, self.conditions)):
            if not self.conditions:
                raise ValueError(f"No layer takes a condition, and one of {given.shape} was given.")
            first = [part.conditions for part in self._parts].index(self.conditions)
            raise ValueError(
                f"{self._name(first)} needs a condition of shape ({rows}, {self.conditions}) or "
                f"({self.conditions},), and got {'none' if x is None else jnp.shape(x)}."
            )
        return given

    def _keys(self, key: Any) -> Any:
        return [None] * len(self._parts) if key is None else jax.random.split(key, len(self._parts))

    def inverse_and_log_prob(self, y: Rows, x: Any = None, *, key: Any = None) -> Step:
        """The latent rows, and the log density of `y`."""
        z = jnp.asarray(y, jnp.result_type(y, 0.0))
        if z.ndim != 2 or z.shape[1] != self.size:
            raise ValueError(f"{self._name(0)} takes rows of {self.size} numbers, not {z.shape}.")
        if key is None and not self.exact:
            first = [part.exact for part in self._parts].index(False)
            raise ValueError(f"{self._name(first)} gives a random bound, and needs a key.")
        x, total, (*keys, last) = self._conditions(x, len(z), z.dtype), 0, self._keys(key)
        for layer, own in zip(self.layers, keys, strict=True):
            z, term = layer.inverse(z, x, own)
            total += term
        return z, total + self.base.log_prob(z, x[:, : self.base.conditions], key=last)

    def log_prob(self, y: Rows, x: Any = None, *, key: Any = None) -> Float[Array, " rows"]:
        return self.inverse_and_log_prob(y, x, key=key)[1]

    def forward(self, z: Rows, x: Any = None, *, key: Any = None) -> Step:
        """Latent rows as data, and what the layers add to their log density. Funnels need a key."""
        x, total = self._conditions(x, len(z), z.dtype), jnp.zeros(len(z), z.dtype)
        drawing = [i for i, each in enumerate(self.layers) if each.latent_size < each.size]
        if key is None and drawing:
            raise ValueError(f"{self._name(drawing[0])} draws what it dropped, and needs a key.")
        for layer, own in zip(self.layers[::-1], self._keys(key), strict=False):
            z, term = layer.forward(z, x, own)
            total += term
        return z, total

    def sample_and_log_prob(self, count: int, x: Any = None, *, key: Array) -> Step:
        dtype = jnp.result_type(0.0 if x is None else jnp.asarray(x), 0.0)
        x, (first, second) = self._conditions(x, count, dtype), jax.random.split(key)
        z, log = self.base.sample_and_log_prob(count, x[:, : self.base.conditions], key=first)
        y, total = self.forward(z, x, key=second)
        return y, log + total
