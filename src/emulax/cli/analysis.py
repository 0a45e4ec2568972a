"""Ask a surrogate for its best inputs, for what matters, and for its outputs' distributions."""

from typing import Annotated, Any

from typer import Option

import emulax
from emulax.cli.options import (
    Extrapolate,
    Json,
    Level,
    Maximize,
    Minimize,
    Model,
    Seed,
    Space,
    SubjectTo,
    TableOut,
    check_table,
)
from emulax.cli.printing import deliver, print_json, print_rows
from emulax.errors import FitError, printable

_MOST_PAIRS = 5


def optimize(
    model: Model,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    space: Space = None,
    points: Annotated[int, Option(help="The most that a Pareto front has.")] = 30,
    level: Level = 0.9,
    extrapolate: Extrapolate = False,
    as_json: Json = False,
    out: TableOut = None,
    seed: Seed = 0,
) -> None:
    """The best inputs that the surrogate can vouch for; a Pareto front for several objectives."""
    check_table(out, model, space)
    options: dict[str, Any] = {
        "space": space,
        "level": level,
        "extrapolate": extrapolate,
        "seed": seed,
    }
    best = emulax.optimize(
        model, minimize=minimize, maximize=maximize, subject_to=subject_to, points=points, **options
    )
    if out:
        deliver(best, out)
    if as_json:
        facts = {str(key): value for key, value in best.attrs.items()}
        print_json({"points": best.to_dict("records"), "level": level} | facts)
    elif len(best) == 1:
        print_rows(("", "best"), best.to_dict("records")[0].items())
    elif not out:
        deliver(best, None)


def sensitivity(
    model: Model,
    space: Space = None,
    level: Level = 0.9,
    extrapolate: Extrapolate = False,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """The share of each output's variance that each input explains (Sobol indices)."""
    found = emulax.sensitivity(model, space=space, level=level, extrapolate=extrapolate, seed=seed)
    if as_json:
        print_json(found)
        return

    def shown(value: float, ends: list[float]) -> str:
        return "{:.3f} ({:.3f} to {:.3f})".format(value, *ends)

    for output, own in found["outputs"].items():
        ends, order = own["intervals"], sorted(own["total"], key=own["total"].get, reverse=True)
        print(f"{printable(output)}, with {100 * level:g}% intervals")
        rows = [[x, *(shown(own[k][x], ends[k][x]) for k in ("first", "total"))] for x in order]
        pairs = sorted((-v, a, b) for a, each in own["pairs"].items() for b, v in each.items())
        rows += [
            [f"{a} with {b}", shown(-value, ends["pairs"][a][b]), ""]
            for value, a, b in pairs[:_MOST_PAIRS]
            if -value >= 0.005
        ]
        print_rows(("input", "alone", "in total"), rows)
        print()


def propagate(
    model: Model,
    space: Space = None,
    quantiles: Annotated[
        list[float] | None, Option("--quantile", help="Repeatable. Default: 0.05, 0.5 and 0.95.")
    ] = None,
    exceed: Annotated[
        list[str] | None, Option(metavar="EVENT", help='Such as "stress > 300". Repeatable.')
    ] = None,
    level: Level = 0.9,
    extrapolate: Extrapolate = False,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """From the inputs' distributions to the outputs' quantiles and the chances of events."""
    options: dict[str, Any] = {"quantiles": quantiles} if quantiles else {}
    found = emulax.propagate(
        model,
        space=space,
        exceed=exceed,
        level=level,
        extrapolate=extrapolate,
        seed=seed,
        **options,
    )
    figures = [
        (name, key, each)
        for name, own in found["outputs"].items()
        for key, each in (
            {"mean": own["mean"], "std": own["std"]}
            | {f"quantile {k}": v for k, v in own["quantiles"].items()}
        ).items()
    ]
    figures += [(text, "probability", each) for text, each in found["events"].items()]
    if as_json:
        print_json(found)
    else:
        rows = ([name, key, *_figure(key, each)] for name, key, each in figures)
        print_rows(("", "", "value", f"{100 * level:g}% from", "to"), rows)
    if any(each["value"] is None for *_, each in figures):
        raise FitError("Some figures are withheld.")


def _figure(key: str, figure: dict[str, Any]) -> list[Any]:
    value, lower, upper = (figure[each] for each in ("value", "lower", "upper"))
    if value is None or not isinstance(value, float | int):
        return ["withheld" if value is None else "a field: see --json", "", ""]
    return [f"below {upper:.2g}" if key == "probability" and value == 0 else value, lower, upper]
