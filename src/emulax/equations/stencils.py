"""A problem's text as a loss on grids, so that an operator can learn without labels."""

import functools
from collections.abc import Mapping
from typing import Literal

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.equations import places
from emulax.equations.calculus import applied, evaluate, expanded
from emulax.equations.parser import normal
from emulax.equations.problem import Problem, Statement
from emulax.equations.tree import Node, Symbol, symbols, walk
from emulax.errors import InputError

Fields = Mapping[str, Float[Array, "runs x ..."]]


class GridPhysics:
    """On an even grid that includes the ends of the domain's box, but for a periodic axis's last.

    Derivatives are taken over half steps, so that D[k D[u, x], x] is the usual compact stencil,
    which no chequerboard escapes. "sobel" also smooths each derivative across its direction.
    """

    def __init__(
        self,
        problem: Problem,
        shape: tuple[int, ...],
        stencil: Literal["central", "sobel"] = "central",
    ) -> None:
        names = problem.coordinates
        if len(shape) != len(names) or problem.geometry.shape is not problem.geometry.box:
            raise InputError(f"Stencils need a box, and a grid with an axis for each of {names}.")
        if problem.estimates or len(problem.ranges) > len(names):
            raise InputError("Stencils take no estimates or parameters. Declare them as fields.")
        self._problem, self._sobel = problem, stencil == "sobel"
        self.axes = [
            np.linspace(*problem.ranges[x], n, endpoint=x not in problem.periodic)
            for x, n in zip(names, shape, strict=True)
        ]
        self._sites = dict(zip(names, np.meshgrid(*self.axes, indexing="ij"), strict=True))
        flat = {name: values.ravel() for name, values in self._sites.items()}
        outward = problem.geometry.normals(problem.positions(flat)).T
        flat |= dict(zip(map(normal, problem.space), outward, strict=True))
        self._sites = {name: values.reshape(shape) for name, values in flat.items()}
        self._masks = [self._selected(each, flat).reshape(shape) for each in problem.conditions]

    def _selected(self, condition: Statement, flat: dict) -> np.ndarray:
        problem = self._problem
        assert condition.selector is not None
        mask = places.holds(problem, expanded(condition.selector), flat)
        if not any(clause.fixed for clause in places.clauses(problem, condition)):
            mask = mask & problem.geometry.touches(problem.positions(flat))
        if not mask.any():
            raise InputError(f"{condition.text!r} selects no point of the grid.")
        return mask

    def _is_value(self, condition: Statement) -> bool:
        unknowns = self._problem.unknowns
        plain = condition.left.op == "symbol" and condition.left.value.name in unknowns
        return plain and all(each.name not in unknowns for each in symbols(condition.right))

    def _at_nodes(self, expression: Node, fields: Fields) -> Array:
        """With one-sided differences at the ends."""

        def value_of(own: Symbol) -> Array:
            name = own.name
            value = fields[name] if name in fields else self._problem.given(self._sites, name)
            for x in own.orders:
                value = self._gradient(jnp.asarray(value), self._problem.coordinates.index(x))
            return jnp.asarray(value)

        return evaluate([expanded(expression)], value_of, jnp)[0]

    def _gradient(self, values: Array, axis: int) -> Array:
        nodes = self.axes[axis]
        matrix = np.asarray(np.gradient(np.eye(len(nodes)), nodes, axis=0, edge_order=2))
        return jnp.moveaxis(jnp.moveaxis(values, axis + 1, -1) @ matrix.T, -1, axis + 1)

    def constrained(self, fields: Fields) -> dict[str, Array]:
        """With the values that conditions give set exactly."""
        result = dict(fields)
        for condition, mask in zip(self._problem.conditions, self._masks, strict=True):
            if self._is_value(condition):
                name = condition.left.value.name
                result[name] = jnp.where(
                    mask, self._at_nodes(condition.right, fields), result[name]
                )
        return result

    def residuals(self, fields: Fields) -> list[Array]:
        """Of each equation, at the points that its stencil fits around; then of each condition
        that is not a plain value, over the step, which gives it like units."""
        found = [self._inside(each.left - each.right, fields) for each in self._problem.equations]
        step = min(axis[1] - axis[0] for axis in self.axes)
        for condition, mask in zip(self._problem.conditions, self._masks, strict=True):
            if not self._is_value(condition):
                found.append(
                    self._at_nodes(condition.left - condition.right, fields)[:, mask] / step
                )
        return found

    def loss(self, fields: Fields) -> Float[Array, " runs"]:
        """The root of the mean squared residual, with the conditions' values set first."""
        flat = [each.reshape(len(each), -1) for each in self.residuals(self.constrained(fields))]
        return jnp.sqrt(jnp.mean(jnp.hstack(flat) ** 2, axis=1) + 1e-20)

    def _inside(self, expression: Node, fields: Fields) -> Array:
        names, reach = self._problem.coordinates, np.zeros(len(self.axes), int)

        def shifted(offset: tuple[int, ...], axis: int, by: int) -> tuple[int, ...]:
            return (*offset[:axis], offset[axis] + by, *offset[axis + 1 :])

        @functools.cache
        def of_field(name: str, offset: tuple[int, ...]) -> Array:
            if odd := [axis for axis, half in enumerate(offset) if half % 2]:
                return (
                    of_field(name, shifted(offset, odd[0], -1))
                    + of_field(name, shifted(offset, odd[0], 1))
                ) / 2
            np.maximum(reach, np.abs(offset) // 2, out=reach)
            return jnp.roll(
                fields[name], [-half // 2 for half in offset], range(1, len(offset) + 1)
            )

        @functools.cache
        def at(root: Node, offset: tuple[int, ...]) -> Array:
            """`offset` counts half steps."""
            sites = {
                x: self._sites[x] + half * (a[1] - a[0]) / 2
                for x, half, a in zip(names, offset, self.axes, strict=True)
            }
            values: dict[Node, Array] = {}
            for each in walk([root]):
                if each.op == "D":
                    values[each] = slope(each.args[0], names.index(each.value), offset)
                elif each.op == "symbol":
                    name = each.value.name
                    values[each] = (
                        of_field(name, offset)
                        if name in fields
                        else self._problem.given(sites, name)
                    )
                else:
                    values[each] = (
                        each.value
                        if each.op == "number"
                        else applied(each, [values[a] for a in each.args], jnp)
                    )
            return values[root]

        def slope(root: Node, axis: int, offset: tuple[int, ...]) -> Array:
            centres, step = [offset], self.axes[axis][1] - self.axes[axis][0]
            for other in (each for each in range(len(offset)) if self._sobel and each != axis):
                centres = [shifted(centre, other, by) for centre in centres for by in (-1, 1)]
            gaps = (at(root, shifted(c, axis, 1)) - at(root, shifted(c, axis, -1)) for c in centres)
            return functools.reduce(jnp.add, gaps) / (step * len(centres))

        residual = at(expression, (0,) * len(names))
        kept = (
            slice(None) if x in self._problem.periodic else slice(n, -n or None)
            for x, n in zip(names, reach, strict=True)
        )
        return residual[(slice(None), *kept)]
