"""Some members of an ensemble as a model of their own."""

import operator
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from emulax.errors import InputError
from emulax.storage.arrays import Arrays
from emulax.surrogate import file
from emulax.surrogate.verdict import Verdict


def member_count(entries: dict[str, Any]) -> int:
    [part, *others] = entries["parts"]
    if others or not part["settings"].get("members") or entries["kind"] == "solution":
        raise InputError("This model is not one ensemble of networks, so it has no members.")
    if (entries["kind"], part["model"]) == ("fields", "mlp"):
        raise InputError("The members of a model through a reduced basis cannot be taken apart.")
    return part["settings"]["members"]


def subset(entries: dict[str, Any], arrays: Arrays, members: Iterable[int], like: Any) -> Any:
    """From a model file's contents, in which every array of the networks has them first."""
    count, chosen = member_count(entries), sorted(set(map(operator.index, members)))
    if not chosen or chosen[0] < 0 or chosen[-1] >= count:
        raise InputError(f"Choose members from 0 to {count - 1}, not {chosen}.")
    settings = entries["parts"][0]["settings"] | {"members": len(chosen)}
    if len(chosen) == 1 and settings.get("bayesian") == "stein":
        settings["bayesian"] = "none"
    entries = entries | {"parts": [entries["parts"][0] | {"settings": settings}]}

    def taken(name: str, array: np.ndarray) -> np.ndarray:
        if name.startswith("parts.0."):  # a variational member is several networks
            return np.concatenate(
                array.reshape(count, len(array) // count, *array.shape[1:])[chosen]
            )
        return array[:, chosen] if name == "samples.held_out.scores" else array

    caveat = Verdict(
        "limited",
        f"These are {len(chosen)} of {count} members, and the scores are those of all. Fewer may "
        "be less accurate, and of fields also too sure. Measure them with `evaluate`.",
    )
    entries["verdict"] = {
        name: own if own["trust"] == "none" else asdict(caveat)
        for name, own in entries["verdict"].items()
    }
    return file.restored(entries, {k: taken(k, v) for k, v in arrays.items()}, like)
