"""The distribution of raw outputs given encoded inputs: an equal mixture of fitted densities."""

import functools
import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.samplers import unit_points
from emulax.data.support import Support
from emulax.models.flow.density import Density
from emulax.training import member, stack
from emulax.training.cores import in_parallel
from emulax.uncertainty.model import Chunked

DRAWS = 512
"""Of the fixed, evenly spread noise from which a row's mean and quantiles are read."""
_SPREADS = 16
"""Of the noise that a mass is averaged over."""

Noise = tuple[np.ndarray, np.ndarray]


def _each_row(parts: tuple[Density, Noise], x: Array) -> tuple[Array, Array]:
    """Every row gets the same noise, so that its answer does not depend on the others."""
    densities, (uniform, normal) = parts

    def of_row(row: Array) -> tuple[Array, Array]:
        def of_member(each: tuple) -> tuple[Array, Array]:
            density, uniform, normal, place = each
            return density.draw(uniform, normal, row[None], jax.random.key(place))

        places = np.arange(len(normal), dtype=np.uint32)
        found = jax.lax.map(of_member, (densities, uniform, normal, places))
        return jax.tree.map(lambda each: each.reshape(-1, each.shape[-1]), found)

    return jax.lax.map(of_row, x)


def _one_each(density: Density, given: tuple[Array, Array, Array, Array]) -> tuple[Array, Array]:
    uniform, normal, x, seeds = given
    return density.draw(uniform, normal, x, jax.random.key(seeds[0]))


def _log_probs(densities: Density, given: tuple[Array, Array, Array]) -> Array:
    return jax.lax.map(lambda each: each.log_prob(*given), densities).T


class Mixture(eqx.Module):
    densities: Density
    """A stack."""
    support: Support

    @property
    def members(self) -> int:
        return len(jax.tree.leaves(self.densities)[0])

    def alone(self, place: int) -> "Mixture":
        return Mixture(stack([member(self.densities, place)]), self.support)

    def _split(self, uniform: np.ndarray) -> Noise:
        from scipy.special import ndtri

        size, uniform = self.densities.flow.base.size, uniform.clip(1e-7, 1 - 1e-7)
        return uniform[..., size:].astype(np.float32), ndtri(uniform[..., :size]).astype(np.float32)

    @property
    def noise_size(self) -> int:
        return self.densities.flow.base.size + len(self.densities.layout.gated)

    def _even_noise(self, draws: int) -> Noise:
        count = 2 ** math.ceil(math.log2(draws / self.members))
        points = unit_points(
            "sobol", count * self.members, self.noise_size, np.random.default_rng(0)
        )
        return self._split(points.reshape(self.members, count, -1))

    def summarised(
        self, summary: Callable, x: np.ndarray, *others: np.ndarray, draws: int = DRAWS
    ) -> Any:
        """`summary` of the sorted draws, as rows by outputs by draws, and of rows of `others`."""
        size = int(np.clip(2**16 // (draws * len(self.support.low)), 1, 32))
        drawn = Chunked(_each_row, (self.densities, self._even_noise(draws)), (1, size), False)

        def of_chunk(rows: slice) -> Any:
            states, values = drawn(x[rows].astype(np.float32))
            y = self.support.decode(states, values.astype(float))
            return summary(np.sort(y.swapaxes(1, 2)), *(each[rows] for each in others))

        parts = in_parallel(of_chunk, [slice(i, i + size) for i in range(0, max(len(x), 1), size)])
        return jax.tree.map(lambda *each: np.concatenate(each), *parts)

    def even_draws(self, x: Array, draws: int = DRAWS) -> tuple[Array, Array]:
        """States and raw values, as rows by draws by outputs. Pure JAX."""
        parts = jax.tree.map(jnp.asarray, (self.densities, self._even_noise(draws)))
        states, values = _each_row(parts, x.astype(jnp.float32))
        return states, self.support.decode(states, values.astype(float))

    def mean(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        """Pure JAX. Weights of value 1 carry the slopes of the atoms' chances."""
        x = x.astype(jnp.float32)
        states, y = self.even_draws(x)

        def log_chances(states: Array, row: Array) -> Array:
            by_member = states.reshape(self.members, -1, states.shape[-1])
            own = jax.vmap(lambda a, b: a.log_prob_of_states(b, row[None]))(
                self.densities, by_member
            )
            return own.ravel()

        log = jax.vmap(log_chances)(states, x).astype(float)[..., None]
        weights = jnp.exp(log - jax.lax.stop_gradient(log))
        return jnp.sum(weights * y, axis=1) / jnp.sum(weights, axis=1)

    def drawn(self, x: np.ndarray, members: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """One run for each row, by that row's member and from its noise."""
        y = np.empty((len(x), len(self.support.low)))
        # A funnel's dropped dimensions take their noise from a seed.
        seeds = (uniform[:, -1] * 2**40 % 2**32).astype(np.uint32)
        for place in np.unique(members):
            rows = members == place
            drawn = Chunked(_one_each, member(self.densities, place), (1024,), False)
            given = *self._split(uniform[rows]), x[rows].astype(np.float32), seeds[rows]
            states, values = drawn(given)
            y[rows] = self.support.decode(states, values.astype(float))
        return y

    def sample(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Count by rows by outputs. One member makes each draw of all the rows."""
        draws = np.empty((count, len(x), len(self.support.low)))
        for some in np.array_split(draws, min(count, 1 + draws.size // 2**20)):
            members = np.repeat(rng.integers(self.members, size=len(some)), len(x))
            uniform = rng.random((len(members), self.noise_size))
            some[:] = self.drawn(np.tile(x, (len(some), 1)), members, uniform).reshape(some.shape)
        return draws

    def log_prob(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """A density in the continuous values, times the mass of the others."""
        from scipy.special import logsumexp

        count = _SPREADS if self.support.is_discrete.any() else 1
        noise = unit_points("lhs", count, y.shape[1], np.random.default_rng(0))
        noise = (np.floor(noise * count) + 0.5) / count
        of_members = Chunked(_log_probs, self.densities, (1024,), False)

        def given(uniform: np.ndarray) -> np.ndarray:
            states, values, log_det = self.support.encode(y, uniform)
            logs = of_members(tuple(each.astype(np.float32) for each in (states, values, x)))
            return logsumexp(logs.astype(float), axis=1) + log_det.sum(axis=1)

        return functools.reduce(np.logaddexp, map(given, noise)) - math.log(count * self.members)
