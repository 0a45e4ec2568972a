"""Curves whose abscissae differ from run to run, or that have two branches, put on one grid.

A two-valued curve gets a second coordinate, 0 or 1, so that its branches never mix.
"""

from dataclasses import replace

import numpy as np

from emulax.data import names
from emulax.data.fields.bundle import Bundle, Stored
from emulax.data.fields.domains import Grid, Points
from emulax.errors import InputError

SIDES = ("first", "second")
_MOST_POINTS = 1024


def is_curve(bundle: Bundle) -> bool:
    return isinstance(bundle.domain, Points) and len(bundle.along) - bool(bundle.sides) == 1


def _per_run(bundle: Bundle) -> np.ndarray:
    points = bundle.domain.points
    return np.broadcast_to(points, (bundle.count, *points.shape[-2:]))


def _second_branch(x: np.ndarray) -> np.ndarray:
    """Marks what follows the turn of a curve that goes out and back, or that starts again."""
    steps = np.sign(np.diff(x))
    moves = np.flatnonzero(steps)
    turns = moves[1:][np.diff(steps[moves]) != 0]
    start = len(x)
    if len(turns) == 1 or (len(turns) == 2 and turns[1] == turns[0] + 1):
        start = turns[0] + (steps[turns[0] - 1] != 0)
    if min(start, len(x) - start) < 2:
        return np.zeros(len(x))
    # One that only goes on elsewhere, as after a restart, has a single branch.
    shared = min(x[:start].max(), x[start:].max()) - max(x[:start].min(), x[start:].min())
    return (np.arange(len(x)) >= start) * float(shared > 0.3 * np.ptp(x))


def with_sides(bundle: Bundle, expected: tuple[str, ...] | None = None) -> Bundle:
    """Find the branches of curves that have no labels. A model's own are `expected`."""
    if bundle.sides or expected == ():
        return bundle
    x = _per_run(bundle)[..., 0]
    side, real = np.full(x.shape, np.nan), ~np.isnan(x)
    for run in range(len(x)):
        side[run, real[run]] = _second_branch(x[run, real[run]]) if real[run].any() else 0
    double = np.nan_to_num(side).any(axis=1)
    if not double.any() and not expected:
        return bundle
    if np.any(single := ~double & real.any(axis=1)):
        others = (
            "the model's curves have"
            if expected
            else f"{bundle.table.where(int(double.argmax()))} has"
        )
        raise InputError(
            f"{bundle.table.source}: {bundle.table.where(int(single.argmax()))} shows one branch "
            f"along {bundle.along[0]!r}, but {others} two. List the points in order around the "
            "curve, label each point's side in a column, or tell runs apart with --group."
        )
    taken = {*bundle.fields, *bundle.table.columns}
    name = next(
        each for each in ("branch" + "_" * n for n in range(99)) if not names.find(each, taken)
    )
    points = Points(np.stack([x, side], axis=-1))
    return replace(bundle, domain=points, along=(*bundle.along, name), sides=expected or SIDES)


def common_grid(bundle: Bundle, runs: np.ndarray) -> Grid:
    """All the abscissae, or else as many as resolve a run, placed where the runs have theirs."""
    x = _per_run(bundle)[runs, :, 0]
    distinct, real = np.unique(x[~np.isnan(x)]), np.count_nonzero(~np.isnan(x), axis=1)
    if len(distinct) > max(real.max(), count := min(2 * int(np.median(real)), _MOST_POINTS)):
        distinct = np.nanquantile(x, np.linspace(0, 1, count), method="nearest")
        # Its ends are places that several runs reach, or nothing could be learned there.
        spare = min(len(x) // 10, 8)
        low, high = np.sort(np.nanmin(x, axis=1))[spare], np.sort(np.nanmax(x, axis=1))[-1 - spare]
        distinct = np.unique(distinct.clip(low, high) if low < high else distinct)
    if len(distinct) < 2:
        raise InputError(f"{bundle.along[0]!r} in {bundle.table.source} has only one value.")
    return Grid([distinct, *[np.arange(2.0)] * bool(bundle.sides)])


def resampled(
    bundle: Bundle, name: str, runs: np.ndarray, grid: Grid, missing: tuple, *, extend: bool
) -> Stored:
    """A field on the grid. Beyond a run's ends it is NaN, or with `extend` its last value."""
    from scipy.interpolate import Akima1DInterpolator

    stored, points, axis = bundle.fields[name], _per_run(bundle), grid.axes[0]
    sides, channels = max(len(bundle.sides), 1), max(stored.channels, 1)
    result = np.full((bundle.count, stored.frames, len(axis), sides, channels), np.nan)
    zigzags = []
    for run in runs:
        values = stored.read(np.array([run]))[0]
        for side in range(sides):
            own = _branch(points[run], side)
            x, first, inverse = np.unique(points[run, own, 0], True, True)
            y = values[:, own[first]]
            if len(x) < 2 or not np.isfinite(y).all() or np.isin(y, missing).any():
                continue
            if np.abs(values[:, own] - y[:, inverse]).max() > 1e-6 * np.ptp(y):
                raise _two_valued(
                    bundle, name, f"{bundle.table.where(run)} has two values at one place"
                )
            steps = np.diff(y[0, :, 0])
            zigzags.append(
                len(x) > 10
                and np.mean(steps[1:] * steps[:-1] < 0) > 0.45
                and np.mean(np.abs(steps)) > 0.1 * np.ptp(y[0, :, 0])
            )
            curve = Akima1DInterpolator(x, y, axis=1, method="makima")
            result[run, :, :, side] = curve(np.clip(axis, x[0], x[-1]) if extend else axis)
    if zigzags and np.mean(zigzags) > 0.8 and not bundle.sides:
        raise _two_valued(bundle, name, "the runs jump between two levels from point to point")
    return Stored(result if stored.timed else result[:, 0], stored.channels, stored.timed)


def _branch(points: np.ndarray, side: int) -> np.ndarray:
    """Its points' places. The second also gets the point where the curve turns."""
    if points.shape[1] == 1:
        return np.flatnonzero(~np.isnan(points[:, 0]))
    own, x = np.flatnonzero(points[:, 1] == side), points[:, 0]
    if len(own) > 1 and own[0] > 1 and own[-1] - own[0] == len(own) - 1:
        before, turn, first = x[own[0] - 2 : own[0] + 1]
        if (turn - before) * (first - turn) < 0 < (first - turn) * (x[own[-1]] - first):
            return np.append(own[0] - 1, own)
    return own


def _two_valued(bundle: Bundle, name: str, sign: str) -> InputError:
    return InputError(
        f"{bundle.table.source}: {name!r} is not one curve along {bundle.along[0]!r}, as {sign}. "
        "List the points in order around the curve, or name a column that gives each point's side "
        f"or height, as in --along {bundle.along[0]},side."
    )
