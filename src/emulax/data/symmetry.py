"""Declared symmetries of a table's inputs: sign flips, exchanges and periods."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import equinox as eqx
import numpy as np

from emulax.data import names
from emulax.data.encoders import Scaler, input_scaler
from emulax.data.schema import Variable
from emulax.data.values import Values, namespace
from emulax.errors import InputError, suggestion

MOST_ELEMENTS = 24
_RULE = re.compile(r"\s*(flip|swap|period)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
_BETWEEN = re.compile(r"(?<=\))\s*[;,+]\s*(?=\w+\s*\(|$)")
_PERIOD = re.compile(r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)?\s*\*?\s*(pi)?", re.IGNORECASE)
_FORMS = "flip(a), flip(a, b), swap(a, b), swap(x1 & y1, x2 & y2) or period(a, 360)"

Element = tuple[int, ...]
"""For each input, the one that takes its place, counted from 1, and negative if it is flipped."""


@dataclass(frozen=True)
class Symmetry:
    """As an augmentation, it gives each row's images under the flips and exchanges."""

    text: str
    """With the inputs named by position: #0, #1, ..."""
    elements: tuple[Element, ...]
    periods: tuple[float, ...]
    """By input; 0 for none."""

    @classmethod
    def by_position(cls, text: str | None, inputs: int) -> Self:
        return cls.parse(text, [Variable(f"#{place}") for place in range(inputs)])

    @classmethod
    def parse(cls, text: str | None, inputs: Sequence[Variable]) -> Self:
        known = [each.name for each in inputs]

        def column(name: str) -> int:
            if (found := names.find(name.strip(), known)) is None:
                hint = suggestion(name.strip(), known)
                raise InputError(f"The symmetry names {name.strip()!r}, which is no input. {hint}")
            if inputs[known.index(found)].kind == "category":
                raise InputError(f"{found!r} is a category, and a symmetry is of numbers.")
            return known.index(found)

        same, periods = np.arange(1, len(known) + 1), np.zeros(len(known))
        generators, rules = [], []
        for rule in filter(str.strip, _BETWEEN.split(text or "")):
            match = _RULE.fullmatch(rule)
            kind, parts = (match[1].lower(), match[2].split(",")) if match else ("", [])
            period = _period(parts.pop()) if kind == "period" and len(parts) > 1 else 0
            sets = [[column(name) for name in part.split("&")] for part in parts]
            flat = [place for each in sets for place in each]
            even = len(set(map(len, sets))) == 1 and len(set(flat)) == len(flat)
            if kind == "period" and period:
                periods[flat] = period
            elif kind == "flip":
                generators.append(np.where(np.isin(same - 1, flat), -same, same))
            elif kind == "swap" and len(sets) > 1 and even:
                for other in sets[1:]:
                    generators.append(swapped := same.copy())
                    swapped[sets[0] + other] = same[other + sets[0]]
            else:
                raise InputError(f"Cannot read the symmetry {rule.strip()!r}. Write {_FORMS}.")
            shown = [" & ".join(f"#{place}" for place in each) for each in sets]
            rules.append(f"{kind}({', '.join(shown + [repr(period)] * bool(period))})")
        if any((periods[np.abs(each) - 1] != periods).any() for each in generators):
            raise InputError("Inputs that are swapped must have the same period.")
        return cls("; ".join(rules), _group(same, generators), tuple(periods.tolist()))

    def __call__(self, x: Values) -> Values:
        elements = np.array(self.elements)
        return x[:, np.abs(elements) - 1] * np.sign(elements)

    @functools.cached_property
    def angles(self) -> np.ndarray:
        return np.flatnonzero(self.periods)

    def fold(self, x: Values) -> Values:
        """The one row that stands for all that are equivalent, so that all get the same answer."""
        xp, periods = namespace(x), np.array(self.periods)
        if len(self.angles):
            x = x - periods * xp.floor(x / np.where(periods > 0, periods, 1) + 0.5)
        if len(self.elements) == 1:
            return x
        images, best = self(x), x
        moved = np.ptp(self.elements, axis=0) > 0
        ranks = moved * 0.5 ** np.cumsum(moved)  # each input outweighs all that follow
        for image in (images[:, place] for place in range(1, len(self.elements))):
            best = xp.where((xp.sign(image - best) @ ranks)[:, None] > 0, image, best)
        return best

    def scaler(self, x: np.ndarray, levels: tuple[int, ...]) -> Scaler:
        """One under which flips and exchanges stay what they are, and periods become 2 pi."""
        if not self.text:
            return input_scaler(x, levels)
        scaler = input_scaler(self(x[:: 1 + len(x) // 20_000]).reshape(-1, len(levels)), levels)
        periods = np.array(self.periods)

        def parts(each: Scaler) -> tuple:
            return each.power, each.centre, each.scale

        fixed = zip((1, 0, periods / (2 * np.pi)), parts(scaler), strict=True)
        return eqx.tree_at(parts, scaler, [np.where(periods > 0, *pair) for pair in fixed])


def _period(text: str) -> float:
    match = _PERIOD.fullmatch(text.strip())
    value = float(match[1] or 1) * (math.pi if match[2] else 1) if match and match[0] else 0
    return value if math.isfinite(value) else 0


def _group(same: np.ndarray, generators: list[np.ndarray]) -> tuple[Element, ...]:
    elements = [tuple(same.tolist())]
    for element in elements:  # which grows until nothing new comes of it
        for each in generators:
            product = tuple((np.array(element)[np.abs(each) - 1] * np.sign(each)).tolist())
            elements += [product] * (product not in elements)
        if len(elements) > MOST_ELEMENTS:
            raise InputError(
                f"These symmetries give a run more than {MOST_ELEMENTS} images, which is the "
                "limit. Declare fewer."
            )
    return tuple(elements)
