"""Run a command or a Python function on each row of a design."""

import inspect
import itertools
import logging
import os
import queue
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from emulax.data import cells
from emulax.data.readers import read_table
from emulax.errors import FitError, InputError, listed
from emulax.studies.arguments import counted, texts
from emulax.studies.running.command import Command
from emulax.studies.running.ledger import OWN_COLUMNS, Ledger, Row, opened, rows_of
from emulax.studies.running.results import RunFailed, named

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

Solver: TypeAlias = str | Sequence[str] | Callable[..., Any]
Place: TypeAlias = str | os.PathLike[str]


def run(
    design: Any, solver: Solver, *, out: Place | None = None, retry: bool = False, **options: Any
) -> "pd.DataFrame":
    """Run each row of the design that `out` does not hold yet. Returns all its runs.

    Args:
        solver: A command such as "solver {x} {y}", or a function of the inputs.
        out: A table that gets each result at once.
        retry: Run the rows again that failed before.
        options: Those of `Runner`.
    """
    import pandas as pd

    table = read_table(design)
    wanted = [{k: v for k, v in row.items() if k not in OWN_COLUMNS} for row in rows_of(table)]
    for place, row in enumerate(wanted):
        if empty := [name for name, cell in row.items() if cells.label(cell) is None]:
            raise InputError(f"{table.source}, {table.where(place)}: {empty[0]!r} has no value.")
    runner = Runner(solver, list(wanted[0]), out, **options)
    with opened(runner.out, runner.inputs) as ledger:
        left = ledger.missing(wanted, retry)
        if done := len(wanted) - len(left):
            logger.info(f"{done:,} of {len(wanted):,} runs are already in {out}.")
        runner(left, ledger, retry)
        return pd.DataFrame(ledger.table().columns)


class Runner:
    def __init__(
        self,
        solver: Solver,
        inputs: list[str],
        out: Place | None,
        *,
        outputs: str | Iterable[str] = (),
        templates: Place | Iterable[Place] = (),
        results: str | None = None,
        folder: Place | None = None,
        jobs: int = 1,
        timeout: float | None = None,
    ) -> None:
        """
        Args:
            outputs: The results to keep, or the names of bare numbers. By default all.
            templates: Files to copy into each run's folder, with {name} filled in.
            results: The file in which a command leaves them. By default, its standard output.
            folder: For the runs' folders. By default named after `out`.
            jobs: Runs at a time.
            timeout: Seconds, after which a command is killed.
        """
        self.inputs, self.out = inputs, None if out is None else Path(out)
        self.outputs = [n.strip() for text in texts(outputs) for n in text.split(",") if n.strip()]
        self.jobs, self._command = counted(jobs, "jobs", 4096), None
        if taken := [name for name in (*inputs, *self.outputs) if name in OWN_COLUMNS]:
            raise InputError(
                f"The table of runs has a column {taken[0]!r} of its own. Rename yours."
            )
        if both := set(inputs) & set(self.outputs):
            raise InputError(f"{listed(map(repr, both))} cannot be both an input and an output.")
        if timeout is not None and not 0 < timeout < 1e9:
            raise InputError(f"The timeout must be a positive number of seconds, not {timeout}.")
        if not callable(solver):
            folder = Path(folder or f"{out or 'emulax'}.runs")
            files = [templates] if isinstance(templates, str | os.PathLike) else templates
            own = folder, [Path(each) for each in files], results, timeout
            self._solve = self._command = Command(solver, inputs, self.outputs, *own)
        elif templates or results or folder or timeout:
            raise InputError("templates, results, folder and timeout are for a command.")
        else:
            self._solve = _of_function(solver, inputs, self.outputs)

    def _finished(self, number: int, row: Row) -> Row:
        try:
            results, status = self._solve(number, row), "ok"
        except RunFailed as failure:
            results, status = {}, f"failed: {' '.join(str(failure).split())[:200]}"
        # A solver's own status may report a failure, so it is kept under a name that fit knows.
        results = {f"solver {k}" if k in OWN_COLUMNS else k: v for k, v in results.items()}
        own = {"run": number, **row, "status": status}
        return own | {name: value for name, value in results.items() if name not in own}

    def _in_turn(self, rows: Iterable[tuple[int, Row]], record: Callable) -> None:
        """In this thread, where Ctrl-C reaches it. Runs that are quicker than a write share one."""
        finished, due = [], 0.0
        try:
            for each in rows:
                finished.append(self._finished(*each))
                if (start := time.monotonic()) >= due:
                    ready, finished = finished, []
                    record(ready)
                    due = 2 * time.monotonic() - start
        finally:
            if finished:
                record(finished)

    def _together(self, rows: Iterable[tuple[int, Row]], record: Callable) -> None:
        ready, left = queue.SimpleQueue(), 0
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                for each in rows:
                    pool.submit(self._finished, *each).add_done_callback(ready.put)
                    left += 1
                while left:
                    # All that ended during the last write share the next.
                    ended = [ready.get(), *(ready.get() for _ in range(ready.qsize()))]
                    record([each.result() for each in ended if not each.exception()])
                    left -= len([each.result() for each in ended])  # raises what a run did
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                if self._command:
                    self._command.stop()
                raise

    def __call__(self, rows: list[Row], ledger: Ledger, retry: bool = False) -> None:
        command, seen = self._command, []
        if command:  # a retry is for a solver that was mended
            command.claim(fresh=retry or all(row["status"] != "ok" for row in ledger.rows))
        numbers = itertools.count(ledger.last_number + 1)
        unused = (each for each in numbers if not (command and command.place(each).exists()))

        def record(finished: list[Row]) -> None:
            ledger.add(finished, retry)
            for row in finished:
                seen.append(row)
                if command or row["status"] != "ok":
                    logger.info(
                        f"Run {row['run']}, {len(seen):,} of {len(rows):,}: {row['status']}"
                    )

        numbered = zip(unused, rows, strict=False)
        (self._in_turn if command is None and self.jobs == 1 else self._together)(numbered, record)
        if failed := [row for row in seen if row["status"] != "ok"]:
            first = failed[0]
            see = f" See {command.place(first['run'])}." if command else ""
            text = f"{len(failed):,} of {len(rows):,} runs failed. "
            text += f"Run {first['run']} {first['status']}.{see}"
            if all(row["status"] != "ok" for row in ledger.rows):
                raise FitError(text + " Once that is mended, add --retry." * bool(self.out))
            logger.warning(text)


def _of_function(function: Callable, inputs: list[str], outputs: list[str]) -> Callable:
    """It gets the inputs as keywords if it takes those, and else as one dict."""
    try:
        by_keyword = bool(inspect.signature(function).bind(**dict.fromkeys(inputs)))
    except TypeError:
        by_keyword = False

    def solve(number: int, row: Row) -> Row:
        try:
            results = function(**row) if by_keyword else function(dict(row))
        except Exception as error:
            raise RunFailed(f"{type(error).__name__}: {error}") from error
        return named(results, outputs)

    return solve
