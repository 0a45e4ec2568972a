"""Compare candidates on held-out rows, and fit the chosen ones to every row."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.splits import folds
from emulax.models.family import Job
from emulax.settings.models import TableSettings
from emulax.storage.arrays import section
from emulax.surrogate.registry import Candidate
from emulax.surrogate.tables import plan
from emulax.surrogate.tables.encoding import Encoding
from emulax.surrogate.tables.heldout import HeldOut, cross_validate
from emulax.uncertainty.blend import Blend

logger = logging.getLogger(__name__)


class Compared(NamedTuple):
    held: HeldOut
    encoding: Encoding
    encoded: Dataset
    """Of all rows."""


def held_rows(groups: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    count, used = plan.folds_for(len(groups))
    fold = folds(groups, count, rng)
    return [np.flatnonzero(fold == number) for number in range(min(used, fold.max() + 1))]


def compare(
    data: Dataset,
    encode: Callable[[Dataset], tuple[Encoding, Dataset]],
    model: str,
    settings: TableSettings,
    seconds: float,
    job: Job,
    rng: np.random.Generator,
) -> Compared:
    """`seconds` sizes the plan; the job's deadline is what stops a plan that runs late."""
    plan.candidates(model, settings, data.shape, seconds)  # what cannot be fitted fails at once
    encoding, encoded = encode(data)
    candidates = plan.candidates(model, settings, encoded.shape, seconds)
    comparing = job._replace(deadline=job.deadline.share(0.65))
    finest = data.finest
    parts = [finest[rows] for rows in held_rows(data.groups[finest], rng)]
    held = cross_validate(data, parts, encode, candidates, comparing)
    return Compared(held, encoding, encoded)


def refit(compared: Compared, weights: np.ndarray, job: Job) -> tuple[Blend, list[Candidate]]:
    """`weights` are by candidate and output."""
    (held, encoding, encoded), chosen = compared, np.flatnonzero(weights.any(axis=1))
    parts, models = [held.candidates[place] for place in chosen], []
    costs = np.array([part.family.cost(part.settings, encoded.shape) for part in parts])
    for turn, (part, place) in enumerate(zip(parts, chosen, strict=True)):
        deadline = job.deadline.share(max(0.5, costs[turn] / costs[turn:].sum()))
        own = job._replace(deadline=deadline, earlier=held.states[place])
        own = own._replace(start=section(part.label, job.start or {}) or None)
        model = part.family.fit(encoded, part.settings, own)
        for note in part.family.notes(model):
            logger.info(note)
        models.append(encoding.of_outputs(model))
    return Blend(tuple(models), weights[chosen]), parts
