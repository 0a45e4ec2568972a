"""Labelled images among named arrays, and files of their augmented copies."""

import logging
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from emulax.data import cells, names
from emulax.data.arrays import is_array
from emulax.data.fields.arrays import MOST_CHANNELS, array_names
from emulax.data.fields.coordinates import has_coordinates, numbers_of
from emulax.data.fields.sources import Source
from emulax.data.readers.containers import Named
from emulax.data.readers.memory import read_mapping
from emulax.data.roles import Names, Request, is_class
from emulax.data.runs import MOST_CLASSES
from emulax.data.table import Table
from emulax.errors import InputError, listed

logger = logging.getLogger(__name__)

MOST_VALUES = 100_000
"""In one image."""

Shape = tuple[int, int, int]


class Images(NamedTuple):
    name: str
    pixels: np.ndarray
    """Images by height, width and channels, in the type that they came in."""
    table: Table
    """The arrays that have one value for each image."""

    @property
    def shape(self) -> Shape:
        _, height, width, channels = self.pixels.shape
        return height, width, channels


def _is_column(array: np.ndarray) -> bool:
    return array.ndim > 0 and array.shape[1:] in ((), (1,))


def _table(arrays: Named, count: int, source: str) -> Table:
    columns = {k: np.ravel(v) for k, v in arrays.items() if _is_column(v) and len(v) == count}
    found = read_mapping(columns, decimal=None).columns if columns else {}
    return Table(found, source, where=lambda row: f"image {row}")


