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


def find_dialect(text: str, source: str) -> Dialect:
    lines = _sample(text)
    for line in lines:
        if len(line) > 2 * limits.MAX_COLUMNS:
            limits.check_shape(
                1, len(re.split(r"[;\t ]*[,;\t ]", line, maxsplit=limits.MAX_COLUMNS)), source
            )
    comments = _has_comments(lines)
    if stated := re.fullmatch(r'"?sep=([,;|\t])"?', lines[0]):  # as Excel reads it
        lines[0], separators = "", [stated[1]]
    else:
        present = [s for s in "\t;,|" if any(s in line for line in lines)]
        separators = [*present, UNSPLIT, WHITESPACE]
    dialects = [
        Dialect(s, comments, find_layout(list(split_rows(lines, s, comments)), s))
        for s in separators
    ]
    usable = [d for d in dialects if d.layout.width > 1 or d.separator == UNSPLIT]
    return max(usable or dialects, key=_merit)


def _sample(text: str) -> list[str]:
    """The first lines. Comments and blank lines do not count towards their number."""
    lines, start, counted, size = [], 0, 0, 0
    while counted < SAMPLE_LINES and (size < _SAMPLE_CHARACTERS or counted < 8):
        end = text.find("\n", start)
        lines.append(line := text[start:end] if end >= 0 else text[start:])
        if end < 0:
            break
        if line.strip() and not COMMENT.match(line):
            counted, size = counted + 1, size + len(line)
        start = end + 1
    return lines


def _has_comments(lines: list[str]) -> bool:
    """False if all the rows start with a label such as #1."""
    filled = [line for line in lines if line.strip()]
    labelled = len(filled) > 1 and all(re.match(r"#\w", line) for line in filled[1:])
    return not labelled


def _merit(dialect: Dialect) -> tuple[int, ...]:
    """The tests of a good split, weightiest first."""
    layout, separator = dialect.layout, dialect.separator
    cells = [cell for row in layout.data if len(row.cells) == layout.width for cell in row.cells]
    if not layout.fits:
        cells = [cell for row in layout.data for cell in row.cells]
    numbers = [cell for cell in cells if is_number(cell)]
    unsplit = sum(map(_is_several_numbers, cells)) > len(layout.data) // 2
    fits = layout.fits and bool(layout.data)
    if separator == UNSPLIT and layout.header:
        name = layout.header.text
        fits &= (
            '"' in (name[0], name[-1]) and name.count('"') == 2 or not re.search(r"[,;|\t]", name)
        )
        fits &= bool(numbers) or not any(map(is_number, name.split()))
    splits_words = separator == WHITESPACE and not numbers and len(layout.data) > 0
    return (
        not unsplit,
        fits,
        bool(numbers),
        separator not in (WHITESPACE, UNSPLIT),
        sum(character.isdigit() for cell in numbers for character in cell),
        splits_words,
    )


def _is_several_numbers(cell: str) -> bool:
    parts = re.split(r"[\s;|]+", cell) if cell.count(",") < 2 else re.split(r"[\s;|,]+", cell)
    return len(parts) > 1 and all(map(is_number, parts)) and not is_number(cell)
