"""Tell a last line that a running solver has half written from one that lacks only its newline."""

import re

from emulax.data.readers.dialect import Dialect
from emulax.data.readers.grammar import is_number
from emulax.data.readers.rows import filled_width, split_rows

_UNFINISHED = re.compile(r"[+-]?(?:[\d.,]+[eEdD][+-]?|\.)?")


def is_cut_off(lines: list[str], dialect: Dialect) -> bool:
    """Judge what follows the last newline, against the lines before it."""
    lines = lines[-20:]
    rows = list(split_rows(lines, dialect.separator, dialect.comments))
    if not rows or (last := rows.pop()).comment or last.line != len(lines):
        return False
    layout = dialect.layout
    width = filled_width(layout.header.cells) if layout.header else layout.width
    if len(last.cells) < width:
        return True
    cell = last.cells[width - 1]
    column = [row.cells[width - 1] for row in rows if not row.comment and len(row.cells) >= width]
    numbers = [above for above in column if is_number(above)]
    if not numbers or not cell or len(last.cells) > width:
        return False
    if (_UNFINISHED.fullmatch(cell) and cell not in column) or lines[-1].endswith(f'"{cell}'):
        return True
    return is_number(cell) and _is_shortened(cell, numbers)


def _is_shortened(cell: str, numbers: list[str]) -> bool:
    """Whether the cell stops short of a fixed format, as 4.32 does of 4.3288e-03."""
    shape, *others = {_shape(number) for number in numbers}
    if others or len(numbers) < 2 or ".000" not in shape:
        return False
    # Typed or rounded numbers can agree in length by chance, but do not end in zeros.
    fixed = "e" in shape or any(number.endswith("0") for number in numbers)
    return fixed and _shape(cell) != shape and shape.startswith(_shape(cell))


def _shape(number: str) -> str:
    """0.000e+00 for -12.345D-06."""
    unsigned = re.sub(r"^[+-]?\d*", "0", number, count=1)
    return unsigned.translate(str.maketrans("123456789,EdD-", "000000000.eee+"))
