"""Columns that make a run worth more: its fidelity, and the derivatives of its outputs."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from emulax.data import cells, names
from emulax.data.table import Table
from emulax.errors import InputError, listed

MOST_FIDELITIES = 5
_RANKS = {"high": 0, "hf": 0, "fine": 0, "medium": 1, "mid": 1, "low": 2, "lf": 2, "coarse": 2}


def derivatives(outputs: Sequence[str], columns: Collection[str]) -> dict[str, tuple[str, str]]:
    """Columns such as dy_dx or dy/dx, each with its output and its input."""
    found = {}
    for column in columns:
        text = names.split_unit(column)[0]
        for cut in re.finditer(r"[_/]d", text, re.IGNORECASE) if text[:1] in "dD" else ():
            of, by = (each.strip("_ ()") for each in (text[1 : cut.start()], text[cut.end() :]))
            if (of := names.find(of, outputs)) and (by := names.find(by, columns)):
                found[column] = of, by
    return found


def slopes(table: Table, inputs: list[str], outputs: list[str], missing: tuple) -> np.ndarray:
    """Rows by inputs by outputs; NaN where none is given."""
    values = np.full((len(table), len(inputs), len(outputs)), np.nan)
    for column, (of, by) in derivatives(outputs, table.columns).items():
        if by in inputs:
            own = cells.numbers(table.columns[column], missing).values
            values[:, inputs.index(by), outputs.index(of)] = own
    if np.isnan(values).all():
        stems = [names.split_unit(each[0])[0] for each in (outputs, inputs)]
        raise InputError(
            f"{table.source} has no derivatives. Name each like 'd{'_d'.join(stems)}'."
        )
    return values


def fidelities(table: Table, text: str) -> tuple[str, list[str]]:
    """From COLUMN or COLUMN=BEST,...: the column, and its labels from the best down."""
    name, _, given = text.partition("=")
    name = names.one_of(name.strip(), table.columns, "column")
    labels, rows = cells.labels(table.columns[name])
    counts = dict.fromkeys(map(cells.spelling, labels), 0)
    for label, count in zip(labels, np.bincount(rows[rows >= 0]), strict=True):
        counts[cells.spelling(label)] += count
    if not 2 <= len(counts) <= MOST_FIDELITIES:
        raise InputError(
            f"{name!r} must hold 2 to {MOST_FIDELITIES} fidelities, and has {len(counts):,}."
        )
    if all(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", label) for label in counts):
        order = sorted(counts, key=float)
        order = order[::-1] if counts[order[0]] > counts[order[-1]] else order
    else:
        order = sorted(counts, key=lambda label: (_RANKS.get(label, 1), counts[label]))
    first = [cells.spelling(cells.label(each.strip()) or "") for each in given.split(",") if given]
    if strange := [each for each in first if each not in counts]:
        raise InputError(f"{name!r} has no fidelity {strange[0]!r}. It has {listed(order)}.")
    named = _RANKS.get(order[0], 1) < _RANKS.get(order[1], 1)
    if not (first or named) and counts[order[0]] >= min(counts[each] for each in order[1:]):
        raise InputError(
            f"Say which of {listed(order)} is the best, as in --fidelity {name}={order[0]}"
        )
    if first[:1] == order[-1:]:
        order.reverse()
    return name, list(dict.fromkeys(first + order))
