"""Read the columns that a fitted model knows from a new table."""

from collections.abc import Sequence

import numpy as np

from emulax.data import cells, names
from emulax.data.schema import Variable
from emulax.data.table import Table
from emulax.errors import InputError, suggestion


def find_columns(table: Table, variables: Sequence[Variable]) -> list[str | None]:
    """Each variable's column. One that is named exactly cannot also serve a look-alike."""
    found: list[str | None] = []
    for variable in variables:
        name = variable.name
        if name not in table.columns:
            taken = {other.name for other in variables}
            name = names.find(name, [column for column in table.columns if column not in taken])
        if name is not None and name in found:
            raise InputError(
                f"Column {name!r} of {table.source} could be {variable.name!r} or "
                f"{variables[found.index(name)].name!r}. Give it the exact name."
            )
        unit = table.units.get(name or "")
        if unit and variable.unit and unit.split() != variable.unit.split():
            raise InputError(
                f"Column {name!r} of {table.source} is in {unit}, but the model was fitted in "
                f"{variable.unit}. Convert it, or correct the unit."
            )
        found.append(name)
    return found


def query(table: Table, variables: Sequence[Variable], missing: tuple[float, ...]) -> np.ndarray:
    """Rows by variables, with NaN where a cell is empty."""
    x = np.empty((len(table), len(variables)))
    columns = find_columns(table, variables)
    for place, (variable, name) in enumerate(zip(variables, columns, strict=True)):
        if name is None:
            spare = [column for column in table.columns if column not in columns]
            hint = suggestion(variable.name, spare) if spare else ""
            raise InputError(
                f"{table.source} has no column {variable.name!r}, which the model needs. "
                + (hint if hint.startswith("Did") else "Add it.")
            )
        column = table.columns[name]
        if variable.kind == "category":
            x[:, place] = codes(table, name, variable.labels, missing)
        elif column.dtype != object:
            x[:, place] = column
        else:
            x[:, place], words = cells.numbers(column)
            if len(words):
                raise InputError(
                    f"{table.source}, {table.where(words[0])}, column {name!r}: "
                    f"{column[words[0]]!r} is not a number. Correct it, or leave the cell empty."
                )
    x[np.isinf(x)] = np.nan
    for code in missing:
        x[(x == code) & [variable.kind != "category" for variable in variables]] = np.nan
    return x


def codes(table: Table, name: str, known: Sequence[str], missing: tuple[float, ...]) -> np.ndarray:
    """Each row's position among the `known` labels; NaN where it is empty."""
    labels, rows = cells.labels(table.columns[name], missing)
    places = {cells.spelling(label): place for place, label in enumerate(known)}
    # An apostrophe is how a predicted table keeps a label from becoming a formula.
    places = {cells.spelling(f"'{label}"): place for place, label in enumerate(known)} | places
    if places.keys() >= {"false", "true"}:
        places = {"0": places["false"], "1": places["true"]} | places
    for position, label in enumerate(labels):
        if cells.spelling(label) not in places:
            raise InputError(
                f"{table.source}, {table.where(int(np.argmax(rows == position)))}, column "
                f"{name!r}: no training run has the category {label!r}. {suggestion(label, known)}"
            )
    return np.array([*(places[cells.spelling(label)] for label in labels), np.nan])[rows]
