"""Solve a problem, and say how well."""

import functools
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.stacks import stack
from emulax.equations import places
from emulax.equations.calculus import evaluate, expanded
from emulax.equations.problem import Problem, Sites
from emulax.equations.tree import Node, Symbol, symbols
from emulax.errors import FitError
from emulax.models.family import Job
from emulax.models.pinn.collocation import System
from emulax.models.pinn.embedding import corners_of, encoded
from emulax.models.pinn.jets import Jets
from emulax.models.pinn.journal import Journal
from emulax.models.pinn.network import Factory, Networks, networks_for, widths_for
from emulax.models.pinn.solver import Budget, Solver
from emulax.models.pinn.terms import Trial, is_output, terms_of
from emulax.models.pinn.trial import is_met, trial_of
from emulax.settings.solvers import PINNSettings
from emulax.training.least_squares import damped_factor, normal_matrix

_TRIAL_ROUNDS = 4
_DRAWS = 64
_NUDGE = 1e-5


class Member(eqx.Module):
    networks: Networks
    others: Networks
    """A stack of alternatives, whose differences from it, times `gain`, are a spread."""
    gain: Float[np.ndarray, ""]


class Form(NamedTuple):
    """What turns the networks' outputs into the solution."""

    problem: Problem
    switches: list[Node]
    trial: Trial

    def values(self, networks: Networks, x: Array) -> Float[Array, "rows outputs"]:
        sites = dict(zip(self.problem.ranges, x.T, strict=True))
        outputs = jax.vmap(networks)(encoded(self.problem, self.switches, sites)).T
        columns = {f"{name} net": each for name, each in zip(self.trial, outputs, strict=True)}
        values = evaluate(
            list(self.trial.values()),
            lambda own: (
                columns[own.name] if is_output(own) else self.problem.given(sites, own.name)
            ),
            jnp,
        )
        return jnp.stack(values, axis=1)

    def mean(self, members: list[Member], x: Array) -> Array:
        return jnp.mean(jnp.stack([self.values(each.networks, x) for each in members]), axis=0)

    def residuals(self, members: list[Member], x: Array) -> Float[Array, "rows equations"]:
        names, sites = list(self.trial), dict(zip(self.problem.ranges, x.T, strict=True))

        def derivative(orders: tuple[str, ...], x: Array) -> Array:
            if not orders:
                return self.mean(members, x)
            along = jnp.zeros_like(x).at[:, list(sites).index(orders[0])].set(1)
            return jax.jvp(functools.partial(derivative, orders[1:]), (x,), (along,))[1]

        def value(own: Symbol) -> Array:
            if own.name not in names:
                return self.problem.given(sites, own.name)
            return derivative(own.orders, x)[:, names.index(own.name)]

        sides = [expanded(each.left - each.right) for each in self.problem.equations]
        return jnp.stack(evaluate(sides, value, jnp), axis=1)

    def deviations(
        self, members: list[Member], x: Array
    ) -> Float[Array, "rows directions outputs"]:
        """Their squares add up to the variance."""
        mean, found = self.mean(members, x), []
        for each in members:
            own = self.values(each.networks, x)
            others = eqx.filter_vmap(lambda networks: self.values(networks, x))(each.others)
            found += [(own - mean)[None], each.gain * (others - own) / len(others) ** 0.5]
        return jnp.concatenate(found).swapaxes(0, 1) / len(members) ** 0.5


class Outcome(NamedTuple):
    form: Form
    settings: PINNSettings
    """With the kind of network decided."""
    members: list[Member]
    residuals: list[dict[str, Any]]
    """Of each term on fresh points, for the worst member."""
    doubts: dict[str, np.ndarray]
    """The deviation of each estimate's network output, by point. Near 1, nothing was learned."""


