import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import emulax
from emulax.cli.options import Model

logger = logging.getLogger(__name__)


def report(
    model: Model,
    out: Annotated[Path, Option("--out", "-o", metavar="REPORT.html", help="Where to save it.")],
    learning_curve: Annotated[
        bool, Option("--learning-curve", help="Fit again to fewer runs: would more help?")
    ] = False,
) -> None:
    """Write one web page that shows how far to trust a surrogate, and works offline."""
    emulax.report(model, out, learning_curve=learning_curve)
    logger.info(f"Saved {out}.")
