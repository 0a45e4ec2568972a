import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import emulax
from emulax.cli.options import Accept, Data, Decimal, Missing, Sheet
from emulax.cli.printing import print_verdicts
from emulax.errors import InputError
from emulax.storage.atomic import check_writable
from emulax.surrogate.registry import MODEL_NAMES, settings_class

logger = logging.getLogger(__name__)


def _columns(text: str) -> object:
    return Option(metavar="NAMES", help=text)


def fit(
    data: Data,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL.emx", help="Where to save it.")],
    outputs: Annotated[list[str] | None, _columns("What to predict: a,b or 'cp_*'.")] = None,
    inputs: Annotated[list[str] | None, _columns("Default: all others but bookkeeping.")] = None,
    ignore: Annotated[list[str] | None, _columns("Columns to leave unused.")] = None,
    categorical: Annotated[list[str] | None, _columns("Inputs whose numbers are labels.")] = None,
    group: Annotated[
        list[str] | None, _columns("Hold out rows together that agree in these.")
    ] = None,
    along: Annotated[list[str] | None, _columns("The abscissa, if outputs are curves.")] = None,
    trajectories: Annotated[
        bool, Option("--trajectories", help="Step along the outputs' second axis.")
    ] = False,
    missing: Missing = None,
    accept: Accept = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    model: Annotated[str, Option(metavar="NAME", help=f"{', '.join(MODEL_NAMES)}.")] = "auto",
    members: Annotated[int | None, Option(help="Networks in an ensemble.")] = None,
    pairs: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; see below.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Only auto has one by default.")
    ] = None,
) -> None:
    """Fit a surrogate to runs, in a table or as fields, and say how far to trust it."""
    given: dict[str, object] = {} if members is None else {"members": members}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals or key in given:
            raise InputError(f"--set takes each setting once, as key=value, and got {pair!r}.")
        given[key] = value
    settings = settings_class(model).parse(given)
    check_writable(out, data)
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


def settings_help() -> str:
    """Each setting once, under the models that have it."""
    models: dict[tuple[str, str, str], list[str]] = {}
    for name in MODEL_NAMES:
        for row in settings_class(name).described():
            models.setdefault(row, []).append(name)
    sections: dict[str, list[str]] = {}
    for (key, default, text), names in models.items():
        title = "every model" if len(names) == len(MODEL_NAMES) else ", ".join(names)
        sections.setdefault(title, []).append(f"  {f'{key}={default}':<20} {text}")
    # \b keeps the lines from being rewrapped.
    return "\n\n".join("\n".join([f"\b\nSettings of {k}:", *v]) for k, v in sections.items())
