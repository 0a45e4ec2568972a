"""Draw the points at which equations, conditions and interfaces are imposed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emulax.data.samplers import unit_points
from emulax.data.shapes import TOUCH, Geometry
from emulax.equations.calculus import evaluate, expanded
from emulax.equations.functions import COMPARISONS
from emulax.equations.parser import normal
from emulax.equations.problem import Problem, Sites, Statement
from emulax.equations.tree import Node, Symbol, node, number, rewritten, symbol, symbols, walk
from emulax.errors import InputError

Draw = Callable[[int, np.random.Generator], Sites]
"""Gives some of so many tries."""

_TRIES = 4000


def taken(sites: Sites, rows: np.ndarray | slice) -> Sites:
    return {name: values[rows] for name, values in sites.items()}


def joined(parts: list[Sites]) -> Sites:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def count_of(sites: Sites) -> int:
    return len(next(iter(sites.values())))


def exactly(draw: Draw, count: int, rng: np.random.Generator) -> Sites:
    """Points repeat if the place is so small that few tries hit it."""
    sites, tries = draw(count, rng), count
    while count_of(sites) < count and tries < 200_000:
        tries *= 3
        sites = joined([sites, draw(tries, rng)])
    return taken(sites, np.resize(rng.permutation(count_of(sites)), count))


def is_logarithmic(problem: Problem, name: str) -> bool:
    """Whether it is a parameter that spans so much that its ratios matter."""
    low, high = problem.ranges[name]
    return name not in problem.coordinates and 0 < 10 * low <= high


def anywhere(problem: Problem, count: int, rng: np.random.Generator, method: str = "") -> Sites:
    """In the box around the domain."""
    sites = {}
    for name, unit in zip(
        problem.ranges, unit_points(method, count, len(problem.ranges), rng).T, strict=True
    ):
        low, high = problem.ranges[name]
        sites[name] = (
            low * (high / low) ** unit
            if is_logarithmic(problem, name)
            else low + (high - low) * unit
        )
    return sites


def interior(problem: Problem, method: str = "") -> Draw:
    def draw(count: int, rng: np.random.Generator) -> Sites:
        sites = anywhere(problem, count, rng, method)
        return taken(sites, problem.geometry.shape.inside(problem.positions(sites)))

    return draw


def _placed(problem: Problem, sites: Sites, points: np.ndarray, normals: np.ndarray) -> Sites:
    names = [*problem.space, *map(normal, problem.space)]
    return sites | dict(zip(names, [*points.T, *normals.T], strict=True))


def boundary(problem: Problem) -> Draw:
    """Less the faces that are joined periodically."""

    def draw(count: int, rng: np.random.Generator) -> Sites:
        points, normals = problem.geometry.boundary(count, rng)
        sites = _placed(problem, anywhere(problem, len(points), rng), points, normals)
        joins = [np.isin(sites[name], problem.ranges[name]) for name in problem.periodic]
        return taken(sites, ~np.any([np.zeros(len(points), bool), *joins], axis=0))

    return draw


def holds(problem: Problem, selector: Node, sites: Sites) -> np.ndarray:
    """In a selector, = means nearly equal, and a shape's name means on its boundary."""
    some = anywhere(problem, 64, np.random.default_rng(0))

    def loosened(each: Node) -> Node | None:
        if each.op != "=":
            return None
        gap = each.args[0] - each.args[1]
        size = np.nanmax(np.abs(evaluate([gap], lambda own: some.get(own.name, 1))[0]))
        return node("<=", node("abs", gap), number(TOUCH * size))

    def value_of(own: Symbol) -> np.ndarray:
        name, geometry = own.name, problem.geometry
        if name in sites:
            return sites[name]
        geometry = (
            Geometry(problem.shapes[name], geometry.box) if name in problem.shapes else geometry
        )
        return geometry.touches(problem.positions(sites))

    return np.broadcast_to(
        evaluate([rewritten(selector, loosened)], value_of)[0] != 0, count_of(sites)
    )


class Clause(NamedTuple):
    """One alternative of a selector."""

    fixed: dict[str, float]
    others: list[Node]


def _operands(root: Node, op: str) -> list[Node]:
    found, stack = [], [root]
    while stack and len(found) < 1000:
        each = stack.pop()
        stack += each.args[::-1] if each.op == op else []
        found += [each] * (each.op != op)
    return found


def clauses(problem: Problem, condition: Statement) -> list[Clause]:
    assert condition.selector is not None
    selector = expanded(condition.selector)
    allowed = {*problem.ranges, *problem.shapes, "boundary", *map(normal, problem.space)}
    if strange := [each.name for each in symbols(selector) if each.name not in allowed]:
        raise InputError(f"{condition.text!r}: the part after | cannot depend on {strange[0]!r}.")
    found = []
    for alternative in _operands(selector, "or"):
        found.append(Clause({}, []))
        for test in _operands(alternative, "and"):
            named = test.op == "symbol" and test.value.name not in problem.ranges
            if not (named or test.op in ("or", "not", *COMPARISONS)):
                raise InputError(f"{condition.text!r}: after | come comparisons and shapes' names.")
            for left, right in (test.args, test.args[::-1]) * (test.op == "="):
                name = left.value.name if left.op == "symbol" else ""
                if (
                    name in problem.coordinates
                    and name not in found[-1].fixed
                    and not symbols(right)
                ):
                    found[-1].fixed[name] = float(evaluate([right], lambda _: 0)[0])
                    break
            else:
                found[-1].others.append(test)
    return found


