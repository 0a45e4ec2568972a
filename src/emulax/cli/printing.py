"""Results go to standard output, notes to standard error. Users' text stays text."""

import json
import logging
import sys
import textwrap
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emulax.errors import printable

if TYPE_CHECKING:
    from emulax import Surrogate

_MOST_VERDICTS = 12
_MOST_LABELS = 30


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=_listed))


def _listed(array: Any) -> list:
    """A NumPy array, with null for NaN."""
    cells = array.astype(object)
    cells[array != array] = None
    return cells.tolist()


def deliver(table: Any, out: Path | None) -> None:
    """Write a Table or a DataFrame to a file, or else to standard output."""
    from emulax.data import writers
    from emulax.data.table import Table

    if not isinstance(table, Table):
        table = Table({name: table[name].to_numpy() for name in table})
    if out:
        writers.write_table(table, out)
    else:
        sys.stdout.flush()
        writers.write_text(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        text = f"{value:.5g}" if isinstance(value, float) else "-" if value is None else str(value)
        return printable(text)

    lines = [list(map(cell, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_scores(
    scores: Mapping[str, Mapping[str, Any]], matrices: Container[str] | None = None
) -> None:
    """`matrices` are the outputs whose confusion is shown; by default all."""

    def table(keys: Sequence[str], chosen: Mapping[str, Mapping[str, Any]]) -> None:
        if chosen:
            print_rows(("output", *keys), ([k, *map(v.get, keys)] for k, v in chosen.items()))

    classes = {name: each for name, each in scores.items() if "confusion" in each}
    relative = ["relative_l2"] * any("relative_l2" in each for each in scores.values())
    keys = "rows", *relative, "rmse", "mae", "r2", "nll", "coverage"
    keys += ("joint_nll",) * any("joint_nll" in each for each in scores.values())
    table(keys, {name: each for name, each in scores.items() if name not in classes})
    table(("rows", "accuracy", "log_loss", "calibration_error"), classes)
    for name, each in classes.items():
        if len(labels := each["labels"]) <= _MOST_LABELS and name in (matrices or scores):
            print(f"\nActual {printable(name)} (rows) against predicted (columns)")
            print_rows(
                ("", *labels), ([a, *b] for a, b in zip(labels, each["confusion"], strict=True))
            )


def print_members(model: "Surrogate") -> None:
    if len(rows := model.record.candidates) > 1 and "accuracy" in rows[0]:
        print_rows(("held out", *list(rows[0])[1:]), (list(each.values()) for each in rows))


def print_verdicts(model: "Surrogate") -> None:
    """Of very many outputs, a tally and the worst few."""
    names = list(model.outputs)
    if len(names) > _MOST_VERDICTS:
        trust = [verdict.trust for verdict in model.verdict.values()]
        print(
            f"Of {len(names):,} outputs, trust {trust.count('good'):,}, use "
            f"{trust.count('limited'):,} with care, and do not trust {trust.count('none'):,}. "
            "`emulax inspect` scores each. The worst:"
        )
        names = model.worst_first()[:3]
    for name in names:
        text = printable(f"{name}: {model.verdict[name]}")
        print(textwrap.fill(text, 100, subsequent_indent="  ") if sys.stdout.isatty() else text)


def print_solution(residuals: Sequence[Mapping[str, Any]], estimates: Mapping[str, Any]) -> None:
    print_rows(
        ("", "on fresh points", "residual", "relative"),
        (
            [
                each["role"],
                each["text"],
                *(["exact"] * 2 if each["exact"] else [each["rms"], each["relative"]]),
            ]
            for each in residuals
        ),
    )
    for name, each in estimates.items():
        if "value" not in each:
            print(f"{name} is identified on {each['share_identified']:.0%} of the domain.")
        elif each["identified"]:
            print(f"{name} = {each['value']:.6g} +- {each['std']:.2g}")
        else:
            print(f"{name} cannot be identified from these measurements.")
