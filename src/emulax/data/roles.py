"""Decide which columns are inputs, which are bookkeeping, and which ties rows into runs."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from emulax.data import cells, names
from emulax.data.aids import derivatives
from emulax.data.bookkeeping import (
    identifiers,
    is_text,
    named_as_identifier,
    run_numbers,
    ties_runs,
    why_unused,
)
from emulax.data.names import words
from emulax.data.splits import repeats
from emulax.data.status import is_status, reported_failures, results_of_runs
from emulax.data.table import Table
from emulax.errors import InputError, listed

logger = logging.getLogger(__name__)

Names = str | Sequence[str]

_CLASS_NAME = re.compile(r"(.* )?(class|label|category)(e?s)?")


@dataclass(frozen=True)
class Request:
    """What the user said about the columns or arrays."""

    outputs: Names = ()
    inputs: Names | None = None
    ignore: Names = ()
    categorical: Names = ()
    group: Names = ()
    missing: tuple[float, ...] = ()
    accept: tuple[float, ...] = ()
    along: Names = ()
    trajectories: bool = False
    copies: object = None
    """Of images: a file or arrays, or a function that makes them."""


@dataclass(frozen=True)
class Roles:
    inputs: list[str]
    outputs: list[str]
    categories: set[str]
    """The inputs and outputs that hold labels."""
    unused: dict[str, str]
    """Each unused column, with the reason."""
    group: list[str]
    """Rows that agree in these columns are held out together."""
    status: list[str]
    """Columns that say whether a run succeeded."""


def assign(
    table: Table, request: Request, *, classes: bool = False, needs_inputs: bool = True
) -> Roles:
    """With `classes`, an output can be a category too."""
    inputs, missing = request.inputs, request.missing

    def select(patterns: Names) -> list[str]:
        return names.select(patterns, table.columns, table.source)

    unused = dict.fromkeys(select(request.ignore), "ignored")
    results = [name for name in select(request.outputs) if name not in unused]
    if not results:
        raise InputError(f"Name the columns to predict with --outputs: {listed(table.columns)}.")
    declared, groups = set(select(request.categorical)), select(request.group)
    named = [name for name in select(inputs or ()) if name not in unused]
    if both := [name for name in named if name in results]:
        raise InputError(f"{listed(map(repr, both))} cannot be both an input and an output.")
    others = [name for name in table.columns if name not in results and name not in unused]
    labelled = [n for n in results if classes and (n in declared or is_class(n, table.columns[n]))]

    def has_result(name: str) -> np.ndarray:
        if name in labelled:
            return cells.labels(table.columns[name], missing)[1] >= 0
        return ~np.isnan(cells.numbers(table.columns[name], missing).values)

    succeeded = np.any(list(map(has_result, results)), axis=0)
    status = [name for name in others if name not in named and is_status(name, table.columns[name])]
    for name in status:
        succeeded &= ~reported_failures(name, table.columns[name])
    columns = {
        name: column[succeeded] for name, column in table.columns.items() if name not in results
    }
    slopes, returned = derivatives(results, others), results_of_runs(table.columns)
    for name in others:
        if inputs is not None and name not in named:
            unused[name] = "not among --inputs"
        elif name in named or name in declared or not succeeded.any():
            continue
        elif name in status:
            unused[name] = "says which runs failed"
        elif name in slopes:
            unused[name] = "a derivative, for --gradients"
        elif name in returned and set(results) <= set(returned):
            unused[name] = "another result"
        elif reason := why_unused(name, columns[name], missing):
            unused[name] = reason
    chosen = named if inputs is not None else [name for name in others if name not in unused]
    if inputs is None and succeeded.any():
        for name in identifiers(table, chosen, results, succeeded):
            if name not in declared:
                unused[name] = "identifies runs"
                chosen.remove(name)
    if not groups:
        spare = [name for name in columns if name not in chosen and named_as_identifier(name)]
        groups = [name for name in spare if ties_runs(name, chosen, columns)][:1]
    elif inputs is None and groups[0] in chosen and is_text(columns[groups[0]]) and not groups[1:]:
        # Held-out groups would all be labels that the model has never seen.
        unused[groups[0]] = "names the groups"
        chosen.remove(groups[0])
    if not chosen and needs_inputs:
        why = listed(f"{name!r} ({reason})" for name, reason in unused.items())
        raise InputError(
            f"{table.source} has no input columns"
            + (f", as these are unused: {why}. Name the inputs with --inputs." if why else ".")
            + " For a density without inputs, use --model flow." * classes
        )
    categories = {name for name in chosen if name in declared or is_text(columns[name])}
    status += [name for name in labelled if is_status(name, table.columns[name])]
    return Roles(chosen, results, categories | set(labelled), unused, groups, status)


def announce_roles(inputs: Iterable[str], outputs: Iterable[str], unused: dict[str, str]) -> None:
    logger.info(f"Inputs: {listed(inputs, 30) or 'none'}")
    logger.info(f"Outputs: {listed(outputs, 30)}")
    if unused:
        asked = {"ignored", "not among --inputs"}.issuperset(unused.values())
        reasons = (f"{name} ({reason})" for name, reason in unused.items())
        logger.log(logging.INFO if asked else logging.WARNING, f"Unused: {listed(reasons, 30)}")


def is_class(name: str, column: np.ndarray) -> bool:
    """Whether an output holds a few labels, not numbers among which some are words or mistyped."""
    values, stray = cells.numbers(column)
    values = values[~np.isnan(values)]
    named = bool(_CLASS_NAME.fullmatch(words(name)))
    if np.any(values % 1 > 0) or not (named or len(stray) > len(values) or len(values) == 0):
        return False
    labels = cells.labels(column)[0]
    if any(re.match(r"[-+]?\d*[.,]\d", label) for label in labels):
        return False
    return (named or len(stray) > 0) and len(labels) <= max(
        len(column) / 2, min(len(column) - 1, 12)
    )


def is_bookkeeping(name: str, column: np.ndarray) -> bool:
    """Judged by the cells that are filled."""
    filled = column[cells.labels(column)[1] >= 0]
    known = named_as_identifier(name) or is_status(name, column)
    return known or not len(filled) or bool(why_unused(name, filled, ()))


def runs_of(table: Table, columns: Sequence[str]) -> np.ndarray:
    """Number the rows so that those which agree in these columns share a number."""
    numbers = [run_numbers(table.columns[name]) for name in columns]
    return repeats(np.column_stack([np.zeros(len(table)), *numbers]))
