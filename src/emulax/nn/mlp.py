import itertools
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


class MLP(eqx.Module):
    """A multilayer perceptron for one row or a batch of them; with a depth of 0, a linear map.

    Weights are drawn in NumPy: compiling JAX's generator costs as much as a small fit.
    """

    weights: list[Array | np.ndarray]
    biases: list[Array | np.ndarray]
    activation: Callable[[Array], Array] = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int = 64,
        depth: int = 3,
        *,
        seed: int | np.random.Generator,
        activation: Callable[[Array], Array] = jax.nn.silu,
        last_gain: float = 0.1,
    ) -> None:
        """A quiet last layer, as by default, starts at the outputs' mean."""
        self.activation = activation
        rng = np.random.default_rng(seed)
        shapes = list(itertools.pairwise([inputs, *[width] * depth, outputs]))
        gains = [1.0] * depth + [last_gain]
        self.weights = [
            rng.normal(0, gain / np.sqrt(shape[0] or 1), shape).astype(np.float32)
            for shape, gain in zip(shapes, gains, strict=True)
        ]
        self.biases = [np.zeros(shape[1], np.float32) for shape in shapes]

    def __call__(self, x: Float[Array, "... inputs"]) -> Float[Array, "... outputs"]:
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = self.activation(x @ weight + bias)
        return x @ self.weights[-1] + self.biases[-1]

    def by_column(self, x: Float[Array, "inputs rows"]) -> Float[Array, "outputs rows"]:
        """The same, transposed at both ends."""
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = self.activation(jnp.matmul(weight.T, x) + bias[:, None])
        return jnp.matmul(self.weights[-1].T, x) + self.biases[-1][:, None]
