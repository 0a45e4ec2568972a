import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import emulax
from emulax.cli import hosts
from emulax.cli.options import (
    CheckpointSeconds,
    Log,
    Out,
    Pairs,
    Resume,
    Seed,
    checkpoint_folder,
    given_settings,
)
from emulax.cli.printing import print_solution, printable
from emulax.errors import FitError
from emulax.settings.solvers import PINNSettings
from emulax.storage.atomic import check_writable

logger = logging.getLogger(__name__)


def solve(
    problem: Annotated[Path, Argument(metavar="PROBLEM.toml", help="Equations and conditions.")],
    out: Out,
    data: Annotated[Path | None, Option(metavar="TABLE", help="Measurements to fit.")] = None,
    members: Annotated[int | None, Option(help="Independent solves, for a spread.")] = None,
    pairs: Pairs = None,
    seed: Seed = 0,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Default: about 240.")
    ] = None,
    resume: Resume = False,
    checkpoint_seconds: CheckpointSeconds = 60.0,
    log: Log = None,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
    slurm: hosts.Slurm = False,
) -> None:
    """Solve equations from their text, and say how well."""
    from emulax.training.checkpoints import discard

    settings = PINNSettings.parse(given_settings(pairs, members))
    inputs = [problem, *filter(None, [data])]
    if first := hosts.joined(coordinator, processes, process_id, slurm):
        check_writable(out, inputs)
    folder = checkpoint_folder(out, inputs)
    try:
        surrogate = emulax.solve(
            problem,
            data=data,
            seed=seed,
            time_limit=time_limit,
            progress=first,
            checkpoints=folder,
            checkpoint_seconds=checkpoint_seconds,
            resume=resume,
            log=log,
            **vars(settings),
        )
    except FitError as error:
        if first and (attempt := getattr(error, "surrogate", None)):
            print_solution(attempt.residuals, attempt.estimates)
            if not out.exists():  # a failure never replaces an earlier solution
                attempt.save(out)
                logger.info(f"Saved the attempt as {out}.")
            discard(folder)
        raise
    if not first:
        return
    surrogate.save(out)
    discard(folder)
    logger.info(f"Saved {out}.")
    print_solution(surrogate.residuals, surrogate.estimates)
    print(printable(surrogate.verdict[surrogate.outputs[0]].text))
