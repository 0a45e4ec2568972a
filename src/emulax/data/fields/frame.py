"""Map coordinates into the unit cube, and find the axes that wrap around."""

from typing import Self

import equinox as eqx
import numpy as np

from emulax.data.fields.domains import Domain, Grid, Points, is_even


class Frame(eqx.Module):
    origin: np.ndarray
    size: np.ndarray
    span: np.ndarray
    """From the training points' least coordinate to their greatest."""
    periodic: np.ndarray

    @classmethod
    def fit(cls, domain: Domain, gaps: list[int | None]) -> Self:
        """`gaps` is None for each plain axis; else 0 if its ends are one point, and 1 if not."""
        origin, high = _extent(domain)
        span = high - origin
        size = np.where(span > 1e-6 * span.max(), span, span.max() or 1)
        for axis, nodes in enumerate(domain.axes if isinstance(domain, Grid) else ()):
            if gaps[axis] == 1 or np.allclose(nodes, np.arange(len(nodes)) / len(nodes)):
                size[axis] *= len(nodes) / max(len(nodes) - 1, 1)
        return cls(origin, size, span, np.array([gap is not None for gap in gaps]))

    def unit(self, domain: Domain) -> Domain:
        if isinstance(domain, Points):
            return Points((domain.points - self.origin) / self.size, domain.weights)
        axes = []
        for nodes, origin, size, span, wraps in zip(
            domain.axes, self.origin, self.size, self.span, self.periodic, strict=True
        ):
            # Periodic samples are often labelled from end to end, whatever their number.
            if wraps and span < size and np.isclose(np.ptp(nodes), span, rtol=1e-5, atol=0):
                size = span * len(nodes) / (len(nodes) - 1)
            axes.append((nodes - origin) / size)
        return Grid(axes, self.periodic.tolist())

    def covered_by(self, unit: Domain, home: Domain) -> bool:
        """Whether these points span about what the training points did, as an integral needs."""
        slack = np.maximum(np.maximum(_spacing(unit), _spacing(home)), 0.05)
        return bool(np.all(np.abs(_extent(unit) - _extent(home)) <= slack))

    def outside(self, unit: Domain, home: Domain) -> np.ndarray:
        """The points that lie over a spacing beyond the training points' bounding box."""
        if unit is home:
            return np.zeros(home.size, bool)
        (low, high), slack, points = _extent(home), _spacing(home), unit.points
        return np.any(((points < low - slack) | (points > high + slack)) & ~self.periodic, axis=-1)


def _spacing(unit: Domain) -> np.ndarray:
    counts = unit.shape if isinstance(unit, Grid) else unit.size ** (1 / unit.points.shape[-1])
    return 1.1 / np.array(counts)


def _extent(domain: Domain) -> np.ndarray:
    if isinstance(domain, Grid):
        return np.transpose([(axis.min(), axis.max()) for axis in domain.axes])
    points = domain.points.reshape(-1, domain.points.shape[-1])
    return np.array([np.nanmin(points, axis=0), np.nanmax(points, axis=0)], float)


def wrapping_gaps(grid: Grid, values: np.ndarray, periodic: bool | None) -> list[int | None]:
    """For `Frame.fit`, from runs by points by channels. `periodic` overrules the evidence.

    An axis wraps if every channel bends no more across its ends than it does next to them.
    """
    values, gaps = values.reshape(len(values), *grid.shape, -1), []
    for axis, nodes in enumerate(grid.axes):
        lines = np.nan_to_num(np.moveaxis(values, axis + 1, 0)).reshape(
            len(nodes), -1, values.shape[-1]
        )
        if periodic is False or len(nodes) < 6:
            gaps.append(None)
            continue
        doubled = np.abs(lines[0] - lines[-1]).sum() <= 1e-3 * np.abs(lines[0] - lines[1]).sum()
        ring = lines[: len(lines) - doubled]
        bends = np.mean((np.roll(ring, 1, 0) - 2 * ring + np.roll(ring, -1, 0)) ** 2, axis=1)
        across, beside = bends[[0, -1]].mean(axis=0), bends[[1, 2, -3, -2]].mean(axis=0)
        # Fields that die out toward both ends say nothing either way.
        joins = np.all((across <= 2 * beside) & (across >= 0.1 * bends.mean(axis=0)))
        wraps = periodic or (joins and is_even(nodes) and bends.any())
        gaps.append(int(not doubled) if wraps else None)
    return gaps
