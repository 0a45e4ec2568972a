"""The model file: what every kind of surrogate keeps in it. See docs/model-file.md."""

import pkgutil
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from emulax.data.schema import Schema
from emulax.errors import InputError
from emulax.storage import arrays as container
from emulax.storage.arrays import Arrays, section
from emulax.surrogate import registry
from emulax.surrogate.record import Record
from emulax.surrogate.registry import Candidate
from emulax.surrogate.verdict import Verdict

FORMAT = 1

_KINDS = {
    "table": "emulax.surrogate.tables.surrogate:TableSurrogate",
    "fields": "emulax.surrogate.fields.surrogate:FieldSurrogate",
    "classes": "emulax.surrogate.classes.table:TableClassifier",
    "flow": "emulax.surrogate.flows.surrogate:FlowSurrogate",
    "images": "emulax.surrogate.classes.images:ImageClassifier",
    "joined": "emulax.surrogate.joined:Joined",
    "solution": "emulax.surrogate.solutions.surrogate:Solution",
}
_RECORDED = [field.name for field in fields(Record) if field.name != "samples"]


def header(kind: str, schema: Schema, record: Record) -> dict[str, Any]:
    entries = {name: getattr(record, name) for name in _RECORDED}
    entries["parts"] = [
        part._asdict() | {"settings": asdict(part.settings)} for part in record.parts
    ]
    entries["verdict"] = {name: asdict(verdict) for name, verdict in record.verdict.items()}
    return {"format": FORMAT, "kind": kind, "schema": asdict(schema), **entries}


def read(path: Path, like: Any) -> Any:
    try:
        entries, arrays = container.read(path)
        if (version := entries["format"]) > FORMAT:
            raise InputError(
                f"{path} has format {version}, from a newer emulax than this one, which reads "
                f"up to format {FORMAT}. Upgrade emulax."
            )
        return restored(entries, arrays, like)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{path} is not a whole emulax model ({error!r}).") from error


def restored(entries: dict[str, Any], arrays: Arrays, like: Any) -> Any:
    kind = entries.get("kind", "table")
    names = [(kind, _KINDS), *((part["model"], registry.STORED_NAMES) for part in entries["parts"])]
    for name, known in names:
        if name not in known:
            raise InputError(f"The file holds a {name!r} model. Upgrade emulax to open it.")
    schema, record = Schema.from_json(entries["schema"]), _record(entries, arrays)
    own = pkgutil.resolve_name(_KINDS[kind])
    return own.restored(schema, record, entries | {"like": like}, arrays)


def _record(entries: dict[str, Any], arrays: Arrays) -> Record:
    own = {name: entries[name] for name in _RECORDED}
    own["parts"] = [
        Candidate(
            **part | {"settings": registry.stored_settings(part["model"]).parse(part["settings"])}
        )
        for part in own["parts"]
    ]
    own["verdict"] = {name: Verdict(**each) for name, each in own["verdict"].items()}
    return Record(**own, samples=section("samples", arrays))
