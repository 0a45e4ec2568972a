"""Interpolate values from one set of points to another, in the unit cube."""

import numpy as np
from jaxtyping import Float, Int

from emulax.data.fields.domains import Domain, Grid, Points, coincide

Values = Float[np.ndarray, "runs ... points channels"]
Stencil = tuple[Int[np.ndarray, "targets k"], Float[np.ndarray, "targets k"]]


def carry(values: Values, source: Domain, target: Domain, *, smooth: bool = True) -> Values:
    """Cubic on grids and linear on scattered points; without `smooth`, never beyond the values.

    A single run stands for all. A point that lies mostly among NaN gets NaN.
    """
    if coincide(source, target):
        return values
    if values.shape[-1] == 0:
        return np.empty((*values.shape[:-2], target.size, 0))
    if not (source.shared and target.shared):
        count = len((target if source.shared else source).points)
        values = np.broadcast_to(values, (count, *values.shape[1:]))
        runs = (
            carry(values[[i]], source.take(i), target.take(i), smooth=smooth) for i in range(count)
        )
        return np.concatenate(list(runs))
    known = ~np.isnan(values)
    if isinstance(source, Points):
        if not source.real.any():
            return np.full((*values.shape[:-2], target.size, values.shape[-1]), np.nan)
        values, known = values[..., source.real, :], known[..., source.real, :]
        source = Points(source.points[source.real])
    if known.all():
        return _interpolated(values, source, target, smooth)
    both = np.stack([np.where(known, values, 0), known])
    total, share = _interpolated(both, source, target, False)
    near_gaps = np.where(share > 0.499, total, np.nan) / np.maximum(share, 0.499)
    if not smooth:
        return near_gaps
    untouched = _interpolated(values, source, target, True)
    return np.where(np.isnan(untouched), near_gaps, untouched)


def interpolation_doubt(values: Values, source: Domain, target: Domain) -> Values:
    """A generous guess at the error of `carry`: how much a cruder rule differs from it."""
    fine, plain = (carry(values, source, target, smooth=each) for each in (True, False))
    doubt = (0.5 if isinstance(source, Grid) else 1.5) * np.abs(fine - plain)
    if source.shared and np.isnan(values).any():  # beside a hole, both are the plain rule
        beside = carry(1.0 * np.isnan(values), source, target) != 0
        closest = np.take_along_axis(values, nearest(source, target)[:, None, :, None], axis=-2)
        doubt = np.where(beside, np.abs(plain - closest), doubt)
    return np.nan_to_num(doubt)


def nearest(source: Domain, target: Domain) -> Int[np.ndarray, "runs targets"]:
    """The source point closest to each target; for one run, if they share their points."""
    if coincide(source, target):
        return np.arange(source.size)[None]
    from scipy.spatial import KDTree

    return np.atleast_2d(KDTree(source.points).query(np.nan_to_num(target.points))[1])


def _interpolated(values: Values, source: Domain, target: Domain, smooth: bool) -> Values:
    if isinstance(source, Grid) and isinstance(target, Grid):
        lead, values = values.shape[:-2], values.reshape(-1, *source.shape, values.shape[-1])
        for axis, each in enumerate(zip(source.axes, target.axes, source.periodic, strict=True), 1):
            values = _applied(_along_axis(*each, smooth), values, axis)
        return values.reshape(*lead, target.size, -1)
    places, weights = stencil(source, np.nan_to_num(target.points), smooth)
    return _applied((places, np.where(np.isnan(target.points[:, :1]), np.nan, weights)), values, -2)


def stencil(source: Domain, points: np.ndarray, smooth: bool = True) -> Stencil:
    """For each point, the source points that it is interpolated from, and their weights."""
    if isinstance(source, Points):
        return _among_points(source.points, points, smooth)
    places, weights = np.zeros((len(points), 1), int), np.ones((len(points), 1))
    for nodes, x, wraps in zip(source.axes, points.T, source.periodic, strict=True):
        own, shares = _along_axis(nodes, x, wraps, smooth)
        places = (places[:, :, None] * len(nodes) + own[:, None]).reshape(len(points), -1)
        weights = (weights[:, :, None] * shares[:, None]).reshape(len(points), -1)
    return places, weights


def _applied(stencil: Stencil, values: np.ndarray, axis: int) -> np.ndarray:
    from scipy.sparse import csr_array

    (places, weights), moved = stencil, np.moveaxis(values, axis, 0)
    starts = np.arange(len(places) + 1) * places.shape[1]
    matrix = csr_array((weights.ravel(), places.ravel(), starts), (len(places), len(moved)))
    matrix.eliminate_zeros()  # or a NaN would spread to points that do not depend on it
    result = matrix @ moved.reshape(len(moved), -1)
    return np.moveaxis(result.reshape(len(places), *moved.shape[1:]), 0, axis)


def _along_axis(nodes: np.ndarray, x: np.ndarray, wraps: bool, smooth: bool) -> Stencil:
    """Lagrange's weights on the four nodes around each x, or on two."""
    order = nodes.argsort()
    nodes = nodes[order]
    if wraps:
        single = nodes < nodes[0] + 1 - 1e-6
        order, x = np.tile(order[single], 3), nodes[0] + (x - nodes[0]) % 1
        nodes = np.add.outer((-1, 0, 1), nodes[single]).ravel()
    gaps = np.diff(nodes)
    gentle = smooth and len(nodes) > 3 and np.all(np.abs(np.diff(np.log(gaps))) < 1.2)
    width, reach = 4 if gentle else min(2, len(nodes)), smooth and len(gaps) > 0
    x = np.clip(x, nodes[0] - reach * gaps[:1].sum(), nodes[-1] + reach * gaps[-1:].sum())
    first = np.clip(np.searchsorted(nodes, x) - width // 2, 0, len(nodes) - width)
    places = first[:, None] + np.arange(width)
    near, others = nodes[places], ~np.eye(width, dtype=bool)
    ratios = (x[:, None, None] - near[:, None]) / np.where(
        others, near[:, :, None] - near[:, None], 1
    )
    return order[places], np.where(others, ratios, 1).prod(axis=2).round(12)


def _among_points(points: np.ndarray, x: np.ndarray, smooth: bool) -> Stencil:
    """Moving least squares: a plane through the neighbours, which flattens far from them."""
    from scipy.spatial import KDTree

    count = min(3 * points.shape[1] + 2, len(points))
    distances, places = KDTree(points).query(x, np.arange(count) + 1)
    weights = 1 / (distances**2 + 1e-20) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    if not smooth:
        return places, weights
    centre = np.einsum("tk,tkd->td", weights, points[places])
    offsets, gap = points[places] - centre[:, None], x - centre
    scatter = np.einsum("tk,tkd,tke->tde", weights, offsets, offsets)
    ridge = 1e-2 * np.sum(gap**2, axis=1) + 1e-6 * np.trace(scatter, axis1=1, axis2=2) + 1e-30
    slope = np.linalg.solve(scatter + ridge[:, None, None] * np.eye(x.shape[1]), gap[..., None])
    return places, weights * (1 + (offsets @ slope)[..., 0])
