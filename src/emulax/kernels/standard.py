"""The usual kernels. Give a length per input to learn which inputs matter."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from emulax.kernels.base import AbstractKernel, Parameter, Points, logarithm


def squared_distances(x: Points, z: Points) -> Float[Array, "n m"]:
    """By one matrix product, which with its gradient is twice as fast as differences."""
    norms = jnp.sum(x * x, axis=1)[:, None] + jnp.sum(z * z, axis=1)[None, :]
    squared = norms - 2 * jnp.matmul(x, z.T, precision="highest")
    # Below this lies only rounding error, which a square root would magnify.
    return jnp.where(squared > 16 * jnp.finfo(squared.dtype).eps * norms, squared, 0)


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
        # The square root has no gradient at 0.
        r = jnp.sqrt(jnp.maximum(squared_distances(x * rate, z * rate), 1e-36))
        polynomial = 1 if self.nu == 0.5 else 1 + r if self.nu == 1.5 else 1 + r + r * r / 3
        return polynomial * jnp.exp(-r)


class Linear(AbstractKernel):
    """Bayesian linear regression with an intercept: 1 + sum(x z / length^2)."""

    log_length: Parameter

    def __init__(self, length: ArrayLike = 1.0) -> None:
        self.log_length = logarithm(length)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return 1 + jnp.matmul(x * jnp.exp(-2 * self.log_length), z.T, precision="highest")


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
