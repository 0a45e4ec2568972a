import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import emulax
from emulax.cli.options import (
    Copies,
    Decimal,
    Level,
    MaybeData,
    Model,
    Sheet,
    check_table,
    given_copies,
)
from emulax.cli.printing import deliver
from emulax.errors import InputError, listed

if TYPE_CHECKING:
    from emulax.data.table import Table

logger = logging.getLogger(__name__)

MOST_DRAWN = 10**8


def predict(
    model: Model,
    data: MaybeData = None,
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
    samples: Annotated[
        int | None, Option(metavar="N", help="Write N draws of each row, not a summary.")
    ] = None,
    seed: Annotated[int, Option(help="Of the draws.")] = 0,
    copies: Copies = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Predict each output's mean, std and interval, or its class and probabilities."""
    surrogate = emulax.load(model)
    if (samples is not None and samples < 1) or seed < 0:
        raise InputError("--samples must be at least 1, and --seed at least 0.")
    if not data and surrogate.inputs:
        raise InputError(f"Give a file with the inputs: {listed(surrogate.inputs)}.")
    check_table(out, model, *data or (), copies, suffixes=surrogate.suffixes)
    rollout: dict[str, Any] = {} if steps is None else {"steps": steps}
    band: dict[str, Any] = {"simultaneous": True} if simultaneous else {}
    if (rollout or band) and surrogate.kind != "fields":
        raise InputError("--steps and --simultaneous are for models of fields.")
    own = rollout | given_copies(copies, surrogate.kind)
    prediction = surrogate.predict(data or None, sheet=sheet, decimal=decimal, **own)
    if samples:
        deliver(_draws(prediction, samples, seed), out)
    elif out:
        prediction.save(out, level, **band)
    else:
        deliver(prediction.to_table(level, **band), None)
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
    if surrogate.inputs:
        logger.info(f"{outside:,} of {runs} are outside {known}.")
    if weak := [name for name, verdict in surrogate.verdict.items() if verdict.trust == "none"]:
        logger.warning(f"Do not trust {listed(map(repr, weak))}: see `emulax inspect`.")


def _draws(prediction: "emulax.Prediction", count: int, seed: int) -> "Table":
    from emulax.surrogate.rows import RowPrediction

    if not isinstance(prediction, RowPrediction):
        raise InputError("--samples writes a table. Draw fields in Python, with `sample`.")
    if (values := count * len(prediction) * len(prediction.outputs)) > MOST_DRAWN:
        raise InputError(f"That would be {values:,} draws, and the limit is {MOST_DRAWN:,}.")
    return prediction.sample_table(count, seed=seed)
