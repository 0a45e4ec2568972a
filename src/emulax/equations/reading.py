"""Read a problem from a TOML file, or from a dict like one."""

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emulax.data.shapes import AbstractShape, Box, Combination, Disc, Geometry, Polygon
from emulax.equations.calculus import evaluate, expanded
from emulax.equations.parser import MOST_NESTING, Scope, parse
from emulax.equations.problem import NETWORK, Estimate, Problem, Statement
from emulax.equations.tree import Node, fold, node, number, symbol, symbols
from emulax.errors import InputError, listed, suggestion

MOST_ENTRIES = 200
MOST_INPUTS = 12

_LISTS = ("unknowns", "equations", "conditions", "periodic", "fields")
_TABLES = ("domain", "constants", "helpers", "parameters", "estimate", "shapes", "ansatz")
_KEYS = (*_LISTS, "time", "data", *_TABLES)


def problem_of(document: Mapping[str, Any]) -> Problem:
    return _Reader(_sections(document)).problem()


def _sections(document: Mapping[str, Any]) -> dict[str, Any]:
    sections: dict[str, Any] = {key: [] for key in _LISTS} | {key: {} for key in _TABLES}
    for written, value in document.items():
        if (key := str(written).lower()) not in _KEYS:
            raise InputError(f"A problem has no entry {written!r}. {suggestion(key, _KEYS)}")
        value = [value] if key in _LISTS and isinstance(value, str) else value
        if key in _TABLES and isinstance(value, Mapping):
            if astray := [name for name in value if name in _LISTS]:
                raise InputError(f"Move {astray[0]} above the first [table]. It is now in [{key}].")
            sections[key] = dict(value)
        elif (
            key in _LISTS and isinstance(value, list | tuple) and all(type(v) is str for v in value)
        ):
            sections[key] = list(value)
        elif key in ("time", "data") and isinstance(value, str):
            sections[key] = value
        else:
            kind = "a [table]" if key in _TABLES else "text in quotes"
            raise InputError(f"{key} must be {'a list of ' * (key in _LISTS)}{kind}.")
        if key not in ("time", "data") and len(sections[key]) > MOST_ENTRIES:
            raise InputError(f"{key} has more than the limit of {MOST_ENTRIES} entries.")
    for key in ("unknowns", "equations", "domain"):
        if not sections[key]:
            raise InputError(f"The problem has no {key}.")
    return sections