def _channels_last(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 4 and pixels.shape[1] <= MOST_CHANNELS < pixels.shape[3]:
        return np.moveaxis(pixels, 1, -1)
    return pixels[..., None] if pixels.ndim == 3 else pixels


def labelled_images(source: Source, request: Request) -> tuple[Images, str] | None:
    """The images and the name of their labels; None if the source holds something else."""
    arrays = source.arrays() or {}
    if request.trajectories or not any(v.ndim in (3, 4) for v in arrays.values()):
        return None

    def chosen(patterns: Names) -> list[str]:
        return [name for name in arrays if name in _matching(patterns, arrays, source.name)]

    outputs = chosen(request.outputs)
    if not any(
        _holds_classes(each, arrays, each in chosen(request.categorical)) for each in outputs
    ):
        return None
    if len(outputs) > 1:
        raise InputError(f"Images are classified by one label at a time, not {listed(outputs)}.")
    source.check_single()
    allowed = arrays if request.inputs is None else chosen(request.inputs)
    found = [k for k in allowed if arrays[k].ndim in (3, 4) and k not in chosen(request.ignore)]
    if len(found) != 1 or (request.inputs is not None and len(allowed) > 1):
        raise InputError(f"Name one array of images in {source.name} with --inputs.")
    [name], [label] = found, outputs
    if (size := math.prod(arrays[name].shape[1:])) > MOST_VALUES or not size:
        raise InputError(f"An image can have 1 to {MOST_VALUES:,} values, and these have {size:,}.")
    pixels = _channels_last(np.asarray(numbers_of(name, arrays[name], source.name)))
    if len(pixels) != len(arrays[label]):
        raise InputError(
            f"{source.name} has {len(arrays[label]):,} labels, and {name!r} has the shape "
            f"{arrays[name].shape}. Put the images on the first axis, with a label for each."
        )
    if len(bad := np.flatnonzero(~np.isfinite(pixels).all(axis=(1, 2, 3)))):
        raise InputError(f"Image {bad[0]} of {name!r} has NaN or infinite pixels. Fill or drop it.")
    return Images(name, pixels, _table(arrays, len(pixels), source.name)), label


def _matching(patterns: Names, arrays: Named, source: str) -> list[str]:
    try:
        return array_names(patterns, arrays, source)
    except InputError:  # perhaps a column of a wide array, for the reader of fields to judge
        return []


def _holds_classes(name: str, arrays: Named, declared: bool) -> bool:
    """Whole numbers are labels if they are stored as integers, in a file without coordinates."""
    if not _is_column(arrays[name]):
        return False
    column = np.ravel(arrays[name])
    if declared or column.dtype.kind in "bUSO":
        return True
    if column.dtype.kind in "iu" and not has_coordinates(arrays):
        return len(np.unique(column)) <= min(MOST_CLASSES, max(len(column) / 2, 12))
    return column.dtype.kind in "iuf" and is_class(name, column)


def _array_of(arrays: Named | None, name: str, source: str) -> tuple[str, np.ndarray]:
    if arrays is None:
        raise InputError(f"This model takes images, in .npz, HDF5 or .mat, unlike {source}.")
    others = [key for key, array in arrays.items() if array.ndim > 2]
    if (found := names.find(name, arrays) or (others[0] if len(others) == 1 else None)) is None:
        raise InputError(f"{source} has no array {name!r}, only {listed(map(repr, arrays))}.")
    return found, np.asarray(numbers_of(found, arrays[found], source))


def _shaped(pixels: np.ndarray, shape: Shape, leading: int) -> np.ndarray | None:
    """With `leading` axes, then the given shape; None if these are other images."""
    own = pixels.shape[leading:]
    if own == shape or (shape[2] == 1 and own == shape[:2]):
        return pixels.reshape(*pixels.shape[:leading], *shape)
    return np.moveaxis(pixels, leading, -1) if own == (shape[2], *shape[:2]) else None


def image_source(data: Any, name: str) -> Source:
    """A bare array is taken for the images of that name."""
    return Source({name: data} if is_array(data) else data)


def query_images(source: Source, name: str, shape: Shape) -> Images:
    source.check_single()
    arrays = source.arrays()
    found, given = _array_of(arrays, name, source.name)
    pixels = _shaped(given, shape, 1)
    pixels = _shaped(given[None], shape, 1) if pixels is None else pixels
    if pixels is None or not len(pixels):
        raise InputError(
            f"{found!r} in {source.name} has the shape {given.shape}, and the model takes images "
            f"of {shape[0]} by {shape[1]} pixels with {shape[2]} channels."
        )
    return Images(name, pixels, _table(arrays or {}, len(pixels), source.name))


def copies_from(function: Callable, images: Images) -> np.ndarray:
    """Images by copies by the image's shape. The function sees no axis for a single channel."""
    given = images.pixels[..., 0] if images.shape[2] == 1 else images.pixels
    made = np.asarray(function(given))
    if (copies := _shaped(made, images.shape, 2)) is None or len(copies) != len(given):
        wanted = ", ".join(map(str, [len(given), "copies", *given.shape[1:]]))
        raise InputError(f"The augmentation must give the shape ({wanted}), not {made.shape}.")
    return copies


def copies_in(
    source: Source, images: Images, label: str, rounds: bool | None = None
) -> tuple[np.ndarray, bool]:
    """Images by copies by the image's shape; and whether a flat file went through the images in
    `rounds`, rather than giving each one's copies together. Labels tell, and must agree."""
    arrays, count = source.arrays(), len(images.pixels)
    found, given = _array_of(arrays, images.name, source.name)
    nested = _shaped(given, images.shape, 2) if len(given) == count else None
    flat = _shaped(given, images.shape, 1)
    if nested is None and (flat is None or len(flat) % count or not len(flat)):
        raise InputError(
            f"{found!r} in {source.name} has the shape {given.shape}. It needs the same number of "
            f"copies of each of the {count:,} images, and of no other."
        )

    def by_image(array: np.ndarray, rounds: bool) -> np.ndarray:
        if rounds:
            return array.reshape(-1, count, *array.shape[1:]).swapaxes(0, 1)
        return array.reshape(count, -1, *array.shape[1:])

    own, theirs = names.find(label, images.table.columns), names.find(label, arrays or {})
    if arrays and own and theirs:
        column = read_mapping({label: np.ravel(arrays[theirs])}, decimal=None).columns[label]
        if len(column) not in (count, given.size // math.prod(images.shape)):
            raise InputError(f"{source.name} has {len(column):,} labels for {given.shape} copies.")
        expected, seen = (_texts(each) for each in (images.table.columns[own], column))
        orders = [False] if flat is None else [bool(rounds), not rounds]
        wrong = {each: by_image(seen, each) != expected[:, None] for each in orders}
        best = min(wrong, key=lambda each: wrong[each].sum())
        if wrong[best].any():
            image, copy = np.argwhere(wrong[best])[0]
            raise InputError(
                f"Copy {copy} of image {image} in {source.name} has the label "
                f"{by_image(seen, best)[image, copy]!r}, and the image has {expected[image]!r}. "
                "Give the copies in the order of their images."
            )
        if len(column) == count and flat is not None and len(flat) > count:
            raise InputError(f"{source.name} needs a label for each copy, which shows their order.")
        rounds = best
    elif rounds is None:
        raise InputError(f"{source.name} needs the copies' labels, as {label!r}, to check them.")
    return np.asarray(nested if flat is None else by_image(flat, rounds)), rounds


def _texts(column: np.ndarray) -> np.ndarray:
    return np.array([cells.spelling(cells.label(cell) or "") for cell in column.tolist()], object)
