"""Read a small TOML file."""

import re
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
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is longer than the limit of {MOST_BYTES:,} bytes.")
    text = decode(content, str(path))
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # As a repr, the line shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1][:100] if place else ""
        raise InputError(
            f"{path} is not valid TOML: {error}{f', in {line!r}' * bool(line)}. "
            "Text and expressions need straight quotes."
        ) from error
