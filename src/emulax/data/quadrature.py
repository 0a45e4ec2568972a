"""Weights that turn a sum over points into an integral."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

_NEIGHBOURS = 8


class Rule(NamedTuple):
    nodes: np.ndarray
    weights: np.ndarray


def trapezoid(nodes: Float[np.ndarray, " n"], period: float | None = None) -> np.ndarray:
    """For any spacing, rising or falling. Exact for straight lines."""
    gaps = np.abs(np.diff(nodes))
    around = 0.0 if period is None else period - gaps.sum()
    return (np.append(around, gaps) + np.append(gaps, around)) / 2


def gauss_legendre(count: int, low: float = 0.0, high: float = 1.0) -> Rule:
    """Exact up to degree 2 count - 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return Rule(low + (high - low) * (nodes + 1) / 2, (high - low) * weights / 2)


def axis_weights(nodes: Float[np.ndarray, " n"]) -> np.ndarray:
    """For the interval from 0 to 1: Gauss-Legendre's if these are such nodes, else trapezoidal.

    The end nodes make up for any shortfall, so that all resolutions integrate over the same range.
    """
    if 4 <= len(nodes) <= 512 and not np.allclose(*np.diff(nodes[:3]), rtol=0.1, atol=0):
        rule = gauss_legendre(len(nodes))
        length = (nodes[-1] - nodes[0]) / np.ptp(rule.nodes)
        if np.allclose((nodes - nodes[0]) / length, rule.nodes - rule.nodes[0], rtol=0, atol=1e-5):
            return abs(length) * rule.weights
    ends = (0, 1) if nodes[0] <= nodes[-1] else (1, 0)
    return np.abs(np.diff([ends[0], *np.clip((nodes[1:] + nodes[:-1]) / 2, 0, 1), ends[1]]))


def volumes(points: np.ndarray, simplices: Int[np.ndarray, "cells corners"]) -> np.ndarray:
    """Lengths, areas or volumes, also of lines and triangles that lie in a larger space."""
    edges = points[simplices[:, 1:]] - points[simplices[:, :1]]
    squared = np.linalg.det(edges @ edges.swapaxes(1, 2))
    return np.sqrt(np.maximum(squared, 0)) / math.factorial(edges.shape[1])


def vertex_weights(points: np.ndarray, simplices: Int[np.ndarray, "cells corners"]) -> np.ndarray:
    """For values at the corners of triangles or tetrahedra. Exact for linear functions."""
    corners = simplices.shape[1]
    shares = np.repeat(volumes(points, simplices) / corners, corners)
    return np.bincount(simplices.ravel(), shares, len(points))


def simplex_rule(
    points: np.ndarray, simplices: Int[np.ndarray, "cells corners"], degree: int
) -> Rule:
    """Nodes inside each triangle or tetrahedron, exact up to any degree.

    It is Stroud's conical product: Gauss-Jacobi rules on a cube that is collapsed to the simplex.
    """
    from scipy.special import roots_jacobi

    powers = range(simplices.shape[1] - 2, -1, -1)
    rules = [zip(*roots_jacobi(degree // 2 + 1, power, 0), strict=True) for power in powers]
    roots, weights = np.moveaxis(np.array(list(itertools.product(*rules))), -1, 0)
    left = np.cumprod((1 - roots) / 2, axis=1)
    barycentric = -np.diff(left, prepend=1, append=0)
    shares = weights.prod(axis=1) / weights.prod(axis=1).sum()
    nodes = barycentric @ points[simplices]
    return Rule(np.vstack(nodes), np.outer(volumes(points, simplices), shares).ravel())


def cloud_weights(points: Float[np.ndarray, "n d"]) -> np.ndarray:
    """For points without cells.

    A cloud that fills a region is triangulated, less the cells that bridge a hole, so that the
    weights are exact for linear functions. On a curve or surface they follow the local spacing.
    """
    from scipy.spatial import Delaunay, KDTree

    size = points.shape[1]
    if size == 1:
        order = points[:, 0].argsort()
        return trapezoid(points[order, 0])[order.argsort()]
    if len(points) <= _NEIGHBOURS:
        return np.ones(len(points))
    # In the unit cube, so that a long thin region is not taken for a curve.
    unit = points / np.maximum(np.ptp(points, axis=0), 1e-300)
    distances, near = KDTree(unit).query(unit, _NEIGHBOURS + 1)
    patches = unit[near[:: 1 + len(points) // 500]]
    spreads = np.linalg.svd(patches - patches.mean(axis=1, keepdims=True), compute_uv=False)
    dimension = np.count_nonzero(np.quantile(spreads / (spreads[:, :1] + 1e-300), 0.7, 0) > 0.3)
    if dimension < size or size > 3:
        return distances[:, 1:].mean(axis=1) ** max(dimension, 1)
    simplices = Delaunay(unit).simplices
    room = distances[:, -1] ** size  # holds several cells, where the cloud has no hole
    return vertex_weights(points, simplices[volumes(unit, simplices) < 3 * room[simplices].max(1)])


def coarse_rule(points: np.ndarray, weights: np.ndarray, count: int) -> Rule:
    """At most `count` nodes that stand for many: the centroids of compact patches.

    It integrates linear functions as the given rule does.
    """
    from scipy.spatial import KDTree

    points, weights = points[weights > 0], weights[weights > 0]
    chosen, distances = [], np.full(len(points), np.inf)
    while len(chosen) < count and distances.max() > 0:  # each the farthest from those before
        chosen.append(distances.argmax())
        distances = np.minimum(distances, np.sum((points - points[chosen[-1]]) ** 2, axis=1))
    rule = Rule(points[chosen], weights[chosen])
    for _ in range(5):
        patch = np.unique(KDTree(rule.nodes).query(points)[1], return_inverse=True)[1]
        mass = np.bincount(patch, weights)
        rule = Rule(
            np.column_stack([np.bincount(patch, weights * x) / mass for x in points.T]), mass
        )
    return rule
