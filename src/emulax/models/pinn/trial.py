"""The form of the solution: conditions built in where the domain allows, and outputs of order one.

On the faces of a box, u = A + B * network, where A blends the given values (transfinite
interpolation) and B vanishes on those faces.
"""

from dataclasses import replace

import numpy as np

from emulax.equations import places
from emulax.equations.calculus import derivative, expanded
from emulax.equations.functions import ROUGH
from emulax.equations.problem import NETWORK, Problem, Sites
from emulax.equations.tree import ONE, ZERO, Node, node, number, substituted, symbol, symbols, walk
from emulax.errors import InputError
from emulax.models.pinn.terms import Term, Trial, evaluated, output, steepness, terms_of, with_trial

Faces = dict[tuple[str, int, int], Node]
"""By coordinate, end (0 or 1) and order of the derivative, what a condition gives there."""

_PROBES = 300


def trial_of(problem: Problem, data: Sites | None, *, exact: bool) -> Trial:
    trial = {}
    for name, estimate in problem.estimates.items():
        if estimate.limits:
            half = (estimate.limits[1] - estimate.limits[0]) / 2
            trial[name] = node("tanh", output(problem, name)) * half + estimate.start
        else:
            trial[name] = node("exp", output(problem, name)) * estimate.start
    estimates = dict(trial)
    for name in problem.unknowns:
        free = output(problem, name)
        if name in problem.ansatz:
            form = substituted(problem.ansatz[name], {symbol(NETWORK): free})
        else:
            form = (_built_in(problem, name) if exact else None) or free + _level(
                problem, name, data
            )
        trial[name] = with_trial(problem, estimates, form)
    scales = _scales(problem, terms_of(problem, trial, data, ""))
    scaled = {
        output(problem, name): output(problem, name) * scale for name, scale in scales.items()
    }
    return {name: substituted(trial[name], scaled) for name in (*problem.unknowns, *estimates)}


def _given(problem: Problem, name: str) -> list[tuple[int, Node, int]]:
    """The conditions that say u = g or u_t = g: their place, g and the order."""
    field, found = problem.field(name), []
    targets = [field, *([derivative(field, problem.time)] if problem.time else [])]
    for place, condition in enumerate(problem.conditions):
        sides = expanded(condition.left), expanded(condition.right)
        for left, right in (sides, sides[::-1]):
            if left in targets and all(each.name in problem.ranges for each in symbols(right)):
                found.append((place, right, targets.index(left)))
    return found


def _sampled(problem: Problem, expression: Node, sites: Sites) -> np.ndarray:
    return evaluated(problem, [expression], [sites], {})[0]


def _level(problem: Problem, name: str, data: Sites | None) -> float:
    """The mean of the values that are given."""
    rng, values = np.random.default_rng(0), [data[name]] if data and name in data else []
    for place, given, order in _given(problem, name):
        sites = places.selection(problem, problem.conditions[place])(_PROBES, rng)
        values += [_sampled(problem, given, sites)] * (order == 0)
    return float(np.nan_to_num(np.mean([np.nanmean(each) for each in values]))) if values else 0.0


def _faces(problem: Problem, name: str) -> Faces:
    faces, plain_box = {}, problem.geometry.shape is problem.geometry.box
    for place, given, order in _given(problem, name):
        for clause in places.clauses(problem, problem.conditions[place]):
            whole = clause.others in ([symbol("boundary")], [symbol("box")]) and not clause.fixed
            ends = [(x, end) for x in problem.space for end in (0, 1)] * (whole and plain_box)
            if len(clause.fixed) == 1 and not clause.others:
                [(x, value)] = clause.fixed.items()
                ends = [(x, end) for end in (0, 1) if problem.ranges[x][end] == value]
            for x, end in ends:
                if x not in problem.periodic and (order == 0 or (x, end) == (problem.time, 0)):
                    faces[x, end, order] = substituted(
                        given, {symbol(x): number(problem.ranges[x][end])}
                    )
    return {key: given for key, given in faces.items() if (*key[:2], 0) in faces}


