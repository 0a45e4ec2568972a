"""What a fit leaves behind on its way: a log of JSON lines, and the facts that checkpoints need."""

import hashlib
import json
import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from emulax import __version__
from emulax.data.fields.sources import Source
from emulax.data.roles import Request
from emulax.data.table import Table
from emulax.errors import InputError
from emulax.storage.atomic import check_writable
from emulax.surrogate.order import Order
from emulax.surrogate.surrogate import Surrogate
from emulax.training import Check, Checkpoints, hosts

logger = logging.getLogger(__name__)

Made = TypeVar("Made", bound=Surrogate)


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


def facts(source: Source, request: Request) -> dict[str, Any]:
    """Of a fit's runs and their roles."""
    copies = request.copies
    return vars(request) | {
        "the data": digest(source.data),
        "sheet": source.sheet,
        "decimal": source.decimal,
        "copies": None if copies is None else "own" if callable(copies) else digest(copies),
    }


class Tracking(NamedTuple):
    """The options of `fit` and `solve` that do not change the result."""

    checkpoints: str | os.PathLike[str] | None
    seconds: float
    resume: bool
    log: str | os.PathLike[str] | None

    def run(self, order: Order, known: Callable[[], dict], work: Callable[[Order], Made]) -> Made:
        """`known` names what the result depends on, beside the order."""
        settings, lines, kept = asdict(order.settings), Log(self.log) if self.log else None, None
        own: dict[str, Any] = {"emulax": __version__, "model": order.model, "seed": order.seed}
        own |= {"the time limit": order.time_limit}
        if self.checkpoints:
            options: dict[str, Any] = {"seconds": self.seconds, "resume": self.resume}
            kept = Checkpoints(self.checkpoints, **options, facts=lambda: own | known() | settings)
        elif self.resume:
            raise InputError("To resume, name the folder of the checkpoints.")
        if lines:
            lines.write("start", model=order.model, seed=order.seed, settings=settings)
        callbacks = [*order.callbacks, *filter(None, [lines])]
        made = work(order._replace(checkpoints=kept, callbacks=callbacks))
        if lines:
            described = made.describe()
            lines.write("end", parts=described["parts"], validation=described["validation"])
        if made.record.stopped_by_time:
            logger.warning(
                "The time limit cut the fit short, so the same seed may give another result. A "
                "higher --time-limit may give a better one."
            )
        return made
