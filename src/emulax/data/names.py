"""Match the names that people type to the columns of a table."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import TypeVar

from emulax.errors import InputError, listed, suggestion

Value = TypeVar("Value")

# Round brackets need a space before them, as in Cl(f) they are part of the name.
# A bare number, as in x[0], is an index.
_UNIT = re.compile(r"\[(?!\d+\])([^\[\]]+)\]$|\s\((?!\d+\))((?:[^()]|\([^()]*\))+)\)$")


def split_unit(name: str) -> tuple[str, str | None]:
    """Split "Power [kW]" or "Power (kW)" into "Power" and "kW". The unit may be None."""
    if name.endswith(("]", ")")) and (match := _UNIT.search(name)) and match.start():
        return name[: match.start()].rstrip(), (match[1] or match[2]).strip()
    return name, None


def with_unit(name: str, unit: str) -> str:
    return name if unit in name else f"{name} [{unit}]"


def find(name: str, columns: Collection[str]) -> str | None:
    """The column called `name`, or else the one that differs only in case, space or unit."""
    if name in columns:
        return name
    for key in (str.strip, _folded, _stem, lambda text: _folded(_stem(text))):
        wanted = key(name)
        matches = [column for column in columns if key(column) == wanted]
        if len(matches) > 1:
            raise InputError(
                f"{name!r} could mean any of {listed(map(repr, matches))}. Give the exact name."
            )
        if matches:
            return matches[0]
    return None


def one_of(name: str, known: Collection[str], what: str) -> str:
    if (found := find(name, known)) is None:
        raise InputError(f"There is no {what} {name!r}. {suggestion(name, known)}")
    return found


class ByName(dict[str, Value]):
    """Values by column, which can be asked for as people type the name."""

    def __missing__(self, name: str) -> Value:
        if not isinstance(name, str) or (found := find(name, self.keys())) is None:
            raise KeyError(f"{name!r}. {suggestion(str(name), self)}")
        return self[found]


def select(patterns: str | Sequence[str], columns: Collection[str], source: str) -> list[str]:
    """The columns picked by names, comma-separated lists of names, and globs such as `cp_*`."""
    most_pieces = 1 + max((column.count(",") for column in columns), default=0)
    chosen: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        pieces = str(pattern).split(",")
        while pieces:
            # A name may hold commas, so the longest run of pieces that names a column wins.
            for count in range(min(most_pieces, len(pieces)), 0, -1):
                name = ",".join(pieces[:count])
                if (matches := _matches(name, columns)) or (count == 1 and not name.strip()):
                    break
            else:
                name = pieces[0].strip()
                raise InputError(f"{source} has no column {name!r}. {suggestion(name, columns)}")
            chosen += matches
            del pieces[:count]
    return list(dict.fromkeys(chosen))


def _matches(pattern: str, columns: Collection[str]) -> list[str]:
    if (column := find(pattern, columns)) is not None:
        return [column]
    if "*" not in pattern and "?" not in pattern:
        return []
    for key in (str.strip, _folded):
        glob = re.compile(re.escape(key(pattern)).replace(r"\*", ".*").replace(r"\?", "."), re.S)
        if matches := [
            c for c in columns if glob.fullmatch(key(c)) or glob.fullmatch(key(_stem(c)))
        ]:
            return matches
    return []


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _stem(name: str) -> str:
    return split_unit(name.strip())[0]


def words(name: str) -> str:
    """`RunID`, `run_id` and `Run-Id [-]` are all "run id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(name)[0])
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))
