"""Open files and hand each to the reader of its format."""

import io
import re
import sys
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from emulax.data.readers import limits
from emulax.data.readers.binary import read_columns, read_parquet, refusing_damage
from emulax.data.readers.containers import arrays_in
from emulax.data.readers.stack import stack
from emulax.data.table import Table
from emulax.errors import InputError

_ZIP, _XLS, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_UNREAD = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed. Unpack it first",
    rb"\x93NUMPY": "is a bare array with no column names. Save named arrays with numpy.savez",
    rb'\s*(\[\s*)?\{\s*"': "is JSON. Export the table as CSV",
}


def read_files(paths: list[str], sheet: str | None, decimal: str | None) -> Table:
    """Read each file and stack their rows."""
    names = [Path(path).name or path for path in paths]
    if len(set(names)) < len(names):  # run1/out.dat and run2/out.dat
        names = paths
    seen: set[object] = set()
    tables = []
    for path, name in zip(paths, names, strict=True):
        name = "standard input" if path == "-" else name
        data = _load(path, name, seen)
        tables.append(_read(data, name, sheet, decimal))
    return tables[0] if len(tables) == 1 else stack(tables)


def _load(path: str, name: str, seen: set[object]) -> memoryview:
    try:
        file = None if path == "-" else Path(path).expanduser().resolve(strict=False)
        if file in seen:
            raise InputError(f"{name} is given twice, so its rows would count double.")
        seen.add(file)
        if file is None:
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Give a file instead of '-'.")
            return _drain(getattr(sys.stdin, "buffer", sys.stdin), name)
        if file.is_dir():
            raise InputError(
                f"{path} is a folder. Name the files in it, as in {Path(path, '*.csv')}."
            )
        # Opened by the path as given, since a pipe's path resolves to nothing.
        with Path(path).expanduser().open("rb") as stream:
            limits.check_bytes(size := Path(path).expanduser().stat().st_size, name)
            # NumPy fills a large buffer in half the time that read() takes.
            return np.fromfile(stream, np.uint8, size).data if size else _drain(stream, name)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path!r}.") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read {path!r}: {getattr(error, 'strerror', error)}.") from error


def _drain(stream: IO[Any], name: str) -> memoryview:
    """Read a stream of unknown length, up to the limit."""
    data = io.BytesIO()
    while block := stream.read(1 << 20):
        data.write(block.encode() if isinstance(block, str) else block)
        limits.check_bytes(data.tell(), name)
    return data.getbuffer()


def _read(data: memoryview, name: str, sheet: str | None, decimal: str | None) -> Table:
    # The readers are imported here so that nobody waits for a parser they do not use.
    start = bytes(data[:64])
    members = _members(bytes(data), name) if start.startswith(_ZIP) else []
    if start.startswith(_XLS) or any(m.startswith(("xl/", "content.xml")) for m in members):
        from emulax.data.readers.excel import read_workbook

        return read_workbook(bytes(data), name, sheet, decimal)
    if sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheet {sheet!r}. Drop --sheet.")
    if start.startswith((_ZIP, b"\x89HDF", b"MATLAB")):
        if (arrays := arrays_in(io.BytesIO(data), start, name)) is not None:
            return read_columns(arrays, name, decimal)
        if members:
            raise InputError(f"{name} is a zip archive. Unpack it first.")
    if start.startswith(_PARQUET):
        return read_parquet(bytes(data), name, decimal)
    for signature, reason in _UNREAD.items():
        if re.match(signature, start):
            raise InputError(f"{name} {reason}.")
    from emulax.data.readers.bulk import read_bulk
    from emulax.data.readers.text import read_text

    return read_bulk(data, name, decimal) or read_text(bytes(data), name, decimal)


def _members(data: bytes, name: str) -> list[str]:
    with refusing_damage(name, "a workbook or .npz file"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    limits.check_bytes(sum(member.file_size for member in members), f"Unpacked, {name}")
    return [member.filename for member in members]
