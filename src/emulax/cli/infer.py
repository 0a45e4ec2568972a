from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import emulax
from emulax.cli.options import (
    Decimal,
    Extrapolate,
    Json,
    Level,
    Model,
    Seed,
    Sheet,
    Space,
    check_table,
)
from emulax.cli.printing import deliver, print_json, print_rows
from emulax.errors import InputError, listed


def _sizes(text: str) -> Any:
    return Option(metavar="OUTPUT=STD", help=f"{text} Repeatable.")


def infer(
    model: Model,
    observed: Annotated[
        str, Argument(metavar="OBSERVED.csv", help="Measured outputs, and any known inputs.")
    ],
    noise: Annotated[list[str] | None, _sizes("Such as a=0.1 or a=5%. Default: unknown.")] = None,
    correlation: Annotated[
        list[str] | None,
        Option(metavar="R|NAME=LENGTH", help="Of an output's noise among its readings."),
    ] = None,
    discrepancy: Annotated[list[str] | None, _sizes("Of the simulator itself, or unknown.")] = None,
    method: Annotated[str, Option(help="auto, nuts, smc, flow, or match (history).")] = "auto",
    samples: Annotated[int, Option(metavar="N")] = 2000,
    space: Space = None,
    level: Level = 0.9,
    extrapolate: Extrapolate = False,
    as_json: Json = False,
    out: Annotated[Path | None, Option("--out", "-o", metavar="SAMPLES.csv")] = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    seed: Seed = 0,
) -> None:
    """The inputs that could have produced some measurements, as samples of their posterior."""
    from emulax.surrogate.scores import check_level

    check_level(level)
    check_table(out, model, Path(observed), space)
    lengths = _pairs(correlation, "--correlation")
    found = emulax.infer(
        model,
        observed,
        noise=_pairs(noise, "--noise"),
        correlation=lengths.get("*", lengths) or None,
        discrepancy=_pairs(discrepancy, "--discrepancy"),
        method=method,
        samples=samples,
        space=space,
        extrapolate=extrapolate,
        sheet=sheet,
        decimal=decimal,
        seed=seed,
    )
    summary = found.summary(level)
    if out and len(found.samples):
        deliver(found.samples, out)
    if as_json:
        facts = {"unidentified": found.unidentified, "problem": found.problem, "level": level}
        print_json({"inputs": summary, **facts, **found.diagnostics})
    else:
        rows = (
            [name, listed(f"{k} {v:.0%}" for k, v in own["shares"].items()), "", "", ""]
            if "shares" in own
            else [name, *own.values()]
            for name, own in summary.items()
        )
        print_rows(("", "mean", "std", f"{100 * level:g}% from", "to"), rows)
        shown = {k: v for k, v in found.diagnostics.items() if k != "distrusted"}
        print()
        print_rows(list(shown), [list(shown.values())])
    if found.problem:
        raise Exit(1)


def _pairs(given: list[str] | None, option: str) -> dict[str, Any]:
    """A value without a name is for all."""
    pairs = {(name or "*"): value for name, _, value in (t.rpartition("=") for t in given or ())}
    if len(pairs) < len(given or ()):
        raise InputError(f"{option} takes each name once.")
    return pairs
