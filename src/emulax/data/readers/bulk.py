"""Large delimited files in which every line is simply a row, which Arrow reads many times quicker.

This is only a short cut: it gives the table that `read_text` would, or gives up.
"""

import re
from contextlib import suppress
from dataclasses import replace
from unicodedata import is_normalized

import numpy as np
import pyarrow as pa
import pyarrow.csv

from emulax.data.readers.cutoff import is_cut_off
from emulax.data.readers.decoding import INVISIBLE, decode
from emulax.data.readers.dialect import Dialect, find_dialect
from emulax.data.readers.header import column_names, finished
from emulax.data.readers.numbers import any_match, parse_columns, pc, plain_numbers, words_only
from emulax.data.readers.rows import UNSPLIT, WHITESPACE
from emulax.data.table import Table

SAMPLE_BYTES = 1 << 19

# A float whose point cannot be a thousands mark.
_FLOAT = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d{1,2}|\d{4,})|\d+\.\d+[eE][+-]?\d+)")
# What Arrow would treat differently: line breaks, colours, padded quotes, comments after values.
_AWKWARD = rf'[\r\n\x1b{INVISIBLE}]|^\s*"|[0-9.]\s+#\s'
_NOT_A_ROW = "^(?:$|[#%!`=]|//|---|ZONE)"


def read_bulk(data: memoryview, source: str, decimal: str | None) -> Table | None:
    head = bytes(data[:SAMPLE_BYTES])
    if len(data) <= SAMPLE_BYTES or b"\0" in head:
        return None
    head_lines = head.splitlines(keepends=True)[:-1]
    if len(head_lines) < 8:
        return None
    dialect = find_dialect(decode(b"".join(head_lines), source).split("\n"), source)
    layout = dialect.layout
    if dialect.separator == WHITESPACE or len(layout.data) < 6:
        return None
    tail = bytes(data[-SAMPLE_BYTES:])
    if tail[-1] not in b"\r\n" and is_cut_off(decode(tail, source).split("\n")[1:], dialect):
        return None

    first = layout.data[0].line
    start = sum(map(len, head_lines[: first - 1]))
    body = data[start : len(data) - len(tail) + len(tail.rstrip(b"\r\n"))]
    split = _split(pa.py_buffer(body), dialect, decimal)
    if split is None:
        return None
    not_data = {row.cells[0] for row in layout.above}
    not_data.update(layout.header.cells if layout.header else ())
    done, texts = {}, {}
    for i, column in enumerate(split):
        if column.type == pa.float64():
            if i == 0 and column.null_count:
                return None
            done[i] = np.require(column.to_numpy(), requirements="W")
            continue
        texts[i] = column
        if decimal != "," and (numbers := plain_numbers(column)) is not None:
            done[i] = numbers
            continue
        coded = pc.dictionary_encode(column).combine_chunks()
        distinct = pc.utf8_trim_whitespace(coded.dictionary)
        accented = distinct.filter(pc.invert(pc.string_is_ascii(distinct))).to_pylist()
        if any_match(distinct, _AWKWARD) or not all(is_normalized("NFC", c) for c in accented):
            return None
        if i == 0 and (
            any_match(distinct, _NOT_A_ROW) or not not_data.isdisjoint(distinct.to_pylist())
        ):
            return None
        if (words := words_only(distinct)) is not None:
            done[i] = words.take(np.asarray(coded.indices))

    names = column_names(layout, source)
    origin = Table({}, source, where=lambda row: f"line {first + row}")
    columns = {names[i]: column for i, column in done.items()}
    if len(done) < len(split):
        stripped = {names[i]: pc.utf8_trim_whitespace(t).combine_chunks() for i, t in texts.items()}
        columns |= parse_columns(stripped, decimal, origin, point=len(texts) < len(split))
    return finished(replace(origin, columns={name: columns[name] for name in names}), layout)


def _split(body: pa.Buffer, dialect: Dialect, decimal: str | None) -> list[pa.ChunkedArray] | None:
    """The columns, as floats where the sample promises so and the rest agrees, else as text."""
    layout = dialect.layout
    names = [str(i) for i in range(layout.width)]
    sample = [row.cells for row in layout.data if len(row.cells) == layout.width]
    text = dict.fromkeys(names, pa.string())
    floats = {
        name: pa.float64()
        for name, cells in zip(names, zip(*sample, strict=True), strict=False)
        if decimal != "," and any(map(_FLOAT.fullmatch, cells))
    }
    separator = "\x1f" if dialect.separator == UNSPLIT else dialect.separator
    for types in [text | floats, text] if floats else [text]:
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 21),
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
            ).columns
    return None
