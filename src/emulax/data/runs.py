"""From a table and its roles to checked arrays, saying what is left out and why."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from emulax.data import cells
from emulax.data.dataset import Dataset
from emulax.data.queries import codes, find_columns, query
from emulax.data.roles import Roles, runs_of
from emulax.data.schema import Schema, Variable
from emulax.data.splits import groups_of
from emulax.data.status import is_status, reported_failures
from emulax.data.suspects import missing_code
from emulax.data.table import Table
from emulax.errors import InputError, listed

logger = logging.getLogger(__name__)

FEWEST_RUNS = 3
MOST_FEATURES = 2000
"""Numeric inputs plus the labels of all categories."""
MOST_CLASSES = 256
_ANSWERS = ("yes", "no", "true", "false", "pass", "fail")
LARGEST = 1e150


@dataclass(frozen=True)
class Runs:
    schema: Schema
    data: Dataset
    """Every row that has all its inputs, failed runs included."""
    where: Callable[[int], str]
    rows: np.ndarray
    """Their places in the table."""

    def of_outputs(self, columns: list[int]) -> "Runs":
        schema = replace(self.schema, outputs=tuple(self.schema.outputs[i] for i in columns))
        return replace(self, schema=schema, data=replace(self.data, y=self.data.y[:, columns]))


def read_runs(
    table: Table, roles: Roles, missing: tuple[float, ...] = (), accept: tuple[float, ...] = ()
) -> Runs:
    numeric = [name for name in roles.inputs + roles.outputs if name not in roles.categories]
    values = {name: _numbers(table, name, missing, name in roles.outputs) for name in numeric}
    outputs = tuple(_output(table, name, roles, missing) for name in roles.outputs)
    values |= {y.name: codes(table, y.name, y.labels, missing) for y in outputs if y.labels}
    without_results = np.isnan(np.column_stack([values[name] for name in roles.outputs]))
    for status in roles.status:
        failed = reported_failures(status, table.columns[status])
        _report(table, status, failed & (roles.outputs != [status]), "failed, going by")
        for name in set(roles.outputs) - {status}:
            values[name][failed] = np.nan
    for name in numeric:
        _refuse_code(table, name, values[name], accept, lone=name in roles.inputs)
    y = np.column_stack([values[name] for name in roles.outputs])
    succeeded = ~np.isnan(y).all(axis=1)
    inputs = []
    for name in roles.inputs:
        unit = table.units.get(name, "")
        if name in roles.categories:
            inputs.append(Variable(name, "category", unit, labels_of(table, name, missing)))
            values[name] = codes(table, name, inputs[-1].labels, missing)
        else:
            inputs.append(
                Variable(name, "number" if np.any(values[name] % 1 > 0) else "integer", unit)
            )
        _report(table, name, np.isnan(values[name]) & succeeded, "left out, with no value of")
    schema = Schema(tuple(inputs), outputs, missing)
    if (features := sum(max(count, 1) for count in schema.levels)) > MOST_FEATURES:
        raise InputError(
            f"{table.source} has {features:,} inputs and category labels, and the limit is "
            f"{MOST_FEATURES:,}. Choose with --inputs or --ignore."
        )
    _report_failures(table, roles.outputs, without_results)
    x = np.column_stack([y[:, :0], *(values[name] for name in roles.inputs)])
    rows = np.flatnonzero(~np.isnan(x).any(axis=1))
    x, y = x[rows], y[rows]
    declared = runs_of(table, roles.group)[rows] if roles.group else None
    data = Dataset(
        x,
        y,
        groups_of(x if roles.inputs else rows[:, None], declared) if len(x) else rows,
        schema.levels,
    )
    for name, observed in zip(roles.outputs, data.observed.T, strict=True):
        if (count := len(np.unique(data.groups[observed]))) < FEWEST_RUNS:
            what = (
                "distinct usable runs" if declared is None else f"groups of {listed(roles.group)}"
            )
            raise InputError(
                f"{table.source} has too few {what} for {name!r}: {count}, where fitting needs "
                f"at least {FEWEST_RUNS}."
            )
    return Runs(schema, data, lambda row: table.where(int(rows[row])), rows)


def known_runs(
    table: Table, schema: Schema, accept: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and outputs of runs to score a model on. An absent output is all NaN."""
    columns = find_columns(table, schema.inputs + schema.outputs)
    outputs = columns[len(schema.inputs) :]
    if not any(outputs):
        query(table, schema.outputs, ())  # raises, with the nearest name
    x, y = query(table, schema.inputs, schema.missing), np.full((len(table), len(outputs)), np.nan)
    for place, name in enumerate(outputs):
        if name and (labels := schema.outputs[place].labels):
            y[:, place] = codes(table, name, labels, schema.missing)
        elif name:
            y[:, place] = cells.numbers(table.columns[name], schema.missing).values
    for name, column in table.columns.items():
        labelled = name in outputs and schema.outputs[outputs.index(name)].labels
        if (labelled or name not in columns) and is_status(name, column):
            y[np.ix_(reported_failures(name, column), np.array(outputs) != name)] = np.nan
    for name, column in zip(columns, [*x.T, *y.T], strict=True):
        _refuse_code(table, name or "", column, accept)
    return x, y


