"""Train a network of fields or images further. Its file keeps its weights, but not its runs."""

import logging
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from emulax.data.roles import Request
from emulax.errors import InputError, listed
from emulax.settings.base import Settings
from emulax.surrogate import registry

logger = logging.getLogger(__name__)

FEWEST_NEW = 5
_OF_TRAINING = ("steps", "batch_size", "learning_rate", "weight_decay", "optimizer", "cycles")


def retrains(old: Any) -> bool:
    return old.kind in ("fields", "images")


def settings_of(old: Any, model: str | None, asked: dict[str, Any]) -> tuple[str, Settings]:
    [part] = old.record.parts
    if part.model not in (*registry.OPERATOR_NAMES, "cnn"):
        raise InputError(
            f"A {part.model} of {old.kind} keeps no runs to add to, and has no weights to go on "
            "from. Fit all the runs afresh."
        )
    own = type(part.settings).named(asked)
    if (model or part.model).lower() != part.model or not own.keys() <= set(_OF_TRAINING):
        raise InputError(
            f"With --from, the {part.model} stays. Only {listed(_OF_TRAINING)} can change."
        )
    steps = {"steps": old.record.settings.get("steps")}  # `auto` follows the new runs
    return part.model, part.settings.parse(asdict(part.settings) | steps | own)


def roles_of(old: Any, request: Request) -> Request:
    missing, layout = old.schema.missing + request.missing, getattr(old, "layout", None)
    if layout is None:
        return replace(request, outputs=old.outputs, missing=missing)
    roles = {"outputs": old.outputs, "inputs": old.inputs, "trajectories": layout.steps > 0}
    labelled = [each.name for each in old.schema.inputs if each.labels]
    return replace(request, **roles, categorical=labelled, missing=missing)


def check_same(old: Any, schema: Any, same_points: bool) -> None:
    def alike(each: Any) -> list[tuple]:
        return [(v.name, v.unit, v.labels, v.channels) for v in each.inputs + each.outputs]

    if differing := {each[0] for each in set(alike(schema)) ^ set(alike(old.schema))}:
        raise InputError(
            f"With --from, {listed(map(repr, sorted(differing)))} must be as in the first "
            "fit: in unit, labels and channels."
        )
    if alike(schema) != alike(old.schema) or not same_points:
        raise InputError(
            "With --from, the runs must have the points and the order of variables of the "
            "first fit."
        )


def unseen(old: Any, fingerprints: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Which runs the old weights have not learned from, and so can be held out."""
    if (seen := old.record.samples.get("training.fingerprints")) is None:
        raise InputError("This file does not say which runs it has seen. Fit all the runs afresh.")
    new = ~np.isin(groups, groups[np.isin(fingerprints, seen)])
    if len(np.unique(groups[new])) < FEWEST_NEW:
        raise InputError(
            f"Going on needs {FEWEST_NEW} new runs to be scored on, and has {new.sum()}."
        )
    if new.all():
        logger.info(
            "It learns from these runs only. Give the earlier ones too, to keep them in range."
        )
    return new


def remembered(old: Any, fingerprints: np.ndarray) -> dict[str, np.ndarray]:
    earlier = old.record.samples["training.fingerprints"] if old else fingerprints[:0]
    return {"training.fingerprints": np.union1d(earlier, fingerprints)}
