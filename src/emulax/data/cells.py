"""What the cells of a column mean: numbers, labels, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_WHOLE = re.compile(r"[-+]?\d+")
_NOTHING = re.compile(
    r"n/?a|n\.a\.|[-+]?nan(\(\w*\))?|null|none|nil|missing|[-–—?.*]+|#.*|err.*|fail.*"  # noqa: RUF001
    r"|crash.*|diverge.*|abort.*|time[d ]*out|[-+]?(inf(inity)?|1[.,]#.*)",
    re.IGNORECASE,
)


class Numbers(NamedTuple):
    values: np.ndarray
    """float64, with NaN wherever the cell holds no finite number."""
    words: np.ndarray
    """The rows whose text is neither a number nor a usual way of saying that there is none."""


def numbers(column: np.ndarray, missing: tuple[float, ...] = ()) -> Numbers:
    words = []
    if column.dtype == object:
        values = np.full(len(column), np.nan)
        for row, cell in enumerate(column):
            if isinstance(cell, str) and not _WHOLE.fullmatch(cell):
                if not _NOTHING.fullmatch(cell):
                    words.append(row)
            elif cell is not None:
                values[row] = float(cell)
    else:
        values = column.astype(float)
    values[np.isinf(values)] = np.nan
    for code in missing:
        values[values == code] = np.nan
    return Numbers(values, np.array(words, dtype=int))


def label(cell: object) -> str | None:
    """A cell as a category's label; the same for 2, 2.0 and "02". None if it is empty."""
    if isinstance(cell, str):
        if cell.isdecimal() and len(cell) < 100:
            return str(int(cell))
        return None if cell.upper() in ("", "#N/A", "NAN") else cell
    if isinstance(cell, float):
        return None if math.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    return None if cell is None else str(cell)


def labels(column: np.ndarray, missing: tuple[float, ...] = ()) -> tuple[list[str], np.ndarray]:
    """The distinct labels, and each row's position among them; -1 where it is empty."""
    cells, absent = column.tolist(), {None, *(label(float(code)) for code in missing)}
    by_cell = {cell: label(cell) for cell in set(cells) if cell == cell}
    distinct = sorted({text for text in by_cell.values() if text and text not in absent})
    places = {text: place for place, text in enumerate(distinct)}
    return distinct, np.array([places.get(by_cell.get(cell) or "", -1) for cell in cells], int)


def spelling(text: str) -> str:
    """A label, less its letter case and full stop. Single letters (k, K) stay apart."""
    plain = " ".join(unicodedata.normalize("NFKC", text).split())
    return (plain.casefold().removesuffix(".") or plain) if len(plain) > 1 else plain


def as_codes(values: float | Iterable[float]) -> tuple[float, ...]:
    return tuple(filter(math.isfinite, map(float, np.atleast_1d(np.asarray(values)))))
