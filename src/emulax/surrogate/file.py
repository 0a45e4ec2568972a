"""The model file: which array and header entry holds what. See docs/model-file.md."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from emulax.data.basis import Basis
from emulax.data.encoders import Scaler
from emulax.data.schema import Schema
from emulax.errors import InputError
from emulax.storage import arrays as container
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import filled, named, rebuilt
from emulax.surrogate import registry
from emulax.surrogate.calibration import Calibration
from emulax.surrogate.pipeline import Pipeline
from emulax.surrogate.record import Record
from emulax.surrogate.region import Region
from emulax.surrogate.registry import Candidate
from emulax.surrogate.spread import no_patches
from emulax.surrogate.verdict import Verdict
from emulax.uncertainty.blend import Blend
from emulax.uncertainty.model import AbstractModel
from emulax.uncertainty.reduced import Reduced

FORMAT = 1


def header(schema: Schema, record: Record) -> dict[str, Any]:
    entries = {field.name: getattr(record, field.name) for field in fields(record)}
    del entries["samples"]
    entries["parts"] = [
        part._asdict() | {"settings": asdict(part.settings)} for part in record.parts
    ]
    entries["verdict"] = {name: asdict(verdict) for name, verdict in record.verdict.items()}
    return {"format": FORMAT, "schema": asdict(schema), **entries}


def model_arrays(blend: Blend, parts: list[Candidate]) -> Arrays:
    arrays = {"weights": blend.weights}
    for place, (part, model) in enumerate(zip(parts, blend.models, strict=True)):
        if isinstance(model, Reduced):
            arrays |= prefixed("basis", named(model.basis))
            model = model.model
        arrays |= prefixed(f"parts.{place}", part.family.state(model))
    return arrays


def write(path: Path, schema: Schema, pipeline: Pipeline, record: Record) -> None:
    arrays = model_arrays(pipeline.model, record.parts) | prefixed("samples", record.samples)
    for name in ("inputs", "outputs", "calibration", "region"):
        arrays |= prefixed(name, named(getattr(pipeline, name)))
    container.write(path, header(schema, record), arrays)


def read(path: Path) -> tuple[Schema, Pipeline, Record]:
    try:
        entries, arrays = container.read(path)
        if (version := entries.pop("format")) > FORMAT:
            raise InputError(
                f"{path} has format {version}, from a newer emulax than this one, which reads "
                f"up to format {FORMAT}. Upgrade emulax."
            )
        return _assembled(entries, arrays)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{path} is not a whole emulax model ({error!r}).") from error


def _assembled(entries: dict[str, Any], arrays: Arrays) -> tuple[Schema, Pipeline, Record]:
    schema = Schema.from_json(entries.pop("schema"))
    for part in entries["parts"]:
        if part["model"] not in registry.FAMILY_NAMES:
            raise InputError(
                f"The file holds a {part['model']!r} model. Upgrade emulax to open it."
            )
        part["settings"] = registry.settings_class(part["model"]).parse(part["settings"])
    entries["parts"] = [Candidate(**part) for part in entries["parts"]]
    entries["verdict"] = {name: Verdict(**each) for name, each in entries["verdict"].items()}
    record = Record(**entries, samples=section("samples", arrays))

    def model(place: int, part: Candidate) -> AbstractModel:
        restored = part.family.restore(
            section(f"parts.{place}", arrays), part.settings, schema.levels
        )
        basis = section("basis", arrays)
        return Reduced(restored, rebuilt(Basis, basis)) if basis else restored

    def scaler(name: str) -> Scaler:
        own = section(name, arrays)
        return rebuilt(Scaler, own, bends=bool(np.any(own["power"] != 1)))

    pipeline = Pipeline(
        scaler("inputs"),
        Blend(tuple(model(*each) for each in enumerate(record.parts)), arrays["weights"]),
        filled(Calibration(no_patches(), 0, 0), section("calibration", arrays)),
        scaler("outputs"),
        rebuilt(Region, section("region", arrays), levels=schema.levels),
    )
    return schema, pipeline, record
