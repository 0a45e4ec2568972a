"""What a kernel is, and the ways to make one from others."""

import abc
from collections.abc import Iterable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Points = Float[Array | np.ndarray, "_ d"]
Parameter = Float[Array | np.ndarray, "..."]


class AbstractKernel(eqx.Module):
    """A covariance function. Its array fields are its parameters, all unconstrained."""

    @abc.abstractmethod
    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        """The covariance of each row of `x` with each row of `z`."""

    def diagonal(self, x: Points) -> Float[Array, " n"]:
        return jax.vmap(lambda row: self(row[None], row[None])[0, 0])(x)

    def split(self, x: Points) -> tuple["AbstractKernel", Points]:
        """A kernel and points that give the same covariances, with any per-point work done."""
        return self, x

    @property
    def cost(self) -> int:
        """How many numbers one pair of points takes, which sizes the tiles of a large matrix."""
        parts = [each for each in vars(self).values() if isinstance(each, AbstractKernel)]
        return max((part.cost for part in parts), default=1)

    def __add__(self, other: "AbstractKernel") -> "Sum":
        return Sum(self, other)

    def __mul__(self, other: "AbstractKernel | float") -> "Product | Scaled":
        return Product(self, other) if isinstance(other, AbstractKernel) else Scaled(self, other)

    __rmul__ = __mul__


def logarithm(positive: object) -> np.ndarray:
    """Positive parameters are kept as logarithms, in NumPy so that they stay float64."""
    return np.asarray(np.log(np.asarray(positive, dtype=float)))


class Sum(AbstractKernel):
    left: AbstractKernel
    right: AbstractKernel

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return self.left(x, z) + self.right(x, z)


class Product(AbstractKernel):
    left: AbstractKernel
    right: AbstractKernel

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return self.left(x, z) * self.right(x, z)


class Scaled(AbstractKernel):
    kernel: AbstractKernel
    log_variance: Parameter

    def __init__(self, kernel: AbstractKernel, variance: float = 1.0) -> None:
        self.kernel = kernel
        self.log_variance = logarithm(variance)

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        return jnp.exp(self.log_variance) * self.kernel(x, z)


class Columns(AbstractKernel):
    """A kernel that sees only some of the inputs."""

    kernel: AbstractKernel
    columns: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, kernel: AbstractKernel, columns: Iterable[int]) -> None:
        self.kernel = kernel
        self.columns = tuple(map(int, columns))

    def __call__(self, x: Points, z: Points) -> Float[Array, "n m"]:
        chosen = np.array(self.columns, dtype=int)
        return self.kernel(x[:, chosen], z[:, chosen])
