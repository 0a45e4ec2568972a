import logging
from typing import Annotated

from typer import Option

import emulax
from emulax.cli.options import (
    Accept,
    Copies,
    Data,
    Decimal,
    Missing,
    Out,
    Pairs,
    Seed,
    Sheet,
    given_settings,
)
from emulax.cli.printing import print_verdicts
from emulax.storage.atomic import check_writable
from emulax.surrogate.registry import MODEL_NAMES, settings_class, stored_settings

logger = logging.getLogger(__name__)


def _columns(text: str) -> object:
    return Option(metavar="NAMES", help=text)


def fit(
    data: Data,
    out: Out,
    outputs: Annotated[list[str] | None, _columns("What to predict: a,b or 'cp_*'.")] = None,
    inputs: Annotated[list[str] | None, _columns("Default: all others but bookkeeping.")] = None,
    ignore: Annotated[list[str] | None, _columns("Columns to leave unused.")] = None,
    categorical: Annotated[list[str] | None, _columns("Columns whose numbers are labels.")] = None,
    group: Annotated[
        list[str] | None, _columns("Hold out rows together that agree in these.")
    ] = None,
    along: Annotated[list[str] | None, _columns("The abscissa, if outputs are curves.")] = None,
    trajectories: Annotated[
        bool, Option("--trajectories", help="Step along the outputs' second axis.")
    ] = False,
    copies: Copies = None,
    missing: Missing = None,
    accept: Accept = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    model: Annotated[str, Option(metavar="NAME", help=f"{', '.join(MODEL_NAMES)}.")] = "auto",
    members: Annotated[int | None, Option(help="Networks in an ensemble.")] = None,
    pairs: Pairs = None,
    seed: Seed = 0,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Only auto has one by default.")
    ] = None,
) -> None:
    """Fit a surrogate to runs, in a table or as fields, and say how far to trust it."""
    settings = settings_class(model).parse(given_settings(pairs, members))
    check_writable(out, [*data, *filter(None, [copies])])
    surrogate = emulax.fit(
        data,
        outputs=outputs or (),
        inputs=inputs or None,
        ignore=ignore or (),
        categorical=categorical or (),
        group=group or (),
        missing=missing or (),
        accept=accept or (),
        along=along or (),
        trajectories=trajectories,
        copies=copies,
        sheet=sheet,
        decimal=decimal,
        model=model,
        seed=seed,
        time_limit=time_limit,
        **vars(settings),
    )
    surrogate.save(out)
    logger.info(f"Saved {out}: {' + '.join(part.label for part in surrogate.record.parts)}")
    print_verdicts(surrogate)


def settings_help(among: tuple[str, ...] = MODEL_NAMES) -> str:
    """Each setting once, under the models that have it."""
    models: dict[tuple[str, str, str], list[str]] = {}
    for name in among:
        for row in stored_settings(name).described():
            models.setdefault(row, []).append(name)
    sections: dict[str, list[str]] = {}
    for (key, default, text), names in models.items():
        title = "every model" if len(names) == len(among) > 1 else ", ".join(names)
        sections.setdefault(title, []).append(f"  {f'{key}={default}':<20} {text}")
    # \b keeps the lines from being rewrapped.
    return "\n\n".join("\n".join([f"\b\nSettings of {k}:", *v]) for k, v in sections.items())
