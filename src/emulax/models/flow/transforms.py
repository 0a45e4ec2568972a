"""Rising functions of one number. Their parameters lie on a first axis, and zeros are the identity.

Both directions give the result and the logarithm of its slope.
"""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.kernels.fence import once

_LEAST_BIN = 1e-3


def bounded(log: Array, limit: float) -> Array:
    """Softly, so that a scale stays finite and keeps its gradient."""
    log = jnp.clip(log, -1e6, 1e6)
    return log * jax.lax.rsqrt(1 + (log / limit) ** 2)


@dataclass(frozen=True)
class Affine:
    size: ClassVar[int] = 2

    def to_latent(self, parameters: Array, y: Array) -> tuple[Array, Array]:
        log_scale = bounded(parameters[1], 8)
        z = (y - parameters[0]) * jnp.exp(-log_scale)
        return z, jnp.broadcast_to(-log_scale, z.shape)

    def to_data(self, parameters: Array, z: Array) -> tuple[Array, Array]:
        log_scale = bounded(parameters[1], 8)
        y = parameters[0] + z * jnp.exp(log_scale)
        return y, jnp.broadcast_to(log_scale, y.shape)


class _Bin(NamedTuple):
    """On the unit square. The slopes at its ends are still unbounded logarithms."""

    left: Array
    width: Array
    bottom: Array
    height: Array
    first: Array
    second: Array


def _searched(parameters: Array, unit: Array, side: int) -> tuple[_Bin, Array, Array, list[Array]]:
    """The bin that holds `unit`, its place, the bins' masses, and what scales each side's.

    A chain of selects vectorises, as a search and a gather do not.
    """
    bins, masses = (len(parameters) + 1) // 3, jnp.exp(jnp.clip(parameters, -30, 30))
    sides = [[masses[start + k] for k in range(bins)] for start in (0, bins)]
    scales = [(1 - bins * _LEAST_BIN) / functools.reduce(jnp.add, each) for each in sides]
    place, edge = jnp.zeros_like(unit), 0
    for mass in sides[side][:-1]:
        edge = edge + mass * scales[side] + _LEAST_BIN
        place += unit >= edge
    one = jnp.sign(scales[0])
    place = once(place, one)

    def total(values: Any, chosen: list[Array]) -> Array:
        return functools.reduce(jnp.add, map(jnp.where, chosen, values, [0] * bins))

    below, at, found = [place > k for k in range(bins)], [place == k for k in range(bins)], []
    for own, scale in zip(sides, scales, strict=True):
        found.append(total(own, below) * scale + place * _LEAST_BIN)
        found.append(total(own, at) * scale + _LEAST_BIN)
    slopes = total(parameters[2 * bins :], at[1:]), total(parameters[2 * bins :], at[:-1])
    return _Bin(*(once(each, one) for each in (*found, *slopes))), place, masses, scales


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def _bin_of(parameters: Array, unit: Array, side: int) -> _Bin:
    return _searched(parameters, unit, side)[0]


@_bin_of.defjvp
def _(side: int, primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[_Bin, _Bin]:
    """Each is a sum over all parameters, so that the transpose is one pass and joins nothing."""
    found, place, masses, scales = _searched(*primals, side)
    bins, changes = (len(masses) + 1) // 3, []
    rows = np.arange(len(masses)).reshape(-1, *[1] * place.ndim)
    kind, index = rows // bins, (rows % bins).astype(place.dtype)
    one = jnp.sign(scales[0])
    weighted = jnp.where(kind < 2, masses, 1) * tangents[0]

    def total(chosen: Any, factor: Array) -> Array:
        return once(jnp.sum(jnp.where(chosen, weighted, 0), axis=0), one) * factor

    for own, (scale, start, size) in enumerate(zip(scales, found[:4:2], found[1:4:2], strict=True)):
        mine = np.where(kind == own, index, np.inf)
        whole = total(kind == own, scale) / (1 - bins * _LEAST_BIN)
        changes.append(total(mine < place, scale) - (start - place * _LEAST_BIN) * whole)
        changes.append(total(mine == place, scale) - (size - _LEAST_BIN) * whole)
    knots = np.where(kind == 2, index, np.inf)
    return found, _Bin(*changes, total(knots + 1 == place, one), total(knots == place, one))


@dataclass(frozen=True)
class Spline:
    """Rational-quadratic up to `bound`, and the identity beyond (Durkan and others 2019)."""

    bins: int = 8
    bound: float = 4.0

    def __post_init__(self) -> None:
        if not (2 <= self.bins <= 128 and self.bound > 0):
            raise ValueError("A spline needs from 2 to 128 bins, and a positive bound.")

    @property
    def size(self) -> int:
        return 3 * self.bins - 1

    def _apply(self, parameters: Array, value: Array, inverse: bool) -> tuple[Array, Array]:
        inside = jnp.abs(value) < self.bound
        unit = jnp.where(inside, value, 0) * (0.5 / self.bound) + 0.5
        own = _bin_of(parameters, unit, int(inverse))
        first, second = jnp.exp(bounded(own.first, 6)), jnp.exp(bounded(own.second, 6))
        mean = own.height / own.width
        bend = first + second - 2 * mean
        if inverse:  # equations 6 to 8, with the discriminant as a sum of positive terms
            up = _within_bin((unit - own.bottom) / own.height)
            gap = first * (1 - up) - second * up
            root = jnp.sqrt(gap**2 + 4 * mean**2 * up * (1 - up))
            along = _within_bin(2 * mean * up / (2 * mean * up + _sum(gap, root, mean, up)))
        else:
            along = _within_bin((unit - own.left) / own.width)
        both = along * (1 - along)
        over = 1 / (mean + bend * both)
        slope = (mean * over) ** 2 * (
            second * along**2 + 2 * mean * both + first * (1 - along) ** 2
        )
        if inverse:
            result, log = own.left + own.width * along, -jnp.log(slope)
        else:  # equations 4 and 5
            result = own.bottom + own.height * (mean * along**2 + first * both) * over
            log = jnp.log(slope)
        return jnp.where(inside, (2 * result - 1) * self.bound, value), jnp.where(inside, log, 0)

    def to_latent(self, parameters: Array, y: Array) -> tuple[Array, Array]:
        return self._apply(parameters, y, inverse=False)

    def to_data(self, parameters: Array, z: Array) -> tuple[Array, Array]:
        return self._apply(parameters, z, inverse=True)


def _within_bin(share: Array) -> Array:
    """Undo rounding past a knot. On a knot, `clip` would halve the gradient."""
    return share + jax.lax.stop_gradient(jnp.clip(share, 0, 1) - share)


def _sum(gap: Array, root: Array, mean: Array, up: Array) -> Array:
    """gap + root, without cancelling where the gap is negative."""
    return jnp.where(gap >= 0, gap + root, 4 * mean**2 * up * (1 - up) / (root + jnp.abs(gap)))


Transform = Affine | Spline
