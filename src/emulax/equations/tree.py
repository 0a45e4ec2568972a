"""Expressions as shared trees: equal parts are one object, so nothing is worked out twice."""

import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from emulax.errors import InputError

MOST_NODES = 50_000

Result = TypeVar("Result")


class Symbol(NamedTuple):
    name: str
    over: tuple[str, ...] = ()
    """The coordinates that it depends on, if it is a field."""
    orders: tuple[str, ...] = ()
    """Those that it has been differentiated by, sorted."""
    side: int = 0
    """1 for its value across an interface."""


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """Made by `node`. `value` is a number's float, a symbol's Symbol, or D's coordinate."""

    op: str
    args: tuple["Node", ...]
    value: Any

    # Arithmetic drops zeros and ones, which keeps derivatives small.
    def __add__(self, other: "Node | float") -> "Node":
        other = _lifted(other)
        return other if self is ZERO else self if other is ZERO else node("+", self, other)

    def __sub__(self, other: "Node | float") -> "Node":
        other = _lifted(other)
        if self is other:
            return ZERO
        return -other if self is ZERO else self if other is ZERO else node("-", self, other)

    def __mul__(self, other: "Node | float") -> "Node":
        other = _lifted(other)
        if ZERO in (self, other):
            return ZERO
        return other if self is ONE else self if other is ONE else node("*", self, other)

    def __truediv__(self, other: "Node | float") -> "Node":
        other = _lifted(other)
        return self if self is ZERO or other is ONE else node("/", self, other)

    def __pow__(self, other: "Node | float") -> "Node":
        other = _lifted(other)
        return ONE if other is ZERO else self if other is ONE else node("^", self, other)

    def __neg__(self) -> "Node":
        return number(-self.value) if self.op == "number" else node("negative", self)


_known: weakref.WeakValueDictionary[tuple, Node] = weakref.WeakValueDictionary()


def node(op: str, *args: Node, value: Any = None) -> Node:
    return _known.setdefault((op, tuple(map(id, args)), value), Node(op, args, value))


def number(value: float) -> Node:
    return node("number", value=float(value) + 0.0)


def symbol(name: str, over: tuple[str, ...] = ()) -> Node:
    return node("symbol", value=Symbol(name, over))


def _lifted(value: Node | float) -> Node:
    return value if isinstance(value, Node) else number(value)


ZERO, ONE = number(0), number(1)


def walk(roots: Iterable[Node]) -> list[Node]:
    """Every distinct part, each after its arguments. No recursion, so depth is no limit."""
    done: dict[Node, None] = {}
    stack = [(root, False) for root in roots][::-1]
    while stack:
        each, ready = stack.pop()
        if ready:
            done[each] = None
        elif each not in done:
            stack += [(each, True), *((arg, False) for arg in each.args[::-1])]
        if len(done) > MOST_NODES:
            raise InputError(f"An expression has over {MOST_NODES:,} parts, once differentiated.")
    return list(done)


def fold(root: Node, rule: Callable[[Node, list[Result]], Result]) -> Result:
    """Apply `rule` to each part and the results for its arguments."""
    results: dict[Node, Result] = {}
    for each in walk([root]):
        results[each] = rule(each, [results[arg] for arg in each.args])
    return results[root]


def symbols(*roots: Node) -> list[Symbol]:
    return [each.value for each in walk(roots) if each.op == "symbol"]


def rewritten(root: Node, rule: Callable[[Node], Node | None]) -> Node:
    """With each part for which `rule` gives another replaced by that."""
    return fold(root, lambda each, args: rule(each) or node(each.op, *args, value=each.value))


def substituted(root: Node, values: dict[Node, Node]) -> Node:
    return rewritten(root, values.get)


def to_json(roots: list[Node]) -> dict[str, Any]:
    places = {each: place for place, each in enumerate(walk(roots))}

    def plain(each: Node) -> Any:
        return [each.value.name, list(each.value.over)] if each.op == "symbol" else each.value

    nodes = [[each.op, [places[arg] for arg in each.args], plain(each)] for each in places]
    return {"nodes": nodes, "roots": [places[root] for root in roots]}


def from_json(entry: dict[str, Any]) -> list[Node]:
    nodes: list[Node] = []
    for op, args, value in entry["nodes"]:
        value = Symbol(value[0], tuple(value[1])) if op == "symbol" else value
        nodes.append(node(op, *(nodes[place] for place in args), value=value))
    return [nodes[place] for place in entry["roots"]]
