"""Give every column one name, and a unit where it states one."""

from collections import Counter
from collections.abc import Iterable

from emulax.data.names import split_unit
from emulax.errors import InputError


def unique_names(header: list[str], source: str) -> list[str]:
    """The header, with column_1 and so on where it is blank."""
    if not header:
        raise InputError(f"There are no columns in {source}.")
    counts = Counter(header)
    for name, count in counts.items():
        if name and count > 1:
            first, second, *_ = (i for i, other in enumerate(header, 1) if other == name)
            raise InputError(
                f"Columns {first} and {second} of {source} have the same name, {name!r}. "
                "Rename or remove one."
            )
    names = []
    for position, name in enumerate(header, 1):
        if not name:
            name = f"column_{position}"
            while name in counts:
                name += "_"
        names.append(name)
    return names


def units_in(names: Iterable[str]) -> dict[str, str]:
    return {name: unit for name in names if name[-1] in "])" and (unit := split_unit(name)[1])}
