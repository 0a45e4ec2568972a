"""The one pure function from raw inputs to a distribution in raw units."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from emulax.data.encoders import Scaler, Values
from emulax.surrogate.region import Region
from emulax.surrogate.tables.calibration import Calibration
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
    inputs: Scaler
    model: Blend
    calibration: Calibration
    outputs: Scaler
    region: Region

    def encoded(self, raw: Values) -> Values:
        # Nothing is known this far out, and squares stay finite.
        return self.inputs.encode(raw).clip(-1e12, 1e12)

    def answer(self, raw: Float[Array, "rows inputs"]) -> Answer:
        complete = ~jnp.isnan(raw).any(axis=1, keepdims=True)
        x = self.encoded(jnp.where(complete, raw, 0))
        moments = self.model.predict(x)
        spread = self.calibration.spread(x, moments)
        location = jnp.where(complete, moments.mean, jnp.nan)
        predictive = self.predictive(location, jnp.where(complete, spread, jnp.nan))
        in_range = complete[:, 0] & self.region.contains(x)
        return Answer(*predictive.mean_and_std(), in_range, *predictive[:2], *moments[1:])

    def predictive(self, location: Values, spread: Values) -> Predictive:
        return Predictive(location, spread, self.calibration.slopes, self.outputs)
