"""Fields in tables: a row for each point of each run (long), or a column for each point (wide)."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from emulax.data import cells, names
from emulax.data.bookkeeping import named_as_identifier, run_numbers
from emulax.data.fields.bundle import Bundle, Stored
from emulax.data.fields.domains import Points
from emulax.data.queries import codes, query
from emulax.data.readers import limits
from emulax.data.roles import runs_of
from emulax.data.schema import Variable
from emulax.data.table import Table
from emulax.errors import InputError, listed

_POSITION = re.compile(
    r"(.+?)[ _@=(\[]*(?:[a-z/]+ ?=)? ?"  # the stem, and what leads up to the number
    r"((?:(?<=[ _@=(\[])-)?(?:\d+[.,]?\d*|\.\d+)(?:e[-+]?\d+)?)[)\]]?",
    re.IGNORECASE,
)


def run_columns(table: Table, others: Collection[str]) -> list[str]:
    """What tells a long table's runs apart: a column named for it, or else all that could."""
    for name in filter(named_as_identifier, others):
        runs = run_numbers(table.columns[name])
        if 3 <= len(np.unique(runs)) <= len(table) / 2 and np.mean(np.diff(runs) == 0) > 0.4:
            return [name]
    return list(others)


def varies(column: np.ndarray, runs: np.ndarray) -> bool:
    """Whether it changes within a run. An empty cell repeats the one above."""
    numbers = run_numbers(column)
    return bool(np.any(numbers != numbers[np.unique(runs, return_index=True)[1]][runs]))


def long_bundle(
    table: Table,
    runs: np.ndarray,
    along: Sequence[str],
    fields: Collection[str],
    side: tuple[str, Sequence[str]] | None = None,
) -> Bundle:
    """`runs` numbers each row's run. `side` is a column that labels branches, and its labels."""
    counts = np.bincount(runs)
    limits.check_shape(counts.max(), min(len(counts), limits.MAX_COLUMNS), table.source)
    rows = np.full((len(counts), counts.max()), -1)
    rows[np.arange(counts.max()) < counts[:, None]] = np.argsort(runs, kind="stable")
    points = query(table, [Variable(name) for name in along], ())
    if side:
        points = np.column_stack([points, codes(table, *side, ())])
    if np.isnan(points).any():
        row, column = np.argwhere(np.isnan(points))[0]
        name = [*along, *(side or ())][column]
        raise InputError(f"{table.source}, {table.where(row)}, column {name!r}: the cell is empty.")

    def by_run(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.full_like(values[:1], np.nan)])[rows]

    along, first = [*along, *(side or ())[:1]], rows[:, 0]
    steady = {k: v[first] for k, v in table.columns.items() if k not in fields and k not in along}
    return Bundle(
        Table(
            steady, table.source, table.units, lambda run: f"the run from {table.where(first[run])}"
        ),
        len(rows),
        {name: Stored(by_run(cells.numbers(table.columns[name]).values)) for name in fields},
        Points(by_run(points)),
        tuple(along),
        sides=tuple(side[1]) if side else (),
        units=table.units,
        long=(table, rows),
        optional=True,
    )


def long_training_bundle(
    table: Table, along: list[str], outputs: list[str], group: list[str], ignored: list[str]
) -> Bundle:
    others = [name for name in table.columns if name not in (*along, *outputs, *ignored)]
    group = group or run_columns(table, others)
    runs = runs_of(table, group)
    if np.median(np.bincount(runs)) < 2:
        raise InputError(
            f"The rows of {table.source} do not form runs that agree in {listed(group)}. Name the "
            "columns that tell the runs apart with --group."
        )
    changing = [
        name
        for name in (*others, *outputs)
        if name not in group and varies(table.columns[name], runs)
    ]
    if not changing:
        raise InputError(f"{listed(outputs)} never changes along {listed(along)}. Drop --along.")
    side = side_of(table, along, [name for name in changing if name not in outputs])
    label = side[:1] if side else ()
    numeric = [name for name in along if name not in label]
    bundle = long_bundle(table, runs, numeric, [n for n in changing if n not in label], side)
    return replace(bundle, runs=tuple(group))


def side_of(table: Table, along: list[str], spare: list[str]) -> tuple[str, list[str]] | None:
    """A column of two labels, such as upper and lower: the second of `along`, or else a word."""
    for name in along[1:] if len(along) == 2 else spare if len(along) == 1 else ():
        column = table.columns[name]
        if name in along or len(cells.numbers(column).words):
            labels = {cells.spelling(each): each for each in cells.labels(column)[0]}
            if len(labels) == 2:
                return name, [label for _, label in sorted(labels.items())]
    return None


def positioned(columns: Collection[str]) -> dict[str, dict[str, float]]:
    """Columns such as cp_0.25, by stem, with the position that each names."""
    stems: dict[str, dict[str, float]] = {}
    for column in columns:
        if match := _POSITION.fullmatch(names.split_unit(column)[0]):
            stems.setdefault(match[1], {})[column] = float(match[2].replace(",", "."))
    return {stem: places for stem, places in stems.items() if len(places) > 2}


def wide_bundle(table: Table, along: str, curves: dict[str, dict[str, float]]) -> Bundle:
    """An empty cell is a point that the run does not have."""
    positions = [list(places.values()) for places in curves.values()]
    if any(each != positions[0] for each in positions):
        raise InputError(f"The columns of {listed(curves)} must name the same positions.")
    fields = {
        stem: np.column_stack([cells.numbers(table.columns[name]).values for name in places])
        for stem, places in curves.items()
    }
    empty = np.all([np.isnan(values) for values in fields.values()], axis=0)
    used = {name for places in curves.values() for name in places}
    return Bundle(
        replace(table, columns={k: v for k, v in table.columns.items() if k not in used}),
        len(table),
        {stem: Stored(values) for stem, values in fields.items()},
        Points(np.where(empty, np.nan, positions[0])[..., None]),
        (along,),
        units={stem: table.units.get(next(iter(places)), "") for stem, places in curves.items()},
        optional=True,
    )
