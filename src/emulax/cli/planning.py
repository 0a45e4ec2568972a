"""Plan runs, and make them."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import emulax
from emulax.cli.options import (
    Decimal,
    Maximize,
    Minimize,
    Model,
    Out,
    Seed,
    Sheet,
    Space,
    SubjectTo,
    TableOut,
    check_table,
)
from emulax.cli.printing import deliver, print_rows, print_verdicts
from emulax.errors import FitError
from emulax.storage.atomic import check_writable

logger = logging.getLogger(__name__)

SpaceFile = Annotated[Path, Argument(metavar="SPACE.toml", help="Ranges and distributions.")]
Command = Annotated[str, Option(help='The solver and its arguments: "solver {x} {y}". No shell.')]
Results = Annotated[
    list[str] | None,
    Option("--outputs", metavar="NAMES", help="The results to keep. Default: all."),
]
Templates = Annotated[
    list[Path] | None,
    Option(
        "--template", metavar="FILE", help="Copied to each run, with {x} filled in. Repeatable."
    ),
]
ResultFile = Annotated[
    str | None,
    Option(metavar="FILE", help="Where a run leaves its results. Default: it prints them."),
]
Folder = Annotated[Path | None, Option(help="For the runs' folders. Default: RUNS.csv.runs.")]
Jobs = Annotated[int, Option("--jobs", "-j", help="Runs at a time.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="Kill a run after this long.")]


def design(
    space: SpaceFile,
    count: Annotated[int | None, Option("-n", help="The number of runs.")] = None,
    method: Annotated[str, Option(help="lhs, sobol or factorial.")] = "lhs",
    levels: Annotated[int | None, Option(help="Of each range, in a factorial design.")] = None,
    extend: Annotated[
        Path | None, Option(metavar="RUNS.csv", help="Earlier runs, whose gaps the new ones fill.")
    ] = None,
    out: TableOut = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    seed: Seed = 0,
) -> None:
    """Plan runs that fill a space."""
    check_table(out, space, extend)
    deliver(
        emulax.design(
            space,
            count,
            method=method,
            levels=levels,
            extend=_read(extend, sheet, decimal),
            seed=seed,
        ),
        out,
    )


def run(
    design: Annotated[Path, Argument(metavar="DESIGN.csv", help="A row for each run.")],
    command: Command,
    out: Annotated[Path, Option("--out", "-o", metavar="RUNS.csv", help="Added to, if it exists.")],
    outputs: Results = None,
    templates: Templates = None,
    results: ResultFile = None,
    folder: Folder = None,
    jobs: Jobs = 1,
    timeout: Timeout = None,
    retry: Annotated[bool, Option("--retry", help="Run the rows again that failed.")] = False,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Run your solver on each row of a design that is not done yet."""
    check_table(out, design, *templates or (), adding=True)
    options = _solver(outputs, templates, results, folder, jobs, timeout)
    runs = emulax.run(_read(design, sheet, decimal), command, out=out, retry=retry, **options)
    logger.info(
        f"{out} has {len(runs):,} runs, of which {(runs['status'] != 'ok').sum():,} failed."
    )


def suggest(
    model: Model,
    count: Annotated[int, Option("-n", help="The number of runs.")] = 1,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    pending: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Runs that are under way. Repeatable.")
    ] = None,
    space: Space = None,
    out: TableOut = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    seed: Seed = 0,
) -> None:
    """The next runs: to improve the surrogate everywhere, or to find an output's best."""
    check_table(out, model, space, *pending or ())
    goal: dict[str, Any] = {"minimize": minimize, "maximize": maximize, "subject_to": subject_to}
    deliver(
        emulax.suggest(
            model, count, pending=_read(pending, sheet, decimal), space=space, seed=seed, **goal
        ),
        out,
    )


def loop(
    space: SpaceFile,
    command: Command,
    budget: Annotated[int, Option(help="The most runs in all.")],
    runs: Annotated[
        Path, Option(metavar="RUNS.csv", help="Gets each run; the loop resumes from it.")
    ],
    out: Out,
    target: Annotated[
        float | None, Option(help="Stop at this held-out error, as a share of the spread.")
    ] = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    batch: Annotated[int | None, Option(help="Runs between fits.")] = None,
    earlier: Annotated[Path | None, Option(metavar="FILE", help="Runs to start from.")] = None,
    outputs: Results = None,
    templates: Templates = None,
    results: ResultFile = None,
    folder: Folder = None,
    jobs: Jobs = 1,
    timeout: Timeout = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    seed: Seed = 0,
) -> None:
    """Fit, suggest and run in turn, until a target accuracy or the budget."""
    check_table(runs, space, earlier, *templates or (), adding=True)
    check_writable(out, filter(None, [space, earlier, runs, *(templates or ())]))
    options = _solver(outputs, templates, results, folder, jobs, timeout)
    options |= {"minimize": minimize, "maximize": maximize, "subject_to": subject_to}
    options |= {"target": target, "batch": batch, "out": runs, "seed": seed}
    found = emulax.loop(
        space, command, earlier=_read(earlier, sheet, decimal), budget=budget, **options
    )
    found.model.save(out)
    logger.info(f"Saved {out}, fitted to the {len(found.runs):,} runs in {runs}.")
    print_verdicts(found.model)
    if found.best:
        print("\nThe best run")
        print_rows(list(found.best), [list(found.best.values())])
    if not found.reached:
        raise FitError(
            "The budget ran out before the goal was met. Raise it, and the loop goes on."
        )


def _read(paths: Any, sheet: str | None, decimal: str | None) -> Any:
    from emulax.data.readers import read_table

    return read_table(paths, sheet=sheet, decimal=decimal) if paths else None


def _solver(*values: Any) -> dict[str, Any]:
    keys = "outputs", "templates", "results", "folder", "jobs", "timeout"
    return {key: value for key, value in zip(keys, values, strict=True) if value is not None}