def selection(problem: Problem, condition: Statement) -> Draw:
    draws = [_of_clause(problem, condition, clause) for clause in clauses(problem, condition)]
    return lambda count, rng: joined(
        [exactly(draw, -(-count // len(draws)), rng) for draw in draws]
    )


def _of_clause(problem: Problem, condition: Statement, clause: Clause) -> Draw:
    """On the boundary if it can be; else a point, a cut through the domain, or a moment in time."""
    spatial = [symbol(x) for x in problem.space if x in clause.fixed]

    def kept(sites: Sites, tests: list[Node]) -> Sites:
        for test in tests:
            sites = taken(sites, holds(problem, test, sites))
        sites |= {name: np.full(count_of(sites), value) for name, value in clause.fixed.items()}
        return sites

    def on_boundary(count: int, rng: np.random.Generator) -> Sites:
        at = [node("=", x, number(clause.fixed[x.value.name])) for x in spatial]
        sites = kept(boundary(problem)(count, rng), at)
        return kept(sites, clause.others)

    def cut(count: int, rng: np.random.Generator) -> Sites:
        sites = kept(anywhere(problem, count, rng), [])
        x = problem.positions(sites)
        if problem.space:
            sites = _placed(problem, sites, x, problem.geometry.normals(x) if spatial else 0 * x)
            sites = taken(sites, problem.geometry.contains(x))
        return kept(sites, clause.others)

    first, last = problem.ranges.get(problem.time or "", (0.0, 0.0))
    when = clause.fixed.get(problem.time or "", first)
    if abs(when - (first + last) / 2) <= (0.5 + TOUCH) * (last - first):
        moment = (
            problem.time in clause.fixed
            and not spatial
            and all(each.op != "symbol" for each in clause.others)
        )
        point = len(spatial) == len(problem.space)
        for draw in [cut] if moment or point else [on_boundary, cut][: 1 + bool(spatial)]:
            if count_of(sites := draw(_TRIES, np.random.default_rng(0))):
                _check_normals(problem, condition, sites)
                return draw
    raise InputError(f"{condition.text!r} selects no point of the domain. Check the part after |.")


def _check_normals(problem: Problem, condition: Statement, sites: Sites) -> None:
    names = [normal(x) for x in problem.space]
    needed = any(each.name in names for each in symbols(condition.left, condition.right))
    if needed and not np.any([sites[name] for name in names], axis=0).all():
        raise InputError(
            f"{condition.text!r} uses the normal, but not all its points are on the boundary."
        )


def switches(problem: Problem) -> list[Node]:
    """The shapes and comparisons of position by which the equations change."""
    found = []
    for each in walk(side for one in problem.equations for side in (one.left, one.right)):
        if each.op == "symbol" and each.value.name in problem.shapes:
            found.append(each)
        elif each.op in ("<", "<=", ">", ">="):
            names = {own.name for own in symbols(each)}
            found += [expanded(each)] * bool(
                names <= problem.ranges.keys() and names & set(problem.coordinates)
            )
    return found


def interface(problem: Problem, switch: Node) -> Draw:
    """Points where the switch flips, with the domain on both sides, and their unit normals."""
    names = problem.coordinates
    step = 1e3 * TOUCH * np.ptp([problem.ranges[x] for x in names], axis=1).min()

    def level(sites: Sites) -> np.ndarray:
        return evaluate([switch.args[0] - switch.args[1]], lambda own: sites[own.name])[0]

    def draw(count: int, rng: np.random.Generator) -> Sites:
        if switch.op == "symbol":
            shape = Geometry(problem.shapes[switch.value.name], problem.geometry.box)
            points, normals = shape.boundary(count, rng)
            sites = _placed(problem, anywhere(problem, len(points), rng), points, normals)
            sites = {normal(x): np.zeros(len(points)) for x in names} | sites
        else:
            sites, ends = anywhere(problem, count, rng), anywhere(problem, count, rng)
            ends = sites | {x: ends[x] for x in names}
            crossed = level(sites) * level(ends) < 0
            sites, ends = taken(sites, crossed), taken(ends, crossed)
            for _ in range(45):  # bisection
                middle = {x: (sites[x] + ends[x]) / 2 for x in sites}
                near = level(middle) * level(sites) > 0
                sites = {x: np.where(near, middle[x], sites[x]) for x in sites}
                ends = {x: np.where(near, ends[x], middle[x]) for x in sites}
            gap = switch.args[0] - switch.args[1]
            slopes = evaluate(
                [expanded(node("D", gap, value=x)) for x in names], lambda own: sites[own.name]
            )
            slopes = np.array([np.broadcast_to(each, count_of(sites)) for each in slopes])
            sites |= dict(
                zip(map(normal, names), slopes / np.linalg.norm(slopes, axis=0), strict=True)
            )
        sides = (problem.positions(across(problem, sites, each)) for each in (-step, step))
        return taken(sites, np.logical_and(*map(problem.geometry.shape.inside, sides)))

    return draw


def across(problem: Problem, sites: Sites, distance: float) -> Sites:
    """Moved along their normals."""
    return sites | {x: sites[x] + distance * sites[normal(x)] for x in problem.coordinates}
