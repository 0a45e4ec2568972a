"""Regions of space: boxes, discs and polygons, and their unions and differences."""

import abc
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emulax.data.values import Values, namespace

TOUCH = 1e-6
"""As a share of the domain's size: closer than this to a boundary is on it."""


class Surface(NamedTuple):
    points: np.ndarray
    normals: np.ndarray


class AbstractShape(abc.ABC):
    @abc.abstractmethod
    def inside(self, x: Values) -> Values:
        """Of rows of coordinates. A point on the boundary may go either way."""

    @abc.abstractmethod
    def surface(self, count: int, rng: np.random.Generator) -> Surface:
        """Random points that cover the boundary, with normals to either side."""

    def vertices(self) -> np.ndarray:
        return np.empty((0, 2))


@dataclass(frozen=True)
class Box(AbstractShape):
    low: np.ndarray
    high: np.ndarray

    def inside(self, x: Values) -> Values:
        return ((self.low <= x) & (x < self.high)).all(axis=-1)

    def surface(self, count: int, rng: np.random.Generator) -> Surface:
        axis, far = np.divmod(np.arange(count) % (2 * len(self.low)), 2)
        normals = np.eye(len(self.low))[axis]
        points = rng.uniform(self.low, self.high, normals.shape)
        return Surface(
            np.where(normals, np.where(far[:, None], self.high, self.low), points), normals
        )

    def vertices(self) -> np.ndarray:
        return np.array(list(itertools.product(*zip(self.low, self.high, strict=True))))


@dataclass(frozen=True)
class Disc(AbstractShape):
    """In three dimensions a ball; or, with a centre of two numbers, a cylinder along the third."""

    centre: np.ndarray
    radius: float
    within: Box

    def inside(self, x: Values) -> Values:
        return ((x[..., : len(self.centre)] - self.centre) ** 2).sum(axis=-1) < self.radius**2

    def surface(self, count: int, rng: np.random.Generator) -> Surface:
        normals = rng.normal(size=(count, len(self.centre)))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return _extruded(self.centre + self.radius * normals, normals, self.within, rng)


@dataclass(frozen=True)
class Polygon(AbstractShape):
    """In three dimensions a prism along the third."""

    corners: np.ndarray
    within: Box

    def inside(self, x: Values) -> Values:
        """By the parity of the edges that a ray crosses."""
        (x0, y0), (x1, y1) = self.corners.T, np.roll(self.corners, 1, axis=0).T
        across, up = x[..., :1], x[..., 1:2]
        crossing = x0 + (up - y0) * (x1 - x0) / np.where(y1 == y0, 1, y1 - y0)
        return (((y0 > up) != (y1 > up)) & (across < crossing)).sum(axis=-1) % 2 == 1

    def surface(self, count: int, rng: np.random.Generator) -> Surface:
        edges = np.roll(self.corners, -1, axis=0) - self.corners
        lengths = np.linalg.norm(edges, axis=1)
        own = rng.choice(len(edges), count, p=np.sqrt(lengths) / np.sqrt(lengths).sum())
        points = self.corners[own] + rng.random((count, 1)) * edges[own]
        return _extruded(points, edges[own, ::-1] * [1, -1] / lengths[own, None], self.within, rng)

    def vertices(self) -> np.ndarray:
        return self.corners


def _extruded(
    points: np.ndarray, normals: np.ndarray, box: Box, rng: np.random.Generator
) -> Surface:
    own = points.shape[1]
    rest = rng.uniform(box.low[own:], box.high[own:], (len(points), len(box.low) - own))
    return Surface(np.hstack([points, rest]), np.hstack([normals, 0 * rest]))


@dataclass(frozen=True)
class Combination(AbstractShape):
    op: str
    """+ for the union, - for the difference and * for the intersection."""
    left: AbstractShape
    right: AbstractShape

    def inside(self, x: Values) -> Values:
        left, right = self.left.inside(x), self.right.inside(x)
        return left | right if self.op == "+" else left & (right if self.op == "*" else ~right)

    def surface(self, count: int, rng: np.random.Generator) -> Surface:
        parts = (each.surface(count, rng) for each in (self.left, self.right))
        return Surface(*map(np.vstack, zip(*parts, strict=True)))

    def vertices(self) -> np.ndarray:
        return np.vstack([self.left.vertices(), self.right.vertices()])


@dataclass(frozen=True)
class Geometry:
    """A shape, with the box around it that gives the scale of what touches."""

    shape: AbstractShape
    box: Box

    def _around(self, x: Values) -> tuple[Values, np.ndarray]:
        """Which of some points close around each row are inside, and the steps to them."""
        size = len(self.box.low)
        turn = 2 * np.pi * (np.arange(48) + 0.5) / 48
        even = np.column_stack([np.cos(turn), np.sin(turn)])
        steps = even if size == 2 else np.array(list(itertools.product((-1.0, 1.0), repeat=size)))
        steps = steps * TOUCH * (self.box.high - self.box.low)
        return self.shape.inside(x[:, None] + steps), steps

    def contains(self, x: Values) -> Values:
        """With its boundary."""
        if namespace(x) is not np:
            return self._around(x)[0].any(axis=1)
        found = self.shape.inside(x)
        for rows in np.array_split(np.flatnonzero(~found), 1 + len(x) // 5000):
            found[rows] = self._around(x[rows])[0].any(axis=1)
        return found

    def touches(self, x: np.ndarray) -> np.ndarray:
        inside = self._around(x)[0]
        return inside.any(axis=1) & ~inside.all(axis=1)

    def normals(self, x: np.ndarray) -> np.ndarray:
        """Outward, to a few degrees; at a corner, along its bisector. Zero off the boundary."""
        inside, steps = self._around(x)
        outward = np.round(-1.0 * inside @ (steps / np.abs(steps).max(axis=0)), 9)
        return outward / np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), 1e-300)

    def boundary(self, count: int, rng: np.random.Generator) -> Surface:
        """Those of the shape's surface points that divide inside from outside; normals outward."""
        points, normals = self.shape.surface(count, rng)
        step = normals * TOUCH * np.min(self.box.high - self.box.low)
        side = 1.0 * self.shape.inside(points - step) - self.shape.inside(points + step)
        return Surface(points[side != 0], (normals * side[:, None])[side != 0])

    def corners(self, *, inward: bool) -> np.ndarray:
        """Of a plane region. At inward ones, solutions nearly always have infinite slopes."""
        if len(self.box.low) != 2:
            return np.empty((0, 2))
        vertices = np.unique(self.shape.vertices(), axis=0)
        share = self._around(vertices)[0].mean(axis=1)
        return vertices[((share > 0.6) if inward else (share > 0) & (share < 0.45)) & (share < 1)]
