"""Apply a header to a table: its names, its units, and notes on any doubt."""

import logging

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
        if sum(map(bool, row.cells)) == width or _is_mostly_numbers(row)
    ]:
        logger.warning(
            f"{source}: took {noun} {line} for the header and left out {noun} {listed(skipped)}."
        )
    return unique_names([" ".join(cell.splitlines()) for cell in layout.header.cells], source)


def finished(table: Table, layout: Layout) -> Table:
    """The table with its units, and without columns that have neither a name nor a value."""
    if not len(table):
        raise InputError(f"{table.source} has a header but no complete row of data.")
    names = list(table.columns)
    # Without a header, an empty column keeps its place, unless it is only a final separator.
    named = layout.header.cells if layout.header else [*names[:-1], ""]
    columns = {
        name: column
        for (name, column), written in zip(table.columns.items(), named, strict=True)
        if written or not _is_empty(column)
    }
    stated = zip(table.columns, map(unit, layout.units.cells if layout.units else []), strict=False)
    units = {name: text for name, text in stated if text and name in columns} | units_in(columns)
    return Table(columns, table.source, units, table.where)


def _is_mostly_numbers(row: Row) -> bool:
    return 2 * sum(map(is_number, row.cells)) > sum(map(bool, row.cells))


def _is_empty(column: np.ndarray) -> bool:
    return column.dtype.kind == "f" and bool(np.isnan(column).all())