def _built_in(problem: Problem, name: str) -> Node | None:
    """None if the given values have kinks, or disagree where faces meet or wrap around."""
    faces = _faces(problem, name)
    if not faces or any(each.op in ROUGH for each in walk(faces.values())):
        return None
    blend, bubble = ZERO, ONE

    def on_face(expression: Node, x: str, end: int) -> Node:
        return substituted(expression, {symbol(x): number(problem.ranges[x][end])})

    for x in problem.coordinates[::-1]:  # time first
        low, high = problem.ranges[x]
        distances = (symbol(x) - low) / (high - low), (number(high) - symbol(x)) / (high - low)
        ends = [end for end in (0, 1) if (x, end, 0) in faces]
        gaps = {end: faces[x, end, 0] - on_face(blend, x, end) for end in ends}
        for end, gap in gaps.items():
            blend += gap * (distances[1 - end] if len(ends) == 2 else ONE)
            bubble *= distances[end] * len(ends)
        if (x, 0, 1) in faces and ends == [0]:
            blend, bubble = blend + faces[x, 0, 1] * (symbol(x) - low), bubble * distances[0]

    sites = places.anywhere(problem, _PROBES, np.random.default_rng(0))
    pairs = [
        (on_face(derivative(blend, x) if order else blend, x, end), given, x, order)
        for (x, end, order), given in faces.items()
    ]
    for x in problem.coordinates:
        slopes = [blend, derivative(blend, x), derivative(derivative(blend, x), x)]
        if x in problem.periodic:
            pairs += [
                (on_face(each, x, 0), on_face(each, x, 1), x, order)
                for order, each in enumerate(slopes)
            ]
        # An infinite curvature at a face would reach the equation.
        pairs += [(each, each, x, 2) for each in (on_face(slopes[2], x, end) for end in (0, 1))]
    size = max(np.abs(_sampled(problem, each, sites)).max() for each in (blend, *faces.values()))
    for one, other, x, order in pairs:
        with np.errstate(invalid="ignore"):
            gap = np.abs(_sampled(problem, one, sites) - _sampled(problem, other, sites)).max()
        if not gap * np.ptp(problem.ranges[x]) ** order <= 1e-10 * max(size, 1e-300) + 1e-14:
            return None
    return blend + bubble * output(problem, name)


def probed(
    problem: Problem, term: Term, scales: dict[str, float], noise: float
) -> tuple[np.ndarray, dict[str, float]]:
    """The residual for random outputs, and how much it moves per unit of each unknown's output."""
    rng = np.random.default_rng(0)
    sides = term.sides(problem, sites := places.exactly(term.draw, _PROBES, rng))
    names = [leaf.name.removesuffix(" net") for leaf in term.leaves]
    outputs = {
        leaf: noise
        * scales.get(name, 0)
        * steepness(problem, leaf)
        * rng.random(places.count_of(sites))
        for leaf, name in zip(term.leaves, names, strict=True)
    }
    residual, *slopes = evaluated(problem, [term.residual, *term.slopes], sides, outputs)
    reach: dict[str, float] = {}
    for leaf, name, slope in zip(term.leaves, names, slopes, strict=True):
        reach[name] = reach.get(name, 0) + _size(slope) * steepness(problem, leaf)
    return residual, reach


def _size(values: np.ndarray) -> float:
    """Like a root mean square, but proof against a singular point."""
    finite = np.abs(values[np.isfinite(values)])
    return float(np.quantile(finite, 0.8) or finite.mean()) if len(finite) else 0.0


def _scales(problem: Problem, terms: list[Term]) -> dict[str, float]:
    """How large each output must be to balance what drives the terms that it appears in."""
    scales: dict[str, float] = {}
    for _ in range(len(problem.unknowns)):
        needs: dict[str, list[float]] = {}
        for term in (each for each in terms if each.role != "interface"):
            drive, reach = (
                _size(probed(problem, term, {}, 0)[0]),
                probed(problem, term, scales, 1)[1],
            )
            reach = {
                name: size for name, size in reach.items() if name in problem.unknowns and size
            }
            drive += sum(size * scales[name] for name, size in reach.items() if name in scales)
            unscaled = reach.keys() - scales.keys()
            for name in unscaled:
                # A term with several such unknowns may be balanced by any one, so it says less.
                needs.setdefault(name, []).append(
                    drive / reach[name] * (1 if len(unscaled) == 1 else -1)
                )
        sure = {name: max(each) for name, each in needs.items() if max(each) > 0}
        scales |= sure or {name: -min(each) for name, each in needs.items() if min(each) < 0}
    return {name: scales.get(name, 1.0) for name in problem.unknowns}


def is_met(problem: Problem, term: Term) -> bool:
    """Whether it holds whatever the networks give."""
    ones = dict.fromkeys([*problem.unknowns, *problem.estimates], 1.0)
    residual, reach = probed(problem, term, ones, 1e-3)
    if not np.isfinite(residual).all():
        raise InputError(
            f"{term.text!r} is infinite or undefined at some of its points. Check its divisions, "
            "roots and logarithms; an [ansatz] can keep an unknown positive."
        )
    if term.role != "condition":
        return term.role == "interface" and not any(reach.values())

    def elsewhere(count: int, rng: np.random.Generator) -> Sites:
        sites = term.draw(count, rng)
        return sites | places.anywhere(problem, places.count_of(sites), rng)

    # Rounding leaves a trace, so it is compared with the same expression at other points.
    far, far_reach = probed(problem, replace(term, draw=elsewhere), ones, 1e-3)
    fixed = sum(reach.values()) <= 1e-11 * sum(far_reach.values())
    if fixed and np.abs(residual).max() > 1e-6 * (_size(far) + sum(far_reach.values())):
        raise InputError(f"{term.text!r} contradicts the ansatz, or another condition.")
    return fixed
