"""Tell fields from scalars among named arrays, and space from channels among their axes."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from emulax.data import names
from emulax.data.fields.bundle import Bundle, Layout, Stored, coordinate_names
from emulax.data.fields.coordinates import Located, key_of, locate, numbers_of
from emulax.data.fields.domains import Domain, Grid, is_even
from emulax.data.readers import limits
from emulax.data.readers.containers import Named
from emulax.data.readers.memory import read_mapping
from emulax.data.schema import Schema, Variable
from emulax.data.table import Table
from emulax.errors import InputError, listed, suggestion

logger = logging.getLogger(__name__)

MOST_CHANNELS = 4
"""Without coordinates, a longer last axis is taken for space."""
MOST_VALUES = 50_000_000
"""In one run of one array."""


def _shapes(arrays: Named) -> str:
    return listed((f"{name} {tuple(array.shape)}" for name, array in arrays.items()), 12)


def _ambiguous(arrays: Named, source: str, doubt: str) -> InputError:
    return InputError(
        f"The order of axes in {source} is unclear: {_shapes(arrays)}. {doubt} Arrays need the "
        "runs first and any channels last. If they have, say so with coordinates grid_0, grid_1."
    )


def training_bundle(located: Located, source: str, outputs: list[str], timed: bool) -> Bundle:
    """`outputs` are names among the arrays. Every array must be a field, or scalars of the runs."""
    arrays = dict(located.others)
    _refuse_empty(arrays, source)
    if math.prod(arrays[outputs[0]].shape) == 1:
        raise InputError(f"{outputs[0]!r} in {source} is a single number, not one for each run.")
    time = _time(arrays, outputs, source, timed)
    if constants := [name for name, array in arrays.items() if math.prod(array.shape) <= 1]:
        logger.info(f"Unused, as the same for all runs: {listed(constants)}.")
    arrays = {name: array for name, array in arrays.items() if name not in constants}
    for name, array in arrays.items():
        if array.ndim > 3 and array.shape[1] == 1 and array.shape[-1] > MOST_CHANNELS:
            arrays[name] = array[:, 0]  # a single channel, placed first
    clocked = outputs if time is not None else []
    spaces = {name: array.shape[1 + (name in clocked) :] for name, array in arrays.items()}
    domain = located.domain or Grid.even(_space(arrays, spaces, outputs, source))
    fields = {}
    for name, space in spaces.items():
        channels = space[len(domain.shape) :]
        if space[: len(domain.shape)] == domain.shape and len(channels) <= 1:
            fields[name] = Stored(arrays[name], sum(channels), name in clocked)
        elif (
            len(space) > 1
            or name in clocked
            or (name in outputs and space > (MOST_CHANNELS,) and len(domain.shape) == 1)
        ):
            wanted = ", ".join(map(str, ["runs", *["frames"] * (name in clocked), *domain.shape]))
            raise InputError(
                f"{name!r} in {source} has the shape {arrays[name].shape}, but a field there needs "
                f"({wanted}), then any channels. Reorder its axes, or leave it out with --ignore."
            )
    if not fields:
        raise InputError(f"No array of {source} fits its {domain.shape} points: {_shapes(arrays)}.")
    return _bundle(arrays, fields, located, domain, source, time)


def _refuse_empty(arrays: Named, source: str) -> None:
    if empty := {name: array for name, array in arrays.items() if 0 in array.shape}:
        raise InputError(f"{source} holds no runs, or no points: {_shapes(empty)}.")


def _time(arrays: Named, outputs: list[str], source: str, timed: bool) -> np.ndarray | None:
    """Takes `time` out of the arrays, if it is the outputs' second axis."""
    key, first = key_of("time", arrays), arrays[outputs[0]]
    frames = first.shape[1] if first.ndim > 2 else 0
    if key and key not in outputs and arrays[key].shape == (frames,):
        time = np.asarray(numbers_of(key, arrays[key], source), float)
        if is_even(time) and time[1] > time[0]:
            del arrays[key]
            return time
        if frames != len(first):
            raise InputError(f"{key!r} in {source} must rise in equal steps, to step along it.")
    if timed and frames < 2:
        raise InputError(
            f"Trajectories need the shape (runs, frames, points), but {outputs[0]!r} in {source} "
            f"has {first.shape}."
        )
    return np.arange(float(frames)) if timed else None


