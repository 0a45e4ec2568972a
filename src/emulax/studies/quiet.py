import contextlib
import logging
from collections.abc import Generator


@contextlib.contextmanager
def quietly(*others: str) -> Generator[None]:
    """A fit that only serves a study need not speak of its columns and verdict."""
    names = "emulax.data", "emulax.surrogate", "emulax.studies.trust", *others
    loggers = list(map(logging.getLogger, names))
    levels = [each.level for each in loggers]
    for each in loggers:
        each.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)