class _Reader:
    def __init__(self, sections: dict[str, Any]) -> None:
        self._sections = sections
        self._time = sections.get("time", "t" if "t" in sections["domain"] else None)
        domain = {key: value for key, value in sections["domain"].items() if key != "shape"}
        if self._time is not None and self._time not in domain:
            raise InputError(f"The time {self._time!r} has no range in [domain].")
        self._space = tuple(name for name in domain if name != self._time)
        self._coordinates = (*self._space, *filter(None, [self._time]))
        self._limits = {name: domain[name] for name in self._coordinates} | sections["parameters"]
        self._definitions = sections["constants"] | sections["helpers"]
        self._resolving: list[str] = []
        groups = [domain, *(sections[key] for key in ("unknowns", "fields", *_TABLES[1:-1]))]
        names = [name for group in groups for name in group]
        for name in names:
            if not re.fullmatch(r"(?!(?i:and|or|not)$)[^\W\d]\w*", str(name)):
                raise InputError(f"{name!r} cannot be a name. Use letters, digits and _.")
            if names.count(name) > 1:
                raise InputError(f"{name!r} is declared twice.")
        if not 1 <= len(self._limits) <= MOST_INPUTS:
            raise InputError(f"A problem takes 1 to {MOST_INPUTS} coordinates and parameters.")
        self._scope = Scope(names, functools.cache(self._lookup), self._coordinates, self._space)

    def _lookup(self, name: str) -> Node:
        if name in self._definitions:
            if name in self._resolving or len(self._resolving) > MOST_NESTING:
                raise InputError(f"{name!r} is defined through itself, or through too many others.")
            self._resolving.append(name)
            result = self._expression(self._definitions[name], name)
            self._resolving.pop()
            return result
        if name in self._sections["estimate"]:
            return symbol(name, self._over(name))
        is_field = name in (*self._sections["unknowns"], *self._sections["fields"])
        return symbol(name, self._coordinates if is_field else ())

    def _expression(self, value: Any, what: str, scope: Scope | None = None) -> Node:
        if isinstance(value, int | float) and abs(value) < 1e300 and not isinstance(value, bool):
            return number(float(value))
        if not isinstance(value, str) or not value.strip():
            raise InputError(f"{what} must be a number, or an expression in quotes, not {value!r}.")
        parsed = parse(value, scope or self._scope)
        if parsed.selectors:
            raise InputError(f"{what}: only a condition takes a |.")
        return parsed.expression

    def _numbers(self, values: Any, count: int, what: str) -> np.ndarray:
        if not isinstance(values, list | tuple) or len(values) != count:
            raise InputError(f"{what} must be a list of {count} numbers, not {values!r}.")
        return np.array([self._number(value, what) for value in values])

    def _number(self, value: Any, what: str) -> float:
        expression = expanded(self._expression(value, what))
        if varying := symbols(expression):
            raise InputError(f"{what} must be a constant, but depends on {varying[0].name!r}.")
        if not math.isfinite(result := float(evaluate([expression], lambda _: 0)[0])):
            raise InputError(f"{what} is not a finite number.")
        return result

    def _range(self, values: Any, what: str) -> tuple[float, float]:
        low, high = self._numbers(values, 2, f"The range of {what}").tolist()
        if not low < high:
            raise InputError(f"The range of {what} must rise, and is {low:g} to {high:g}.")
        return low, high

    def _statement(self, text: str, *, is_condition: bool) -> Statement:
        scope = self._scope if is_condition else replace(self._scope, normals=())
        if is_condition:
            scope = replace(scope, names=[*scope.names, "boundary", "box"])
        expression, selectors = parse(text, scope)
        if expression.op != "=":
            raise InputError(f"{text!r} needs one = between its two sides.")
        if bool(selectors) != is_condition:
            advice = "say where, as in 'u = 0 | x = 1'" if is_condition else "move it to conditions"
            raise InputError(f"{text!r} has {'no' if is_condition else 'a'} |: {advice}.")
        used = {each.name for each in symbols(expression)}
        if not used & {*self._sections["unknowns"], *self._sections["estimate"]}:
            raise InputError(f"{text!r} holds no unknown.")
        if used & {"boundary", "box"} - set(self._scope.names):
            raise InputError(f"{text!r}: boundary and box belong after the |.")
        if not is_condition and any(" " in name for name in used):
            raise InputError(f"{text!r} uses the normal, which only a condition has.")
        selector = (
            functools.reduce(functools.partial(node, "and"), selectors) if selectors else None
        )
        return Statement(text, expression.args[0], expression.args[1], selector)

    def _over(self, name: str) -> tuple[str, ...]:
        entry = self._sections["estimate"][name]
        over = entry.get("over", ()) if isinstance(entry, Mapping) else ()
        over = [over] if isinstance(over, str) else over
        if not isinstance(over, list | tuple) or any(x not in self._coordinates for x in over):
            raise InputError(f"`over` of {name!r} must list some of {listed(self._coordinates)}.")
        return tuple(x for x in self._coordinates if x in over)

    def _estimate(self, name: str, entry: Any) -> Estimate:
        if isinstance(entry, Mapping):
            if "start" not in entry or entry.keys() - {"start", "over"}:
                raise InputError(f"The estimate {name!r} takes `start`, and for a field `over`.")
            entry = entry["start"]
        if isinstance(entry, list | tuple):
            limits = self._range(entry, name)
            return Estimate(sum(limits) / 2, limits, self._over(name))
        if not (start := self._number(entry, f"The start of {name}")):
            raise InputError(f"An estimate keeps its start's sign. Give {name!r} a range, not 0.")
        return Estimate(start, None, self._over(name))

    def _shape(self, name: str, entry: Any, box: Box) -> AbstractShape:
        keys = set(entry) if isinstance(entry, Mapping) else set()
        if keys in ({"centre", "radius"}, {"center", "radius"}):
            centre = entry.get("centre", entry.get("center"))
            size = 2 if len(self._space) > 2 and np.shape(centre) == (2,) else len(self._space)
            if (radius := self._number(entry["radius"], f"The radius of {name}")) <= 0:
                raise InputError(f"The radius of {name} must be positive.")
            return Disc(self._numbers(centre, size, f"The centre of {name}"), radius, box)
        corners = entry["corners"] if keys == {"corners"} else None
        if isinstance(corners, list | tuple) and 3 <= len(corners) <= 2000 and len(self._space) > 1:
            points = np.array([self._numbers(each, 2, f"A corner of {name}") for each in corners])
            if np.ptp(points, axis=0).all():
                return Polygon(points, box)
        if keys and keys <= set(self._space):
            # Along the other axes it reaches past the domain, so that it has no faces there.
            whole = zip(2 * box.low - box.high, 2 * box.high - box.low, strict=True)
            sides = [
                self._range(entry[x], f"{name}.{x}") if x in entry else each
                for x, each in zip(self._space, whole, strict=True)
            ]
            return Box(*np.transpose(sides))
        raise InputError(
            f"The shape {name!r} must be a disc {{centre = [..], radius = ..}}, a polygon "
            f"{{corners = [[..], [..], [..]]}}, or a box with ranges of {listed(self._space)}."
        )

    def _region(self, shapes: dict[str, AbstractShape], box: Box) -> AbstractShape:
        def combined(each: Node, args: list[AbstractShape]) -> AbstractShape:
            if each.op == "symbol":
                return shapes[each.value.name]
            if each.op not in ("+", "-", "*"):
                raise InputError("The domain's shape joins names with + and cuts them out with -.")
            return Combination(each.op, *args)

        if (text := self._sections["domain"].get("shape")) is None:
            return box
        if len(re.findall(r"\w+", str(text))) > MOST_NESTING:
            raise InputError(f"The domain's shape may have {MOST_NESTING} parts.")
        return Combination(
            "*", fold(self._expression(text, "shape", Scope(shapes, symbol)), combined), box
        )

    def problem(self) -> Problem:
        sections = self._sections
        ranges = {name: self._range(limits, name) for name, limits in self._limits.items()}
        box = Box(*np.reshape([ranges[name] for name in self._space], (-1, 2)).T)
        shapes = {"box": box} | {k: self._shape(k, v, box) for k, v in sections["shapes"].items()}
        for key, known in (("periodic", self._coordinates), ("ansatz", sections["unknowns"])):
            if strange := [name for name in sections[key] if name not in known]:
                raise InputError(f"{key} names {strange[0]!r}. {suggestion(strange[0], known)}")
        for name in self._definitions:
            self._scope.lookup(name)
        in_ansatz = replace(self._scope, names=[*self._scope.names, NETWORK], normals=())
        ansatz = {k: self._expression(v, k, in_ansatz) for k, v in sections["ansatz"].items()}
        for name, expression in ansatz.items():
            used = {each.name for each in symbols(expression)}
            if NETWORK not in used or used & set(sections["unknowns"]):
                raise InputError(f"The ansatz of {name!r} must use {NETWORK}, and no unknown.")
        return Problem(
            document={key: value for key, value in sections.items() if value},
            unknowns=tuple(sections["unknowns"]),
            ranges=ranges,
            space=self._space,
            time=self._time,
            periodic=tuple(sections["periodic"]),
            geometry=Geometry(self._region(shapes, box), box),
            shapes=shapes,
            equations=[self._statement(text, is_condition=False) for text in sections["equations"]],
            conditions=[
                self._statement(text, is_condition=True) for text in sections["conditions"]
            ],
            estimates={k: self._estimate(k, v) for k, v in sections["estimate"].items()},
            fields=tuple(sections["fields"]),
            ansatz=ansatz,
        )
