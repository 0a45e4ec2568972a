import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import emulax
from emulax.cli.options import Data, Decimal, Level, Model, Sheet
from emulax.errors import listed
from emulax.storage.atomic import check_writable

logger = logging.getLogger(__name__)


def predict(
    model: Model,
    data: Data,
    level: Level = 0.9,
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="A .csv, .tsv or .parquet file. Default: standard output."),
    ] = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Add each output's mean, std and interval to a table of inputs."""
    from emulax.data import writers

    if out:
        writers.check_suffix(out)
        check_writable(out, [model, *data])
    surrogate = emulax.load(model)
    prediction = surrogate.predict(data, sheet=sheet, decimal=decimal)
    table = prediction.to_table(level)
    if out:
        writers.write_table(table, out)
    else:
        sys.stdout.flush()
        writers.write_text(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    if empty := (~prediction.complete).sum():
        logger.warning(f"{empty:,} of {len(table):,} rows lack an input, and have no prediction.")
    outside = (prediction.complete & ~prediction.in_range).sum()
    logger.info(f"{outside:,} of {len(table):,} rows are outside what the training runs cover.")
    if weak := [name for name, verdict in surrogate.verdict.items() if verdict.trust == "none"]:
        logger.warning(f"Do not trust {listed(map(repr, weak))}: the fit learned nothing.")
