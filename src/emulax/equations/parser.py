"""From text to trees. Every fault is an InputError that points at its character."""

import functools
import itertools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import lark

from emulax.equations.functions import ALIASES, FUNCTIONS, OPERATIONS
from emulax.equations.tree import ZERO, Node, fold, node, number, symbol, symbols
from emulax.errors import InputError, suggestion

MOST_CHARACTERS = 5000
MOST_NESTING = 50
MOST_ORDER = 4

_GRAMMAR = r"""
statement: either ("|" either ("," either)*)?
?either: both | either ("or"i | "||") both -> or_
?both: negated | both ("and"i | "&&") negated -> and_
?negated: comparison | ("not"i | "!") negated -> not_
?comparison: sum | sum (COMPARISON sum)+ -> compare
?sum: product | sum "+" product -> add | sum "-" product -> subtract
?product: signed | product "*" signed -> multiply | product "/" signed -> divide
    | product worded -> multiply
?signed: worded | counted | "-" signed -> negative | "+" signed
?worded: atom | atom _POWER signed -> power
?counted: literal | literal _POWER signed -> power
literal: NUMBER
?atom: NAME -> name | "(" either ")" | ROUND arguments ")" -> call | SQUARE arguments "]" -> call
arguments: (either | repeated) ("," (either | repeated))*
repeated: "{" NAME "," NUMBER "}"

_POWER.2: "^" | "**"
COMPARISON.2: /[<>=!]=|[<>=]/
ROUND.2: /(?!(?i:and|or|not)\()[^\W\d]\w*\(/
SQUARE.2: /[^\W\d]\w*\s*\[/
NAME: /[^\W\d]\w*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
%ignore /\s+/
"""
_TYPESET = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "--**")
_BUILT_IN = {"pi": math.pi, "\N{GREEK SMALL LETTER PI}": math.pi, "e": math.e}


@dataclass(frozen=True)
class Scope:
    names: Collection[str]
    lookup: Callable[[str], Node]
    coordinates: tuple[str, ...] = ()
    """What D may differentiate by."""
    normals: tuple[str, ...] = ()
    """The spatial coordinates, where there is an outward normal `n`."""


class Parsed(NamedTuple):
    expression: Node
    selectors: list[Node]
    """What follows a bar."""


def normal(coordinate: str) -> str:
    """The name of a component of the outward normal. No declared name has a space."""
    return f"normal {coordinate}"


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="statement", parser="lalr", lexer="basic")


def _fault(text: str, place: int, message: str) -> InputError:
    before, after = text[:place][-40:], text[place:][:30]
    return InputError(f"Character {place + 1} of '{before}>>>{after}': {message}")


def parse(text: str, scope: Scope) -> Parsed:
    if len(text) > MOST_CHARACTERS:
        raise _fault(text, MOST_CHARACTERS, f"the limit is {MOST_CHARACTERS:,} characters.")
    depths = itertools.accumulate((each in "([{") - (each in ")]}") for each in text)
    if deep := [place for place, depth in enumerate(depths) if depth > MOST_NESTING]:
        raise _fault(text, deep[0], f"brackets may nest {MOST_NESTING} deep.")
    try:
        return _Builder(text, scope).transform(_parser().parse(text.translate(_TYPESET)))
    except lark.UnexpectedInput as error:
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            raise _fault(text, len(text), "syntax error: a term or a bracket is missing.") from None
        raise _fault(
            text, error.pos_in_stream or 0, "syntax error: this cannot stand here."
        ) from None
    except lark.exceptions.VisitError as error:
        raise error.orig_exc from None


def _operator(op: str) -> Callable:
    return lambda self, args: node(op, *args)


