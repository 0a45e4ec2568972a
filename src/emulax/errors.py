"""The two ways in which emulax fails on purpose."""

import difflib
import re
from collections.abc import Iterable


class InputError(ValueError):
    """The data, a setting or a file is at fault. The command line exits with 2."""


class FitError(RuntimeError):
    """The input was acceptable but the computation failed. The command line exits with 1."""


def printable(text: str) -> str:
    """Spell out the control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_folded = {option.casefold(): option for option in known}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from: {listed(map(repr, by_folded.values()), 12)}."
