"""Find what leaves a problem's solution undetermined, before any work is spent on it."""

from collections.abc import Collection

import numpy as np

from emulax.equations import places
from emulax.equations.calculus import expanded
from emulax.equations.parser import normal
from emulax.equations.problem import Problem, Statement
from emulax.equations.tree import Symbol, symbols
from emulax.errors import InputError, listed


def _used(statements: list[Statement]) -> list[Symbol]:
    return symbols(*(expanded(each.left - each.right) for each in statements))


def check_posed(problem: Problem, measured: Collection[str]) -> None:
    """Measurements of an unknown may stand in for conditions."""
    if len(problem.equations) < len(problem.unknowns):
        raise InputError(
            f"There are fewer equations ({len(problem.equations)}) than unknowns "
            f"({listed(problem.unknowns)}). To fit a field to data, declare it in [estimate]."
        )
    if not places.count_of(places.interior(problem)(200_000, np.random.default_rng(0))):
        raise InputError("The domain's shape is empty, within the ranges of [domain].")
    for condition in problem.conditions:
        places.selection(problem, condition)
    in_equations, anywhere = _used(problem.equations), _used(problem.equations + problem.conditions)
    in_ansatz = symbols(*problem.ansatz.values())
    for name in (*problem.unknowns, *problem.estimates):
        if all(
            each.name != name
            for each in (anywhere + in_ansatz if name in problem.estimates else in_equations)
        ):
            raise InputError(f"{name!r} appears in no equation.")
    if problem.estimates and not measured:
        raise InputError("Estimates need measurements. Give a table with --data.")
    if measured:
        return

    def order(name: str, along: str) -> int:
        return max(each.orders.count(along) for each in in_equations if each.name == name)

    free = [name for name in problem.unknowns if name not in problem.ansatz]
    if problem.time and problem.time not in problem.periodic:
        _check_start(problem, {name: order(name, problem.time) for name in free})
    axes = [x for x in problem.space if x not in problem.periodic]
    if len(problem.space) == 1 and axes:
        _check_ends(problem, sum(order(name, axes[0]) for name in free))
    elif problem.space and free:
        _check_boundary(problem, {x: max(order(name, x) for name in free) for x in problem.space})
    for name in free:
        if all(each.orders for each in anywhere if each.name == name):
            point = ", ".join(
                f"{x} = {problem.ranges[x][0]:g}" for x in problem.space or problem.coordinates
            )
            raise InputError(
                f"Only derivatives of {name!r} appear, so an additive constant is undetermined. "
                f"Fix it at a point, as in '{name} = 0 | {point}'."
            )


def _check_start(problem: Problem, orders: dict[str, int]) -> None:
    moments = [
        condition
        for condition in problem.conditions
        for clause in places.clauses(problem, condition)
        if problem.time in clause.fixed and not clause.fixed.keys() & set(problem.space)
    ]
    for name, order in orders.items():
        given = sum(any(each.name == name for each in _used([one])) for one in moments)
        if given < order:
            wanted = "_".join([name, str(problem.time) * given]).rstrip("_")
            start = f"{problem.time} = {problem.ranges[str(problem.time)][0]:g}"
            raise InputError(
                f"{name!r} is of order {order} in time, so it needs {order} initial "
                f"condition{'s' * (order > 1)}, and has {given}. Add '{wanted} = ... | {start}'."
            )


def _lasting(problem: Problem) -> list[Statement]:
    return [
        each
        for each in problem.conditions
        if any(problem.time not in c.fixed for c in places.clauses(problem, each))
    ]


def _check_ends(problem: Problem, needed: int) -> None:
    [x], rng = problem.space, np.random.default_rng(0)
    given = sum(
        len(np.unique(places.selection(problem, each)(200, rng)[x])) for each in _lasting(problem)
    )
    if given < needed:
        raise InputError(
            f"The equations are of order {needed} in {x}, so they need {needed} boundary "
            f"condition{'s' * (needed > 1)}, and have {given}. Add more, or make {x} periodic."
        )


def _check_boundary(problem: Problem, orders: dict[str, int]) -> None:
    """Second derivatives need a condition on every wall across them; first ones, on some."""
    sites = places.boundary(problem)(2000, np.random.default_rng(0))
    given = np.zeros(places.count_of(sites))
    for condition in _lasting(problem):
        assert condition.selector is not None
        given += places.holds(problem, expanded(condition.selector), sites)
    wanted = -given
    for x, order in orders.items():
        across = np.abs(sites[normal(x)]) > 1e-6
        needed = order // 2 or int(order == 1 and not given[across].any())
        wanted = np.maximum(wanted, needed * across - given)
    if np.any(wanted > 0):
        point = ", ".join(f"{x} = {sites[x][wanted.argmax()]:.4g}" for x in problem.space)
        raise InputError(
            f"Part of the boundary lacks a condition, as at {point}. Add one; for an insulated or "
            f"free wall it is 'D[{problem.unknowns[0]}, n] = 0'."
        )
