"""E[f(u) f(v)] for normal u and v of mean zero, from their covariance and their two variances.

The derivative in the covariance is E[f'(u) f'(v)] (Price's theorem), which the NTK needs.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.polynomial import Chebyshev, Polynomial

# arccos(1 - s) is the root of s times this series. XLA's own arccos is ten times slower.
_ANGLE = tuple(2**0.5 * math.comb(2 * k, k) / 8**k / (2 * k + 1) for k in range(60))
_ANGLE_INTEGRAL = tuple(each / (k + 1.5) for k, each in enumerate(_ANGLE))


@functools.cache
def _economised(series: tuple[float, ...], eps: float) -> list[float]:
    """The shortest polynomial that is within a few roundings of the series from 0 to 1."""
    short = Polynomial(series).convert(domain=(0, 1), kind=Chebyshev).trim(4 * eps)
    return short.convert(kind=Polynomial, domain=(0, 1), window=(0, 1)).coef.tolist()


def _series(series: tuple[float, ...], s: Array) -> Array:
    """By Estrin's scheme, whose products do not wait for each other."""
    terms: list = _economised(series, float(jnp.finfo(s.dtype).eps))
    while len(terms) > 1:
        pairs = [a + b * s for a, b in zip(terms[::2], terms[1::2], strict=False)]
        terms, s = pairs + terms[2 * len(pairs) :], s * s
    return terms[0]


def _from_parallel(cosine: Array) -> Array:
    """1 - |cosine|, less the rounding errors that a square root would magnify."""
    gap = 1 - jnp.abs(cosine)
    return jnp.where(gap > 16 * jnp.finfo(gap.dtype).eps, gap, 0)


@jax.custom_jvp
def arcsin(sine: Array) -> Array:
    gap = _from_parallel(sine)
    size = np.pi / 2 - jnp.sqrt(gap) * _series(_ANGLE, gap)
    return jnp.where(sine < 0, -size, size)


@arcsin.defjvp
def _(sine: tuple[Array], tangent: tuple[Array]) -> tuple[Array, Array]:
    """Identical inputs stay identical whatever the parameters, so there the slope counts as 0."""
    gap = _from_parallel(*sine)
    slope = jax.lax.rsqrt(jnp.where(gap > 0, gap * (2 - gap), 1))
    return arcsin(*sine), jnp.where(gap > 0, slope, 0) * tangent[0]


@jax.custom_jvp
def _arc_cosine(cosine: Array) -> Array:
    """sin(angle) + (pi - angle) cos(angle): Cho and Saul (2009), equation 6."""
    gap = jnp.maximum(1 - jnp.abs(cosine), 0)
    return np.pi * jnp.maximum(cosine, 0) + gap * jnp.sqrt(gap) * _series(_ANGLE_INTEGRAL, gap)


_arc_cosine.defjvps(lambda tangent, _, cosine: (np.pi / 2 + arcsin(cosine)) * tangent)


def _root_and_inverse(variance: Array) -> tuple[Array, Array]:
    """Both are 0 for an input of zeros, where the true ones have no gradient."""
    alive = variance > float(jnp.finfo(variance.dtype).tiny) ** 0.5
    inverse = jnp.where(alive, jax.lax.rsqrt(jnp.where(alive, variance, 1)), 0)
    return variance * inverse, inverse


def relu(covariance: Array, left: Array, right: Array) -> Array:
    (a, over_a), (b, over_b) = _root_and_inverse(left), _root_and_inverse(right)
    return a / (2 * np.pi) * b * _arc_cosine(covariance * over_a * over_b)


def erf(covariance: Array, left: Array, right: Array) -> Array:
    """Williams (1997), equation 11."""
    return 2 / np.pi * arcsin(covariance * jax.lax.rsqrt(0.5 + left) * jax.lax.rsqrt(0.5 + right))


def gelu(covariance: Array, left: Array, right: Array) -> Array:
    """Tsuchida and others (2021), proposition 1, in ratios that cannot overflow."""
    a, b = jax.lax.rsqrt(1 + left), jax.lax.rsqrt(1 + right)
    sine = covariance * a * b
    cosine = jnp.sqrt(jnp.maximum(1 - sine * sine, jnp.finfo(sine.dtype).eps))
    rest = sine * sine * a * b / cosine + (left * a) * (right * b) * cosine
    return covariance / 4 + (covariance * arcsin(sine) + rest) / (2 * np.pi)


BY_NAME = {"relu": relu, "erf": erf, "gelu": gelu}
