"""Sizes beyond which a table is refused before it can exhaust memory."""

from emulax.errors import InputError

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000


def check_bytes(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_BYTES / 1e9:g} GB. "
            "Keep only the rows and columns that you need."
        )


def check_shape(rows: int, columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has more than the limit of {MAX_COLUMNS:,} columns. "
            "A table has one row for each run: is this one transposed?"
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} spans {rows:,} rows and {columns:,} columns, more than the limit of "
            f"{MAX_CELLS:,} cells. Keep only the rows and columns that you need."
        )
