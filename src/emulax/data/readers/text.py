"""Delimited and whitespace-separated text."""

import logging
import re
from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit

from emulax.data.readers.body import column_names, data_rows, finished
from emulax.data.readers.cutoff import is_cut_off
from emulax.data.readers.dialect import Dialect, find_dialect
from emulax.data.readers.numbers import parse_columns, pc, strings
from emulax.data.readers.rows import UNSPLIT, WHITESPACE, split_rows
from emulax.data.table import Table
from emulax.errors import InputError

logger = logging.getLogger(__name__)

Split = tuple[list[Any], Sequence[int]]
"""Arrow columns of stripped text, and the line on which each row starts."""


def read_text(data: bytes, source: str, decimal: str | None) -> Table:
    text = _decoded(data, source)
    dialect = find_dialect(text, source)
    names = column_names(dialect.layout, source)
    first_line = dialect.layout.data[0].line
    body = _complete(text.split("\n", first_line - 1)[-1], first_line, dialect, source)
    del text
    split = _split_clean(body, first_line, dialect) or _split_any(body, first_line, dialect, source)
    del body
    texts, lines = split
    origin = Table({}, source, where=lambda row: f"line {lines[row]}")
    columns = parse_columns(dict(zip(names, texts, strict=True)), decimal, origin)
    return finished(replace(origin, columns=columns), dialect.layout)


def _decoded(data: bytes, source: str) -> str:
    text = (data and UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup) or ""
    start = text[:4096]
    if len(re.findall(r"[\x00-\x08\x0e-\x19\x1c-\x1f]", start.rstrip("\0"))) > 1 + len(start) // 20:
        raise InputError(f"{source} is not text, a workbook, Parquet or .npz. Export it as CSV.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Padding, DOS's end-of-file mark, and the byte-order marks of files joined with cat.
    for invisible in "\0\x1a\ufeff":
        if invisible in text:
            text = text.replace(invisible, "")
    return text


def _complete(body: str, first_line: int, dialect: Dialect, source: str) -> str:
    """The body without its last line, if that is cut off."""
    if body.endswith("\n"):
        return body
    lines = body.rsplit("\n", 20)[-20:]
    if not is_cut_off(lines, dialect):
        return body
    line = first_line + body.count("\n")
    logger.warning(
        f"{source}: left out line {line}, the last, which looks cut off: {lines[-1][-60:]!r}."
    )
    return body[: -len(lines[-1])]


def _split_clean(body: str, first_line: int, dialect: Dialect) -> Split | None:
    """Split with Arrow, which is far quicker, if every line is simply a row."""
    layout, separator = dialect.layout, dialect.separator
    if separator == WHITESPACE or any(
        mark[-1] in body and mark in body for mark in (' "', " #", "\t#")
    ):
        return None
    data = body.encode(errors="replace")
    end = len(data)
    while end and data[end - 1] in b"\n":
        end -= 1
    names = [str(i) for i in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[: min(end + 1, len(data))]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter="\x1f" if separator == UNSPLIT else separator, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in body and table.num_rows != data.count(b"\n", 0, end) + 1:
        return None
    columns = table.columns
    if not body.isascii() or " " in body or "\t" in body:
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    starts = {row.cells[0] for row in layout.above} | set(
        layout.header.cells if layout.header else ()
    )
    suspect = pc.or_(
        pc.is_in(columns[0], strings(["", *starts])),
        pc.match_substring_regex(columns[0], "^(?:[#%!`=]|//|---)"),
    )
    if pc.any(suspect).as_py():
        return None
    return columns, range(first_line, first_line + table.num_rows)


def _split_any(body: str, first_line: int, dialect: Dialect, source: str) -> Split:
    rows = split_rows(body.split("\n"), dialect.separator, dialect.comments, first_line)
    rows = data_rows(rows, dialect.layout, source)
    width = dialect.layout.width
    chunks, lines = [], array("q")
    # In batches, since a cell takes far more memory in Python than in Arrow.
    while batch := list(islice(rows, 500)):
        lines.extend(row.line for row in batch)
        chunks.append(strings([cell for row in batch for cell in row.cells]))
    cells = pa.chunked_array(chunks, pa.string()).combine_chunks()
    return [cells.take(np.arange(i, len(cells), width)) for i in range(width)], lines
