"""Which array of the model file holds what of a table's pipeline."""

from emulax.data.basis import Basis
from emulax.data.encoders import Scaler
from emulax.data.schema import Schema
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import filled, named, rebuilt
from emulax.surrogate.record import Record
from emulax.surrogate.registry import Candidate
from emulax.surrogate.tables.calibration import Calibration
from emulax.surrogate.tables.entrance import Entrance
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.surrogate.tables.spread import no_patches
from emulax.uncertainty.blend import Blend
from emulax.uncertainty.model import AbstractModel
from emulax.uncertainty.reduced import Reduced


def model_arrays(blend: Blend, parts: list[Candidate]) -> Arrays:
    arrays = {"weights": blend.weights}
    for place, (part, model) in enumerate(zip(parts, blend.models, strict=True)):
        if isinstance(model, Reduced):
            arrays |= prefixed("basis", named(model.basis))
            model = model.model
        arrays |= prefixed(f"parts.{place}", part.family.state(model))
    return arrays


def restored_model(schema: Schema, record: Record, arrays: Arrays) -> Blend:
    def model(place: int, part: Candidate) -> AbstractModel:
        restored = part.family.restore(
            section(f"parts.{place}", arrays), part.settings, schema.levels
        )
        basis = section("basis", arrays)
        return Reduced(restored, rebuilt(Basis, basis)) if basis else restored

    return Blend(tuple(model(*each) for each in enumerate(record.parts)), arrays["weights"])


def other_arrays(pipeline: Pipeline) -> Arrays:
    arrays = named(pipeline.entrance) | prefixed("outputs", named(pipeline.outputs))
    return arrays | prefixed("calibration", named(pipeline.calibration))


def restored(schema: Schema, record: Record, arrays: Arrays) -> Pipeline:
    return Pipeline(
        Entrance.restored(schema, record, arrays),
        restored_model(schema, record, arrays),
        filled(Calibration(no_patches(), 0, 0), section("calibration", arrays)),
        Scaler.restored(section("outputs", arrays)),
    )
