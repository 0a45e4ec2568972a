"""Each equation, condition, interface and measurement as a residual in the networks' outputs."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from emulax.equations import places
from emulax.equations.calculus import evaluate, expanded, sensitivity, summands
from emulax.equations.parser import normal
from emulax.equations.problem import Problem, Sites
from emulax.equations.tree import (
    ZERO,
    Node,
    Symbol,
    node,
    rewritten,
    substituted,
    symbol,
    symbols,
    walk,
)
from emulax.errors import InputError

MEASURED = "the measurement"
MOST_SWITCHES = 12

Trial = dict[str, Node]
"""Each unknown and estimate, as an expression in the networks' outputs."""


def output(problem: Problem, name: str) -> Node:
    """The network's output for an unknown or estimate."""
    return symbol(f"{name} net", problem.field(name).value.over)


def is_output(own: Symbol) -> bool:
    return own.name.endswith(" net")


@dataclass(frozen=True, eq=False)
class Term:
    text: str
    role: Literal["equation", "condition", "interface", "data"]
    draw: places.Draw
    residual: Node

    @functools.cached_property
    def leaves(self) -> list[Symbol]:
        return list(filter(is_output, symbols(self.residual)))

    @functools.cached_property
    def slopes(self) -> list[Node]:
        return [sensitivity(self.residual, leaf) for leaf in self.leaves]

    @functools.cached_property
    def parts(self) -> list[Node]:
        return summands(self.residual)

    def sides(self, problem: Problem, sites: Sites) -> list[Sites]:
        if self.role != "interface":
            return [sites]
        gap = 1e-10 * min(np.ptp(problem.ranges[x]) for x in problem.coordinates)
        return [places.across(problem, sites, sign * gap) for sign in (-1, 1)]


def evaluated(
    problem: Problem, roots: list[Node], sides: list[Sites], outputs: dict[Symbol, np.ndarray]
) -> np.ndarray:
    """Roots by points."""
    values = evaluate(
        roots,
        lambda own: outputs[own] if is_output(own) else problem.given(sides[own.side], own.name),
    )
    return np.array([np.broadcast_to(each, places.count_of(sides[0])) for each in values])


def steepness(problem: Problem, leaf: Symbol) -> float:
    """A derivative in raw units, for each unit of it on the square from -1 to 1."""
    return float(np.prod([2 / np.ptp(problem.ranges[x]) for x in leaf.orders]))


def with_trial(problem: Problem, trial: Trial, expression: Node) -> Node:
    return expanded(
        substituted(expression, {problem.field(name): each for name, each in trial.items()})
    )


def terms_of(problem: Problem, trial: Trial, data: Sites | None, sampling: str) -> list[Term]:
    inside, resolved = (
        places.interior(problem, sampling),
        functools.partial(with_trial, problem, trial),
    )
    terms = [
        Term(each.text, "equation", inside, resolved(each.left - each.right))
        for each in problem.equations
    ]
    for each in problem.conditions:
        terms.append(
            Term(
                each.text,
                "condition",
                places.selection(problem, each),
                resolved(each.left - each.right),
            )
        )
    if len(switches := places.switches(problem)) > MOST_SWITCHES:
        raise InputError(
            f"The equations may tell {MOST_SWITCHES} regions apart, not {len(switches)}."
        )
    jumps = _jumps(problem, trial, switches) if switches else {}
    for switch in switches:
        draw = places.interface(problem, switch)
        if places.count_of(draw(4000, np.random.default_rng(0))):
            terms += [Term(text, "interface", draw, jump) for jump, text in jumps.items()]
    for name in (name for name in trial if data and name in data):
        known = places.taken(data or {}, ~np.isnan((data or {})[name]))
        known = {x: known[x] for x in problem.ranges} | {MEASURED: known[name]}
        terms.append(
            Term(
                name,
                "data",
                lambda *_, own=known: own,
                resolved(problem.field(name) - symbol(MEASURED)),
            )
        )
    return terms


def _jumps(problem: Problem, trial: Trial, switches: list[Node]) -> dict[Node, str]:
    """What must not jump between regions: all that is differentiated twice, and each flux.

    The flux is the equation with every outermost D[f, x] replaced by n_x f.
    """

    def jump(expression: Node) -> Node:
        here = with_trial(problem, trial, expression)
        far = rewritten(
            here,
            lambda each: (
                node("symbol", value=each.value._replace(side=1)) if each.op == "symbol" else None
            ),
        )
        return far - here

    def is_slope(each: Node) -> bool:
        return each.op == "D" and any(own.name in problem.unknowns for own in symbols(each))

    found, directions = {}, {}
    for equation in problem.equations:
        slopes = [each for each in walk([equation.left, equation.right]) if is_slope(each)]
        stand_ins = {each: symbol(f"slope {place}") for place, each in enumerate(slopes)}
        outer = with_trial(problem, trial, substituted(equation.left - equation.right, stand_ins))
        flux = ZERO
        for each, stand_in in stand_ins.items():
            factor = substituted(
                sensitivity(outer, stand_in.value), dict.fromkeys(stand_ins.values(), ZERO)
            )
            inner = list(filter(is_slope, walk(each.args)))
            if inner and each.value in problem.space and set(walk([factor])) & set(switches):
                raise InputError(
                    f"{equation.text!r}: a coefficient that jumps stands outside a second "
                    "derivative, which leaves the flux unclear. Write D[k * D[u, x], x] to keep "
                    "k u_x continuous, or divide the equation by k to keep u_x continuous."
                )
            flux += factor * symbol(normal(each.value)) * jump(each.args[0])
            for own in inner:
                directions.setdefault(own.args[0], {})[own.value] = None
        found[flux] = f"continuous flux of {equation.text}"
    for expression, along in directions.items():
        weight = sum((node("abs", symbol(normal(x))) for x in along), ZERO)
        found[weight * jump(expression)] = "continuity between regions"
    return {jump: text for jump, text in found.items() if jump is not ZERO}
