"""Split lines of text into rows of cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WHITESPACE = " "
UNSPLIT = "\n"
"""The separator of a table with one column."""

COMMENT = re.compile(
    r"""\s*
    (?! \#N/?[AVD]\b | \#[A-Z/0]+[!?]     # not a spreadsheet's error: #N/A, #DIV/0!
      | \#{3,}(?:[,;\t]|\s+[-+.\d])       # nor its overflow, #####
      | \#[,;]\w )                        # nor a column called #
    (?: [#%!]+ | // | ```.* | ZONE(?=\s+\w+\s*=) )  # the last is Tecplot's
    """,
    re.VERBOSE,
)
_TRAILING_COMMENT = re.compile(r"(?<=[\d.])\s+#\s")


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool = False
    text: str = ""
    """The line as written, without its comment mark."""


def split_rows(
    lines: Sequence[str], separator: str, comments: bool, first_line: int = 1
) -> Iterator[Row]:
    """The rows that are not blank."""
    index = 0
    while index < len(lines):
        text, used = lines[index], 1
        if mark := comments and COMMENT.match(text):
            text = text[mark.end() :]
        elif "#" in text and (note := _TRAILING_COMMENT.search(text)):
            rest = text[note.end() :]
            if '"' not in text and (separator == WHITESPACE or separator not in rest):
                text = text[: note.start()]
        cells = split(text, separator)
        if not mark and text.count('"') % 2 and separator not in (WHITESPACE, UNSPLIT):
            cells, used = _continued(lines, index, separator) or (cells, 1)
        if any(cells) or (separator == UNSPLIT and text == '""'):
            yield Row(first_line + index, cells, bool(mark), text)
        index += used


def split(text: str, separator: str) -> list[str]:
    if '"' in text and len(text) < csv.field_size_limit() and separator != UNSPLIT:
        if separator == WHITESPACE:
            text = text.replace("\t", " ").strip()
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    elif separator == WHITESPACE:
        return text.split()
    else:
        cells = (
            [_unquoted(cell.strip()) for cell in text.split(separator)]
            if '"' in text
            else text.split(separator)
        )
    return list(map(str.strip, cells))


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _continued(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int] | None:
    """A row with a line break between quotes, and how many lines it takes."""
    rest = (lines[index] + "\n" for index in range(start, min(start + 100, len(lines))))
    # Strict, so that a stray quote cannot swallow the rows below it.
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)], reader.line_num
    except csv.Error:
        return None
