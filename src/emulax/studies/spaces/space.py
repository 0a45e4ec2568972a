"""Named inputs with their ranges or distributions, correlations and constraints."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from emulax.data.samplers import unit_points
from emulax.data.schema import Variable
from emulax.data.table import Table
from emulax.data.values import one_hot
from emulax.equations.inequalities import Inequality
from emulax.errors import InputError, listed
from emulax.studies.spaces.marginals import AbstractMarginal, Choice

_MOST_TRIED_VALUES = 2**23


@dataclass(frozen=True)
class Space:
    """A point is a row of raw inputs. `unit` and `normal` coordinates leave the fixed ones out."""

    variables: tuple[Variable, ...]
    marginals: tuple[AbstractMarginal, ...]
    constraints: tuple[Inequality, ...] = ()
    correlation: np.ndarray | None = None
    """Of the Gaussian copula, over all inputs."""

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.variables]

    @property
    def free(self) -> list[int]:
        return [place for place, each in enumerate(self.marginals) if each.count > 1]

    @property
    def root(self) -> np.ndarray:
        """Makes independent normal coordinates correlated."""
        whole = np.eye(len(self.variables)) if self.correlation is None else self.correlation
        return np.linalg.cholesky(whole[np.ix_(self.free, self.free)])

    def boxed(self) -> Self:
        """With even ranges in place of distributions, to search in."""
        return replace(self, marginals=tuple(m.boxed() for m in self.marginals), correlation=None)

    def fixed(self, values: dict[int, float]) -> Self:
        own = (Choice((values[i],)) if i in values else m for i, m in enumerate(self.marginals))
        return replace(self, marginals=tuple(own))

    def at(self, unit: np.ndarray) -> np.ndarray:
        if self.correlation is not None:
            unit = ndtr(normals(unit) @ self.root.T)
        whole = np.zeros((len(unit), len(self.variables)))
        whole[:, self.free] = unit
        return np.column_stack(
            [m.quantile(u) for m, u in zip(self.marginals, whole.T, strict=True)]
        )

    def at_normal(self, normal: np.ndarray) -> np.ndarray:
        """Any further columns are left aside."""
        return self.at(ndtr(normal[:, : len(self.free)]))

    def positions(self, x: np.ndarray) -> np.ndarray:
        """Each free input's place in its own range."""
        return np.transpose([self.marginals[place].position(x[:, place]) for place in self.free])

    def embedded(self, x: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Points whose distances say how much rows differ. Two labels lie 1 apart."""
        levels = tuple(len(self.variables[place].labels) for place in self.free)
        points = one_hot(np.where(levels, x[:, self.free], self.positions(x)), levels)
        return points * np.repeat(weights * np.where(levels, 0.5**0.5, 1), np.maximum(levels, 1))

    def columns(self, x: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, x.T, strict=True))

    def violation(self, x: np.ndarray) -> np.ndarray:
        """0 where all constraints hold."""
        columns = self.columns(x)
        return sum((np.maximum(-c.margin(columns), 0) for c in self.constraints), np.zeros(len(x)))

    def draw(self, count: int, rng: np.random.Generator, extra: int = 0) -> np.ndarray:
        """Evenly spread unit coordinates that meet the constraints, and `extra` further columns."""
        size, tried = len(self.free), count
        while True:
            unit = unit_points("sobol", tried, size + extra, rng)
            if not self.constraints:
                return unit
            x = self.at(unit[:, :size])
            if len(met := np.flatnonzero(self.violation(x) == 0)) >= count:
                return unit[met[:count]]
            if tried * (size + extra) > (_MOST_TRIED_VALUES if len(met) else 2**19) + 20 * count:
                raise InputError(self._too_narrow(x, len(met)))
            tried = int(tried * min(8, 1.3 * count / max(len(met), 1))) + 16

    def _too_narrow(self, x: np.ndarray, met: int) -> str:
        never = [c.text for c in self.constraints if c.margin(self.columns(x)).max() < 0]
        texts = listed(map(repr, never or [each.text for each in self.constraints]))
        found = f"Only {met:,}" if met else "None"
        return (
            f"{found} of {len(x):,} points in the space meet {texts}"
            f"{' together' * (not never and len(self.constraints) > 1)}. Loosen that, or change "
            "the ranges. Numbers are never exactly equal, so leave out an input that others fix."
        )

    def table(self, x: np.ndarray) -> Table:
        def column(variable: Variable, values: np.ndarray) -> np.ndarray:
            if variable.labels:
                return np.array(variable.labels, object)[values.astype(int)]
            whole = variable.kind == "integer" and np.all(values % 1 == 0) and values.max() < 2**53
            return values.astype(int) if whole else values

        return Table({v.name: column(v, own) for v, own in zip(self.variables, x.T, strict=True)})


def normals(unit: np.ndarray) -> np.ndarray:
    return ndtri(unit.clip(1e-15, 1 - 1e-15))
