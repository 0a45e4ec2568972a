"""Turn columns of text into numbers, a whole column at a time."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute

from emulax.data.readers.cells import from_objects
from emulax.data.readers.grammar import ACCOUNTING, LOOKALIKES, NUMBER, SPACES, SPECIAL
from emulax.data.table import Table
from emulax.errors import InputError

pc: Any = pyarrow.compute  # its functions are made at import, unseen by type checkers

_OTHER = {".": ",", ",": "."}
_WHOLE = "[+-]?[0-9]{1,300}"


def strings(cells: Sequence[str]) -> pa.Array:
    return pa.array(cells, pa.string())


def parse_columns(
    texts: dict[str, pa.Array], decimal: str | None, origin: Table, point: bool = False
) -> dict[str, np.ndarray]:
    """Parse columns of stripped text.

    `origin` says where a refused cell is, and `point` that other columns have decimal points.
    """
    plain = {name: None if decimal == "," else plain_numbers(text) for name, text in texts.items()}
    rest = {name: _ascii(texts[name]) for name, column in plain.items() if column is None}
    marks = {"."}
    if decimal is None and any(any_match(text, "^[^a-zA-Z]*,") for text in rest.values()):
        marks = {mark for text in (texts | rest).values() for mark in _proven(text)}
        marks |= {"."} if point else set()
    columns = {}
    for name, column in plain.items():
        # Among decimal commas, even a plain 1.234 is in doubt.
        if column is None or (marks == {","} and column.dtype.kind == "f"):
            standard = _standard(rest.get(name, texts[name]), decimal, marks, name, origin)
            column = _assemble(texts[name], standard)
        columns[name] = column
    return columns


def words_only(text: pa.Array) -> np.ndarray | None:
    """The column, if it has words and no numbers."""
    number = "|".join([*NUMBER.values(), SPECIAL, ACCOUNTING])
    if not any_match(text, ".") or _is(_ascii(text), number).any():
        return None
    return np.array([cell or None for cell in text.to_pylist()], dtype=object)


def plain_numbers(text: pa.Array) -> np.ndarray | None:
    """The column, if it is all ordinary numbers."""
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            text[:100].cast(kind)  # a cast is slow to fail, so try a little first
            values = np.array(text.cast(kind))
            if kind == pa.int64():
                padded = pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))
                return None if pc.any(padded).as_py() else values
            # Integers that Arrow does not take as such: with a plus sign, or beyond 64 bits.
            whole = (values == np.trunc(values)).all() and _is(text, _WHOLE).all()
            return None if whole else values
    return None


def _ascii(text: pa.Array) -> pa.Array:
    if any_match(text, f"[{''.join(map(chr, LOOKALIKES))}]"):
        return strings([cell.translate(LOOKALIKES) for cell in text.to_pylist()])
    return text


def _proven(text: pa.Array) -> set[str]:
    """The decimal marks without which some cell would not be a number."""
    point, comma = _is(text, NUMBER["."]), _is(text, NUMBER[","])
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _standard(
    text: pa.Array, decimal: str | None, marks: set[str], name: str, origin: Table
) -> pa.Array:
    """Each number as Python would write it, and null for any other cell."""

    def refuse(cells: np.ndarray, reason: str) -> NoReturn:
        row = int(cells.argmax())
        place = f"{origin.source} {origin.where(row)}, column {name!r}"
        raise InputError(f"{place}: {text[row].as_py()!r} {reason}")

    valid = {mark: _is(text, pattern) for mark, pattern in NUMBER.items()}
    number = valid["."] | valid[","]
    negative = _is(text, ACCOUNTING)
    # Without numbers around them or decimals in them, (1) and (2) are labels.
    if negative.any() and (number.any() or any_match(text.filter(negative), "[.,]")):
        refuse(negative, "may be a negative number. If so, write it with a minus sign in front.")

    if not number.any():
        return pa.nulls(len(text), pa.string())

    if decimal is not None:
        if (wrong := number & ~valid[decimal]).any():
            refuse(wrong, f"is not a number with --decimal '{decimal}'. Fix it or drop the option.")
        comma = number & (decimal == ",")
    else:
        comma = valid[","] & ~valid["."]
        own = {mark for mark in NUMBER if (number & ~valid[_OTHER[mark]]).any()}
        for mark, other in _OTHER.items():
            both = valid["."] & valid[","] & np.asarray(pc.match_substring(text, mark))
            if not both.any():
                continue
            evidence = own or marks or {"."}
            if evidence == {mark} or (mark == "." and not own and mark in evidence):
                comma |= both & (mark == ",")
            # 1,234 is only taken for thousands beside the likes of 1,234.5 or 1,234,567.
            elif own == {other} and any_match(text.filter(number & ~both), f"[{mark}]"):
                comma |= both & (other == ",")
            else:
                refuse(
                    both,
                    f"can be read two ways, as {mark!r} may mark decimals or thousands. "
                    f"Give --decimal '{mark}' for decimals or --decimal '{other}' for thousands.",
                )

    text = pc.if_else(number, text, None)
    if comma.any():
        swapped = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
        text = pc.if_else(comma, swapped, text)
    for pattern, replacement in (
        (rf"^\+|[,{SPACES}]", ""),
        ("[dD]", "e"),
        ("([0-9.])([+-])", r"\1e\2"),
    ):
        if any_match(text, pattern):
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _assemble(text: pa.Array, standard: pa.Array) -> np.ndarray:
    """The column from its cells as written, and in standard form where they are numbers."""
    number, whole = np.asarray(standard.is_valid()), _is(standard, _WHOLE)
    integers = bool((whole == number).all())
    if integers and any_match(standard, "^0[0-9]"):  # codes such as 007
        number = np.zeros_like(number)
    word = ~number & np.asarray(pc.not_equal(text, ""))
    special = _is(text, SPECIAL)
    if number.any() or (word == special).all():
        standard = pc.if_else(special, text, standard)
        number, word = number | special, word & ~special

    values = np.array(standard.cast(pa.float64()), dtype=np.float64)
    exact = integers and not special.any()
    if not word.any() and not exact:
        return values
    cells = np.full(len(text), None, dtype=object)
    cells[number] = values[number]
    cells[word] = text.filter(word).to_pylist()
    if integers:
        cells[number & whole] = [int(cell) for cell in standard.filter(number & whole).to_pylist()]
    return cells if word.any() else from_objects(cells)


def _is(text: pa.Array, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False))


def any_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())
