"""The functions and operators of the language: how each is computed, and its slopes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from emulax.equations.tree import ONE, ZERO, Node, node


class Function(NamedTuple):
    compute: str | Callable[..., Any]
    """A name in NumPy and JAX, or a function of either module and the arguments."""
    slopes: Callable[..., tuple[Node, ...]]
    """From the result and the arguments, the derivative by each argument."""
    arity: int = 1


def _reciprocal(name: str) -> Callable[..., Any]:
    return lambda xp, a: 1 / getattr(xp, name)(a)


def _of_reciprocal(name: str) -> Callable[..., Any]:
    return lambda xp, a: getattr(xp, name)(xp.divide(1, a))


def _choice(condition: Node) -> tuple[Node, Node]:
    return node("if", condition, ONE, ZERO), node("if", condition, ZERO, ONE)


def _power_slopes(result: Node, base: Node, exponent: Node) -> tuple[Node, Node]:
    lower = exponent.value - 1 if exponent.op == "number" else exponent - 1
    return exponent * base**lower, result * node("log", base)


def _test(name: str, arity: int = 2) -> Function:
    return Function(lambda xp, *a: 1.0 * getattr(xp, name)(*a), lambda *_: (ZERO,) * arity, arity)


FUNCTIONS = {
    "sin": Function("sin", lambda r, a: (node("cos", a),)),
    "cos": Function("cos", lambda r, a: (-node("sin", a),)),
    "tan": Function("tan", lambda r, a: (r**2 + 1,)),
    "cot": Function(_reciprocal("tan"), lambda r, a: (-(r**2 + 1),)),
    "sec": Function(_reciprocal("cos"), lambda r, a: (r * node("tan", a),)),
    "csc": Function(_reciprocal("sin"), lambda r, a: (-r * node("cot", a),)),
    "sinh": Function("sinh", lambda r, a: (node("cosh", a),)),
    "cosh": Function("cosh", lambda r, a: (node("sinh", a),)),
    "tanh": Function("tanh", lambda r, a: (ONE - r**2,)),
    "coth": Function(_reciprocal("tanh"), lambda r, a: (ONE - r**2,)),
    "sech": Function(_reciprocal("cosh"), lambda r, a: (-r * node("tanh", a),)),
    "csch": Function(_reciprocal("sinh"), lambda r, a: (-r * node("coth", a),)),
    "asin": Function("asin", lambda r, a: ((ONE - a**2) ** -0.5,)),
    "acos": Function("acos", lambda r, a: (-((ONE - a**2) ** -0.5),)),
    "atan": Function("atan", lambda r, a: (ONE / (a**2 + 1),)),
    "acot": Function(_of_reciprocal("atan"), lambda r, a: (-ONE / (a**2 + 1),)),
    "asec": Function(_of_reciprocal("acos"), lambda r, a: ((a**4 - a**2) ** -0.5,)),
    "acsc": Function(_of_reciprocal("asin"), lambda r, a: (-((a**4 - a**2) ** -0.5),)),
    "asinh": Function("asinh", lambda r, a: ((a**2 + 1) ** -0.5,)),
    "acosh": Function("acosh", lambda r, a: ((a**2 - 1) ** -0.5,)),
    "atanh": Function("atanh", lambda r, a: (ONE / (ONE - a**2),)),
    "acoth": Function(_of_reciprocal("atanh"), lambda r, a: (ONE / (ONE - a**2),)),
    "asech": Function(_of_reciprocal("acosh"), lambda r, a: (-((a**2 - a**4) ** -0.5),)),
    "acsch": Function(_of_reciprocal("asinh"), lambda r, a: (-((a**2 + a**4) ** -0.5),)),
    "atan2": Function("atan2", lambda r, y, x: (x / (x**2 + y**2), -y / (x**2 + y**2)), 2),
    "exp": Function("exp", lambda r, a: (r,)),
    "log": Function("log", lambda r, a: (ONE / a,)),
    "log2": Function("log2", lambda r, a: (ONE / (a * math.log(2)),)),
    "log10": Function("log10", lambda r, a: (ONE / (a * math.log(10)),)),
    "sqrt": Function("sqrt", lambda r, a: (ONE / (r * 2),)),
    "abs": Function("abs", lambda r, a: (node("sign", a),)),
    "sign": Function("sign", lambda r, a: (ZERO,)),
    "min": Function("minimum", lambda r, a, b: _choice(node("<", a, b)), 2),
    "max": Function("maximum", lambda r, a, b: _choice(node(">", a, b)), 2),
    "if": Function(lambda xp, c, a, b: xp.where(c != 0, a, b), lambda *_: (ZERO,) * 3, 3),
}
ALIASES = {"power": "^", "pow": "^", "ln": "log"} | {
    f"arc{name[1:]}": name for name in FUNCTIONS if name[0] == "a" and name != "abs"
}
COMPARISONS = {
    "<": _test("less"),
    "<=": _test("less_equal"),
    ">": _test("greater"),
    ">=": _test("greater_equal"),
    "=": _test("equal"),
    "!=": _test("not_equal"),
}
OPERATIONS = (
    FUNCTIONS
    | COMPARISONS
    | {
        "+": Function("add", lambda r, a, b: (ONE, ONE), 2),
        "-": Function("subtract", lambda r, a, b: (ONE, -ONE), 2),
        "*": Function("multiply", lambda r, a, b: (b, a), 2),
        "/": Function("divide", lambda r, a, b: (ONE / b, -r / b), 2),
        "^": Function(lambda xp, a, b: xp.asarray(a) ** b, _power_slopes, 2),
        "negative": Function("negative", lambda r, a: (-ONE,)),
        "and": _test("logical_and"),
        "or": _test("logical_or"),
        "not": _test("logical_not", 1),
    }
)
ROUGH = {"abs", "sign", "min", "max", "if", *COMPARISONS}
"""These can have a kink or a jump, which a derivative at single points does not see."""