def _space(arrays: Named, spaces: dict[str, tuple], outputs: list[str], source: str) -> tuple:
    """The grid's shape, where no coordinates give it."""

    def less_channels(space: tuple) -> tuple:
        short = space[-1:] <= (MOST_CHANNELS,) or len(space) == 4
        return space[:-1] if short or (len(space) > 1 and space[:-1] in spaces.values()) else space

    guesses = {name: less_channels(space) for name, space in spaces.items()}
    name = max(guesses, key=lambda name: (len(guesses[name]), name in outputs, guesses[name]))
    space, runs = guesses[name], len(arrays[name])
    if not 1 <= len(space) <= 3:
        raise InputError(
            f"{source} holds no field of one to three axes: {_shapes(arrays)}. To predict an "
            f"array's columns as separate outputs, name them as '{outputs[0]}_*'."
        )
    if len(space) > 1 and space[0] <= MOST_CHANNELS < space[-1] and space == spaces[name]:
        raise _ambiguous(arrays, source, f"{name!r} may have its channels second.")
    square = len(space) > 1 and set(space[:-1]) == {runs} and space[-1] >= 2 * runs
    if square or (name in outputs and space == spaces[name] and _runs_last(arrays[name])):
        raise _ambiguous(arrays, source, f"{name!r} may have its runs last.")
    return space


def _runs_last(array: Any) -> bool:
    """Whether it is smooth along its first axis, and jumps at random along its last."""
    if min(array.shape) < 6 or array.dtype.kind != "f":
        return False
    corner = np.asarray(array[(slice(64),) * array.ndim], float)
    first, last = (np.nansum(np.diff(corner, axis=axis) ** 2) for axis in (0, -1))
    apart = np.nansum(np.diff(corner[..., ::3]) ** 2) * 3
    return bool(last > 4 * first and last > 0.7 * apart)


def _bundle(
    arrays: Named,
    fields: dict[str, Stored],
    located: Located,
    domain: Domain,
    source: str,
    time: np.ndarray | None,
) -> Bundle:
    _refuse_empty(arrays, source)
    counted = {name: array for name, array in arrays.items() if array.ndim}
    if not domain.shared:
        counted["points"] = domain.points
    counts = Counter(map(len, counted.values()))
    if len(counts) > 1:
        raise InputError(
            f"The arrays in {source} must have the same number of runs, on their first axis, but "
            f"are: {_shapes(counted)}. Name coordinates grid_0, grid_1, ... or points, and leave "
            "other arrays out with --ignore."
            + " `time` is for trajectories, with their frames second; for curves, call it grid."
            * bool(key_of("time", arrays))
        )
    count = max(counts, default=1)
    for name, array in arrays.items():
        if name not in fields:
            limits.check_shape(count, math.prod(array.shape[1:]), source)
        elif math.prod(numbers_of(name, array, source).shape[1:]) > MOST_VALUES:
            raise InputError(
                f"{name!r} in {source} has the shape {array.shape}, and a run may hold at most "
                f"{MOST_VALUES:,} values."
            )
    scalars = {name: np.asarray(array) for name, array in arrays.items() if name not in fields}
    scalars = {name: a[:, 0] if a.shape[1:] == (1,) else a for name, a in scalars.items()}
    scalars = {name: a if a.ndim else np.repeat(a, count) for name, a in scalars.items()}
    table = read_mapping(scalars, source) if scalars else Table({})
    table = Table(table.columns, source, table.units, lambda run: f"run {run}")
    return Bundle(
        table, count, fields, domain, coordinate_names(domain), time, meshes=located.meshes
    )


