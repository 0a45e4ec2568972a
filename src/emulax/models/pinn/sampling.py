"""Which points each term is trained on, and how they are renewed."""

import numpy as np

from emulax.equations import places
from emulax.equations.problem import Sites
from emulax.models.pinn.collocation import Measure, System
from emulax.settings.solvers import PINNSettings

ByPlace = dict[places.Draw, Sites]


def drawn(
    system: System, settings: PINNSettings, weights: int, rng: np.random.Generator, times: int = 1
) -> ByPlace:
    """A few residuals for each weight, or so many `times` that. Measurements stay as they are."""
    inputs, equations = len(system.problem.ranges), len(system.problem.equations)
    inside = settings.points or int(max((1.5 + 0.75 * min(inputs, 4)) * weights / equations, 300))
    edge = min(int(4 * inside ** (1 - 1 / inputs)), inside // 4 + 1)
    roles = {term.draw: term.role for term in system.terms}
    return {
        draw: draw(0, rng)
        if role == "data"
        else places.exactly(draw, times * (inside if role == "equation" else edge), rng)
        for draw, role in roles.items()
    }


def adapted(
    system: System,
    sites: ByPlace,
    fresh: ByPlace,
    measures: list[Measure],
    rng: np.random.Generator,
) -> ByPlace:
    """The oldest quarter gives way to fresh points: half evenly, and half by squared residual."""
    squares: dict[places.Draw, np.ndarray] = {}
    for term, each in zip(system.terms, measures, strict=True):
        if term.role != "data":
            own = np.nan_to_num(each.residuals / each.size).clip(-1e100, 1e100) ** 2
            squares[term.draw] = squares.get(term.draw, 0) + own
    renewed = dict(sites)
    for draw, own in squares.items():
        chances, count = 1 + own / (own.mean() + 1e-300), -(-places.count_of(sites[draw]) // 4)
        new = rng.choice(len(chances), count, replace=False, p=chances / chances.sum())
        kept = places.taken(sites[draw], slice(count, None))
        renewed[draw] = places.joined([kept, places.taken(fresh[draw], new)])
    return renewed
