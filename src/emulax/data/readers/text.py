"""Delimited and whitespace-separated text, read line by line."""

import logging
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from emulax.data.readers.body import data_rows
from emulax.data.readers.cutoff import is_cut_off
from emulax.data.readers.decoding import decode
from emulax.data.readers.dialect import find_dialect
from emulax.data.readers.header import column_names, finished
from emulax.data.readers.numbers import parse_columns, strings
from emulax.data.readers.rows import Row, split_rows
from emulax.data.table import Table

logger = logging.getLogger(__name__)


def read_text(data: bytes, source: str, decimal: str | None) -> Table:
    lines = decode(data, source).split("\n")
    dialect = find_dialect(lines, source)
    layout = dialect.layout
    names = column_names(layout, source)
    first = layout.data[0].line
    if is_cut_off(lines[first - 1 :], dialect):
        logger.warning(
            f"{source}: left out line {len(lines)}, the last, which looks cut off: "
            f"{lines[-1][-60:]!r}."
        )
        lines.pop()
    rows = split_rows(lines[first - 1 :], dialect.separator, dialect.comments, first)
    del lines  # the largest thing here, and not needed once it is split
    texts, starts = _columns(data_rows(rows, layout, source), layout.width)
    origin = Table({}, source, where=lambda row: f"line {starts[row]}")
    columns = parse_columns(dict(zip(names, texts, strict=True)), decimal, origin)
    return finished(replace(origin, columns=columns), layout)


def _columns(rows: Iterator[Row], width: int) -> tuple[list[pa.Array], Sequence[int]]:
    """The columns of text, and the line on which each row starts."""
    chunks, starts = [], array("q")
    # In batches, since a cell takes far more memory in Python than in Arrow.
    while batch := list(islice(rows, 200)):
        starts.extend(row.line for row in batch)
        chunks.append(strings([cell for row in batch for cell in row.cells]))
    cells = pa.chunked_array(chunks, pa.string()).combine_chunks()
    return [cells.take(np.arange(i, len(cells), width)) for i in range(width)], starts
