"""Stack the rows of several files."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np

from emulax.data.names import find
from emulax.data.readers.cells import from_objects
from emulax.data.table import Table
from emulax.errors import InputError, listed


def stack(tables: list[Table]) -> Table:
    """One table with the first one's names, in its order."""
    first = tables[0]
    matches = [_match(first, table) for table in tables]
    columns, units = {}, {}
    for name in first.columns:
        parts = [(table, match[name]) for table, match in zip(tables, matches, strict=True)]
        stated = {table.units[own]: table.source for table, own in parts if own in table.units}
        if len(stated) > 1:
            found = " but ".join(f"in {unit} in {source}" for unit, source in stated.items())
            raise InputError(f"Column {name!r} is {found}. Convert the files to one unit.")
        if stated:
            units[name] = next(iter(stated))
        columns[name] = _join([table.columns[own] for table, own in parts])

    starts = [0, *accumulate(map(len, tables))]
    places = [(table.source, table.where) for table in tables]

    def where(row: int) -> str:
        index = bisect_right(starts, row) - 1
        source, within = places[index]
        return f"{source} {within(row - starts[index])}"

    return Table(columns, listed((table.source for table in tables), 3), units, where)


def _match(first: Table, other: Table) -> dict[str, str]:
    """Each of the first table's names, as the other table writes it."""
    match = {name: name for name in first.columns if name in other.columns}
    spare = [name for name in other.columns if name not in match]
    for name in first.columns:
        if name not in match and (own := find(name, spare)) is not None:
            match[name] = own
            spare.remove(own)
    lacking = [name for name in first.columns if name not in match]
    if lacking or spare:
        differences = [
            f"only {table.source} has {listed(map(repr, names))}"
            for table, names in ((first, lacking), (other, spare))
            if names
        ]
        raise InputError(
            f"Files read together need the same columns, but {' and '.join(differences)}."
        )
    return match


def _join(parts: list[np.ndarray]) -> np.ndarray:
    if len({part.dtype for part in parts}) == 1:
        return np.concatenate(parts)
    return from_objects([cell for part in parts for cell in part.tolist()])
