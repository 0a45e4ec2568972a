"""Differentiate and evaluate expressions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from emulax.equations.functions import OPERATIONS
from emulax.equations.tree import ONE, ZERO, Node, Symbol, fold, node, walk


def _chain_rule(root: Node, of_symbol: Callable[[Node], Node]) -> Node:
    def rule(each: Node, slopes: list[Node]) -> Node:
        if each.op == "symbol":
            return of_symbol(each)
        if all(slope is ZERO for slope in slopes):
            return ZERO
        if each.op == "if":  # not as a sum, where the branch that is not taken may be NaN
            return ZERO if slopes[1:] == [ZERO, ZERO] else node("if", each.args[0], *slopes[1:])
        pairs = zip(OPERATIONS[each.op].slopes(each, *each.args), slopes, strict=True)
        return sum((outer * inner for outer, inner in pairs), ZERO)

    return fold(root, rule)


def derivative(root: Node, coordinate: str) -> Node:
    """Of an expression without D. A field's derivative is a symbol of its own."""

    def of_symbol(each: Node) -> Node:
        own: Symbol = each.value
        if coordinate in own.over:
            return node(
                "symbol", value=own._replace(orders=tuple(sorted((*own.orders, coordinate))))
            )
        return ONE if own.name == coordinate else ZERO

    return _chain_rule(root, of_symbol)


def sensitivity(root: Node, to: Symbol) -> Node:
    """The derivative by one symbol, with all others held."""
    return _chain_rule(root, lambda each: ONE if each.value == to else ZERO)


def expanded(root: Node) -> Node:
    """With every D carried down to the fields."""

    def rule(each: Node, args: list[Node]) -> Node:
        if each.op == "D":
            return derivative(args[0], each.value)
        return node(each.op, *args, value=each.value)

    return fold(root, rule)


def summands(root: Node) -> list[Node]:
    """The distinct terms of a sum, without their signs."""
    found, stack = {}, [root]
    while stack:
        if (each := stack.pop()) not in found:
            found[each] = each.op in ("+", "-", "negative")
            stack += each.args * found[each]
    return [each for each, is_sum in found.items() if not is_sum]


def applied(each: Node, args: Sequence[Any], xp: Any) -> Any:
    compute = OPERATIONS[each.op].compute
    return getattr(xp, compute)(*args) if isinstance(compute, str) else compute(xp, *args)


def evaluate(roots: Sequence[Node], value_of: Callable[[Symbol], Any], xp: Any = np) -> list[Any]:
    """In NumPy or JAX. What is undefined comes out as NaN or infinite, silently."""
    values: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for each in walk(roots):
            if each.op == "number":
                values[each] = each.value
            elif each.op == "symbol":
                values[each] = value_of(each.value)
            else:
                values[each] = applied(each, [values[arg] for arg in each.args], xp)
    return [values[root] for root in roots]
