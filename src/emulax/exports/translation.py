"""From the jaxpr of a function of one row, to a graph that takes any number."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend import core

from emulax.exports.folding import folded
from emulax.exports.graph import Graph, Tensor, Unsupported, Value
from emulax.exports.identities import IDENTITIES
from emulax.exports.rules import RULES, rearranged

_SAME_NAME = (
    "add sub mul div neg abs sign exp log sqrt pow tanh sin cos floor ceil max min and or not"
)
_ELEMENTWISE = {name: name.capitalize() for name in _SAME_NAME.split()} | {
    "add_any": "Add",
    "logistic": "Sigmoid",
    "round": "Round",
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}
_IN_FLOAT32 = {"erf": "Erf", "atan": "Atan"}
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "max": -np.inf, "min": np.inf}
_MOVED = {"gather": [0], "rev": [0], "tile": [0], "dynamic_slice": [0], "scatter": [0, 2]}
"""The operands whose elements these pick from. All others must be constant."""


def translated(function: Callable, graph: Graph, *inputs: Value) -> Any:
    """What `function` returns, with a value of the graph for each array."""
    shapes = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in inputs]
    with jax.enable_x64(True):
        jaxpr, returned = jax.make_jaxpr(function, return_shape=True)(*shapes)
        return jax.tree.structure(returned).unflatten(_interpreted(graph, jaxpr, inputs))


def _interpreted(graph: Graph, closed: Any, inputs: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    known = dict(
        zip([*jaxpr.constvars, *jaxpr.invars], [*map(np.asarray, constants), *inputs], strict=True)
    )

    def value(variable: Any) -> Value:
        own = variable.val if isinstance(variable, core.Literal) else known[variable]
        return own if isinstance(own, Tensor) else np.asarray(own, variable.aval.dtype)

    needed, equations = set(map(id, jaxpr.outvars)), []
    for equation in reversed(jaxpr.eqns):
        if needed.intersection(map(id, equation.outvars)):
            needed.update(map(id, equation.invars))
            equations.append(equation)
    for equation in reversed(equations):
        operands = list(map(value, equation.invars))
        try:
            results = _equation(graph, equation, operands)
        except Unsupported:  # which matters only if an output needs it
            name = graph.add("unsupported", primitive=equation.primitive.name)
            shapes = (each.aval.shape for each in equation.outvars)
            results = [Tensor.of(name, shape, shape, float) for shape in shapes]
        known |= zip(equation.outvars, results, strict=True)
    return list(map(value, jaxpr.outvars))


def _equation(graph: Graph, equation: Any, operands: list[Value]) -> list[Value]:
    name, options = equation.primitive.name, equation.params
    outs = [each.aval for each in equation.outvars]
    if name == "cond":
        branches = [_interpreted(graph, each, operands[1:]) for each in options["branches"]]
        pairs = zip(*branches, strict=True)
        return [translated(jax.lax.select_n, graph, operands[0], *pair) for pair in pairs]
    if name != "scan" and (inner := options.get("jaxpr", options.get("call_jaxpr"))) is not None:
        return _interpreted(graph, inner, operands)
    if not any(isinstance(each, Tensor) for each in operands):
        return [*folded(equation, *operands)]
    if all(0 in each.shape for each in outs):
        return [np.zeros(each.shape, each.dtype) for each in outs]
    if (found := _direct(graph, equation, operands)) is not None:
        return [found]
    if name not in IDENTITIES:
        raise Unsupported
    own = {key: value for key, value in options.items() if key != "accuracy"}
    return jax.tree.leaves(
        translated(functools.partial(IDENTITIES[name], **own), graph, *operands),
        is_leaf=lambda each: isinstance(each, Tensor),
    )


def _direct(graph: Graph, equation: Any, operands: list[Value]) -> Value | None:
    name, out = equation.primitive.name, equation.outvars[0].aval
    first, last = operands[0], operands[-1]
    constant = isinstance(last, np.ndarray) and first.shape == out.shape
    if name in _NEUTRAL and constant and np.all(last == _NEUTRAL[name]):
        return first
    if op := _ELEMENTWISE.get(name) or (out.dtype == np.float32 and _IN_FLOAT32.get(name)):
        return graph.elementwise(op, *operands, dtype=out.dtype)
    if name == "select_n" and first.dtype == bool:
        if isinstance(first, np.ndarray) and first.all() == first.any():
            return operands[1 + first.all()]
        if out.dtype != bool:
            return graph.elementwise("Where", first, last, operands[1], dtype=out.dtype)
    if name in RULES:
        return RULES[name](graph, out, *operands, **equation.params)
    if name in _MOVED:
        moved = _MOVED[name]
        if any(isinstance(each, Tensor) for i, each in enumerate(operands) if i not in moved):
            raise Unsupported

        def move(*numbers: np.ndarray) -> np.ndarray:
            own = dict(enumerate(operands)) | dict(zip(moved, numbers, strict=True))
            return folded(equation, *own.values())[0]

        return rearranged(graph, out, move, *(operands[place] for place in moved))
    return None
