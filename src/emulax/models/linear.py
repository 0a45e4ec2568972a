"""Bayesian linear regression, with the ridge penalty that maximises the marginal likelihood."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.dataset import Dataset, Shape
from emulax.data.values import Values, namespace, one_hot
from emulax.models.family import AbstractFamily, Job
from emulax.storage.arrays import Arrays
from emulax.storage.trees import rebuilt
from emulax.uncertainty.model import AbstractModel, Moments


def _features(x: Values, levels: tuple[int, ...]) -> Values:
    xp = namespace(x)
    return xp.concatenate([xp.ones_like(x[:, :1]), one_hot(x, levels)], axis=1)


class LinearModel(AbstractModel):
    weights: Float[np.ndarray, "outputs features"]
    root: Float[np.ndarray, "outputs features features"]
    """A square root of the weights' covariance."""
    noise: Float[np.ndarray, " outputs"]
    levels: tuple[int, ...] = eqx.field(static=True)

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        features = _features(x, self.levels)
        mean = features @ self.weights.T
        variance = jnp.sum((features @ self.root) ** 2, axis=-1).T
        return Moments(mean, variance, jnp.broadcast_to(self.noise, mean.shape))

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        weights = self.root @ rng.normal(size=(*self.weights.shape, count))
        return (_features(x, self.levels) @ weights).T


class _Ridge(NamedTuple):
    weights: np.ndarray
    root: np.ndarray
    noise: float
    evidence: float


def _ridge(data: Dataset) -> _Ridge:
    features, y, rows = _features(data.x, data.levels), data.y[:, 0], max(len(data), 1)
    values, vectors = np.linalg.eigh(features.T @ features)
    values, projected = np.maximum(values, 0), vectors.T @ (features.T @ y)
    penalties = rows * np.logspace(-12, 3, 61)[:, None]
    misfit = y @ y - np.sum(projected**2 / (values + penalties), axis=1)
    noises = np.maximum(misfit / rows, 1e-14)
    evidence = -0.5 * (rows * np.log(noises) + np.log1p(values / penalties).sum(axis=1))
    best = evidence.argmax()
    precision = values + penalties[best]
    root = vectors * np.sqrt(noises[best] / precision)
    return _Ridge(vectors @ (projected / precision), root, noises[best], evidence[best])


def evidence(data: Dataset) -> float:
    """The log marginal likelihood of the one output, up to a constant."""
    return _ridge(data).evidence


class LinearFamily(AbstractFamily):
    def fit(self, data: Dataset, settings: Any, job: Job) -> LinearModel:
        fits = [_ridge(data.output(column))[:3] for column in range(data.shape.outputs)]
        weights, root, noise = map(np.stack, zip(*fits, strict=True))
        return LinearModel(weights, root, noise, data.levels)

    def restore(self, state: Arrays, settings: Any, levels: tuple[int, ...]) -> LinearModel:
        return rebuilt(LinearModel, state, levels=levels)

    def cost(self, settings: Any, shape: Shape) -> float:
        return shape.outputs * (shape.rows + 10 * shape.inputs) * shape.inputs**2 * 1e-10
