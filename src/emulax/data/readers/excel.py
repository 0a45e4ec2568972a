"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from emulax.data.readers import limits
from emulax.data.readers.binary import refusing_damage
from emulax.data.readers.body import data_rows
from emulax.data.readers.cells import from_objects, with_numbers
from emulax.data.readers.dialect import SAMPLE_LINES
from emulax.data.readers.grammar import is_number
from emulax.data.readers.header import column_names, finished
from emulax.data.readers.layout import find_layout
from emulax.data.readers.rows import COMMENT, Row
from emulax.data.table import Table
from emulax.errors import InputError, listed, suggestion

Grid = list[list[Any]]


def read_workbook(data: bytes, source: str, sheet: str | None, decimal: str | None) -> Table:
    grid = _chosen(_sheets(data, source, sheet), source)
    layout = find_layout(list(islice(_rows(grid), SAMPLE_LINES)))
    names = column_names(layout, source, "row")
    body = (row for row in _rows(grid) if row.line >= layout.data[0].line)
    lines = [row.line for row in data_rows(body, layout, source, "row")]
    columns = {
        name: from_objects(_value(grid[line - 1][i]) for line in lines)
        for i, name in enumerate(names)
    }
    table = Table(columns, source, where=lambda row: f"row {lines[row]}")
    return finished(with_numbers(table, decimal), layout)


def _sheets(data: bytes, source: str, sheet: str | None) -> dict[str, Grid]:
    """The sheet asked for, or else all that are visible."""
    with refusing_damage(source, "a workbook"):
        _check_extents(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            names = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        else:
            names = [
                s.name for s in sheets if s.name.strip().casefold() == str(sheet).strip().casefold()
            ]
            if not names:
                hint = suggestion(str(sheet), [s.name for s in sheets])
                raise InputError(f"{source} has no sheet {sheet!r}. {hint}")
        worksheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        return {
            name: worksheet.to_python(skip_empty_area=False, preserve_errors=True)
            for name, worksheet in worksheets.items()
        }


def _check_extents(data: bytes, source: str) -> None:
    """One stray cell in a far corner would make the parser fill in everything up to it."""
    if not data.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            start = archive.open(member).read(4096)
            if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', start):
                columns = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                limits.check_shape(int(corner[2]), columns, source)


def _chosen(grids: dict[str, Grid], source: str) -> Grid:
    """The one sheet with data. Sheets of notes, which hold no numbers, give way."""
    filled = [name for name, grid in grids.items() if any(_rows(grid))]
    numeric = [
        name for name in filled if any(any(map(is_number, row.cells)) for row in _rows(grids[name]))
    ]
    names = numeric or filled
    if len(names) > 1:
        raise InputError(
            f"{source} has data on several sheets: {listed(map(repr, names))}. "
            "Choose one with --sheet."
        )
    return grids[names[0]] if names else []


def _rows(grid: Grid) -> Iterator[Row]:
    for line, values in enumerate(grid, 1):
        cells = [str(_value(value)).strip() for value in values]
        if any(cells):
            yield Row(line, cells, bool(COMMENT.match(cells[0])) and not any(cells[1:]))


def _value(cell: object) -> object:
    if isinstance(cell, CellError):
        return cell.value
    # A spreadsheet stores 12 as 12.0.
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )
