"""The arrays that say where fields lie: grid, grid_0 to grid_2, points, cells and time."""

from typing import Any, NamedTuple

import numpy as np

from emulax.data.fields.bundle import Mesh, ragged
from emulax.data.fields.domains import Domain, Grid, Points
from emulax.data.quadrature import vertex_weights
from emulax.data.readers.containers import Named
from emulax.errors import InputError, listed

_AXES = ("grid_0", "grid_1", "grid_2")
_SIMPLICES = {2: "line", 3: "triangle", 4: "tetra"}


class Located(NamedTuple):
    domain: Domain | None
    meshes: list[Mesh | None]
    others: Named


def key_of(name: str, arrays: Named) -> str | None:
    return next((key for key in arrays if key.strip().casefold() == name), None)


def has_coordinates(arrays: Named) -> bool:
    return any(key_of(name, arrays) for name in ("grid", "points", *_AXES))


def as_array(name: str, value: Any, source: str) -> Any:
    """A list of runs with differing point counts is filled up with NaN."""
    if (
        hasattr(value, "shape")
        and not hasattr(value, "__array_namespace__")
        and not hasattr(value, "iloc")
    ):
        return value
    try:
        nested = isinstance(value, list | tuple) and np.ndim(value[:1]) > 1
        if nested and len({np.shape(each) for each in value}) > 1:
            return ragged([np.asarray(each, float) for each in value])
        return (
            np.ma.filled(value.astype(float), np.nan)
            if np.ma.is_masked(value)
            else np.asarray(value)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name!r} in {source} is not an array of numbers.") from error


def numbers_of(name: str, array: Any, source: str) -> Any:
    if array.dtype.kind not in "biuf":
        advice = " Give its two parts as channels." if array.dtype.kind == "c" else ""
        raise InputError(f"{name!r} in {source} must hold real numbers, not {array.dtype}.{advice}")
    return array


def locate(arrays: Named, source: str) -> Located:
    others = dict(arrays)

    def taken(name: str) -> np.ndarray | None:
        key = key_of(name, others)
        return None if key is None else np.asarray(numbers_of(key, others.pop(key), source), float)

    found = {
        name: array for name in ("grid", *_AXES, "points") if (array := taken(name)) is not None
    }
    if not found:
        return Located(None, [], others)
    if list(found) == ["points"] or (list(found) == ["grid"] and not _is_axis(found["grid"])):
        [(name, points)] = found.items()
        if points.ndim == 1 or (points.ndim == 2 and points.shape[1] > 3):
            points = points[..., None]
        if points.ndim not in (2, 3) or not 1 <= points.shape[-1] <= 3 or not points.size:
            raise InputError(
                f"{name!r} in {source} needs the shape (points, axes) or (runs, points, axes), "
                f"with up to 3 axes, and has {points.shape}."
            )
        absent = ~np.isfinite(points).all(axis=-1, keepdims=True)
        if points.ndim == 2 and absent.any():
            raise InputError(f"Point {absent.argmax()} of {name!r} in {source} is not a number.")
        return _meshed(np.where(absent, np.nan, points), taken("cells"), others, source)
    if list(found) not in (["grid"], *(list(_AXES[:count]) for count in (1, 2, 3))):
        raise InputError(
            f"{source} has {listed(found)}. Give `points`, or `grid`, or grid_0, grid_1, ... "
            "without a gap."
        )
    for name, axis in found.items():
        if not _is_axis(axis):
            raise InputError(
                f"{name!r} in {source} must be one row of coordinates that only rise or only "
                f"fall. It has the shape {axis.shape}."
            )
    return Located(Grid([axis.ravel() for axis in found.values()]), [], others)


def _is_axis(array: np.ndarray) -> bool:
    steps = np.diff(array.ravel())
    monotonic = np.all(steps > 0) or np.all(steps < 0)
    return bool(array.size in array.shape and array.size and monotonic and np.isfinite(array).all())


def _meshed(points: np.ndarray, cells: np.ndarray | None, others: Named, source: str) -> Located:
    if cells is None:
        return Located(Points(points), [], others)
    count, size = points.shape[-2:]
    if (
        cells.ndim != 2
        or not 2 <= cells.shape[1] <= size + 1
        or not np.isin(cells, range(count)).all()
    ):
        raise InputError(
            f"'cells' in {source} must list lines, triangles or tetrahedra, a row each, by point "
            f"numbers from 0 to {count - 1} (MATLAB counts from 1). Its shape is {cells.shape}."
        )
    each, simplices = points.reshape(-1, count, size), cells.astype(int)
    weights = np.nan_to_num([vertex_weights(run, simplices) for run in each])
    meshes = [Mesh(run, [(_SIMPLICES[cells.shape[1]], simplices)]) for run in each]
    return Located(Points(points, weights.reshape(points.shape[:-1])), list(meshes), others)
