import numpy as np
from jaxtyping import Array, Float

from emulax.data.basis import Basis
from emulax.uncertainty.model import AbstractModel, Moments


class Reduced(AbstractModel):
    """A model of a basis's coefficients, as a model of the outputs. Truncation counts as noise."""

    model: AbstractModel
    basis: Basis

    def predict(self, x: Float[Array, "rows inputs"]) -> Moments:
        coefficients, modes = self.model.predict(x), self.basis.modes
        return Moments(
            coefficients.mean @ modes,
            coefficients.model_variance @ modes**2,
            coefficients.noise_variance @ modes**2 + self.basis.truncation,
        )

    def deviations(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.model.deviations(x, count, rng) @ self.basis.modes
