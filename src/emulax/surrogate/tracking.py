"""What a fit leaves behind on its way: a log of JSON lines, and the facts that checkpoints need."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from emulax import __version__
from emulax.data.fields.sources import Source
from emulax.data.roles import Request
from emulax.data.table import Table
from emulax.errors import InputError
from emulax.storage.atomic import check_writable
from emulax.surrogate.order import Order
from emulax.training import Check, hosts


class Log:
    """Appends, a whole line at a time. As a callback, it logs the curves."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path, self._start, self._turn = Path(path), time.monotonic(), threading.Lock()
        if self._path.suffix.lower() != ".jsonl":
            raise InputError(f"A log is added to, so its name must end in .jsonl, unlike {path}.")
        if hosts.is_first():
            check_writable(self._path)

    def write(self, event: str, **facts: Any) -> None:
        line = {"event": event, "seconds": round(time.monotonic() - self._start, 3), **facts}
        if hosts.is_first():
            with self._turn, self._path.open("a", encoding="utf-8") as stream:
                stream.write(json.dumps(line, default=np.ndarray.tolist) + "\n")

    def __call__(self, check: Check, model: Any) -> None:
        self.write("check", **check._asdict())


def digest(data: Any) -> str:
    """Of files' bytes, or of the values in memory."""
    total = hashlib.sha256()
    if paths := Source(data).paths:
        for path in paths:
            with path.open("rb") as stream:
                total.update(hashlib.file_digest(stream, "sha256").digest())
    else:
        data = data.columns if isinstance(data, Table) else data
        named = data.items() if isinstance(data, Mapping) or hasattr(data, "iloc") else [("", data)]
        for name, values in named:
            array = np.asarray(values, object if isinstance(values, list) else None)
            total.update(
                f"{name}".encode()
                + (array.astype(str) if array.dtype == object else array).tobytes()
            )
    return f"sha256:{total.hexdigest()[:16]}"


def facts(source: Source, request: Request, order: Order) -> dict[str, Any]:
    """All that a fit's result depends on, as it reads back from JSON."""
    copies = request.copies
    asked = vars(request) | {
        "copies": None if copies is None else "own" if callable(copies) else digest(copies)
    }
    own: dict[str, Any] = {
        "emulax": __version__,
        "the data": digest(source.data),
        "sheet": source.sheet,
    }
    own |= {"decimal": source.decimal, "model": order.model, "seed": order.seed}
    own |= {"the time limit": order.time_limit}
    return json.loads(json.dumps(own | asked | asdict(order.settings), default=list))
