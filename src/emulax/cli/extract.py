from typing import Annotated

from typer import Option

import emulax
from emulax.cli.options import Model, Out
from emulax.cli.printing import print_verdicts
from emulax.errors import InputError
from emulax.storage.atomic import check_writable


def extract(
    model: Model,
    out: Out,
    members: Annotated[str, Option(metavar="0,2", help="Their numbers, counted from 0.")],
) -> None:
    """Save some members of an ensemble as a model of their own."""
    check_writable(out, [model])
    if not all(each.strip().isdecimal() and len(each) < 9 for each in members.split(",")):
        raise InputError(f"--members takes numbers such as 0,2, not {members!r}.")
    subset = emulax.load(model).subset(map(int, members.split(",")))
    subset.save(out)
    print_verdicts(subset)
