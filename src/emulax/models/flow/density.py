"""The joint distribution of outputs: which of them lie on atoms, and a flow of the rest."""

import functools
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.support import Support
from emulax.models.family import Job
from emulax.models.flow.architectures import build
from emulax.models.flow.bijections import Whitening
from emulax.models.flow.distributions import standard_log_prob
from emulax.models.flow.layer import Rows, beside
from emulax.models.flow.transformed import Flow
from emulax.nn import MADE
from emulax.settings.flows import FlowSettings
from emulax.training import Batches, Cosine, EarlyStopping, stack, train
from emulax.training.optimizers import named_optimizer

_MOST_VALUES = 4_000_000


class Layout(NamedTuple):
    allowed: tuple[tuple[bool, ...], ...]
    """Outputs by states."""

    @classmethod
    def of(cls, support: Support) -> Self:
        return cls(tuple(map(tuple, support.allowed.tolist())))

    @property
    def gated(self) -> np.ndarray:
        """The outputs that have a choice of states."""
        return np.flatnonzero(np.sum(self.allowed, axis=1) > 1)

    @property
    def flowing(self) -> np.ndarray:
        """The outputs that have more than atoms. A flow needs one, even if it is all noise."""
        found = np.flatnonzero(np.array(self.allowed)[:, 0])
        return found if len(found) else np.zeros(1, int)

    @property
    def informing(self) -> np.ndarray:
        """Those whose state the flow sees."""
        return self.gated if len(self.flowing) > 1 else np.setdiff1d(self.gated, self.flowing)


class Density(eqx.Module):
    flow: Flow
    gate: MADE | None
    """The chances of each gated output's states, given the states of those before."""
    layout: Layout = eqx.field(static=True)

    @classmethod
    def build(
        cls, settings: FlowSettings, layout: Layout, axes: tuple, inputs: int, seed: int
    ) -> Self:
        gate, sizes = None, (settings.width or 64, settings.depth)
        if len(layout.gated):
            gate = MADE(len(layout.gated), len(layout.allowed[0]), inputs, *sizes, seed=seed)
        return cls(build(settings, *axes, inputs + len(layout.informing), seed), gate, layout)

    def _log_chances(self, gated: Rows, x: Rows) -> Float[Array, "rows states gated"]:
        assert self.gate is not None
        logits = self.gate(beside(gated, x)).reshape(len(gated), -1, gated.shape[1])
        allowed = np.array(self.layout.allowed)[self.layout.gated].T
        return jax.nn.log_softmax(jnp.where(allowed, logits, -1e9), axis=1)

    def log_prob_of_states(self, states: Rows, x: Rows) -> Float[Array, " rows"]:
        if self.gate is None:
            return jnp.zeros(len(states), x.dtype)
        gated = states[:, self.layout.gated]
        chosen = gated[:, None] == np.arange(len(self.layout.allowed[0]), dtype=np.float32)[:, None]
        return jnp.where(chosen, self._log_chances(gated, x), 0).sum(axis=(1, 2))

    def log_prob(self, states: Rows, values: Rows, x: Rows) -> Float[Array, " rows"]:
        """Of all the values, those that stand in for atoms included."""
        own, noise = self.layout.flowing, standard_log_prob(values)
        log = self.flow.log_prob(values[:, own], beside(states[:, self.layout.informing], x))
        log = jnp.where((states[:, own] == 0).any(axis=1), log - noise[:, own].sum(axis=1), 0)
        return log + noise.sum(axis=1) + self.log_prob_of_states(states, x)

    def draw(self, uniform: Rows, normal: Rows, x: Rows, key: Array) -> tuple[Rows, Rows]:
        """States and values, from noise for the gated outputs and for the flow's base."""
        layout = self.layout
        states = jnp.tile(np.argmax(layout.allowed, axis=1).astype(np.float32), (len(normal), 1))

        def choose(gated: Rows, place: Any) -> tuple[Rows, None]:
            below = jnp.cumsum(jnp.exp(self._log_chances(gated, x)[..., place]), axis=1)
            state = jnp.sum(uniform[:, place, None] * below[:, -1:] > below, axis=1, dtype=x.dtype)
            return gated.at[:, place].set(state), None

        if self.gate is not None:
            places = np.arange(len(layout.gated), dtype=np.int32)
            states = states.at[:, layout.gated].set(jax.lax.scan(choose, 0 * uniform, places)[0])
        values = self.flow.forward(normal, beside(states[:, layout.informing], x), key=key)[0]
        return states, jnp.zeros_like(states).at[:, layout.flowing].set(values)


def _loss(density: Density, batch: tuple, key: Array) -> Array:
    return -density.log_prob(*batch)


def _given(densities: Density) -> Any:
    return [each for each in densities.flow.layers if isinstance(each, Whitening)]


def fit(
    x: np.ndarray,
    y: np.ndarray,
    support: Support,
    axes: tuple,
    splits: list[tuple[np.ndarray, np.ndarray]],
    settings: FlowSettings,
    job: Job,
) -> Density:
    """A stack of members. `splits` has the rows that each learns from, and that it watches."""

    # Values with a mass are spread by noise, so each row comes several times over.
    rounds = int(np.clip(_MOST_VALUES // y.size, 1, 16)) if support.is_discrete.any() else 1
    rng = np.random.default_rng(job.seed)
    encoded = [(*support.encode(y, rng.random(y.shape))[:2], x) for _ in range(rounds)]
    read = tuple(np.concatenate(each, dtype=np.float32) for each in zip(*encoded, strict=True))
    splits = [(np.ravel(a + len(y) * np.arange(rounds)[:, None]), b) for a, b in splits]
    seeds = np.random.default_rng(job.seed).integers(2**31, size=len(splits)).tolist()
    member = functools.partial(Density.build, settings, Layout.of(support), axes, x.shape[1])
    pairs, steps = list(zip(splits, seeds, strict=True)), settings.steps or 1
    with jax.enable_x64(False):
        return train(
            _loss,
            stack([member(seed) for seed in seeds]),
            [Batches(read, settings.batch_size, seed=seed, rows=own[0]) for own, seed in pairs],
            optimizer=named_optimizer("clipped", settings.learning_rate, 0.01),
            steps=steps,
            schedule=Cosine(),
            frozen=_given,
            validation=[Batches(read, settings.batch_size, seed=0, rows=own[1]) for own in splits],
            stopping=EarlyStopping(patience=max(8, steps // 150)),
            **job.training(),
        ).model
