"""Export a surrogate, once the export has been run and agrees with it."""

import collections
import logging
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from emulax.errors import FitError, InputError
from emulax.exports import stablehlo
from emulax.exports.checking import examples, expected, gap
from emulax.exports.graph import Unsupported
from emulax.exports.summaries import signature
from emulax.storage.atomic import check_writable, replacing
from emulax.surrogate.prediction import beside
from emulax.surrogate.scores import check_level
from emulax.surrogate.surrogate import Model, as_surrogate

logger = logging.getLogger(__name__)

TOLERANCE = 1e-5
"""As a share of each output's spread. Networks that compute in float32 get ten times as much."""


def export(model: Model, path: str | os.PathLike[str], *, level: float = 0.9) -> float:
    """Write `.onnx` or `.stablehlo`: inputs by name in, and the predicted table's columns out.

    Returns how far it differs from the surrogate, as a share of each output's spread.
    """
    check_level(level)
    path, surrogate = Path(path), as_surrogate(model)
    if (suffix := path.suffix.lower()) not in (".onnx", ".stablehlo"):
        raise InputError(f"Cannot export to {path.name}. End its name in .onnx or .stablehlo.")
    check_writable(path, [] if model is surrogate else [str(model)])
    name, own = (
        " + ".join(part.model for part in surrogate.record.parts),
        signature(surrogate, level),
    )
    if suffix == ".onnx" and surrogate.kind == "flow":
        raise InputError("A flow cannot be exported to ONNX. Export it to .stablehlo.")
    inputs = examples(surrogate, own)
    wanted = expected(surrogate, own, inputs, level)
    # As in a predicted table, no output takes the name of an input.
    names = dict(zip(wanted, list(beside(inputs, wanted))[len(inputs) :], strict=True))

    def function(*arrays: Any) -> dict[str, Any]:
        found = own.function(*arrays)
        return collections.OrderedDict((new, found[old]) for old, new in names.items())

    labels = {names[f"{v.name}_class"]: v.labels for v in surrogate.schema.outputs if v.labels}
    if suffix == ".onnx":
        from emulax.exports import onnx

        facts = {
            "level": level,
            "schema": asdict(surrogate.schema),
            "ranges": surrogate.record.ranges,
        }
        facts |= {"verdict": {key: each.text for key, each in surrogate.verdict.items()}}
        if coordinates := getattr(surrogate, "coordinates", {}):
            facts |= {"coordinates": {key: each.tolist() for key, each in coordinates.items()}}
        try:
            content = onnx.written(own._replace(function=function), labels, facts)
        except Unsupported as error:
            raise InputError(
                f"This {name} model cannot be exported to ONNX, as it needs the operation {error}. "
                "Export it to .stablehlo."
            ) from None
        run = onnx.opened(content)
        inputs |= {
            v.name: np.array(v.labels, object)[inputs[v.name]] for v in own.inputs if v.labels
        }
    else:
        run = stablehlo.opened(content := stablehlo.written(own._replace(function=function)))

    worst = 0.0
    for rows in (slice(None), slice(1)):
        found = run({key: each[rows] for key, each in inputs.items()})
        for key, texts in labels.items():
            found[key] = np.array([*texts, ""])[found[key]] if suffix != ".onnx" else found[key]
        worst = max(worst, gap(wanted, {old: found[new] for old, new in names.items()}))
    allowed = TOLERANCE * (10 if surrogate.kind in ("flow", "images", "fields") else 1)
    if worst > allowed:  # an ill-conditioned process does not agree so closely with itself
        nudged = expected(surrogate, own, examples(surrogate, own, nudge=1e-15), level)
        allowed += min(
            10 * gap(wanted, {k: v for k, v in nudged.items() if v.dtype == float}), 1e-3
        )
    if not worst <= allowed:
        raise FitError(
            f"The export of this {name} model differs from it by {worst:.1e} of an output's "
            "spread, so nothing was written."
        )
    with replacing(path) as stream:
        stream.write(content)
    logger.info(
        f"Saved {path}. Run and compared, it agrees to {worst:.0e} of each output's spread."
    )
    return worst
