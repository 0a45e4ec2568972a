import emulax
from emulax.cli.options import (
    Accept,
    Copies,
    Data,
    Decimal,
    Json,
    Level,
    Missing,
    Model,
    Sheet,
    given_copies,
)
from emulax.cli.printing import print_json, print_scores


def evaluate(
    model: Model,
    data: Data,
    level: Level = 0.9,
    as_json: Json = False,
    missing: Missing = None,
    accept: Accept = None,
    copies: Copies = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Score a surrogate on runs whose results are known."""
    surrogate = emulax.load(model)
    scores = surrogate.evaluate(
        data,
        level=level,
        missing=missing or (),
        accept=accept or (),
        sheet=sheet,
        decimal=decimal,
        **given_copies(copies, surrogate.kind),
    )
    if as_json:
        print_json({"outputs": scores})
    else:
        print_scores(scores)
