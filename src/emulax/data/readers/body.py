"""Pick the rows of data out of what follows a header, and make the table."""

import logging
import math
from collections.abc import Iterable, Iterator

import numpy as np

from emulax.data.readers.grammar import is_number
from emulax.data.readers.labels import is_rule, unit
from emulax.data.readers.layout import Layout
from emulax.data.readers.naming import unique_names, units_in
from emulax.data.readers.rows import Row, filled_width
from emulax.data.table import Table
from emulax.errors import InputError, listed

logger = logging.getLogger(__name__)


def column_names(layout: Layout, source: str, noun: str = "line") -> list[str]:
    if not layout.data:
        problem = "has a header but no rows of data" if layout.above else "is empty"
        raise InputError(f"{source} {problem}.")
    if layout.header is None:
        logger.warning(
            f"{source} has no header that fits the {layout.width} columns that start on {noun} "
            f"{layout.data[0].line}, so they are called column_1 and so on."
        )
        return unique_names([""] * layout.width, source)
    line, width = layout.header.line, filled_width(layout.header.cells)
    if skipped := [
        row.line
        for row in layout.above
        if row.line < line and not row.comment and not is_rule(row.cells)
        if sum(map(bool, row.cells)) == width
    ]:
        logger.warning(
            f"{source}: took {noun} {line} for the header and left out {noun} {listed(skipped)}."
        )
    return unique_names([" ".join(cell.splitlines()) for cell in layout.header.cells], source)


def data_rows(
    rows: Iterable[Row], layout: Layout, source: str, noun: str = "line"
) -> Iterator[Row]:
    """The rows of data, all of one width. Comments and repeated headers are passed over."""
    width = layout.width
    header = layout.header.cells if layout.header else []
    names = set(header) - {""}
    least = filled_width(header) or width
    # A solver that restarts writes its titles and header again.
    titles = {(row.comment, *row.cells) for row in layout.above if not _is_units(row, layout)}
    numbered = any(is_number(row.cells[0]) for row in layout.data)
    remarks = []
    start = layout.header.line if layout.header else math.inf
    disabled = [row.line for row in layout.above if row.line > start and _is_disabled(row, width)]
    restarted = False
    for row in rows:
        cells = row.cells
        if (row.comment, *cells) in titles or cells[:least] == header[:least] != []:
            restarted = True
            continue
        if restarted:
            restarted = False
            if layout.units and cells == layout.units.cells:
                continue
        if cells[0] in names and len(names) > 1 and _is_header(row, names):
            raise InputError(
                f"{source} {noun} {row.line} starts a table with other columns, or in another "
                "order. Put each table in a file of its own."
            )
        if row.comment:
            if _is_disabled(row, width):
                disabled.append(row.line)
        elif len(cells) == width:
            if cells[0][:1] not in "-=" or width == 1 or not is_rule(cells):
                yield row
        elif len(cells) >= least and filled_width(cells) <= width:
            yield row._replace(cells=(cells + [""] * width)[:width])
        elif _is_remark(cells, numbered):
            remarks += [] if is_rule(cells) else [row.line]
        else:
            expected = (
                f"the header on {noun} {layout.header.line} has" if layout.header else "others have"
            )
            raise InputError(
                f"{source} {noun} {row.line} has {len(cells)} fields, but {expected} {least}. "
                "Give every row one field for each column, and put quotes around any that "
                "holds the separator."
            )
    for lines, reason in ((remarks, "text that is not a row"), (disabled, "commented out")):
        if lines:
            logger.warning(f"{source}: left out {noun} {listed(lines)} ({reason}).")


def finished(table: Table, layout: Layout) -> Table:
    """The table with its units, and without columns that have neither a name nor a value."""
    header = layout.header.cells if layout.header else [""] * layout.width
    columns = {
        name: column
        for (name, column), written in zip(table.columns.items(), header, strict=True)
        if written
        or not _is_empty(column)
        or (layout.header is None and name != next(reversed(table.columns)))
    }
    if not len(table):
        raise InputError(f"{table.source} has a header but no complete row of data.")
    stated = zip(table.columns, map(unit, layout.units.cells if layout.units else []), strict=False)
    units = {name: text for name, text in stated if text and name in columns} | units_in(columns)
    return Table(columns, table.source, units, table.where)


def _is_units(row: Row, layout: Layout) -> bool:
    return layout.units is not None and row.line == layout.units.line


def _is_disabled(row: Row, width: int) -> bool:
    """Whether a comment is a row of data that has been commented out."""
    return row.comment and len(row.cells) == width < 2 * sum(map(is_number, row.cells))


def _is_header(row: Row, names: set[str]) -> bool:
    shared = len(names.intersection(row.cells))
    return shared == len(names) or (
        not row.comment and 2 * shared > len(names) and not any(map(is_number, row.cells))
    )


def _is_remark(cells: list[str], numbered: bool) -> bool:
    """Whether a line of the wrong width is a solver's message, and not a broken row."""
    if is_number(cells[0]) or not cells[0]:
        return False
    return (
        len(cells) == 1
        or (numbered and 2 * sum(map(is_number, cells)) < len(cells))
        or is_rule(cells)
    )


def _is_empty(column: np.ndarray) -> bool:
    return column.dtype.kind == "f" and bool(np.isnan(column).all())
