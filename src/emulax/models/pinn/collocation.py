"""Terms on given points, as the residuals and Jacobian of a least-squares problem."""

from typing import NamedTuple

import numpy as np

from emulax.equations import places
from emulax.equations.calculus import sensitivity
from emulax.equations.problem import Problem, Sites
from emulax.equations.tree import Node, Symbol
from emulax.models.pinn.embedding import Embedding, encoded
from emulax.models.pinn.jets import Axes, Jets
from emulax.models.pinn.terms import Term, Trial, evaluated, output, steepness
from emulax.training.hosts import summed

_CORNER_REACH = 0.5


class System(NamedTuple):
    problem: Problem
    switches: list[Node]
    terms: list[Term]
    """The equations come first."""
    trial: Trial

    def axes(self, leaf: Symbol) -> Axes:
        return tuple(sorted(map(self.problem.coordinates.index, leaf.orders)))

    def column(self, leaf: Symbol) -> int:
        return [*self.problem.unknowns, *self.problem.estimates].index(
            leaf.name.removesuffix(" net")
        )

    @property
    def measured(self) -> np.ndarray:
        """Which terms are measurements."""
        return np.array([term.role == "data" for term in self.terms])

    @property
    def wanted(self) -> tuple[Axes, ...]:
        return tuple(
            sorted({(), *(self.axes(leaf) for term in self.terms for leaf in term.leaves)})
        )


class Measure(NamedTuple):
    """Of one term."""

    residuals: np.ndarray
    size: float
    """Of what it balances."""

    @property
    def relative(self) -> float:
        return float(np.nan_to_num(_rms(self.residuals) / self.size, nan=1e30, posinf=1e30))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


