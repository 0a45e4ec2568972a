import logging
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import emulax
from emulax.cli.options import Copies, Data, Decimal, Level, Model, Sheet, given_copies
from emulax.errors import InputError, listed
from emulax.storage.atomic import check_writable

logger = logging.getLogger(__name__)


def predict(
    model: Model,
    data: Data,
    level: Level = 0.9,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            help=".csv, .tsv or .parquet; for fields also .npz, .h5 or .vtu. Default: print it.",
        ),
    ] = None,
    steps: Annotated[int | None, Option(help="Time steps to roll a trajectory out.")] = None,
    simultaneous: Annotated[
        bool, Option("--simultaneous", help="Bands that hold whole fields, not single points.")
    ] = False,
    copies: Copies = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Predict each output's mean, std and interval, or its class and probabilities."""
    from emulax.data import writers

    surrogate = emulax.load(model)
    if out:
        writers.check_suffix(out, surrogate.suffixes)
        check_writable(out, [model, *data, *filter(None, [copies])])
    rollout: dict[str, Any] = {} if steps is None else {"steps": steps}
    band: dict[str, Any] = {"simultaneous": True} if simultaneous else {}
    if (rollout or band) and surrogate.kind != "fields":
        raise InputError("--steps and --simultaneous are for models of fields.")
    own = rollout | given_copies(copies, surrogate.kind)
    prediction = surrogate.predict(data, sheet=sheet, decimal=decimal, **own)
    if out:
        prediction.save(out, level, **band)
    else:
        table = prediction.to_table(level, **band)
        sys.stdout.flush()
        writers.write_text(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    runs = f"{len(prediction):,} {'runs' if surrogate.kind == 'fields' else 'rows'}"
    if any(each.kind == "field" for each in surrogate.schema.outputs):
        held = "whole fields" if simultaneous else "points (--simultaneous: of whole fields)"
        logger.info(f"The bands should hold {100 * level:g}% of {held}.")
    if empty := (~prediction.complete).sum():
        logger.warning(f"{empty:,} of {runs} lack an input, and have no prediction.")
    outside = (prediction.complete & ~prediction.in_range).sum()
    known = (
        "the domain, and empty" if surrogate.kind == "solution" else "what the training runs cover"
    )
    logger.info(f"{outside:,} of {runs} are outside {known}.")
    if weak := [name for name, verdict in surrogate.verdict.items() if verdict.trust == "none"]:
        logger.warning(f"Do not trust {listed(map(repr, weak))}: see `emulax inspect`.")
