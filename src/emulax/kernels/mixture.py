"""Mixtures of Gaussian bells times waves, with widths and frequencies that may vary in space.

    k(x, z) = sum_q a_q(x) a_q(z) Gibbs(s_q(x), s_q(z); x, z) cos(p_q(x) - p_q(z))

Each bell is divided by (2 pi s(x) s(z))^(d/2). That keeps the kernel a covariance, and makes the
bell a normal density of variance (s(x)^2 + s(z)^2) / 2, whose integral stays one as it narrows.
"""

import abc
import functools
from collections.abc import Iterator
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from emulax.kernels.base import AbstractKernel, Parameter, Points, logarithm
from emulax.kernels.fence import fenced
from emulax.kernels.standard import squared_distances


class Components(NamedTuple):
    weight: Float[Array, "q n"]
    length: Float[Array, "q n"]
    phase: Float[Array, "q n"]


class Space(NamedTuple):
    period: float | None = None
    """Of a single input that wraps around. Distances are then chords of a circle."""
    finest: float = 0.0
    """No bell gets narrower than this, so that a quadrature rule still resolves it."""


_PLAIN = Space()


class _Factors(NamedTuple):
    """What a point contributes to all its pairs. cos(a - b) is a sum of two products."""

    cosine: Float[Array, "q n"]
    sine: Float[Array, "q n"]
    variance: Float[Array, "q n"]


class AbstractMixture(AbstractKernel):
    space: eqx.AbstractVar[Space]

    @abc.abstractmethod
    def components(self, x: Points) -> Components: ...

    def placed(self, x: Points) -> Points:
        """The points between which distances are measured."""
        if self.space.period is None:
            return x
        radius = self.space.period / (2 * np.pi)
        return radius * jnp.hstack([jnp.cos(x / radius), jnp.sin(x / radius)])

    def _factors(self, x: Points, lead: ArrayLike = 0.0) -> _Factors:
        weight, length, phase = self.components(x)
        weight, phase = weight * np.pi ** (-x.shape[1] / 4), phase + jnp.reshape(lead, (-1, 1))
        variance = length**2 + self.space.finest**2
        return _Factors(weight * jnp.cos(phase), weight * jnp.sin(phase), variance)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        squared = squared_distances(self.placed(x), self.placed(z))
        return _matrix(x.shape[1], self._factors(x), self._factors(z), squared)

    def gram(self, x: Points, lead: ArrayLike = 0.0) -> Float[Array, "n n"]:
        """`self(x, x)`, with a gradient that stores nothing per pair. No forward mode.

        `lead` shifts the rows' phases, by component. The matrix is then no covariance, but it can
        act as a derivative, which no symmetric one can.
        """
        squared = squared_distances(self.placed(x), self.placed(x))
        return _gram(x.shape[1], (self._factors(x, lead), self._factors(x), squared), x[0, 0])


