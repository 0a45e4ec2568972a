"""From a table's raw inputs to those that its model sees, and whether the runs cover them."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.data.schema import Schema
from emulax.data.symmetry import Symmetry
from emulax.data.values import Values
from emulax.settings.models import TableSettings
from emulax.storage.arrays import Arrays, section
from emulax.storage.trees import rebuilt
from emulax.surrogate.record import Record
from emulax.surrogate.region import Region
from emulax.surrogate.tables.failures import Failures


class Entrance(eqx.Module):
    inputs: Scaler
    region: Region
    failures: Failures | None
    symmetry: Symmetry = eqx.field(static=True)

    @classmethod
    def fit(
        cls,
        data: Dataset,
        every: Dataset,
        inputs: Scaler,
        settings: TableSettings,
        rng: np.random.Generator,
    ) -> Self:
        """`every` has the failed runs too."""
        symmetry = Symmetry.by_position(settings.symmetry, data.shape.inputs)
        failures = Failures.fit(every, inputs)
        return cls(inputs, Region.fit(data.take(_covering(data)), inputs, rng), failures, symmetry)

    @classmethod
    def restored(cls, schema: Schema, record: Record, arrays: Arrays) -> Self:
        failures = section("failures", arrays)
        return cls(
            Scaler.restored(section("inputs", arrays)),
            rebuilt(Region, section("region", arrays), levels=schema.levels),
            rebuilt(Failures, failures, levels=schema.levels) if failures else None,
            Symmetry.by_position(record.parts[0].settings.symmetry, len(schema.inputs)),
        )

    def encoded(self, raw: Values) -> Values:
        # Nothing is known this far out, and squares stay finite.
        return self.inputs.encode(self.symmetry.fold(raw)).clip(-1e12, 1e12)

    def covers(self, encoded: Values) -> Values:
        inside = self.region.contains(encoded)
        return inside & ~self.failures.contains(encoded) if self.failures else inside

    def __call__(
        self, raw: Float[Array, "rows inputs"]
    ) -> tuple[Float[Array, "rows inputs"], Bool[Array, "rows 1"], Bool[Array, " rows"]]:
        """The encoded rows, which of them have all their inputs, and which are in range."""
        complete = ~jnp.isnan(raw).any(axis=1, keepdims=True)
        x = self.encoded(jnp.where(complete, raw, 0))
        return x, complete, complete[:, 0] & self.covers(x)


def _covering(data: Dataset) -> np.ndarray:
    """The runs that vouch for every output: where one kept failing, nothing is known of it."""
    complete = data.observed_counts() == data.shape.outputs
    sparsest = data.observed[:, data.observed.sum(axis=0).argmin()]
    return complete if complete.sum() >= max(3, sparsest.sum() / 2) else sparsest
