"""The usual kernels. Give a length per input to learn which inputs matter."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from emulax.kernels.base import AbstractKernel, Parameter, Points, logarithm

_MOST_UNROLLED = 32


def _products(x: Points, z: Points) -> Float[Array, "n m"]:
    return jnp.matmul(x, z.T, precision="highest")


@jax.custom_jvp
def squared_distances(x: Points, z: Points) -> Float[Array, "n m"]:
    """By differences, as beside one very short length a matrix product loses the other inputs."""
    if x.shape[1] <= _MOST_UNROLLED:
        squares = ((a[:, None] - b) ** 2 for a, b in zip(x.T, z.T, strict=True))
        return sum(squares, jnp.zeros((len(x), len(z)), x.dtype))
    norms = jnp.sum(x * x, axis=1)[:, None] + jnp.sum(z * z, axis=1)
    squared = norms - 2 * _products(x, z)
    # Below this lies only rounding error, which a square root would magnify.
    return jnp.where(squared > 16 * jnp.finfo(squared.dtype).eps * norms, squared, 0)


@squared_distances.defjvp
def _(points: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """By matrix products, which is twice as fast."""
    (x, z), (dx, dz) = points, tangents
    own = jnp.sum(x * dx, axis=1)[:, None] + jnp.sum(z * dz, axis=1)
    return squared_distances(x, z), 2 * (own - _products(dx, z) - _products(x, dz))


class SquaredExponential(AbstractKernel):
    """For infinitely smooth responses."""

    log_length: Parameter

    def __init__(self, length: ArrayLike = 1.0) -> None:
        self.log_length = logarithm(length)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        rate = jnp.exp(-self.log_length)
        return jnp.exp(-0.5 * squared_distances(x * rate, z * rate))


class Matern(AbstractKernel):
    """For responses with no derivative (`nu` = 0.5), one (1.5) or two (2.5)."""

    log_length: Parameter
    nu: float = eqx.field(static=True)

    def __init__(self, length: ArrayLike = 1.0, nu: float = 2.5) -> None:
        if nu not in (0.5, 1.5, 2.5):
            raise ValueError(f"nu must be 0.5, 1.5 or 2.5, not {nu}.")
        self.log_length = logarithm(length)
        self.nu = nu

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        rate = (2 * self.nu) ** 0.5 * jnp.exp(-self.log_length)
        return _matern(self.nu, squared_distances(x * rate, z * rate))


def _distance(squared: Array) -> Array:
    """The square root has no gradient at 0, and magnifies rounding errors close to it."""
    return jnp.sqrt(jnp.maximum(squared, 2.0**-60)) - 2.0**-30


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _matern(nu: float, squared: Array) -> Array:
    r = _distance(squared)
    return (1 if nu == 0.5 else 1 + r if nu == 1.5 else 1 + r + r * r / 3) * jnp.exp(-r)


@_matern.defjvp
def _(nu: float, squared: tuple[Array], tangent: tuple[Array]) -> tuple[Array, Array]:
    """In closed form the root cancels, and the distances are computed only once."""
    r = _distance(*squared)
    if nu == 0.5:
        factor = jnp.where(r > 0, 0.5 / jnp.where(r > 0, r, 1), 0)
    else:
        factor = 0.5 if nu == 1.5 else (1 + r) / 6
    return _matern(nu, *squared), -factor * jnp.exp(-r) * tangent[0]


class Linear(AbstractKernel):
    """Bayesian linear regression with an intercept: 1 + sum(x z / length^2)."""

    log_length: Parameter

    def __init__(self, length: ArrayLike = 1.0) -> None:
        self.log_length = logarithm(length)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return 1 + _products(x * jnp.exp(-2 * self.log_length), z)


class Periodic(AbstractKernel):
    """exp(-2 sum(sin^2(pi (x - z) / period) / length^2))."""

    log_length: Parameter
    log_period: Parameter

    def __init__(self, length: ArrayLike = 1.0, period: ArrayLike = 1.0) -> None:
        self.log_length = logarithm(length)
        self.log_period = logarithm(period)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        # Distances on a circle need a sine per point, not one per pair.
        def on_circle(points: Points) -> Array:
            angle = 2 * jnp.pi * points * jnp.exp(-self.log_period)
            rate = jnp.exp(-self.log_length)
            return jnp.hstack([jnp.sin(angle) * rate, jnp.cos(angle) * rate])

        return jnp.exp(-0.5 * squared_distances(on_circle(x), on_circle(z)))


class Categorical(AbstractKernel):
    """For inputs that are codes: each that differs multiplies the covariance by exp(-1/length)."""

    log_length: Parameter

    def __init__(self, length: ArrayLike = 1.0) -> None:
        self.log_length = logarithm(length)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        differs = x[:, None] != z[None, :]
        return jnp.exp(-jnp.sum(jnp.where(differs, jnp.exp(-self.log_length), 0), axis=-1))
