import itertools

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float


class MLP(eqx.Module):
    """A multilayer perceptron with SiLU activations, for one row or a batch of them.

    Weights are drawn in NumPy: compiling JAX's generator costs as much as a small fit.
    """

    weights: list[Array | np.ndarray]
    biases: list[Array | np.ndarray]

    def __init__(
        self, inputs: int, outputs: int, width: int = 64, depth: int = 3, *, seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        shapes = list(itertools.pairwise([inputs, *[width] * depth, outputs]))
        gains = [1.0] * depth + [0.1]  # a quiet last layer starts at the outputs' mean
        self.weights = [
            rng.normal(0, gain / np.sqrt(shape[0]), shape).astype(np.float32)
            for shape, gain in zip(shapes, gains, strict=True)
        ]
        self.biases = [np.zeros(shape[1], np.float32) for shape in shapes]

    def __call__(self, x: Float[Array, "... inputs"]) -> Float[Array, "... outputs"]:
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = jax.nn.silu(x @ weight + bias)
        return x @ self.weights[-1] + self.biases[-1]
