"""Recognise what stands around a header: units, rules and the words of a failed run."""

import re
from collections.abc import Sequence

from emulax.data.readers.grammar import is_number

_PREFIXED = (
    "[pnuµμmcdhkMG]?(?:m|g|s|N|Nm|Pa|J|W|Wh|V|VA|A|K|Hz|[lL]|mol|bar|rad|T|F|H|S|[oO]hm|Ω|eV)"
)
_SPELLED = (
    "(?i:deg(?:rees?)? ?[CFKR]?|[°º] ?[CFK]?|rpm|rev|sec(?:onds?)?|min(?:utes?)?|hrs?|hours?|days?"
    "|years?|met(?:er|re)s?|kelvin|celsius|in(?:ch)?|ft|lb[fm]?|slug|kips?|[kp]si[ag]?|psf|atm|btu"
    "|hp|mph|kts?|knots?|ppm|ppb|dB|counts?|percent|pct|units?|none|unitless|dimensionless)"
)
_FACTOR = rf"\(?(?:{_PREFIXED}|{_SPELLED}|[Cht%$€])(?:(?:\^|\*\*)?-?\d|[²³]|⁻[¹²³])?\)?"
_UNIT = re.compile(rf"(?:1?/)?{_FACTOR}(?:[-/*.· ]{_FACTOR}){{0,5}}|-{{1,2}}")
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)")
_FAILURE = re.compile(
    r"(?i).*\b(?:failed|crashed|diverged|aborted|timed.out|(?:not?.|un)converg\w+)\b.*"
    r"|fail(?:ure)?|crash|timeout|err(?:or)?|n\.?/?a\.?|null|none|missing"
    r"|[+-]?(?:nan|inf|infinity)|#n/?[avd]|#.*[!?]|[*?#]+"
)
_RULE = re.compile(r"[-=_+:| \t]*(?:[-=_]{3}|:-|-:)[-=_+:| \t]*")


def is_rule(cells: Sequence[str]) -> bool:
    """Whether the row is a line drawn with dashes."""
    return any(cells) and all(_RULE.fullmatch(cell[:200]) for cell in cells if cell)


def is_failed_run(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    """Whether the row's only words, in the columns of numbers, are the likes of FAILED."""
    words = [cell for cell in _at(cells, numeric) if not is_number(cell)]
    return all(_FAILURE.fullmatch(word[:100]) for word in words)


def is_units(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    filled = [cell for cell in cells if cell]
    if all(cell == "-" or _BRACKETED.fullmatch(cell) for cell in filled):
        return not any(is_number(unit(cell)) and unit(cell) != "1" for cell in filled)
    if any(is_number(cell) and cell != "1" for cell in filled) or is_failed_run(cells, numeric):
        return False
    stated = _at(cells, numeric)
    known = [cell for cell in stated if is_unit(cell)]
    if set(known) <= {"-", "--"} and (len(known) < len(stated) or len(stated) < len(filled)):
        return set(filled) <= {"-", "--"}  # beside a value, a dash is a missing number
    # A single letter is as often a name, so it does not vouch for words that are no known unit.
    vouched = 2 * len(known) >= len(stated) and any(len(cell) > 1 for cell in known)
    return vouched or len(known) == len(stated)


def is_unit(cell: str) -> bool:
    return bool(_BRACKETED.fullmatch(cell) or _UNIT.fullmatch(cell))


def unit(cell: str) -> str:
    """The unit in a cell of a units row, without its brackets."""
    return cell[1:-1].strip() if _BRACKETED.fullmatch(cell) else cell


def _at(cells: Sequence[str], columns: Sequence[int]) -> list[str]:
    return [cells[i] for i in columns if i < len(cells) and cells[i]]
