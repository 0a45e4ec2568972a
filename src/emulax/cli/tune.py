from pathlib import Path
from typing import Annotated

from typer import Option

import emulax
from emulax.cli import options
from emulax.cli.printing import print_json, print_scores, print_verdicts, printable
from emulax.storage.atomic import check_writable
from emulax.surrogate.registry import settings_class


def tune(
    data: options.Data,
    out: options.Out,
    model: Annotated[str, Option(metavar="NAME", help="Whose settings to search.")],
    outputs: options.Outputs = None,
    search: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUES", help="width=16..128, or kernel=rbf,matern52. Repeatable."),
    ] = None,
    trials: Annotated[int, Option(help="In all. A stopped search goes on where it was.")] = 20,
    inputs: options.Inputs = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    group: options.Group = None,
    missing: options.Missing = None,
    accept: options.Accept = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    pairs: options.Pairs = None,
    seed: options.Seed = 0,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Of each fit.")] = None,
    log: options.Log = None,
    as_json: options.Json = False,
) -> None:
    """Search a model's settings, and score the best on runs that the search never saw."""
    check_writable(out, data)
    fixed = options.given_settings(pairs, None)
    settings_class(model).parse(fixed)
    tuned = emulax.tune(
        data,
        outputs=outputs or (),
        model=model,
        search=options.given_settings(search, None),
        trials=trials,
        study=Path(f"{out}.study"),
        seed=seed,
        inputs=inputs or None,
        ignore=ignore or (),
        categorical=categorical or (),
        group=group or (),
        missing=missing or (),
        accept=accept or (),
        sheet=sheet,
        decimal=decimal,
        time_limit=time_limit,
        log=log,
        **fixed,
    )
    tuned.surrogate.save(out)
    if as_json:
        print_json({"settings": tuned.settings, "outputs": tuned.test, "trials": tuned.trials})
        return
    print(printable("Best: " + " ".join(f"--set {k}={v}" for k, v in tuned.settings.items())))
    print("On runs that the search never saw:")
    print_scores(tuned.test)
    print_verdicts(tuned.surrogate)
