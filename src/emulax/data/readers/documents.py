"""Read a small TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from emulax.data.readers.decoding import decode
from emulax.errors import InputError

MOST_BYTES = 1_000_000


def read_document(path: Path) -> dict[str, Any]:
    try:
        with path.expanduser().open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path} is longer than the limit of {MOST_BYTES:,} bytes.")
        return tomllib.loads(decode(content, str(path)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes."
        ) from error
