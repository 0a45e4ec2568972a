"""Which candidates to compare, and on how many folds. It follows from the data's shape alone."""

import itertools
import math
from typing import NamedTuple

from emulax.data.dataset import Shape
from emulax.settings.models import TableSettings
from emulax.surrogate import registry
from emulax.surrogate.registry import Candidate

HELD_OUT_ROWS = 1200
"""Enough to measure a coverage to within one point."""
MOST_HELD_OUT_ROWS = 20_000


class Folds(NamedTuple):
    count: int
    used: int


def default_time_limit(rows: int) -> float:
    return min(50.0 * max(1, rows / 10_000), 600)


def folds_for(rows: int) -> Folds:
    count = 10 if rows <= 250 else max(5, rows // MOST_HELD_OUT_ROWS)
    return Folds(count, min(count, math.ceil(HELD_OUT_ROWS * count / rows)))


def candidates(
    model: str, settings: TableSettings, shape: Shape, seconds: float
) -> list[Candidate]:
    """Each family's first variant, then each one's second, and so on, while time would allow."""

    def variants(name: str) -> list[Candidate]:
        own = registry.settings_class(name).sharing(settings)
        return [
            Candidate(name, *each) for each in registry.family(name).variants(own, shape).items()
        ]

    def cost(candidate: Candidate) -> float:
        return candidate.family.cost(candidate.settings, shape)

    def duration(chosen: list[Candidate]) -> float:
        """On two cores: the folds, one to a core, and then a last fit on both."""
        costs = list(map(cost, chosen))
        return 0.7 * max(max(costs), folds_for(shape.rows).used * sum(costs) / 2) + 0.6 * max(costs)

    suited = [name for name in registry.FAMILY_NAMES if registry.family(name).suits(shape)]
    rounds = itertools.zip_longest(*map(variants, suited if model == "auto" else [model]))
    wanted = [candidate for candidate in itertools.chain(*rounds) if candidate]
    chosen: list[Candidate] = []
    for candidate in wanted:
        if duration([*chosen, candidate]) <= 0.6 * seconds:
            chosen.append(candidate)
    # Something beyond the very cheapest is always tried, even if the clock must then stop it.
    least = sorted(wanted, key=cost)[: 2 if model == "auto" else 1]
    return chosen if len(chosen) >= len(least) else least