class Collocation:
    def __init__(
        self,
        system: System,
        jets: Jets,
        sites: dict[places.Draw, Sites],
        share: slice = slice(None),
    ) -> None:
        """It works on that `share` of each term's points. `counts` are those of all."""
        self._system, self._jets, self.terms = system, jets, system.terms
        self.weights = np.ones(len(self.terms))
        problem, blocks = system.problem, {}
        self.counts = np.array([places.count_of(sites[term.draw]) for term in self.terms])
        self._sides = [
            term.sides(problem, places.taken(sites[term.draw], share)) for term in self.terms
        ]
        for term, sides in zip(self.terms, self._sides, strict=True):
            for side, own in enumerate(sides):
                if (term.draw, side) not in blocks:
                    blocks[term.draw, side] = encoded(problem, system.switches, own)
        self._z, ends = np.vstack(list(blocks.values())), np.cumsum([0, *map(len, blocks.values())])
        self._blocks = dict(zip(blocks, map(slice, ends, ends[1:]), strict=True))
        ends = np.cumsum([0, *(places.count_of(sides[0]) for sides in self._sides)])
        self.rows, self.sizes = list(map(slice, ends, ends[1:])), np.diff(ends)
        self._local = list(map(self._local_weights, self.terms))

    def _local_weights(self, term: Term) -> np.ndarray:
        """Near a singular corner derivatives grow without bound, and must not drown the rest."""
        z, embedding = (
            self._z[self._blocks[term.draw, 0]],
            self._jets.networks(self._jets.start).embedding,
        )
        if not len(embedding.corners):
            return np.ones(len(z))
        distance = embedding.polar(z)[0].min(axis=1)
        order = max(len(leaf.orders) for leaf in term.leaves)
        return (distance / np.hypot(distance, _CORNER_REACH)) ** order

    def _place(self, leaf: Symbol) -> tuple[int, int]:
        return self._jets.wanted.index(self._system.axes(leaf)), self._system.column(leaf)

    def _evaluated(self, values: np.ndarray, index: int, roots: list[Node]) -> np.ndarray:
        problem, term = self._system.problem, self.terms[index]
        outputs = {
            leaf: values[self._blocks[term.draw, leaf.side], *self._place(leaf)]
            * steepness(problem, leaf)
            for leaf in term.leaves
        }
        return evaluated(problem, roots, self._sides[index], outputs) * self._local[index]

    def _factor(self, index: int) -> float:
        return self.weights[index] / np.sqrt(self.counts[index])

    def residuals(self, vector: np.ndarray) -> np.ndarray:
        values = self._jets.values(vector, self._z)
        return np.hstack(
            [
                self._evaluated(values, i, [term.residual])[0] * self._factor(i)
                for i, term in enumerate(self.terms)
            ]
        )

    def linearised(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, residuals, mixes = self._jets.values(vector, self._z), [], ([], [])
        for index, term in enumerate(self.terms):
            residual, *slopes = self._evaluated(
                values, index, [term.residual, *term.slopes]
            ) * self._factor(index)
            shares = np.zeros((len(self._sides[index]), len(residual), *values.shape[1:]))
            for leaf, slope in zip(term.leaves, slopes, strict=True):
                shares[leaf.side, :, *self._place(leaf)] = slope * steepness(
                    self._system.problem, leaf
                )
            residuals.append(residual)
            for side, own in enumerate(shares):
                mixes[side].append((self._z[self._blocks[term.draw, side]], own))
        z, shares = map(np.concatenate, zip(*mixes[0], *mixes[1], strict=True))
        jacobian, count = np.empty((len(z), len(vector))), self.sizes.sum()
        self._jets.rows(vector, z, np.nan_to_num(shares), jacobian)
        for term, rows, own in zip(self.terms, self.rows, residuals, strict=True):
            if term.role == "interface":  # the far side's rows follow all others
                jacobian[rows] += jacobian[count : (count := count + len(own))]
        return np.hstack(residuals), jacobian[: self.sizes.sum()]

    def norms(self, array: np.ndarray) -> np.ndarray:
        """Of each term's rows of the residuals or the Jacobian, over all processes."""
        return np.sqrt(summed([np.linalg.norm(array[rows]) ** 2 for rows in self.rows]))

    def shares_near(self, measures: list[Measure], embedding: Embedding) -> np.ndarray:
        """How much of the squared relative residual lies close to each of its corners."""
        near, total = np.zeros(len(embedding.corners)), 1e-300
        for term, each in zip(self.terms, measures, strict=True):
            if term.role != "data":
                squares = np.nan_to_num(each.residuals / each.size).clip(-1e100, 1e100) ** 2
                close = embedding.polar(self._z[self._blocks[term.draw, 0]])[0] < 0.3
                near, total = near + squares @ close / len(squares), total + squares.mean()
        return near / total

    def _variation(self, values: np.ndarray) -> np.ndarray:
        """Of each output, as far as it shows in the solution.

        Where built-in conditions leave an output almost no effect, it can be huge.
        """
        problem, trial = self._system.problem, self._system.trial
        inside, leaves = (
            self._blocks[self.terms[0].draw, 0],
            [output(problem, k).value for k in trial],
        )
        outputs = {leaf: values[inside, 0, self._system.column(leaf)] for leaf in leaves}
        gains = list(map(sensitivity, trial.values(), leaves))
        both = evaluated(problem, [*trial.values(), *gains], self._sides[0], outputs)
        solution, gain = np.split(both, 2)
        shown = solution.std(axis=1) / (np.sqrt(np.mean(gain**2, axis=1)) + 1e-300)
        return np.maximum(np.fmin(values[:, 0].std(axis=0), shown), 0.01)

    def measures(self, vector: np.ndarray) -> list[Measure]:
        """A term's size is what a variation like the solution's own would do to it, and for an
        equation also the size of its summands."""
        values, found = self._jets.values(vector, self._z), []
        variation = self._variation(values)
        for index, term in enumerate(self.terms):
            parts = term.parts * (term.role == "equation")
            residual, *rest = self._evaluated(values, index, [term.residual, *term.slopes, *parts])
            scales = [
                variation[self._system.column(leaf)] * steepness(self._system.problem, leaf)
                for leaf in term.leaves
            ]
            sizes = [
                _rms(each) * scale
                for each, scale in zip(rest, [*scales, *[1] * len(parts)], strict=True)
            ]
            found.append(Measure(residual, max(sizes, default=0) + 1e-300))
        return found
