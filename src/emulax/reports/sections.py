"""What a report consists of."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from emulax.data.names import with_unit

MOST_OUTPUTS = 4
"""That get figures of their own."""


class Panel(NamedTuple):
    name: str
    caption: str
    figure: Figure


class Listing(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Section(NamedTuple):
    title: str
    text: str
    panels: Sequence[Panel] = ()
    listings: Sequence[Listing] = ()


def titled(variable: Any) -> str:
    return with_unit(variable.name, variable.unit)


def shown(model: Any) -> dict[int, Any]:
    """By position: all of a few outputs, or else the worst."""
    names = model.worst_first()[:MOST_OUTPUTS]
    return {i: each for i, each in enumerate(model.schema.outputs) if each.name in names}
