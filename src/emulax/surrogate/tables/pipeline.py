"""The one pure function from raw inputs to a distribution in raw units."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from emulax.data.encoders import Scaler
from emulax.data.values import Values
from emulax.surrogate.tables.calibration import Calibration
from emulax.surrogate.tables.entrance import Entrance
from emulax.uncertainty.blend import Blend
from emulax.uncertainty.predictive import Predictive


class Answer(NamedTuple):
    """Rows by outputs, but for `in_range`. NaN in the rows whose inputs are incomplete."""

    mean: Values
    std: Values
    in_range: Values
    location: Values
    spread: Values
    model_variance: Values
    noise_variance: Values


class Pipeline(eqx.Module):
    entrance: Entrance
    model: Blend
    calibration: Calibration
    outputs: Scaler

    def answer(self, raw: Float[Array, "rows inputs"]) -> Answer:
        x, complete, in_range = self.entrance(raw)
        moments = self.model.predict(x)
        spread = self.calibration.spread(x, moments)
        location = jnp.where(complete, moments.mean, jnp.nan)
        predictive = self.predictive(location, jnp.where(complete, spread, jnp.nan))
        return Answer(*predictive.mean_and_std(), in_range, *predictive[:2], *moments[1:])

    def predictive(self, location: Values, spread: Values) -> Predictive:
        return Predictive(location, spread, self.calibration.slopes, self.outputs)
