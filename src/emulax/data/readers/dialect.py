"""Choose the separator under which the first lines look most like a table."""

import re
from dataclasses import dataclass

from emulax.data.readers import limits
from emulax.data.readers.grammar import is_number
from emulax.data.readers.layout import Layout, find_layout
from emulax.data.readers.rows import COMMENT, UNSPLIT, WHITESPACE, split_rows

SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 100_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    comments: bool
    layout: Layout


def find_dialect(lines: list[str], source: str) -> Dialect:
    lines = _sample(lines)
    for line in lines:
        if len(line) > 2 * limits.MAX_COLUMNS:
            limits.check_shape(
                1, len(re.split(r"[;\t ]*[,;\t ]", line, maxsplit=limits.MAX_COLUMNS)), source
            )
    comments = _has_comments(lines)
    if stated := re.fullmatch(r'"?sep=([,;|\t])"?', lines[0]):  # as Excel reads it
        lines[0], separators = "", [stated[1]]
    else:
        sample = "".join(lines)
        separators = [*(s for s in "\t;,|" if s in sample), UNSPLIT]
        separators += [WHITESPACE] if re.search(r"\s", sample) else []
    dialects = [
        Dialect(s, comments, find_layout(list(split_rows(lines, s, comments)), s))
        for s in separators
    ]
    usable = [d for d in dialects if d.layout.width > 1 or d.separator == UNSPLIT]
    return max(usable or dialects, key=_merit)


def _sample(lines: list[str]) -> list[str]:
    """The first lines. Comments and blank lines do not count towards their number."""
    counted = size = 0
    for index, line in enumerate(lines):
        if counted >= SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and counted >= 8):
            return lines[:index]
        if line.strip() and not COMMENT.match(line):
            counted, size = counted + 1, size + len(line)
    return lines[:]


def _has_comments(lines: list[str]) -> bool:
    """False if all the rows start with a label such as #1."""
    filled = [line for line in lines if line.strip()]
    labelled = len(filled) > 1 and all(re.match(r"#\w", line) for line in filled[1:])
    return not labelled


def _merit(dialect: Dialect) -> tuple[int, ...]:
    """The tests of a good split, weightiest first."""
    layout, separator = dialect.layout, dialect.separator
    rows = layout.data[:40]
    cells = [cell for row in rows for cell in row.cells]
    numbers = [cell for cell in cells if is_number(cell)]
    unsplit = sum(map(_is_several_numbers, cells)) > len(rows) // 2
    fits = layout.fits and bool(layout.data)
    if separator == UNSPLIT and layout.header:
        fits &= _is_one_name(layout.header.text, numbers)
    if layout.header:  # a split inside quotes
        fits &= sum(cell.count('"') % 2 for cell in layout.header.cells) < 2
    splits_words = separator == WHITESPACE and not numbers and len(layout.data) > 0
    return (
        not unsplit,
        fits,
        fits and len(layout.data[0].cells) == layout.width,
        bool(numbers),
        separator not in (WHITESPACE, UNSPLIT),
        sum(map(str.isdigit, "".join(numbers))),
        splits_words,
    )


def _is_one_name(line: str, numbers: list[str]) -> bool:
    """Whether a line can be the name of a single column that holds these numbers."""
    if re.fullmatch(r'\s*"[^"]*"\s*', line):
        return True
    if numbers and not any("," in number for number in numbers):
        line = line.replace(", ", " ")  # as in "Power, kW"
    separated = re.search(r'[,;|\t]|" +"', line.strip())
    return not separated and bool(numbers or not any(map(is_number, line.split())))


def _is_several_numbers(cell: str) -> bool:
    parts = re.split(r"[\s;|]+", cell) if cell.count(",") < 2 else re.split(r"[\s;|,]+", cell)
    return len(parts) > 1 and all(map(is_number, parts)) and not is_number(cell)
