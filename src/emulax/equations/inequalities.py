"""Conditions on named columns, such as `width > 2 * height`, and by how much a row meets them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from emulax.data.names import split_unit
from emulax.data.schema import Variable
from emulax.equations.calculus import evaluate
from emulax.equations.functions import COMPARISONS
from emulax.equations.parser import Scope, parse
from emulax.equations.tree import Node, fold, node, number, symbol, symbols
from emulax.errors import InputError

_BARELY = 1e-300


def identifier(name: str) -> str:
    """How a column is written in an expression: `wing span [m]` is wing_span."""
    return re.sub(r"\W+", "_", split_unit(name)[0]).strip("_")


@dataclass(frozen=True)
class Inequality:
    text: str
    _margin: Node
    _labels: dict[str, np.ndarray]
    """For each category, the numbers that stand for its labels."""

    @classmethod
    def parse(cls, text: str, variables: Sequence[Variable]) -> Self:
        labels = list(dict.fromkeys(label for each in variables for label in each.labels))

        def code(label: str) -> float:
            return (
                float(label) if re.fullmatch(r"-?\d+(\.\d+)?", label) else labels.index(label) / 7e9
            )

        known = {identifier(label): number(code(label)) for label in labels}
        known |= {identifier(each.name): symbol(each.name) for each in variables}
        expression, selectors = parse(text, Scope(known, known.__getitem__))
        margin = fold(expression, _margin_of)
        if selectors or margin is None or not (used := {s.name for s in symbols(margin)}):
            raise InputError(f"{text!r} must compare columns, as in 'a + b <= 1'.")
        for name in used:
            alike = [each.name for each in variables if identifier(each.name) == identifier(name)]
            if len(alike) > 1:
                raise InputError(f"In {text!r}, {identifier(name)} could be any of {alike}.")
        codes = {v.name: np.array(list(map(code, v.labels))) for v in variables if v.labels}
        return cls(text, margin, codes)

    @property
    def names(self) -> set[str]:
        return {each.name for each in symbols(self._margin)}

    def margin(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """At least 0 where it holds. A category is the position of its label."""

        def value(name: str) -> np.ndarray:
            own = columns[name]
            return self._labels[name][own.astype(int)] if name in self._labels else own

        [margin] = evaluate([self._margin], lambda each: value(each.name))
        return np.where(np.isnan(margin), -np.inf, margin)


def _margin_of(each: Node, margins: list[Node | None]) -> Node | None:
    """None for a part that is a number, not a condition."""
    if each.op in COMPARISONS:
        gap = node("-", *(each.args[::-1] if "<" in each.op else each.args))
        gap = {"=": -node("abs", gap), "!=": node("abs", gap)}.get(each.op, gap)
        return gap - _BARELY if each.op in ("<", ">", "!=") else gap
    parts = [margin for margin in margins if margin is not None]
    if each.op not in ("and", "or", "not") or len(parts) < len(margins):
        return None
    if each.op == "not":
        return -parts[0] - _BARELY
    return node("min" if each.op == "and" else "max", *parts)
