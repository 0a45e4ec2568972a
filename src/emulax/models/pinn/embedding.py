"""What a network sees of a point."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.values import Values, namespace
from emulax.equations import places
from emulax.equations.calculus import evaluate
from emulax.equations.problem import Problem, Sites
from emulax.equations.tree import Node


def encoded(problem: Problem, switches: list[Node], sites: Sites) -> Values:
    """Rows of the inputs, from -1 to 1, then of the switches, which let a solution bend or jump."""
    xp, columns = namespace(*sites.values()), []
    for name, limits in problem.ranges.items():
        scale = xp.log if places.is_logarithmic(problem, name) else xp.asarray
        low, high = scale(xp.asarray(limits))
        columns.append(2 * (scale(sites[name]) - low) / (high - low) - 1)
    flags = evaluate(switches, lambda own: problem.given(sites, own.name), xp)
    return xp.stack([*columns, *(2 * each - 1 for each in flags)], axis=1)


def corners_of(problem: Problem, *, inward: bool) -> Float[np.ndarray, "corners 2"]:
    """In the first two inputs: of a plane domain, or where a line's ends meet the start of time."""
    box = problem.geometry.box
    if set(problem.periodic) & set(problem.coordinates[:2]):
        return np.empty((0, 2))
    if len(problem.space) == 2:
        return 2 * (problem.geometry.corners(inward=inward) - box.low) / (box.high - box.low) - 1
    starts = len(problem.space) == 1 and problem.time is not None and not inward
    return np.array([[-1.0, -1.0], [1.0, -1.0]])[: 2 * starts]


class Embedding(eqx.Module):
    """A periodic axis becomes a circle. Each singular corner adds a root of its distance and the
    direction from it, in which the solution there is smooth."""

    corners: Float[np.ndarray, "corners 2"]
    aspect: Float[np.ndarray, " 2"]
    waves: Float[np.ndarray, "features waves"]
    periodic: tuple[bool, ...] = eqx.field(static=True)
    diffusive: bool = eqx.field(static=True)
    """The second input is time, which near a corner counts as a distance squared."""

    @classmethod
    def of(cls, problem: Problem, corners: np.ndarray, waves: np.ndarray) -> Self:
        sides = problem.geometry.box.high - problem.geometry.box.low
        aspect = sides / sides.max() if len(sides) == 2 else np.ones(2)
        periodic = tuple(x in problem.periodic for x in problem.ranges)
        return cls(corners, aspect, waves, periodic, len(sides) == 1)

    def polar(self, z: Values) -> tuple[Values, Values]:
        """The distance from each corner, and the direction."""
        xp, offsets = namespace(z), (z[..., None, :2] - self.corners) * self.aspect
        across, up = offsets[..., 0], offsets[..., 1]
        distance = xp.sqrt(across**2 + (xp.abs(up + 1e-30) if self.diffusive else up**2) + 1e-40)
        return distance, xp.stack([across / distance, up / distance ** (1 + self.diffusive)], -1)

    def __call__(self, z: Float[Array, " inputs"]) -> Float[Array, " features"]:
        parts, wraps = [z], np.flatnonzero(self.periodic)
        if len(wraps):
            parts = [jnp.cos(np.pi * z[wraps]), jnp.sin(np.pi * z[wraps]), jnp.delete(z, wraps)]
        if self.waves.size:
            angles = jnp.concatenate(parts) @ self.waves
            parts += [jnp.cos(angles), jnp.sin(angles)]
        if len(self.corners):
            distance, direction = self.polar(z)
            parts += [2 * distance ** (1 / 3) - 1, direction.ravel()]
        return jnp.concatenate(parts)