class _Builder(lark.visitors.Transformer_NonRecursive):
    def __init__(self, text: str, scope: Scope) -> None:
        super().__init__()
        self._text, self._scope = text, scope

    or_, and_, not_, negative = map(_operator, ("or", "and", "not", "negative"))
    add, subtract, multiply, divide, power = map(_operator, "+-*/^")
    arguments, repeated = staticmethod(list), staticmethod(tuple)

    def _fault(self, token: lark.Token, message: str) -> InputError:
        return _fault(self._text, token.start_pos or 0, message)

    def statement(self, parts: list[Node]) -> Parsed:
        return Parsed(parts[0], parts[1:])

    def literal(self, parts: list[lark.Token]) -> Node:
        if not math.isfinite(value := float(parts[0])):
            raise self._fault(parts[0], "this number is too large.")
        return number(value)

    def compare(self, parts: list[Any]) -> Node:
        triples = (parts[place : place + 3] for place in range(0, len(parts) - 1, 2))
        tests = (node("=" if op == "==" else str(op), a, b) for a, op, b in triples)
        return functools.reduce(functools.partial(node, "and"), tests)

    def name(self, parts: list[lark.Token]) -> Node:
        [token], scope = parts, self._scope
        if token == "n" and token in self._directions() and self._is_direction(token):
            return symbol("n")
        if token in scope.names:
            return scope.lookup(str(token))
        if token.lower() in _BUILT_IN:
            return number(_BUILT_IN[token.lower()])
        if token.startswith("n_") and token[2:] in scope.normals:
            return symbol(normal(token[2:]))
        for stem in sorted(scope.names, key=len, reverse=True):
            if token.startswith(f"{stem}_") and (by := self._split(token[len(stem) + 1 :])):
                return self._differentiated(token, scope.lookup(stem), by)
        if token.lower() in FUNCTIONS | ALIASES:
            raise self._fault(token, f"{token} is a function. Write {token}(...), with no space.")
        hint = suggestion(token, [*scope.names, "Pi"])
        raise self._fault(token, f"{str(token)!r} is not declared. {hint}")

    def _is_direction(self, token: lark.Token) -> bool:
        """Whether it is a whole later argument, as in D[u, n]; else it may be a declared n."""
        start = token.start_pos or 0
        before, after = self._text[:start].rstrip(), self._text[start + 1 :].lstrip()
        depth, opener = 0, ""
        for place in range(len(before) - 1, -1, -1):
            if (depth := depth + (before[place] in ")]}") - (before[place] in "([{")) < 0:
                opener = before[:place].rstrip()
                break
        return before.endswith(",") and after[:1] in ",])" and opener.endswith("D")

    def _directions(self) -> tuple[str, ...]:
        has_normal = bool(self._scope.normals) and "n" not in self._scope.coordinates
        return self._scope.coordinates + ("n",) * has_normal

    def _split(self, suffix: str) -> list[str]:
        """The coordinates that a suffix such as xxt spells; none, if it spells something else."""
        found, longest_first = [], sorted(self._directions(), key=len, reverse=True)
        while suffix:
            if not (first := next(filter(suffix.startswith, longest_first), None)):
                return []
            found.append(first)
            suffix = suffix[len(first) :].removeprefix("_")
        return found

    def _differentiated(self, token: lark.Token, of: Node, by: list[str]) -> Node:
        order = fold(of, lambda each, orders: max(orders, default=0) + (each.op == "D"))
        if order + len(by) > MOST_ORDER:
            raise self._fault(token, f"derivatives go up to order {MOST_ORDER}.")
        if token.type == "NAME" and not any(
            each.over or each.name in self._scope.coordinates for each in symbols(of)
        ):
            raise self._fault(
                token, f"{str(token)!r} is not declared, and no derivative of a field."
            )
        for each in by:
            if each in self._scope.coordinates:
                of = node("D", of, value=each)
            else:
                along = (symbol(normal(x)) * node("D", of, value=x) for x in self._scope.normals)
                of = sum(along, ZERO)
        return of

    def call(self, parts: list[Any]) -> Node:
        token, args = parts
        name = token[:-1].strip()
        if name == "D" and len(args) > 1 and isinstance(args[0], Node):
            return self._differentiated(
                token, args[0], [x for arg in args[1:] for x in self._by(token, arg)]
            )
        op = ALIASES.get(name.lower(), name.lower())
        if name in self._scope.names and (op not in FUNCTIONS or token[-1] == "("):
            raise self._fault(
                token, f"{name} is not a function. For a product, write {name} * (...)."
            )
        if op not in FUNCTIONS and op != "^":
            hint = "Write D[u, x]." if op == "d" else suggestion(name, [*FUNCTIONS, *ALIASES])
            raise self._fault(token, f"there is no function {name!r}. {hint}")
        arity, many = OPERATIONS[op].arity, op in ("min", "max")
        if not all(isinstance(arg, Node) for arg in args):
            raise self._fault(token, "only D takes braces.")
        if len(args) != arity and not (many and len(args) > 2):
            raise self._fault(token, f"{name} takes {arity} argument{'s' * (arity > 1)}.")
        return functools.reduce(functools.partial(node, op), args) if many else node(op, *args)

    def _by(self, token: lark.Token, arg: Any) -> list[str]:
        name, count = (
            arg if isinstance(arg, tuple) else (arg.value.name if arg.op == "symbol" else "", "1")
        )
        if name not in self._directions():
            known = ", ".join(self._directions()) or "nothing here"
            raise self._fault(token, f"D differentiates by {known}.")
        if count not in map(str, range(1, MOST_ORDER + 1)):
            raise self._fault(token, f"derivatives go up to order {MOST_ORDER}.")
        return [str(name)] * int(count)
