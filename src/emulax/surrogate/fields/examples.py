"""A few held-out runs, kept so that a report can show them."""

import numpy as np

from emulax.data.fields.domains import Domain
from emulax.storage.arrays import Arrays, prefixed
from emulax.surrogate.fields.bands import Bands
from emulax.surrogate.fields.choice import Choice
from emulax.surrogate.fields.validation import joined


def examples(
    choice: Choice, bands: dict[str, Bands], held: list[np.ndarray], raw: Domain
) -> Arrays:
    """Of a field, the last frame of the median and the worst run; of a number, every run."""
    found = {}
    for place, output in enumerate(choice.forecaster.outputs):
        (answer, actual), own = joined(choice, place), bands[output.name]
        errors = np.ma.masked_invalid((answer.mean - actual) ** 2).mean(axis=(1, 2, 3))
        order = errors.argsort()[: errors.count()]
        if not len(order):
            continue
        rows = order[[len(order) // 2, -1]] if output.kind == "field" else order
        std = own.spread(answer) * own.deviation(actual.shape[1])
        parts = {"actual": actual, "mean": answer.mean, "std": std}
        kept = {key: each[rows, -1, :, :1] for key, each in parts.items()}
        if not raw.shared:
            kept["points"] = raw.points[np.concatenate(held)[rows]]
        found |= prefixed(f"examples.{place}", kept)
    return found