def solve(
    problem: Problem,
    data: Sites | None,
    settings: PINNSettings,
    factory: Factory | None,
    seconds: float,
    job: Job,
    watch: Any,
) -> Outcome:
    """`watch` gets the form, and then what that of a `Budget` does."""
    trial = trial_of(problem, data, exact=settings.exact)
    form = Form(problem, places.switches(problem), trial)
    terms = terms_of(problem, trial, data, settings.sampling)
    met = [is_met(problem, term) for term in terms]
    system = System(
        problem, form.switches, [t for t, done in zip(terms, met, strict=True) if not done], trial
    )
    members, measured, doubts, journal = [], [], {}, Journal(job.checkpoints)
    seeds = np.random.default_rng(job.seed).integers(2**31, size=settings.members).tolist()
    for place, own_seed in enumerate(seeds):
        deadline = job.deadline.share(1 / (len(seeds) - place))
        budget = Budget(seconds / len(seeds), deadline, journal, functools.partial(watch, form))
        solver = _trained(system, settings, factory, own_seed, budget)
        settings, others, gain = solver.settings, [solver.earlier], 1.0
        measured.append(solver.measured(solver.vector)[1])
        if data:
            (others, doubts), gain = _posterior(system, solver, own_seed), 1 / _NUDGE
        alternatives = stack([solver.jets.networks(each) for each in others])
        members.append(Member(solver.jets.networks(solver.vector), alternatives, np.asarray(gain)))
    by_term = dict(zip(system.terms, zip(*measured, strict=True), strict=True))
    residuals = []
    for term in (each for each in terms if each in by_term or each.role == "condition"):
        worst = max(by_term.get(term, ()), key=lambda each: each.relative, default=None)
        rms = (
            float(np.nan_to_num(np.sqrt(np.mean(worst.residuals**2)), nan=1e300, posinf=1e300))
            if worst
            else 0.0
        )
        residuals.append(
            {
                "text": term.text,
                "role": term.role,
                "rms": rms,
                "relative": worst.relative if worst else 0.0,
                "exact": worst is None,
            }
        )
    return Outcome(form, settings, members, residuals, doubts)


def _trained(
    system: System, settings: PINNSettings, factory: Factory | None, seed: int, budget: Budget
) -> Solver:
    """A few rounds show singular corners. On a linear problem without any, one layer of sines
    also tries, as it often gets many more digits."""

    def tried(kind: Any, corners: np.ndarray) -> Solver:
        own = replace(settings, network=kind)
        first, *wider = widths_for(own)
        networks = networks_for(
            system.problem, len(system.switches), corners, own, first, seed, factory
        )
        solver = Solver(system, own, networks, [] if factory else wider, seed, budget)
        while len(solver.scores) <= _TRIAL_ROUNDS and not solver.finished:
            solver.advance()
        return solver

    corners = corners_of(system.problem, inward=True)
    solver = tried(settings.network or "mlp", corners)
    linear = not any(is_output(each) for term in system.terms for each in symbols(*term.slopes))
    free = not (settings.network or settings.width or settings.depth or factory)
    if not (solver.finished or factory) and len(more := solver.singular_corners()):
        solver = tried(settings.network or "mlp", np.vstack([corners, more]))
    elif free and linear and not (solver.finished or system.switches or len(corners)):
        sines = tried("sine", corners)
        solver = sines if 3 * min(sines.scores) < min(solver.scores) else solver
    while not solver.finished:
        solver.advance()
    return solver


def _posterior(system: System, result: Solver, seed: int) -> tuple[list, dict]:
    """Laplace's approximation, with a unit normal prior on every weight: nudged draws from it."""
    from scipy.linalg import solve_triangular

    collocation, problem, rng = result.collocation, system.problem, np.random.default_rng(seed)
    residuals, jacobian = collocation.linearised(result.vector)
    normal, misfit = normal_matrix(jacobian), collocation.norms(residuals)[system.measured]
    freedom = max(collocation.counts[system.measured].sum() - len(problem.estimates), 1)
    noise = max(misfit @ misfit / freedom, 1e-15 * np.trace(normal))
    if (factor := damped_factor(normal / noise, 1.0)) is None:
        raise FitError("The solve did not converge: its residuals are not finite.")
    draws = solve_triangular(factor, rng.normal(size=(len(factor), _DRAWS)), trans="T", lower=True)
    z = encoded(problem, system.switches, places.exactly(places.interior(problem), 200, rng))
    doubts = {}
    for column, name in enumerate(problem.estimates, len(problem.unknowns)):
        slopes = _slopes(result.jets, result.vector, z, column)
        doubts[name] = np.linalg.norm(solve_triangular(factor, slopes.T, lower=True), axis=0)
    return list(result.vector + _NUDGE * draws.T), doubts


def _slopes(jets: Jets, vector: np.ndarray, z: np.ndarray, column: int) -> np.ndarray:
    """Of one output by the weights, at each point."""
    shares, slopes = np.zeros_like(jets.values(vector, z)), np.empty((len(z), len(vector)))
    shares[:, 0, column] = 1
    jets.rows(vector, z, shares, slopes)
    return slopes
