"""Recognise the columns that are no cause of a result: counters, seeds, dates and free text."""

import re

import numpy as np

from emulax.data import cells
from emulax.data.names import words
from emulax.data.splits import repeats
from emulax.data.table import Table
from emulax.errors import InputError

_COUNTED = (
    r"run|case|sample|trial|job|row|sim(ulation)?|eval(uation)?|exp(eriment)?|test|point|dp"
    r"|design( point)?|rep(licate|etition|eat)?|reali[sz]ation|file|folder|dir(ectory)?"
)
_NUMBER = r"id|no|nr|num(ber)?|index|idx|name|label|#"
_IDENTIFIER = re.compile(rf"({_COUNTED})( ?({_NUMBER}))?|{_NUMBER}|.* (id|uuid)|uuid|unnamed.*")
_SEED = re.compile(r"(.* |rng|random)?seed( \d+)?|random state")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)")
_LOG_NAME = re.compile(
    r"(wall|wall ?clock|cpu|elapsed|run|solver?) ?time( s(ec(onds)?)?)?|elapsed"
    r"|comments?|notes?|remarks?|description|host(name)?"
)
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)? ?([^\d_.\s-]\S{0,7})", re.IGNORECASE)
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}.*|\d{1,2}:\d\d.*|(\d{1,2}[-/ .]*)?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ .,]*(\d{1,2}[-/ ,]+)?\d{2,4}\b.*",
    re.IGNORECASE,
)


def named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(words(name)))


def is_text(column: np.ndarray) -> bool:
    """Stray words do not make a category, unless they are one of a few settings, like `auto`."""
    if column.dtype != object:
        return False
    values, stray = cells.numbers(column)
    values = values[~np.isnan(values)]
    if len(stray) > len(values):
        return True
    if not any(isinstance(cell, int | float) for cell in column):
        # Digits that were kept as text, such as 0012, are codes if there are few of them.
        return 0 < len(np.unique(values)) <= min(24, len(values) / 2)
    return len(stray) >= max(3, 0.1 * len(column)) and len(np.unique(values)) <= 10


def why_unused(name: str, column: np.ndarray, missing: tuple[float, ...]) -> str | None:
    spelled = words(name)
    if _SEED.fullmatch(spelled):
        return "a seed"
    if _DATE_NAME.fullmatch(spelled):
        return "a date or time"
    if _LOG_NAME.fullmatch(spelled):
        return "a record of the run"
    if not is_text(column):
        empty = np.isnan(cells.numbers(column, missing).values)
        return "mostly empty" if empty.mean() > 0.5 else None
    labels, codes = cells.labels(column, missing)
    if np.mean(codes < 0) > 0.5:
        return "mostly empty"
    if np.mean([bool(_DATE.fullmatch(label)) for label in labels[:1000]]) > 0.5:
        return "a date or time"
    if len(labels) == 1:
        return "the same text throughout"
    if len(labels) == len(column) or len(labels) > max(12, len(column) / 2):
        suffixes = {match and match[1] for match in map(_WITH_UNIT.fullmatch, labels)}
        if len(suffixes) == 1 and None not in suffixes and not named_as_identifier(name):
            raise InputError(
                f"Column {name!r} holds numbers with a unit typed in, such as {labels[0]!r}. Move "
                "the unit to the header, or leave the column out with --ignore."
            )
        return "free text"
    return None


def _codes(column: np.ndarray) -> np.ndarray:
    if column.dtype == object:
        return cells.labels(column)[1]
    return np.unique(column, return_inverse=True)[1]


def run_numbers(column: np.ndarray) -> np.ndarray:
    """A run's name is often written on its first row only, so empty cells continue the last."""
    codes = cells.labels(column)[1]
    return codes[np.maximum.accumulate(np.where(codes < 0, 0, np.arange(len(codes))))]


def _constant_within(runs: np.ndarray, column: np.ndarray) -> bool:
    _, first, inverse = np.unique(runs, return_index=True, return_inverse=True)
    codes = _codes(column)
    return bool(codes.max() > codes.min() and np.mean(codes == codes[first][inverse]) > 0.95)


def ties_runs(name: str, inputs: list[str], columns: dict[str, np.ndarray]) -> bool:
    """Whether the column repeats over rows that share some input, as in a long table."""
    runs = run_numbers(columns[name])
    if not 3 <= len(np.unique(runs)) < len(runs):
        return False
    return any(_constant_within(runs, columns[other]) for other in inputs)


def identifiers(table: Table, inputs: list[str], outputs: list[str], rows: np.ndarray) -> list[str]:
    columns = {name: table.columns[name][rows] for name in inputs}
    found = []
    for name in filter(named_as_identifier, inputs):
        values = cells.numbers(columns[name]).values
        if table.units.get(name, "-") != "-" or np.any(values % 1 > 0):
            continue  # a measurement, such as an inner diameter called ID
        runs = _codes(columns[name])
        count = len(np.unique(runs))
        steady = [
            _codes(c) for key, c in columns.items() if key != name and _constant_within(runs, c)
        ]
        # `case` or `material_id` is a real input if it has few values that nothing else explains.
        explained = steady and repeats(np.column_stack(steady)).max() + 1 >= 0.8 * count
        if (
            count == 1
            or count > len(runs) / 2
            or explained
            or words(name).startswith(("rep", "run"))
        ):
            found.append(name)
    first = next(iter(table.columns))
    if first in inputs and first not in found and _counts_rows(table, first, inputs, outputs):
        found.append(first)
    return found


def _counts_rows(table: Table, name: str, inputs: list[str], outputs: list[str]) -> bool:
    """A first column of 1, 2, 3, ... is a counter, unless it is a sweep that moves an output."""
    counter = cells.numbers(table.columns[name]).values
    if name in table.units or counter[0] not in (0, 1) or np.any(np.diff(counter) != 1):
        return False
    if re.fullmatch(r"column \d+", words(name)) and len(inputs) > 1:
        return True
    others = [
        cells.numbers(table.columns[other]).values[:2000] for other in inputs if other != name
    ]
    others = [column for column in others if np.isfinite(column).all() and np.ptp(column) > 0]
    if not others or len(counter) < 4 * len(others) + 12:
        return False
    standard = np.column_stack([(column - column.mean()) / column.std() for column in others])
    features = np.column_stack([np.ones(len(standard)), standard, standard**2])
    for output in outputs[:20]:
        y = cells.numbers(table.columns[output]).values[:2000]
        seen = ~np.isnan(y)
        left = y[seen] - features[seen] @ np.linalg.lstsq(features[seen], y[seen])[0]
        # What a sweep explains changes little from one row to the next.
        if (
            left[1:] @ left[:-1] * np.sqrt(len(left))
            > 2.5 * (left @ left)
            > 1e-20 * (y[seen] @ y[seen])
        ):
            return False
    return True
