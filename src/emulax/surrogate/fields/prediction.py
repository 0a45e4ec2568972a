"""The prediction of fields."""

import os
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from emulax.data.fields import writers
from emulax.data.fields.bundle import Bundle, Layout, coordinate_names
from emulax.data.fields.domains import Domain, Grid, Points
from emulax.data.names import ByName
from emulax.data.readers import limits
from emulax.data.schema import Variable
from emulax.data.table import TABLE_SUFFIXES, Table
from emulax.data.writers import check_suffix
from emulax.storage.atomic import check_writable
from emulax.surrogate.fields.bands import Bands
from emulax.surrogate.fields.forecast import Field
from emulax.surrogate.prediction import ByOutput, Interval, Prediction, beside
from emulax.surrogate.scores import check_level
from emulax.uncertainty.predictive import rows_needed

SUFFIXES = (*writers.ARRAY_SUFFIXES, ".vtu", *TABLE_SUFFIXES)


def coordinates_of(domain: Domain) -> dict[str, np.ndarray]:
    if isinstance(domain, Grid):
        return dict(zip(coordinate_names(domain), domain.axes, strict=True))
    return {"points": domain.points}


class Predicted(NamedTuple):
    variable: Variable
    bands: Bands
    mean: Field
    spread: Field
    nearest: np.ndarray

    @property
    def frames(self) -> int:
        return self.mean.shape[1]


