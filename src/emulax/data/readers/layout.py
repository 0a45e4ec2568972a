"""Find the header, the units and the start of the data among the first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from emulax.data.names import split_unit
from emulax.data.readers.grammar import is_number
from emulax.data.readers.labels import is_failed_run, is_rule, is_unit, is_units
from emulax.data.readers.rows import UNSPLIT, WHITESPACE, Row, filled_width, split

_NAME_AND_UNIT = re.compile(r"\S+(?:\s+(?:\[[^\[\]]*\]|\([^()]*\))(?!\S))?")
_BRACKETS = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|\S+")


@dataclass(frozen=True)
class Layout:
    header: Row | None
    units: Row | None
    above: list[Row]
    """All that comes before the data, the header and units included."""
    data: list[Row]
    """The sampled rows that follow."""
    width: int
    fits: bool
    """Whether there is a header, and it is as wide as the data."""


def find_layout(rows: list[Row], separator: str | None = None) -> Layout:
    """Take the first typical row of numbers, and look above it for the header."""
    live = [row for row in rows if not row.comment and not is_rule(row.cells)]
    if not live:
        return Layout(None, None, rows, [], 0, False)
    counts = {row.line: 0 if _is_setting(row) else sum(map(is_number, row.cells)) for row in live}
    weights: Counter[int] = Counter()
    for row in live:
        weights[len(row.cells)] += counts[row.line] ** 2 * 1000 // len(row.cells) + 1
    width = max(weights, key=lambda width: (weights[width], width))
    regular = [row for row in live if len(row.cells) == width]
    numbered = [counts[row.line] for row in regular if counts[row.line]] or [0]
    typical = median_high(numbered[len(numbered) // 2 :])  # the first half may be metadata

    if typical:
        anchor = next(row for row in regular if counts[row.line] >= typical)
        numeric = [i for i, cell in enumerate(anchor.cells) if is_number(cell)]
        before = [
            _refitted(row, width, separator)
            for row in rows
            if row.line < anchor.line and not is_rule(row.cells)
        ]
        header = _header(before, anchor, numeric, separator) or _numbered(anchor, regular)
        fits = header is not None
        header = header or _misfit(before, anchor, numeric, separator)
    else:
        numeric, before, fits = [], rows, True
        header = max(regular, key=lambda row: (_fill(row), -row.line))

    if header is None:
        # From the first row of the run that leads up to the anchor.
        start = anchor.line
        for row in reversed([row for row in live if row.line < start]):
            if not is_number(row.cells[0]) and not (
                len(row.cells) == width and is_failed_run(row.cells, numeric)
            ):
                break
            start = row.line
        units, last = None, start - 1
    else:
        width = len(header.cells)
        below = next((row for row in before if row.line > header.line), None)
        fitting = below and filled_width(below.cells) <= width <= len(below.cells) + _gap(header)
        units = below if below and fitting and is_units(below.cells, numeric) else None
        last = (units or header).line
    data = [row for row in live if row.line > last]
    above = [row for row in rows if not data or row.line < data[0].line]
    return Layout(header, units, above, data, width, fits)


def _header(
    before: list[Row], anchor: Row, numeric: list[int], separator: str | None
) -> Row | None:
    fitting = [
        row
        for row in before
        if filled_width(row.cells) <= len(anchor.cells)
        and len(row.cells) >= filled_width(anchor.cells)
        and not (row.comment and (_is_setting(row) or row not in before[-3:]))
    ]
    worded = [row for row in fitting if not any(map(is_number, row.cells))]
    # A name may be a number, as in "run, 0.1, 0.2", but only where there is no plainer header.
    candidates = worded or [row for row in fitting if not row.comment and not _is_setting(row)][:1]
    names = [row for row in candidates if not is_failed_run(row.cells, numeric)]
    if not names:  # "error" is as likely a name as a result
        names = [row for row in worded[:1] if "error" in map(str.casefold, row.cells)]
    blocks = {row.line: row.line - index for index, row in enumerate(before)}  # equal if no gap
    # One word under one name is sooner a failed run than a second header.
    lone = separator != WHITESPACE and len(numeric) == 1
    header = None
    for row in names:
        doubtful = header is not None and lone and blocks[row.line] == blocks[header.line]
        if header is None or _replaces(row, header, numeric, doubtful):
            header = row
    return header


def _replaces(row: Row, header: Row, numeric: list[int], doubtful: bool) -> bool:
    """Whether a later row of words is the header, and the earlier one only a title."""
    if _fill(row) != _fill(header):
        return _fill(row) > _fill(header)
    units = row.line == header.line + 1 and is_units(row.cells, numeric)
    if row.comment != header.comment:
        # Under what may be a mere comment, "m, T" are names.
        units = units and all(is_unit(cell) for cell in row.cells if cell)
        return header.comment and not (units and max(map(len, row.cells)) > 1)
    if units or row.comment:
        return not units
    if _repeats(row) or _repeats(header):
        return not _repeats(row)
    sentence = _fill(header) == 1 and " " in split_unit(header.cells[0])[0]
    return row.cells != header.cells and (sentence or not doubtful)


def _numbered(anchor: Row, regular: list[Row]) -> Row | None:
    """The header 0, 1, 2 that pandas writes for columns without names."""
    indexed = not anchor.cells[0]
    names = anchor.cells[indexed:]
    below = [row for row in regular if row.line > anchor.line]
    if len(names) > 1 and below and names == [str(i) for i in range(len(names))]:
        cells = (cell for row in below for cell in row.cells[indexed:])
        return None if any(map(str.isdigit, cells)) else anchor
    return None


def _misfit(
    before: list[Row], anchor: Row, numeric: list[int], separator: str | None
) -> Row | None:
    """A header of the wrong width, so that the rows under it are refused as ragged."""
    for row, below in reversed(list(pairwise([*before, anchor]))):
        worded = not any(map(is_number, row.cells)) and not is_failed_run(row.cells, numeric)
        if worded and not row.comment and _fill(row) > 1:
            # Any title splits at whitespace, so there it must fit the row below.
            return row if separator != WHITESPACE or len(row.cells) == len(below.cells) else None
    return None


def _refitted(row: Row, width: int, separator: str | None) -> Row:
    """Split a possible header another way, if that gives one name for each column."""
    if separator in (None, UNSPLIT) or not (row.comment or separator == WHITESPACE):
        return row
    text = re.sub(r"(?i)^\s*(?:variables|columns|fields)\s*[=:]", "", row.text).strip()
    by_comma = split(text, ",")
    splits = [
        by_comma if len(by_comma) > 1 and '"' not in "".join(by_comma) else [],
        row.cells if text == row.text.strip() else split(text, separator),
    ]
    if separator in (WHITESPACE, "\t") or not row.text.startswith("  "):
        splits.append(re.split(r"\s{2,}|\t", text))
    if separator == WHITESPACE:
        splits += [_BRACKETS.findall(text) if text[:1] in "[(" else _NAME_AND_UNIT.findall(text)]
    elif len(row.cells) == 1:
        splits.append(text.split())
    return next((row._replace(cells=cells) for cells in splits if len(cells) == width), row)


def _is_setting(row: Row) -> bool:
    """Whether the row is the likes of "Mach = 0.8" or "Exported: today"."""
    return any(cell in ("=", ":") or cell.endswith(":") for cell in row.cells[:4])


def _fill(row: Row) -> int:
    """How many columns the row names, counting an unnamed index at the start."""
    return 1 + sum(map(bool, row.cells[1:]))


def _gap(row: Row) -> int:
    return len(row.cells) - filled_width(row.cells)


def _repeats(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    return len(set(filled)) < len(filled)
