"""The values of each setting that tuning tries."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from emulax.errors import InputError
from emulax.surrogate import registry


class Axis(NamedTuple):
    """Choices, or the two ends of a range."""

    values: list
    is_range: bool

    def suggested(self, trial: Any, name: str) -> Any:
        if not self.is_range:
            return trial.suggest_categorical(name, self.values)
        low, high = self.values
        suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
        return suggest(name, low, high, log=low > 0 and high >= 8 * low)


def space_of(model: str, given: Mapping[str, Any], fixed: Mapping[str, Any]) -> dict[str, Axis]:
    """A range is "low..high" or a tuple, and choices are "a,b" or a list."""
    kind = registry.settings_class(model)
    usual = {name: text for name, text in kind.usual_search.items() if name not in fixed}
    if not (wanted := given or usual):
        raise InputError(
            f"Say which settings of {model} to tune, with --search, or name a --model."
        )
    space = {}
    for name, values in wanted.items():
        is_range = isinstance(values, tuple) or (isinstance(values, str) and ".." in values)
        values = values.split(".." if is_range else ",") if isinstance(values, str) else values
        checked = [kind.parse({**fixed, name: value}) for value in values]
        name = name.strip().lower().replace("-", "_")
        values = [getattr(each, name) for each in checked]
        numbers = all(type(value) in (int, float) for value in values)
        if len(values) < 2 or (
            is_range and not (numbers and len(values) == 2 and values[0] < values[1])
        ):
            raise InputError(f"Search {name} as LOW..HIGH, or among two or more choices, as A,B.")
        space[name] = Axis(values, is_range)
    return space


def combinations(space: Mapping[str, Axis]) -> float:
    return math.prod(math.inf if each.is_range else len(each.values) for each in space.values())