def query_bundle(
    arrays: Named,
    source: str,
    schema: Schema,
    layout: Layout,
    home: Domain,
    wanted: Sequence[Variable],
) -> Bundle:
    """Only the `wanted` variables are looked at. A single run may lack the runs' axis."""
    located = locate(arrays, source)
    axes = len((located.domain or home).shape)
    fields, found, spaces, single = {}, {}, set(), False
    for variable in (each for each in wanted if each.kind == "field"):
        if (key := names.find(variable.name, located.others)) is None:
            continue
        array = found[key] = located.others[key]
        shape = _less_channels(array.shape, variable, axes)
        clocked = layout.time_step is not None and variable in schema.outputs
        if shape is None or not axes <= len(shape) <= axes + 1 + clocked:
            needed = ["runs", *["points"] * axes, *[variable.channels] * (variable.channels > 0)]
            raise InputError(
                f"{key!r} in {source} has the shape {array.shape}, but the model needs "
                f"({', '.join(map(str, needed))}). Its training runs had {home.shape} points."
            )
        frames = arrays.get(key_of("time", arrays) or "", ())
        if clocked and len(shape) == axes + 1 and shape[0] > 1 and np.shape(frames) == shape[:1]:
            raise InputError(
                f"{key!r} in {source} could be one trajectory or {shape[0]} starting states. "
                "Give it both axes, runs and frames; or leave out `time`."
            )
        if len(shape) == axes:
            single, found[key] = True, np.asarray(array)[None]
        fields[key] = Stored(found[key], variable.channels, len(shape) == axes + 2)
        spaces.add(shape[-axes:])
    domain = located.domain or _implied(min(spaces, default=home.shape), home, layout, source)
    if spaces - {domain.shape}:
        raise InputError(f"In {source}, {_shapes(found)} must all have {domain.shape} points.")
    scalars = [each.name for each in wanted if each.kind != "field"]
    for key, array in located.others.items():
        if key not in fields and _supplies(key, scalars):
            vector = array.ndim == 1 and names.find(key, scalars) is None and (single or not fields)
            found[key] = np.asarray(array)[None] if vector else array
    time = arrays.get(key_of("time", arrays) or "") if layout.time_step else None
    time = None if time is None else np.asarray(numbers_of("time", time, source), float).ravel()
    return _bundle(found, fields, located, domain, source, time)


def _less_channels(shape: tuple, variable: Variable, axes: int) -> tuple | None:
    if variable.channels > 1:
        return shape[:-1] if shape[-1:] == (variable.channels,) else None
    return shape[:-1] if len(shape) > axes and shape[-1] == 1 else shape


def _supplies(key: str, scalars: Collection[str]) -> bool:
    return any(names.find(name, scalars) for name in (key, f"{key}_0"))


def _implied(space: tuple[int, ...], home: Domain, layout: Layout, source: str) -> Domain:
    """The points of a query that has no coordinates."""
    if space == home.shape and not layout.moving:
        return home
    if not (isinstance(home, Grid) and all(map(is_even, home.axes))):
        needed = listed(coordinate_names(home)) if isinstance(home, Grid) else "points"
        raise InputError(f"{source} must say where its {space} points lie. Add the array {needed}.")
    if space == home.shape[::-1]:
        raise InputError(
            f"The fields in {source} have {space} points and the model's {home.shape}, so they "
            "look transposed. If they are not, give their coordinates."
        )
    if all(np.allclose(axis, np.arange(len(axis)) / len(axis)) for axis in home.axes):
        logger.warning(
            "With no coordinates, both grids are taken to be i/n. If they include both ends, as "
            "from linspace, give coordinates for fitting and here, or the answer is shifted."
        )
        return Grid.even(space)
    logger.info(
        f"{source} has no coordinates, so its grid is taken to have the training grid's ends."
    )
    return Grid(
        [np.linspace(a[0], a[-1], count) for a, count in zip(home.axes, space, strict=True)]
    )


def array_names(patterns: Any, arrays: Named, source: str) -> list[str]:
    """As `names.select`, but a column such as params_0 stands for its array."""
    columns = {
        f"{name}_{i}": name
        for name, a in arrays.items()
        if a.ndim == 2
        for i in range(min(a.shape[1], 256))
    }
    try:
        return names.select(patterns, arrays, source)
    except InputError:
        try:
            chosen = names.select(patterns, [*arrays, *columns], source)
        except InputError:
            text = patterns if isinstance(patterns, str) else ",".join(patterns)
            absent = next((p for p in text.split(",") if not names.find(p, arrays)), text)
            raise InputError(
                f"{source} has no array {absent!r}. {suggestion(absent, arrays)}"
            ) from None
        return list(dict.fromkeys(columns.get(name, name) for name in chosen))
