"""Write a file so that it is either whole or as it was before."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import BinaryIO

from emulax.errors import InputError


@contextlib.contextmanager
def _explained(path: Path) -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_writable(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Find out before long work that its result can be kept. Creates the folders."""
    with _explained(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is one of the input files. Choose another name to write to.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        if path.is_file() or not path.exists():
            folder = path.resolve().parent
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()


@contextlib.contextmanager
def replacing(path: Path) -> Generator[BinaryIO]:
    """A stream whose content takes the place of `path` only if the block ends well."""
    check_writable(path)
    with _explained(path):
        if path.exists() and not path.is_file():  # a pipe or a device must stay one
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".emulax-{secrets.token_hex(8)}.part")
        try:
            with draft.open("x+b") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
