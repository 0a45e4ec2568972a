"""The part of input space that the runs cover.

A query is inside if it is within each input's range, within the runs' extent along their
principal axes, and near some run. Each limit is what left-out runs would need, so that fresh
rows from the same distribution pass at least 95 times in 100.
"""

from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.data.splits import sample
from emulax.data.suspects import one_at_a_time
from emulax.data.values import Values, namespace, one_hot

MOST_RUNS = 2048


def squared_distances(points: Values, runs: Values) -> Values:
    return (points**2).sum(axis=1)[:, None] + (runs**2).sum(axis=1) - 2 * points @ runs.T


def rounded_up(runs: np.ndarray) -> np.ndarray:
    """With some runs twice, so that similar row counts share a compilation."""
    return np.resize(runs, (-(-len(runs) // 32) * 32, runs.shape[1]))


class Region(eqx.Module):
    origin: Values
    width: Values
    """Map the runs' encoded inputs onto the unit cube."""
    axes: Values
    lower: Values
    upper: Values
    runs: Values
    radius: Values
    baseline: Values
    most_moved: Values
    """In how many inputs a query may differ from the baseline: 1 after one-at-a-time runs."""
    levels: tuple[int, ...] = eqx.field(static=True)

    @classmethod
    def fit(cls, data: Dataset, scaler: Scaler, rng: np.random.Generator) -> Self:
        """From runs in raw units; `contains` takes queries as `scaler` encodes them."""
        x, numeric = scaler.encode(data.x), np.equal(data.levels, 0)
        origin, span = np.where(numeric, x.min(axis=0), 0), np.ptp(x, axis=0)
        width = np.where(numeric, np.where(span > 0, span, 1e-7), 1)
        unit = (x - origin) / width
        chosen = sample(len(data), MOST_RUNS, rng)
        runs, groups = unit[chosen], data.groups[chosen]
        reach = _reach(unit[:, numeric])
        axes, lower, upper = _box(unit, runs, numeric, reach)
        points = one_hot(runs, data.levels)
        others = np.where(groups[:, None] == groups, np.inf, squared_distances(points, points))
        nearest = np.sqrt(np.nan_to_num(others.min(axis=1), posinf=0).clip(0))
        doubt = (5 + 12 * reach.sum() / len(numeric)) / len(runs)
        radius = max((1.05 + doubt) * np.quantile(nearest, 0.99, method="weibull"), 1e-6)
        if (start := one_at_a_time(data.x, data.levels)) is None:
            baseline, most_moved = np.zeros_like(origin), len(origin)
        else:
            baseline, most_moved = (scaler.encode(start) - origin) / width, 1
        limits = np.asarray(radius), baseline, np.asarray(most_moved)
        return cls(origin, width, axes, lower, upper, rounded_up(runs), *limits, data.levels)

    def contains(self, x: Values) -> Values:
        xp = namespace(x, self.runs)
        unit = (x - self.origin) / self.width
        along = unit @ self.axes
        squared = squared_distances(one_hot(unit, self.levels), one_hot(self.runs, self.levels))
        return (
            xp.all((self.lower <= along) & (along <= self.upper), axis=1)
            & (squared.min(axis=1) <= self.radius**2)
            & (xp.sum(xp.abs(unit - self.baseline) > 1e-4, axis=1) <= self.most_moved)
        )


def _reach(unit: np.ndarray) -> np.ndarray:
    """How far each input's tail may go on: about 1 if it is normal, and less if it is even."""
    varies = np.ptp(unit, axis=0) > 0
    tailedness = 1 / np.maximum(unit.std(axis=0), 0.1) - 3.4  # an even spread spans 3.4 deviations
    hidden = 24 / len(unit)  # few runs cannot rule a tail out
    return np.clip(np.maximum(tailedness, hidden) * varies, 0.45, 3)


def _box(
    unit: np.ndarray, runs: np.ndarray, numeric: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Directions as columns, and the limits along each."""
    axes = np.eye(len(numeric))[:, numeric]
    # The spacing of the last few runs at each end gives the scale of an exponential tail.
    last = min(4, len(unit) - 1)
    ends = np.hstack(
        [np.sort(np.partition(side[:, numeric], last, 0)[: last + 1], 0) for side in (unit, -unit)]
    )
    tails = np.mean(ends[last] - ends[:last], axis=0)
    rarity = np.log(max(len(tails) / (0.003 * len(unit)), 1))
    margin = np.clip(rarity * tails.reshape(2, -1) * reach, 0.02, reach)
    lower, upper = -margin[0], np.ptp(unit[:, numeric], axis=0) + margin[1]
    if 1 < numeric.sum() <= min(len(runs) / 8, 64):
        principal = axes @ np.linalg.eigh(np.cov(runs[:, numeric].T))[1]
        along = unit @ principal
        slack = 0.5 * np.ptp(along, axis=0) + 0.02
        axes = np.hstack([axes, principal])
        lower = np.append(lower, along.min(axis=0) - slack)
        upper = np.append(upper, along.max(axis=0) + slack)
    return axes, lower, upper
