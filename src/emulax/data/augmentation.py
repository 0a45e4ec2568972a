"""Copies of images: shifted, turned or mirrored."""

import functools
import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from emulax.data.values import Values, namespace
from emulax.errors import InputError

_MOVE = re.compile(r"\s*(shift|rotate|turn|flip)\s*(?:\(\s*([\w.]*)\s*\))?\s*")
_FLIPS = {"": "x", "x": "x", "y": "y", "xy": "xy"}


@dataclass(frozen=True)
class Moves:
    """An augmentation of flattened images. Beyond the frame, an image goes on as at its edge.

    The copies are the image itself, four shifts, and two small rotations; and all of those again
    in each quarter turn and mirror image that is asked for.
    """

    shape: tuple[int, int, int]
    """Height, width and channels."""
    shift: float = 0
    """Pixels up, down, left and right."""
    rotate: float = 0
    """Degrees each way."""
    turn: bool = False
    flip: str = ""
    """ "x" mirrors left and right, "y" top and bottom, and "xy" either."""

    @classmethod
    def parse(cls, text: str, shape: tuple[int, int, int]) -> Self:
        """From text such as "shift(2) + rotate + flip(y)"."""
        given: dict = {}
        for part in re.split(r"[+,;]", text):
            match = _MOVE.fullmatch(part)
            name, amount = (match[1], match[2] or "") if match else ("", "")
            if name == "turn" and not amount:
                given[name] = True
            elif name == "flip" and amount in _FLIPS:
                given[name] = _FLIPS[amount]
            elif name in ("shift", "rotate") and re.fullmatch(r"(\d{1,3}(\.\d+)?)?", amount):
                given[name] = float(amount or (1 if name == "shift" else 10))
            else:
                raise InputError(
                    f"Cannot augment by {part.strip()!r}. Join any of shift, shift(PIXELS), "
                    "rotate, rotate(DEGREES), turn, flip, flip(y) and flip(xy) with +."
                )
        return cls(shape, **given)

    def __post_init__(self) -> None:
        if self.turn and self.shape[0] != self.shape[1]:
            raise InputError(f"Only square images can turn, and these are {self.shape[:2]}.")
        if self.shift >= min(self.shape[:2]):
            raise InputError(
                f"A shift of {self.shift:g} leaves nothing of {self.shape[:2]} pixels."
            )

    @functools.cached_property
    def _sources(self) -> np.ndarray:
        """By copy, axis and pixel: where in the image the pixel comes from."""
        centre = (np.array(self.shape[:2])[:, None] - 1) / 2
        grid = np.indices(self.shape[:2]).reshape(2, -1) - centre
        small = [grid]
        if self.shift:
            small += [grid + step[:, None] for step in self.shift * np.r_[np.eye(2), -np.eye(2)]]
        for angle in (math.radians(self.rotate), -math.radians(self.rotate)) * bool(self.rotate):
            cos, sin = math.cos(angle), math.sin(angle)
            small.append(np.array([[cos, -sin], [sin, cos]]) @ grid)
        quarter = np.array([[0, -1], [1, 0]])
        group = [np.linalg.matrix_power(quarter, n) for n in range(4 if self.turn else 1)]
        for axis in self.flip[: 1 if self.turn else 2]:
            group += [np.diag([1, -1] if axis == "x" else [-1, 1]) @ each for each in group]
        sources = np.array([matrix @ each for matrix in group for each in small]) + centre
        return np.clip(sources, 0, 2 * centre)

    @property
    def count(self) -> int:
        return len(self._sources)

    def __call__(self, x: Values) -> Values:
        """Rows by copies by values, interpolated linearly between pixels."""
        xp, images, total = namespace(x), x.reshape(len(x), -1, self.shape[2]), 0
        low, kind = np.floor(self._sources), xp.result_type(x, 0.0)
        for corner in np.ndindex(2, 2):
            pixel = low + np.array(corner)[:, None]
            weight = np.prod(1 - np.abs(self._sources - pixel), axis=1).astype(kind)
            if weight.any():
                places = np.ravel_multi_index(
                    tuple(pixel.swapaxes(0, 1).astype(int)), self.shape[:2], mode="clip"
                )
                total = total + xp.take(images, places, axis=1) * weight[..., None]
        return xp.reshape(total, (len(x), self.count, x.shape[1]))
