"""Any network as a Bayesian one: by Bayes by backprop, or by Stein variational gradient descent.

Both end in a stack of networks drawn from the posterior, which predicts as an ensemble does.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from emulax.data.stacks import map_arrays
from emulax.training import Batches, Split, train
from emulax.training.shards import prepared_loss
from emulax.training.steps import Loss

Method = Literal["none", "variational", "stein"]


class Variational(eqx.Module):
    """Independent normal weights (Blundell and others 2015)."""

    mean: Any
    log_std: Any
    """None for the parts that are frozen."""

    def __init__(
        self, network: Any, std: float = 3e-3, frozen: Callable[[Any], Any] | None = None
    ) -> None:
        learns = eqx.filter(network, eqx.is_inexact_array)
        if frozen:
            learns = eqx.tree_at(
                frozen, learns, replace_fn=lambda part: jax.tree.map(lambda _: None, part)
            )
        self.mean = network
        self.log_std = jax.tree.map(lambda leaf: np.full_like(leaf, np.log(std)), learns)

    def _pairs(self, function: Callable[[Array, Array], Any], otherwise: Callable) -> Any:
        def of_leaf(log_std: Array | None, mean: Any) -> Any:
            return otherwise(mean) if log_std is None else function(mean, log_std)

        return jax.tree.map(of_leaf, self.log_std, self.mean, is_leaf=lambda leaf: leaf is None)

    def shifted(self, normal: Callable[[Array], Any]) -> Any:
        """The network, with each weight so many deviations from its mean as `normal` gives."""
        xp = jnp if isinstance(jax.tree.leaves(self.log_std)[0], jax.Array) else np
        return self._pairs(lambda mean, log: mean + xp.exp(log) * normal(log), lambda mean: mean)

    def sample(self, key: Array) -> Any:
        sizes = [leaf.size for leaf in jax.tree.leaves(self.log_std)]
        noise = iter(jnp.split(jax.random.normal(key, (sum(sizes),)), np.cumsum(sizes)))
        return self.shifted(lambda like: next(noise).reshape(like.shape).astype(like.dtype))

    def divergence(self, prior: float | None = None) -> Array:
        """From a normal prior. By default each array has the spread that suits it best."""

        def of_array(mean: Array, log_std: Array) -> Array:
            squares = mean**2 + jnp.exp(2 * log_std)
            variance = prior**2 if prior else squares.sum() / max(squares.size, 1) + 1e-12
            return jnp.sum((squares / variance + jnp.log(variance) - 1) / 2 - log_std)

        return jnp.sum(jnp.array(jax.tree.leaves(self._pairs(of_array, lambda _: None))))


@functools.lru_cache(maxsize=16)
def evidence_loss(loss: Loss, weight: float, prior: float | None = None) -> Loss:
    """The negative evidence bound, if `loss` is a negative log likelihood and `weight` 1 / rows."""

    def bound(model: Variational, batch: Any, key: Array) -> Array:
        own, rest = jax.random.split(key)
        return loss(model.sample(own), batch, rest) + weight * model.divergence(prior)

    return bound


@functools.lru_cache(maxsize=16)
def particles_loss(loss: Loss) -> Loss:
    """Of a stack whose members see the same rows."""
    return lambda stack, batch, key: eqx.filter_vmap(lambda each: loss(each, batch, key))(
        stack
    ).mean(0)


@functools.lru_cache(maxsize=16)
def stein(
    optimizer: optax.GradientTransformation, weight: float, prior: float = 1.0
) -> optax.GradientTransformation:
    """Share the gradients of `particles_loss` among near members, and push those apart.

    Liu and Wang (2016), equation 8, with their bandwidth. `weight` is 1 / rows.
    """

    def update(updates: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        flat = jnp.hstack([leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(params)])
        count, flat = len(flat), flat - flat.mean(axis=0)
        products = flat @ flat.T
        squared = (products.diagonal()[:, None] + products.diagonal() - 2 * products).clip(0)
        bandwidth = jnp.median(squared[np.triu_indices(count, 1)]) / float(np.log(count)) + 1e-12
        near = jnp.exp(-squared / bandwidth)
        apart = 2 / bandwidth * (jnp.diag(near.sum(axis=1)) - near)
        on_weights = weight / count * (near / prior**2 - apart)
        changes = jax.tree.map(
            lambda g, w: jnp.tensordot(near, g, 1) + jnp.tensordot(on_weights, w, 1),
            updates,
            params,
        )
        return changes, state

    return optax.chain(optax.GradientTransformation(optax.identity().init, update), optimizer)


class Inference(NamedTuple):
    method: Method
    evidence: float
    """Times the mean loss, the negative log likelihood of all data. Often it is the rows."""
    temperature: float | None = 1.0
    """Of the prior. None is less than 1 for variational networks, which would prune themselves to
    nothing where the weights outnumber the data."""
    draws: int = 8
    """Of each variational member."""
    seed: int = 0


def first_draws(state: dict[str, np.ndarray], members: int) -> dict[str, np.ndarray]:
    """From the arrays of a stack that `train_members` returned, one network for each member."""
    return {name: each[:: len(each) // members] for name, each in state.items()}


def train_members(
    loss: Loss, members: Any, batches: Sequence[Batches], how: Inference, **options: Any
) -> Any:
    """As `train` on a stack. Variational members each come back as `draws` networks, in a row."""
    if how.method == "none":
        return train(loss, members, batches, **options).model
    weights = sum(
        leaf[0].size for leaf in jax.tree.leaves(eqx.filter(members, eqx.is_inexact_array))
    )
    usual = 1.0 if how.method == "stein" else min(1.0, 0.2 * how.evidence / weights)
    weight = (how.temperature or usual) / how.evidence
    watched, frozen = options.pop("validation_loss", loss), options.pop("frozen", None)
    if split := options.get("split"):  # what it prepares depends on the weights that are drawn
        loss, watched = prepared_loss(loss, split.prepare), prepared_loss(watched, split.prepare)
        options["split"] = Split(split.rows)
    if how.method == "stein":
        options["optimizer"] = stein(options["optimizer"], weight)
        options["validation"] = (options.get("validation") or [None])[0]
        options |= {"validation_loss": particles_loss(watched), "frozen": frozen}
        return train(particles_loss(loss), members, batches[0], **options).model
    fitted = train(
        evidence_loss(loss, weight),
        Variational(members, frozen=frozen),
        batches,
        validation_loss=evidence_loss(watched, weight),
        frozen=frozen and (lambda model: frozen(model.mean)),
        **options,
    ).model
    rng = np.random.default_rng(how.seed)
    repeated = map_arrays(lambda leaf: np.repeat(leaf, how.draws, axis=0), fitted)
    return repeated.shifted(lambda like: rng.standard_normal(like.shape, np.float32))