def _terms(
    dimension: int, rows: _Factors, columns: _Factors, squared: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Each component's bell, wave, and summed variances."""
    for q in range(len(rows.cosine)):
        row = _Factors(*(each[q, :, None] for each in rows))
        variance = row.variance + columns.variance[q]
        rate = jax.lax.rsqrt(variance)
        bell = rate**dimension * jnp.exp(-squared * rate**2)
        yield bell, row.cosine * columns.cosine[q] + row.sine * columns.sine[q], variance


def _matrix(dimension: int, rows: _Factors, columns: _Factors, squared: Array) -> Array:
    terms = _terms(dimension, rows, columns, squared)
    return functools.reduce(jnp.add, (bell * wave for bell, wave, _ in terms))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _gram(dimension: int, parts: tuple, number: Array) -> Array:
    return _matrix(dimension, *fenced(parts, number))


def _gram_forward(dimension: int, parts: tuple, number: Array) -> tuple[Array, tuple]:
    return _gram(dimension, parts, number), (parts, number)


def _gram_backward(dimension: int, kept: tuple, cotangent: Array) -> tuple[tuple, None]:
    """Sums over pairs are written as matrix products, which XLA does several times faster."""
    rows, columns, squared = fenced(kept[0], -kept[1])  # a fence of its own, or the bells are kept
    of_rows, of_columns, of_squared = [], [], jnp.zeros_like(squared)
    for q, (bell, wave, variance) in enumerate(_terms(dimension, rows, columns, squared)):
        left, right = (jnp.stack([side.cosine[q], side.sine[q]]) for side in (rows, columns))
        weighted = cotangent * bell
        widening = weighted * (squared - dimension / 2 * variance) / variance**2
        for sums, axis, own, other in ((of_rows, 1, left, right), (of_columns, 0, right, left)):
            plain, wide = (jnp.tensordot(other, each, (1, axis)) for each in (weighted, widening))
            sums.append((*plain, own[0] * wide[0] + own[1] * wide[1]))
        of_squared -= weighted * wave / variance
    sides = (_Factors(*map(jnp.stack, zip(*each, strict=True))) for each in (of_rows, of_columns))
    return (*sides, of_squared), None


_gram.defvjp(_gram_forward, _gram_backward)


def _wrapping(frequency: Parameter, period: float | None) -> Parameter:
    """On a circle, only whole waves join up."""
    return frequency if period is None else jnp.round(frequency * period) / period


class Gaussian(AbstractMixture):
    """A normal density. With a length per input it is anisotropic."""

    log_length: Parameter
    space: Space = eqx.field(static=True)

    def __init__(self, length: ArrayLike = 1.0, *, space: Space = _PLAIN) -> None:
        self.log_length, self.space = logarithm(length), space

    def placed(self, x: Points) -> Points:
        return super().placed(x) * jnp.exp(jnp.mean(self.log_length) - self.log_length)

    def components(self, x: Points) -> Components:
        ones = jnp.ones((1, len(x)))
        return Components(ones, ones * jnp.exp(jnp.mean(self.log_length)), 0 * ones)


class SpectralMixture(AbstractMixture):
    """Wilson and Adams (2013). `frequency` is components by inputs."""

    weight: Parameter
    log_length: Parameter
    frequency: Parameter
    space: Space = eqx.field(static=True)

    def __init__(self, length: ArrayLike, frequency: ArrayLike, *, space: Space = _PLAIN) -> None:
        self.log_length, self.frequency = logarithm(length), np.asarray(frequency, float)
        self.weight = np.full(len(self.frequency), len(self.frequency) ** -0.5)
        self.space = space

    def components(self, x: Points) -> Components:
        phase = 2 * np.pi * jnp.matmul(_wrapping(self.frequency, self.space.period), x.T)
        ones = jnp.ones_like(phase)
        return Components(
            ones * self.weight[:, None], ones * jnp.exp(self.log_length)[:, None], phase
        )


class _Local(eqx.Module):
    """A small network from a point to corrections, which start at zero."""

    hidden: Parameter
    bias: Parameter
    out: Parameter

    def __init__(self, inputs: int, outputs: int, width: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.hidden = rng.normal(0, 2, (width, inputs))
        self.bias = rng.normal(0, 1, width)
        self.out = np.zeros((outputs, width))

    def __call__(self, x: Points, period: float | None) -> Float[Array, "outputs n"]:
        if period is None:
            x = 2 * x - 1
        else:
            x = jnp.hstack([jnp.cos(2 * np.pi * x / period), jnp.sin(2 * np.pi * x / period)])
        return self.out @ jnp.tanh(self.hidden @ x.T + self.bias[:, None]) / len(self.bias) ** 0.5


class Gibbs(AbstractMixture):
    """A Gaussian whose length a small network varies over the unit cube (Gibbs, 1997)."""

    log_length: Parameter
    local: _Local
    space: Space = eqx.field(static=True)

    def __init__(
        self, length: float, inputs: int, *, seed: int, width: int = 8, space: Space = _PLAIN
    ) -> None:
        self.log_length, self.space = logarithm(length), space
        self.local = _Local(2 if space.period else inputs, 1, width, seed)

    def components(self, x: Points) -> Components:
        length = jnp.exp(self.log_length + self.local(x, self.space.period))
        return Components(jnp.ones_like(length), length, jnp.zeros_like(length))


class NonstationaryMixture(AbstractMixture):
    """A spectral mixture whose weights, lengths and frequencies a small network varies over the
    unit cube (Remes, Heinonen and Kaski, 2017). It starts as `stationary`."""

    stationary: SpectralMixture
    local: _Local
    space: Space = eqx.field(static=True)

    def __init__(self, stationary: SpectralMixture, *, seed: int, width: int = 8) -> None:
        count, inputs = stationary.frequency.shape
        self.stationary, self.space = stationary, stationary.space
        self.local = _Local(
            2 if stationary.space.period else inputs, count * (2 + inputs), width, seed
        )

    def components(self, x: Points) -> Components:
        weight, length, phase = self.stationary.components(x)
        local = self.local(x, self.space.period).reshape(-1, *weight.shape)
        # On a circle the phase itself is corrected, as frequency times position would not join up.
        turn = local[2] if self.space.period else 2 * np.pi * jnp.einsum("dqn,nd->qn", local[2:], x)
        return Components(weight + local[0], length * jnp.exp(local[1]), phase + turn)
