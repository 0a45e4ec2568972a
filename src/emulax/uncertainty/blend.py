"""A weighted mixture of models, and the weights that held-out errors favour."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.values import Values
from emulax.uncertainty.model import CHUNKS, AbstractModel, Chunked, Moments


def mixed(parts: Sequence[Moments], weights: Values) -> Moments:
    """The moments of a mixture: where the parts disagree, the model is less sure."""

    def average(values: list[Values]) -> Values:
        return sum(weight * value for weight, value in zip(weights, values, strict=True))

    mean = average([part.mean for part in parts])
    return Moments(
        mean,
        average([part.model_variance + (part.mean - mean) ** 2 for part in parts]),
        average([part.noise_variance for part in parts]),
    )


class Blend(AbstractModel):
    models: tuple[AbstractModel, ...]
    weights: Float[np.ndarray, "models outputs"]

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        parts = [model.predict(x) for model in self.models]
        return parts[0] if len(parts) == 1 else mixed(parts, self.weights)

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        if len(self.models) == 1:
            return self.models[0].deviations(x, count, rng)
        means = Chunked(_means, self, CHUNKS[-1:])(x).swapaxes(0, 1)
        gaps = means - np.sum(self.weights[:, None] * means, axis=0)
        return sum(
            np.sqrt(weight)
            * (model.deviations(x, count, rng) + rng.normal(size=(count, 1, 1)) * gap)
            for model, weight, gap in zip(self.models, self.weights, gaps, strict=True)
        )


def _means(blend: Blend, x: Array) -> Float[Array, "rows models outputs"]:
    return jnp.stack([model.predict(x).mean for model in blend.models], axis=1)


def blend_weights(
    errors: Float[np.ndarray, "models rows outputs"],
) -> Float[np.ndarray, "models outputs"]:
    """For each output, weights with a small squared error, by greedy selection.

    Each further model costs time in every prediction, so it must cut that error by 2%.
    """
    return np.column_stack([_greedy(each @ each.T) for each in np.moveaxis(errors, -1, 0)])


def _greedy(products: np.ndarray) -> np.ndarray:
    single = np.eye(len(products))

    def cost(counts: np.ndarray) -> float:
        weights = counts / counts.sum()
        return weights @ products @ weights * 1.02 ** np.count_nonzero(counts)

    counts = [min(single, key=cost)]
    for _ in range(9):
        counts.append(min(counts[-1] + single, key=cost))
    best = min(counts, key=cost)
    return best / best.sum()
