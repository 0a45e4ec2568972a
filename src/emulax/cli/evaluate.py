from typing import Annotated, Any

from typer import Option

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
    with_members: Annotated[bool, Option("--members", help="Score each member too.")] = False,
    copies: Copies = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Score a surrogate on runs whose results are known."""
    surrogate = emulax.load(model)
    options: dict[str, Any] = {"level": level, "missing": missing or (), "accept": accept or ()}
    options |= {"sheet": sheet, "decimal": decimal} | given_copies(copies, surrogate.kind)
    members = surrogate.each_member() if with_members else []
    scores, *others = [each.evaluate(data, **options) for each in (surrogate, *members)]
    if as_json:
        print_json({"outputs": scores} | ({"members": others} if others else {}))
    else:
        own = {f"{k}, member {i}": v for i, each in enumerate(others) for k, v in each.items()}
        print_scores(own | scores, matrices=scores)
