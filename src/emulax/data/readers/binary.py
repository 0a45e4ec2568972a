"""Parquet files, and named arrays as columns."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from emulax.data.readers import limits
from emulax.data.readers.memory import read_frame, read_mapping
from emulax.data.table import Table
from emulax.errors import InputError


@contextmanager
def refusing_damage(source: str, kind: str) -> Generator[None]:
    """Turn whatever a parser raises on a damaged file into an InputError."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust parser is not an Exception
        reason = str(error).strip().partition("\n")[0].rstrip(".")[:200]
        raise InputError(
            f"Cannot read {source} as {kind}: {reason}. If it is damaged, save or copy it again."
        ) from error


def read_parquet(data: bytes, source: str, decimal: str | None) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with refusing_damage(source, "Parquet"):
        file = pq.ParquetFile(pa.BufferReader(data))
        meta = file.metadata
        limits.check_shape(meta.num_rows, meta.num_columns, source)
        unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        limits.check_bytes(unpacked, f"Unpacked, {source}")
        frame = file.read().to_pandas(integer_object_nulls=True)
    return _with_rows(read_frame(frame, source, decimal))


def read_columns(arrays: dict[str, Any], source: str, decimal: str | None) -> Table:
    limits.check_bytes(sum(getattr(array, "nbytes", 0) for array in arrays.values()), source)
    return _with_rows(read_mapping(arrays, source, decimal))


def _with_rows(table: Table) -> Table:
    if not len(table):
        raise InputError(f"{table.source} has column names but no rows.")
    return table
