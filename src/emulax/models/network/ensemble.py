"""Networks that each give a mean and a noise variance, and whose spread is the model's doubt."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.encoders import one_hot
from emulax.uncertainty.model import AbstractModel, Chunked, Moments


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

    def _members(self, x: Array) -> tuple[Array, Array]:
        return eqx.filter_vmap(lambda network: _heads(network, one_hot(x, self.levels)))(
            self.networks
        )

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        means, log_variances = self._members(x)
        return Moments(means.mean(axis=0), means.var(axis=0), jnp.exp(log_variances).mean(axis=0))

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        means = Chunked(_means_by_row, self)(x)
        gaps = (means - means.mean(axis=1, keepdims=True)) / np.sqrt(means.shape[1])
        return np.einsum("cm,rmo->cro", rng.normal(size=(count, gaps.shape[1])), gaps)


def _means_by_row(ensemble: Ensemble, x: Array) -> Float[Array, "rows members outputs"]:
    return ensemble._members(x)[0].swapaxes(0, 1)
