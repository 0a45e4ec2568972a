"""How numbers are written. The patterns work in both Python's and Arrow's regex engines."""

import re

SPACES = " \u00a0\u202f\u2009'\u2019"
"""What may stand between thousands, whatever the decimal mark."""

LOOKALIKES = {0x2212: "-", 0x2013: "-"} | {
    ord(plain) + 0xFEE0: plain
    for plain in "0123456789+-.,"  # their full-width forms
}
SPECIAL = "[+-]?(?i:nan|inf|infinity)"
ACCOUNTING = r"\([0-9.,]*[0-9]\)|[0-9.,]*[0-9]-"
"""Negative numbers as accountants write them: (2.5) and 2.5-."""


def _number(mark: str, group: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{group}{SPACES}][0-9]{{3}})+(?:[{mark}][0-9]*)?"
    fraction = f"(?:[0-9]+[{mark}][0-9]*|[{mark}][0-9]+)"
    # Fortran drops the letter from a three-digit exponent: 1.0-100.
    return (
        f"[+-]?(?:(?:{fraction}|[0-9]+)(?:[eEdD][+-]?[0-9]+)?|{fraction}[+-][0-9]{{3}}|{grouped})"
    )


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
"""A number, by its decimal mark."""

_EITHER = re.compile("|".join(NUMBER.values()))
_NUMBER_LIKE = re.compile(f"{SPECIAL}|{ACCOUNTING}")


def is_number(cell: str) -> bool:
    """Whether the cell is a number in digits, with either decimal mark."""
    return bool(_EITHER.fullmatch(cell if cell.isascii() else cell.translate(LOOKALIKES)))


def may_be_number(cell: str) -> bool:
    return is_number(cell) or bool(_NUMBER_LIKE.fullmatch(cell))
