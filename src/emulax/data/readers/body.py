"""Pick the rows of data out of what follows a header."""

import logging
import re
from collections.abc import Iterable, Iterator

from emulax.data.readers.grammar import is_number
from emulax.data.readers.labels import is_failed_run, is_rule
from emulax.data.readers.layout import Layout
from emulax.data.readers.rows import Row, filled_width
from emulax.errors import InputError, listed

logger = logging.getLogger(__name__)


def data_rows(
    rows: Iterable[Row], layout: Layout, source: str, noun: str = "line"
) -> Iterator[Row]:
    """The rows of data, all of one width. Whatever else might be a row is noted or refused."""
    width, header = layout.width, layout.header
    least = filled_width(header.cells) if header else width
    numbered = any(is_number(row.cells[0]) for row in layout.data)
    remarks = []
    under_header = [row for row in layout.above if header and row.line > header.line]
    disabled = [row.line for row in under_header if _is_disabled(row, width)]
    for row in _without_restarts(rows, layout, source, noun):
        cells = row.cells
        if row.comment:
            if _is_disabled(row, width):
                disabled.append(row.line)
        elif cells[0][:1] in "-=" and width > 1 and is_rule(cells):
            continue
        elif len(cells) == width:
            yield row
        elif len(cells) >= least and filled_width(cells) <= width:
            yield row._replace(cells=(cells + [""] * width)[:width])
        elif _is_remark(cells, numbered):
            remarks.append(row.line)
        else:
            expected = f"the header on {noun} {header.line} has" if header else "others have"
            raise InputError(
                f"{source} {noun} {row.line} has {len(cells)} fields, but {expected} {least}. "
                "Give every row one field for each column, and put quotes around any that "
                "holds the separator."
            )
    for lines, reason in ((remarks, "text that is not a row"), (disabled, "commented out")):
        if lines:
            logger.warning(f"{source}: left out {noun} {listed(lines)} ({reason}).")


def _without_restarts(rows: Iterable[Row], layout: Layout, source: str, noun: str) -> Iterator[Row]:
    """Pass over the titles, header and units that a solver writes again when it restarts."""
    header = layout.header.cells[: filled_width(layout.header.cells)] if layout.header else []
    names = set(header) - {""}
    units = layout.units or Row(0, [])
    titles = {(row.comment, *row.cells) for row in layout.above if row.line != units.line}
    numeric = [i for i, cell in enumerate(layout.data[0].cells) if is_number(cell)]
    restarted, previous = False, layout.data[0].line
    for row in rows:
        cells = row.cells
        gap, previous = row.line > previous + 1, row.line
        if (row.comment, *cells) in titles or (header and cells[: len(header)] == header):
            restarted = True
        elif restarted and cells == units.cells:
            restarted = False
        elif (cells[0] in names and _shares_names(row, names)) or (
            gap and len(cells) == layout.width and _is_new_header(row, numeric)
        ):
            raise InputError(
                f"{source} {noun} {row.line} starts a table with other columns, or in another "
                "order. Put each table in a file of its own."
            )
        else:
            restarted = False
            yield row


def _is_disabled(row: Row, width: int) -> bool:
    """Whether a comment is a row of data that has been commented out."""
    return row.comment and len(row.cells) == width and any(map(is_number, row.cells))


def _is_new_header(row: Row, numeric: list[int]) -> bool:
    """Whether a row that follows a gap has a different word in each column of numbers."""
    words = {row.cells[i] for i in numeric if i < len(row.cells)} - {""}
    worded = len(words) == len(numeric) > 1 and not any(map(is_number, row.cells))
    return worded and not row.comment and not is_failed_run(row.cells, numeric)


def _shares_names(row: Row, names: set[str]) -> bool:
    shared = len(names.intersection(row.cells))
    return shared == len(names) or (
        not row.comment and 2 * shared > len(names) and not any(map(is_number, row.cells))
    )


def _is_remark(cells: list[str], numbered: bool) -> bool:
    """Whether a line of the wrong width is a solver's message, and not a broken row."""
    if re.match(r"[-+.]*\d|$", cells[0]):
        return False
    return len(cells) == 1 or (numbered and 2 * sum(map(is_number, cells)) < len(cells))
