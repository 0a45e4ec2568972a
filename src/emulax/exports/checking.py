"""Inputs to try an export on, and how far its answers lie from the surrogate's."""

from typing import Any

import numpy as np

from emulax.exports.summaries import Signature

Arrays = dict[str, np.ndarray]


def examples(model: Any, signature: Signature, nudge: float = 0.0) -> Arrays:
    """Across the ranges and a little past them. The last run lacks an input."""
    rng, inputs = np.random.default_rng(0), {}
    count = 8 if model.kind in ("fields", "images") else 64
    for variable, shape in signature.inputs.items():
        if variable.labels:
            inputs[variable.name] = rng.integers(len(variable.labels), size=count, dtype=np.int32)
            continue
        low, high = model.record.ranges.get(variable.name) or _state_range(model)
        unit = rng.uniform(-0.02, 1.02, count)
        if shape:  # smooth waves
            places = np.indices(shape).reshape(len(shape), -1) / np.reshape(shape, (-1, 1))
            phases = rng.integers(1, 3, (count, len(shape))) @ places + rng.random((count, 1))
            unit = (0.5 + 0.3 * np.sin(2 * np.pi * phases)).reshape(count, *shape)
        inputs[variable.name] = low + (high - low) * unit
        if shape and model.kind == "fields":
            inputs[variable.name].reshape(count, model.domain.size, -1)[
                :, model.forecaster.coder.hole
            ] = np.nan
    runs = model.record.samples.get("training.x", ())[: count // 2]
    for each, column in zip(inputs.values(), np.transpose(runs), strict=False):
        each[: len(column)] = column
    for each in [each for each in inputs.values() if each.dtype == float][:1]:
        each[-1] = np.nan
    return {k: v * (1 + nudge) if v.dtype == float else v for k, v in inputs.items()}


def _state_range(model: Any) -> np.ndarray:
    return model.forecaster.coder.fields.decode(np.array([[-2.0], [2.0]]))[:, -1]


def expected(model: Any, signature: Signature, inputs: Arrays, level: float) -> Arrays:
    given = inputs | {
        each.name: np.array(each.labels, object)[inputs[each.name]]
        for each in signature.inputs
        if each.labels
    }
    stepping = model.kind == "fields" and model.layout.steps > 0
    prediction = model.predict(given, **{"steps": 1} if stepping else {})
    columns = prediction.columns(level)
    columns = {k: v[:, 0] if stepping and v.ndim > 1 else v for k, v in columns.items()}
    return columns | {"in_range": prediction.in_range}


def gap(wanted: Arrays, found: Arrays) -> float:
    """Infinite, if they disagree on a class, the range flag, or where there is no answer."""
    worst = 0.0
    for name, values in found.items():
        own = wanted[name][: len(values)]
        if own.dtype != float:
            same = [(a or "") == (b or "") for a, b in zip(own, values, strict=True)]
            worst = worst if all(same) else np.inf
            continue
        stem, spread = name.rpartition("_")[0], 1.0  # that of a probability
        if f"{stem}_mean" in wanted:
            mean, std = (
                np.ma.masked_invalid(wanted[f"{stem}_{k}"]).compressed() for k in ("mean", "std")
            )
            spread = np.hypot(mean.std(), np.median(std)) + 1e-9 * np.abs(mean).max() + 1e-90
        errors = np.where(np.isnan(own) & np.isnan(values), 0, np.abs(values - own)) / spread
        worst = max(worst, np.nan_to_num(errors, nan=np.inf).max())
    return float(worst)