@dataclass(frozen=True, repr=False, eq=False)
class FieldPrediction(Prediction):
    """Fields have the runs first, then any time steps, then space, then any channels."""

    _outputs: list[Predicted]
    _query: Bundle
    _layout: Layout
    _in_range: np.ndarray
    _complete: np.ndarray

    def _named(self, arrays: list[np.ndarray]) -> ByOutput:
        def shaped(array: np.ndarray, variable: Variable) -> np.ndarray:
            if variable.kind != "field":
                return array[..., 0, 0, 0]
            lead = array.shape[: -2 if self._layout.steps else -3]
            return array.reshape(
                *lead, *self._query.domain.shape, *[variable.channels] * (variable.channels > 0)
            )

        pairs = zip(self._outputs, arrays, strict=True)
        return ByName({each.variable.name: shaped(array, each.variable) for each, array in pairs})

    @property
    def mean(self) -> ByOutput:
        return self._named([each.mean for each in self._outputs])

    @property
    def std(self) -> ByOutput:
        return self._named(
            [each.spread * each.bands.deviation(each.frames) for each in self._outputs]
        )

    @property
    def in_range(self) -> np.ndarray:
        return self._in_range

    @property
    def complete(self) -> np.ndarray:
        return self._complete

    @property
    def coordinates(self) -> dict[str, np.ndarray]:
        """`grid`, `grid_0`, ... or `points`; and `time`, for trajectories."""
        domain, found = self._query.domain, {}
        if self._layout.time_step:
            start = 0 if self._query.time is None else self._query.time[0]
            found["time"] = start + self._layout.time_step * (
                1 + np.arange(self._outputs[0].frames)
            )
        return found | coordinates_of(domain)

    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        check_level(level)
        return ByName(
            {
                each.variable.name: len(each.bands.peaks) >= rows_needed(level)
                and each.frames <= len(each.bands.growth)
                for each in self._outputs
            }
        )

    def interval(self, level: float = 0.9, *, simultaneous: bool = False) -> Interval:
        """A band that should hold this share of all points: it is pointwise.

        With `simultaneous`, a wider one that should hold this share of whole fields.
        """
        check_level(level)
        if self._outputs[0].frames <= len(self._outputs[0].bands.growth):  # else predict has warned
            self._warn_if_uncalibrated(level)
        normal, halves = NormalDist().inv_cdf(0.5 + level / 2), []
        for each in self._outputs:
            factor = each.bands.stretched(normal, each.frames)
            if simultaneous:
                factor = np.maximum(factor, each.bands.peak(level, each.frames))
            halves.append(factor * each.spread)
        pairs = list(zip(self._outputs, halves, strict=True))
        return Interval(
            *(self._named([each.mean + sign * half for each, half in pairs]) for sign in (-1, 1))
        )

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        rng = np.random.default_rng(seed)
        draws = [np.empty((count, *each.mean.shape)) for each in self._outputs]
        for draw in range(count):
            shares = rng.normal(
                size=(len(self), max(len(each.bands.errors) for each in self._outputs))
            )
            for each, own in zip(self._outputs, draws, strict=True):
                normal = each.bands.normals(shares, each.nearest, each.frames, rng)
                own[draw] = each.mean + each.spread * each.bands.stretched(normal, each.frames)
        return self._named(draws)

    def to_arrays(self, level: float = 0.9, **band: Any) -> dict[str, np.ndarray]:
        """The coordinates, each output's mean, std, lower and upper, and in_range."""
        return (
            self.coordinates
            | self._summaries(self.interval(level, **band))
            | {"in_range": self.in_range}
        )

    def _by_point(self, level: float, band: dict) -> dict[str, np.ndarray]:
        """The summaries and in_range, each as runs by frames by points by channels."""
        shape = len(self), self._outputs[0].frames, self._query.domain.size
        scalars = [each.variable.kind != "field" for each in self._outputs for _ in range(4)] + [
            True
        ]
        arrays = self._summaries(self.interval(level, **band)) | {"in_range": self.in_range}
        return {
            name: np.broadcast_to(array[:, None, None, None], (*shape, 1))
            if scalar
            else array.reshape(*shape, -1)
            for (name, array), scalar in zip(arrays.items(), scalars, strict=True)
        }

    def to_table(self, level: float = 0.9, **band: Any) -> Table:
        """A row for each point of each run. A long table's own rows stay as they were."""
        query, frames = self._query, self._outputs[0].frames
        if all(each.variable.kind != "field" for each in self._outputs):
            added = self._summaries(self.interval(level)) | {"in_range": self.in_range}
            return Table(beside(query.table.columns, added))
        limits.check_shape(len(self) * frames * query.domain.size, 8, "As a table, the prediction")
        points = np.broadcast_to(query.domain.points, (len(self), *query.domain.points.shape[-2:]))
        run, frame, point = np.nonzero(np.repeat(~np.isnan(points[:, None, :, 0]), frames, axis=1))
        if query.long and frames == 1:
            order = query.long[1][run, point].argsort()
            own, run, frame, point = query.long[0].columns, run[order], frame[order], point[order]
        else:
            own = {name: column[run] for name, column in query.table.columns.items()}
            place = dict(zip(query.along, points[run, point].T, strict=True))
            if self._layout.sides:
                place[query.along[-1]] = np.array(self._layout.sides, object)[
                    points[run, point, -1].astype(int)
                ]
            time = {"time": self.coordinates["time"][frame]} if self._layout.steps else {}
            own = beside(own, ({} if "run" in own else {"run": run}) | time | place)
        added = {}
        for name, array in self._by_point(level, band).items():
            columns = array[run, frame, point].T
            added |= (
                {name: columns[0]}
                if len(columns) == 1
                else {f"{name}_{i}": each for i, each in enumerate(columns)}
            )
        field = next(each for each in self._outputs if each.variable.kind == "field")
        added["in_range"] &= ~np.isnan(field.mean[run, frame, point, 0])
        return Table(beside(own, added))

    def save(self, path: str | os.PathLike[str], level: float = 0.9, **band: Any) -> None:
        """As arrays (.npz, .h5), as a mesh for each run (.vtu), or as a table."""
        path = Path(path)
        check_suffix(path, SUFFIXES)
        check_writable(path, self._query.files)
        if path.suffix.lower() in writers.ARRAY_SUFFIXES:
            writers.write_arrays(self.to_arrays(level, **band), path)
        elif path.suffix.lower() == ".vtu":
            self._save_meshes(path, self._by_point(level, band))
        else:
            super().save(path, level, **band)

    def _save_meshes(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        meshes, domain = self._query.meshes or [None], self._query.domain
        for run, file in enumerate(writers.mesh_series(path, len(self))):
            points = domain.take(run)
            if isinstance(points, Points) and not points.real.any():
                continue
            steps = [
                f"_{step + 1}" * (self._layout.steps > 0) for step in range(self._outputs[0].frames)
            ]
            own = {
                name + step: np.asarray(values[:, 0] if values.shape[1] == 1 else values, float)
                for name, array in arrays.items()
                for step, values in zip(steps, array[run], strict=True)
            }
            mesh = meshes[run % len(meshes)]
            if mesh is None and isinstance(points, Points):
                own = {name: values[points.real] for name, values in own.items()}
            writers.write_mesh(mesh or writers.mesh_of(points), own, file)
