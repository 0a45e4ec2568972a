"""Where a field's values lie. Operators expect coordinates in about the unit cube."""

import math
from collections.abc import Sequence
from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.quadrature import axis_weights, cloud_weights, trapezoid
from emulax.data.values import Values, namespace


class Grid(eqx.Module):
    """The product of one to three axes, evenly spaced or not. A periodic axis has period 1."""

    axes: tuple[Values, ...]
    axis_weights: tuple[Values, ...]
    periodic: tuple[bool, ...] = eqx.field(static=True)

    def __init__(self, axes: Sequence[np.ndarray], periodic: bool | Sequence[bool] = False) -> None:
        self.axes = tuple(np.asarray(axis, float) for axis in axes)
        self.periodic = tuple(np.broadcast_to(periodic, len(axes)).tolist())
        self.axis_weights = tuple(
            trapezoid(axis, 1.0) if wraps else axis_weights(axis)
            for axis, wraps in zip(self.axes, self.periodic, strict=True)
        )

    @classmethod
    def even(cls, shape: Sequence[int], periodic: bool | Sequence[bool] = False) -> Self:
        """Coordinates i/n."""
        return cls([np.arange(count) / count for count in shape], periodic)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def points(self) -> Values:
        return _product(self.axes)

    @property
    def weights(self) -> Values:
        return _product(self.axis_weights).prod(axis=1)

    @property
    def shared(self) -> bool:
        return True

    def take(self, runs: np.ndarray | int) -> Self:
        return self


class Points(eqx.Module):
    """Scattered points with quadrature weights: one set for all runs, or a set per run.

    Runs with fewer points than others are filled up with points that are NaN.
    """

    points: Values
    weights: Values = None
    """None, if they are not known yet."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)

    @property
    def size(self) -> int:
        return self.points.shape[-2]

    @property
    def shared(self) -> bool:
        return self.points.ndim == 2

    @property
    def real(self) -> np.ndarray:
        return ~np.isnan(self.points[..., 0])

    def take(self, runs: np.ndarray | int) -> "Points":
        if self.shared:
            return self
        return Points(self.points[runs], None if self.weights is None else self.weights[runs])

    def weighted(self) -> "Points":
        """With weights that sum to one in each run."""
        weights = self.weights
        if weights is None:
            weights, real = np.zeros(self.points.shape[:-1]), self.real
            for run in np.ndindex(weights.shape[:-1]):
                if real[run].any():
                    weights[run][real[run]] = cloud_weights(self.points[run][real[run]])
        return Points(self.points, weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300))


Domain = Grid | Points


def _product(axes: Sequence[Values]) -> Values:
    xp = namespace(*axes)
    return xp.stack([each.ravel() for each in xp.meshgrid(*axes, indexing="ij")], axis=1)


def is_even(nodes: np.ndarray) -> bool:
    """Whether there are several, in equal steps."""
    return len(nodes) > 1 and np.allclose(np.diff(nodes), nodes[1] - nodes[0], rtol=1e-3, atol=0)


def coincide(one: Domain, other: Domain) -> bool:
    """Whether both are the same points in the same order, to about float32's precision."""
    if one is other:
        return True
    if isinstance(one, Grid) and isinstance(other, Grid):
        pairs = zip(one.axes, other.axes, strict=False)
        return one.shape == other.shape and all(_close(*pair) for pair in pairs)
    return one.points.shape == other.points.shape and _close(one.points, other.points)


def _close(one: np.ndarray, other: np.ndarray) -> bool:
    span = np.nanmax(one) - np.nanmin(one)
    return np.allclose(one, other, rtol=0, atol=1e-6 * span, equal_nan=True)
