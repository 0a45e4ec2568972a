from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.nn.mlp import MLP


class _Block(NamedTuple):
    attend: MLP
    merge: MLP
    mix: MLP


class Transformer(eqx.Module):
    """An encoder with a token for each input.

    With `ordered`, so many first inputs are autoregressive, and the outputs lie as a MADE's do.
    """

    embedding: Float[np.ndarray, "2 tokens width"]
    """Each token's slope in its input, and its place."""
    blocks: list[_Block]
    head: MLP
    heads: int = eqx.field(static=True)
    ordered: int = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int = 32,
        depth: int = 2,
        *,
        heads: int = 4,
        ordered: int = 0,
        seed: int | np.random.Generator,
    ) -> None:
        if width % heads:
            raise ValueError(f"A width of {width} does not divide among {heads} heads.")
        rng, self.heads, self.ordered = np.random.default_rng(seed), heads, ordered
        self.embedding = rng.standard_normal((2, inputs + (ordered == 0), width), np.float32)
        self.blocks = [
            _Block(
                MLP(width, 3 * width, depth=0, seed=rng, last_gain=1.0),
                MLP(width, width, depth=0, seed=rng, last_gain=0.5),
                MLP(width, width, 2 * width, 1, seed=rng, last_gain=0.5),
            )
            for _ in range(depth)
        ]
        self.head = MLP(width, outputs // max(ordered, 1), depth=0, seed=rng)

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        # An empty token after the conditions answers for the first dimension, or for everything.
        before = x[:, : max(self.ordered - 1, 0)]
        values = jnp.hstack([x[:, self.ordered :], jnp.zeros((len(x), 1), x.dtype), before])
        h, places = (
            values[..., None] * self.embedding[0] + self.embedding[1],
            np.arange(values.shape[1]),
        )
        visible = (places[:, None] >= places) | (self.ordered == 0)
        for block in self.blocks:
            parts = block.attend(jax.nn.standardize(h)).reshape(*values.shape, 3, self.heads, -1)
            queries, keys, contents = jnp.moveaxis(parts, 2, 0)
            scores = jnp.einsum("rqhc,rkhc->rhqk", queries, keys) / keys.shape[-1] ** 0.5
            shares = jax.nn.softmax(scores, where=visible)
            h += block.merge(jnp.einsum("rhqk,rkhc->rqhc", shares, contents).reshape(h.shape))
            h += block.mix(jax.nn.standardize(h))
        return self.head(h[:, -max(self.ordered, 1) :]).swapaxes(1, 2).reshape(len(x), -1)
