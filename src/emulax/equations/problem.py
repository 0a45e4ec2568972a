"""A problem: unknowns, equations and conditions on a domain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from emulax.data.shapes import TOUCH, AbstractShape, Geometry
from emulax.data.values import Values, namespace
from emulax.equations.tree import Node, symbol

Sites = dict[str, Any]
"""Equally long arrays by name: the coordinates, and whatever else is known at those points."""

NETWORK = "Net"
"""In an ansatz, the network's output."""


class Statement(NamedTuple):
    text: str
    left: Node
    right: Node
    selector: Node | None = None
    """Where a condition holds."""


class Estimate(NamedTuple):
    """A constant or field to fit to measurements. Without limits, it keeps the sign of `start`."""

    start: float
    limits: tuple[float, float] | None
    over: tuple[str, ...]


@dataclass(frozen=True)
class Problem:
    document: Mapping[str, Any]
    """As it was written."""
    unknowns: tuple[str, ...]
    ranges: dict[str, tuple[float, float]]
    """Of the inputs: space, then time, then the parameters."""
    space: tuple[str, ...]
    time: str | None
    periodic: tuple[str, ...]
    geometry: Geometry
    shapes: dict[str, AbstractShape]
    equations: list[Statement]
    conditions: list[Statement]
    estimates: dict[str, Estimate]
    fields: tuple[str, ...]
    """Given fields, of a problem for an operator."""
    ansatz: dict[str, Node]

    @property
    def coordinates(self) -> tuple[str, ...]:
        return (*self.space, *filter(None, [self.time]))

    def field(self, name: str) -> Node:
        return symbol(
            name, self.estimates[name].over if name in self.estimates else self.coordinates
        )

    def positions(self, sites: Sites) -> Values:
        """Rows by spatial coordinates."""
        first = sites[next(iter(self.ranges))]
        xp = namespace(first)
        return (
            xp.stack([sites[name] for name in self.space], -1)
            if self.space
            else np.empty((len(first), 0))
        )

    def contains(self, x: Values) -> Values:
        """Of rows of inputs. The boundary is inside."""
        low, high = np.transpose(list(self.ranges.values()))
        inside = (abs(x - (low + high) / 2) <= (0.5 + TOUCH) * (high - low)).all(axis=1)
        return inside & self.geometry.contains(x[:, : len(self.space)]) if self.space else inside

    def given(self, sites: Sites, name: str) -> Values:
        """A coordinate or the like; or, for a shape, 1 inside it and 0 outside."""
        return (
            sites[name] if name in sites else 1.0 * self.shapes[name].inside(self.positions(sites))
        )
