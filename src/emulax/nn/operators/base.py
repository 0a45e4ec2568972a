import abc
import functools
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.fields.domains import Domain, Grid
from emulax.nn.activations import gelu
from emulax.nn.mlp import MLP

Batch = Float[Array, "runs *space channels"]

pointwise = functools.partial(MLP, depth=1, activation=gelu, last_gain=1.0)


class AbstractOperator(eqx.Module):
    def given(self) -> tuple:
        """The arrays that training must leave as they are."""
        return ()

    def prepare(self, domain: Any) -> Any:
        """What depends on the weights and the points, but not on the run."""
        return None

    @abc.abstractmethod
    def apply(self, prepared: Any, x: Batch, domain: Any) -> Batch: ...

    def __call__(self, x: Batch, domain: Domain) -> Batch:
        return self.apply(self.prepare(domain), x, domain)


def normal(rng: np.random.Generator, shape: tuple[int, ...], variance: float) -> np.ndarray:
    return rng.normal(0, variance**0.5, shape).astype(np.float32)


def positions(domain: Domain, *, faint: bool = True) -> Array:
    """Coordinates as channels of order one.

    A periodic axis gives a cosine and a sine, faintly: such problems seldom depend on position.
    """
    x = jnp.nan_to_num(domain.points)
    if not isinstance(domain, Grid):
        return 4 * x - 2
    loudness = 0.2 if faint else 2.0
    channels = [
        [loudness * wave(2 * np.pi * column) for wave in (jnp.cos, jnp.sin)]
        if wraps
        else [4 * column - 2]
        for column, wraps in zip(x.T, domain.periodic, strict=True)
    ]
    return jnp.stack([each for pair in channels for each in pair], -1).reshape(*domain.shape, -1)


def position_count(domain: Domain) -> int:
    if isinstance(domain, Grid):
        return len(domain.axes) + sum(domain.periodic)
    return domain.points.shape[-1]


def with_positions(x: Batch, domain: Domain) -> Batch:
    x = jnp.asarray(x)
    extra = positions(domain).astype(x.dtype)
    return jnp.concatenate([x, jnp.broadcast_to(extra, (*x.shape[:-1], extra.shape[-1]))], -1)