def _numbers(table: Table, name: str, missing: tuple[float, ...], is_output: bool) -> np.ndarray:
    column = table.columns[name]
    values, words = cells.numbers(column, missing)
    # In an output a word marks a failed run, but text with digits is a number that was mistyped.
    mistyped = [row for row in words if column[row][:1] in "+-.0123456789"]
    if np.isnan(values).all() and len(words) == 0:
        raise InputError(f"{table.source}, column {name!r}: every run failed or has no value.")
    if np.isnan(values).all() or len(mistyped) > max(1, 0.05 * len(column)):
        row = (mistyped or words.tolist())[0]
        advice = "Correct it, or name the column in --categorical"
        raise InputError(
            f"{table.source}, {table.where(row)}, column {name!r}: {column[row]!r} is not a "
            f"number, and there are more like it. {advice}{' if it holds classes' * is_output}."
        )
    if np.any(huge := np.abs(values) > LARGEST):
        if not is_output:
            raise InputError(
                f"{table.source}, {table.where(int(huge.argmax()))}, column {name!r}: numbers "
                f"above {LARGEST:g} are not supported. Rescale it, or declare it with --missing."
            )
        values[huge] = np.nan
    return values


def _refuse_code(
    table: Table, name: str, column: np.ndarray, accept: tuple[float, ...], *, lone: bool = False
) -> None:
    if suspect := missing_code(column[~np.isin(column, accept)], lone=lone):
        code, count = suspect
        text, times = repr(code).removesuffix(".0"), "once" if count == 1 else f"{count:,} times"
        raise InputError(
            f"{table.source}, column {name!r}: {text} occurs {times} (first in "
            f"{table.where(int(np.argmax(column == code)))}), far from all other values, as "
            f"a code for missing data would. Add --missing {text} if it is one, or "
            f"--accept {text} if it is a real value."
        )


def labels_of(table: Table, name: str, missing: tuple[float, ...]) -> tuple[str, ...]:
    """The commonest spelling stands for those that differ from it in letter case."""
    labels, rows = cells.labels(table.columns[name], missing)
    spellings: dict[str, list[str]] = {}
    for place in np.argsort(-np.bincount(rows[rows >= 0], minlength=len(labels)), kind="stable"):
        spellings.setdefault(cells.spelling(labels[place]), []).append(labels[place])
    for same in spellings.values():
        if len(same) > 1:
            logger.warning(f"In {name!r}, {listed(map(repr, same))} are taken as one category.")
    return tuple(same[0] for _, same in sorted(spellings.items()))


def _output(table: Table, name: str, roles: Roles, missing: tuple[float, ...]) -> Variable:
    if name not in roles.categories:
        return Variable(name, unit=table.units.get(name, ""))
    return class_variable(table, name, missing)


def class_variable(table: Table, name: str, missing: tuple[float, ...]) -> Variable:
    labels = labels_of(table, name, missing)
    if not 2 <= len(labels) <= MOST_CLASSES:
        raise InputError(
            f"{table.source}, column {name!r}: classifying needs from 2 to {MOST_CLASSES} classes, "
            f"and this has {len(labels):,}: {listed(map(repr, labels), 4)}."
        )
    initials = {label[0].casefold() for label in labels if label.casefold() in _ANSWERS}
    if short := [label for label in labels if label.casefold() in initials]:
        raise InputError(
            f"{table.source}, column {name!r}: {listed(map(repr, labels))} spell the same answers "
            f"in two ways. Write {listed(map(repr, short))} out in full."
        )
    if all(label.removeprefix("-").isdecimal() for label in labels):
        labels = tuple(sorted(labels, key=float))
    return Variable(name, "category", labels=labels)


def _report_failures(table: Table, outputs: list[str], failed: np.ndarray) -> None:
    by_pattern: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(failed.any(axis=0)):
        by_pattern.setdefault(failed[:, column].tobytes(), []).append(column)
    for first, *rest in list(by_pattern.values())[:20]:
        also = f" (likewise {listed((repr(outputs[each]) for each in rest), 3)})" if rest else ""
        _report(table, outputs[first], failed[:, first], "failed, and left out for", also)
    if len(by_pattern) > 20:
        logger.warning(f"In all, {failed.sum():,} values of the outputs are missing.")


def _report(table: Table, name: str, rows: np.ndarray, what: str, also: str = "") -> None:
    if count := rows.sum():
        found = Counter(cells.label(cell) or "empty" for cell in table.columns[name][rows].tolist())
        places = ", ".join(table.where(int(row)) for row in np.flatnonzero(rows)[:3])
        logger.warning(
            f"{count:,} of {len(table):,} runs {what} {name!r}{also}: {listed(found, 4)} in "
            f"{places}{', ...' if count > 3 else '.'}"
        )
