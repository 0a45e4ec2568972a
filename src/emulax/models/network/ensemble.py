"""Networks that each give a mean and a noise variance, and whose spread is the model's doubt."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.values import one_hot
from emulax.uncertainty.model import CHUNKS, AbstractModel, Chunked, Moments


def _heads(network: Any, features: Array) -> tuple[Array, Array]:
    """A network's first half of outputs is the mean, and its second the log of the variance."""
    mean, unbounded = jnp.split(network(features), 2, axis=-1)
    # Softly bounded, so that the variance stays finite far from the data.
    return mean, unbounded / jnp.sqrt(1 + (unbounded / 16) ** 2)


def gaussian_loss(
    network: Any, batch: tuple[Array, Array], key: Array, beta: float = 0.5
) -> Float[Array, " rows"]:
    """Twice the negative log-likelihood, skipping NaN targets.

    Each term is weighted by its variance to the power `beta` (Seitzer et al. 2022), or the
    network would explain away as noise whatever is hard to fit.
    """
    x, y = batch
    mean, log_variance = _heads(network, x)
    terms = log_variance + (mean - jnp.nan_to_num(y)) ** 2 * jnp.exp(-log_variance)
    weights = jax.lax.stop_gradient(jnp.exp(beta * log_variance))
    return jnp.mean(jnp.where(jnp.isnan(y), 0, weights * terms), axis=-1)


class Ensemble(AbstractModel):
    networks: Any
    """A stack of networks that map a batch of rows to two numbers per output."""
    levels: tuple[int, ...] = eqx.field(static=True, default=())
    ceilings: Any = None
    """Members by outputs: the log of the most noise that each finds in the training runs."""

    def _members(self, x: Array) -> tuple[Array, Array]:
        features = one_hot(x, self.levels)
        means, logs = eqx.filter_vmap(lambda network: _heads(network, features))(self.networks)
        return means, logs if self.ceilings is None else jnp.minimum(logs, self.ceilings[:, None])

    def capped(self, x: np.ndarray) -> "Ensemble":
        """Far from the runs a noise head says anything, and a transform takes that to the mean."""
        logs = Chunked(_by_row, self, CHUNKS[-1:])(x[:: 1 + len(x) // 8192])[1]
        return Ensemble(self.networks, self.levels, logs.max(axis=0) + 1)

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        means, log_variances = self._members(x)
        return Moments(means.mean(axis=0), means.var(axis=0), jnp.exp(log_variances).mean(axis=0))

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        means = Chunked(_by_row, self)(x)[0]
        gaps = (means - means.mean(axis=1, keepdims=True)) / np.sqrt(means.shape[1])
        return np.einsum("cm,rmo->cro", rng.normal(size=(count, gaps.shape[1])), gaps)


def _by_row(ensemble: Ensemble, x: Array) -> list[Float[Array, "rows members outputs"]]:
    return [each.swapaxes(0, 1) for each in ensemble._members(x)]
