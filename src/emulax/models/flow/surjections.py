"""Layers that drop or add dimensions (Nielsen and others 2020; Klein and others 2021).

Each keeps the first dimensions. Put a Permutation before it to keep others. The functions build
usual ones, whose decoder or encoder is normal unless another is given; a Flow will do.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np

from emulax.models.flow.bijections import Autoregressive, Coupling, LULinear, Permutation, Seed
from emulax.models.flow.distributions import AbstractDistribution, ConditionalNormal
from emulax.models.flow.layer import AbstractLayer, Rows, Step, beside
from emulax.models.flow.transforms import Transform


def _check(funnel: str, bijection: AbstractLayer, rest: AbstractDistribution, role: str) -> int:
    """The funnel's own conditions. Either part may ignore them, or everything."""
    if bijection.latent_size != bijection.size:
        raise ValueError(f"The bijection of {funnel} must keep its {bijection.size} dimensions.")
    own = {bijection.conditions - rest.size} if bijection.conditions else set()
    own |= {rest.conditions - bijection.size} if rest.conditions else set()
    if min(own, default=0) < 0 or len(own - {0}) > 1:
        raise ValueError(
            f"In {funnel}, the bijection takes {rest.size} numbers and the {role} "
            f"{bijection.size}, each followed by the same conditions. They take "
            f"{bijection.conditions} and {rest.conditions}."
        )
    return max(own, default=0)


def _given(part: Any, own: Rows, x: Rows) -> Rows:
    return beside(own, x)[:, : part.conditions]


class InferenceFunnel(AbstractLayer):
    """Transforms the kept dimensions, given the dropped ones, into z:

    log p(y) = log p(z) + log |det dz/dy_kept| + log p(y_dropped | z), which is exact.
    """

    bijection: AbstractLayer
    decoder: AbstractDistribution

    def __init__(self, bijection: AbstractLayer, decoder: AbstractDistribution) -> None:
        self.bijection, self.decoder, self.size = bijection, decoder, bijection.size + decoder.size
        self.conditions = _check("an InferenceFunnel", bijection, decoder, "decoder")

    @property
    def latent_size(self) -> int:
        return self.bijection.size

    @property
    def exact(self) -> bool:
        return self.decoder.exact

    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        kept, dropped = y[:, : self.latent_size], y[:, self.latent_size :]
        z, log_det = self.bijection.inverse(kept, _given(self.bijection, dropped, x))
        return z, log_det + self.decoder.log_prob(dropped, _given(self.decoder, z, x), key=key)

    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step:
        dropped, log = self.decoder.sample_and_log_prob(len(z), _given(self.decoder, z, x), key=key)
        kept, log_det = self.bijection.forward(z, _given(self.bijection, dropped, x))
        return jnp.hstack([kept, dropped]), log_det + log


class GenerativeFunnel(AbstractLayer):
    """Draws further dimensions u given the data, and transforms the data, given u, into z:

    log p(y) >= E[log p(z, u) + log |det dz/dy| - log q(u | y)], a bound.
    """

    bijection: AbstractLayer
    encoder: AbstractDistribution

    def __init__(self, bijection: AbstractLayer, encoder: AbstractDistribution) -> None:
        self.bijection, self.encoder, self.size = bijection, encoder, bijection.size
        self.conditions = _check("a GenerativeFunnel", bijection, encoder, "encoder")
        if not encoder.exact:
            raise ValueError("The encoder of a GenerativeFunnel must have an exact likelihood.")

    @property
    def latent_size(self) -> int:
        return self.bijection.size + self.encoder.size

    @property
    def exact(self) -> bool:
        return False

    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        added, log = self.encoder.sample_and_log_prob(len(y), _given(self.encoder, y, x), key=key)
        z, log_det = self.bijection.inverse(y, _given(self.bijection, added, x))
        return jnp.hstack([z, added]), log_det - log

    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step:
        kept, added = z[:, : self.size], z[:, self.size :]
        y, log_det = self.bijection.forward(kept, _given(self.bijection, added, x))
        return y, log_det - self.encoder.log_prob(added, _given(self.encoder, y, x))


def _rest(
    given: Any, size: int, kept: int, conditions: int, seed: Seed, **sizes: Any
) -> AbstractDistribution:
    if not 0 < kept < size:
        raise ValueError(f"A funnel cannot join {size} dimensions and {kept}.")
    if given and given.size != size - kept:
        raise ValueError(f"This funnel needs {size - kept} further dimensions, not {given.size}.")
    sizes.pop("network", None)
    return given or ConditionalNormal(size - kept, kept + conditions, seed=seed, **sizes)


def slice_funnel(
    size: int, keep: int, conditions: int = 0, *, decoder: Any = None, seed: Seed = 0, **sizes: int
) -> InferenceFunnel:
    decoder = _rest(decoder, size, keep, conditions, seed, **sizes)
    return InferenceFunnel(Permutation(range(keep)), decoder)


def mlp_funnel(
    size: int, keep: int, conditions: int = 0, *, decoder: Any = None, seed: Seed = 0, **sizes: int
) -> InferenceFunnel:
    """A dense layer with fewer outputs than inputs."""
    decoder = _rest(decoder, size, keep, conditions, seed, **sizes)
    return InferenceFunnel(LULinear(keep, decoder.size + conditions), decoder)


def coupling_funnel(
    size: int,
    keep: int,
    transform: Transform,
    conditions: int = 0,
    *,
    decoder: Any = None,
    seed: Seed = 0,
    **options: Any,
) -> InferenceFunnel:
    rng = np.random.default_rng(seed)
    decoder = _rest(decoder, size, keep, conditions, rng, **options)
    given = decoder.size + conditions
    return InferenceFunnel(Coupling([True] * keep, transform, given, seed=rng, **options), decoder)


def autoregressive_funnel(
    size: int,
    keep: int,
    transform: Transform,
    conditions: int = 0,
    *,
    decoder: Any = None,
    seed: Seed = 0,
    **options: Any,
) -> InferenceFunnel:
    rng = np.random.default_rng(seed)
    decoder = _rest(decoder, size, keep, conditions, rng, **options)
    given = decoder.size + conditions
    return InferenceFunnel(Autoregressive(keep, transform, given, seed=rng, **options), decoder)


def augment(
    size: int,
    latent: int,
    conditions: int = 0,
    *,
    encoder: Any = None,
    seed: Seed = 0,
    **sizes: int,
) -> GenerativeFunnel:
    encoder = _rest(encoder, latent, size, conditions, seed, **sizes)
    return GenerativeFunnel(Permutation(range(size)), encoder)


def generative_funnel(
    size: int,
    latent: int,
    transform: Transform,
    conditions: int = 0,
    *,
    encoder: Any = None,
    seed: Seed = 0,
    **options: Any,
) -> GenerativeFunnel:
    rng = np.random.default_rng(seed)
    encoder = _rest(encoder, latent, size, conditions, rng, **options)
    given = encoder.size + conditions
    return GenerativeFunnel(Coupling([True] * size, transform, given, seed=rng, **options), encoder)
