import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import emulax
from emulax.cli.options import Out, Pairs, Seed, given_settings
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
) -> None:
    """Solve equations from their text, and say how well."""
    settings = PINNSettings.parse(given_settings(pairs, members))
    check_writable(out, filter(None, [problem, data]))
    try:
        surrogate = emulax.solve(
            problem, data=data, seed=seed, time_limit=time_limit, **vars(settings)
        )
    except FitError as error:
        if attempt := getattr(error, "surrogate", None):
            print_solution(attempt.residuals, attempt.estimates)
            if not out.exists():  # a failure never replaces an earlier solution
                attempt.save(out)
                logger.info(f"Saved the attempt as {out}.")
        raise
    surrogate.save(out)
    logger.info(f"Saved {out}.")
    print_solution(surrogate.residuals, surrogate.estimates)
    print(printable(surrogate.verdict[surrogate.outputs[0]].text))
