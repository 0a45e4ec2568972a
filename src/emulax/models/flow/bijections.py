"""Layers that keep the number of dimensions."""

from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.models.flow.layer import AbstractLayer, Rows, Step, beside, parameters
from emulax.models.flow.transforms import Transform
from emulax.nn import MADE, MLP

Seed = int | np.random.Generator


def alternating(size: int, turn: int = 0) -> np.ndarray:
    """A mask of every other dimension, and of the others in the next turn. One is always in it."""
    return (np.arange(size) % 2 == turn % 2) | (size == 1)


def _columns(rows: Rows, places: Any) -> Rows:
    return rows.T[np.asarray(places, int)].T


def _check(layer: str, network: Any, inputs: int, outputs: int) -> None:
    wanted = f"The network of {layer} must map rows of {inputs} numbers to rows of {outputs}"
    try:
        shape = eqx.filter_eval_shape(network, jnp.zeros((2, inputs))).shape
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}, but fails on them: {error}") from error
    if shape != (2, outputs):
        raise ValueError(f"{wanted}, and gives the shape {shape} for two rows.")


class Coupling(AbstractLayer):
    """Transforms the dimensions in the mask, given the others and the conditions.

    A `network` of your own maps those to the transform's first parameter for each masked
    dimension, then its second, and so on.
    """

    network: Any
    transform: Transform = eqx.field(static=True)
    mask: tuple[bool, ...] = eqx.field(static=True)

    def __init__(
        self,
        mask: Iterable[bool],
        transform: Transform,
        conditions: int = 0,
        *,
        network: Any = None,
        width: int = 64,
        depth: int = 2,
        seed: Seed = 0,
    ) -> None:
        self.mask, self.transform, self.conditions = tuple(map(bool, mask)), transform, conditions
        self.size, changed = len(self.mask), sum(self.mask)
        if not changed:
            raise ValueError("The mask of a Coupling must hold at least one dimension.")
        shape = self.size - changed + conditions, changed * transform.size
        if network is not None:
            _check("a Coupling", network, *shape)
        self.network = network or MLP(*shape, width, depth if shape[0] else 0, seed=seed)

    def _apply(self, rows: Rows, x: Rows, function: Any) -> Step:
        changed, others = np.flatnonzero(self.mask), np.flatnonzero(np.logical_not(self.mask))
        given = _columns(rows, others)
        own = parameters(self.network, beside(given, x[:, : self.conditions]), self.transform.size)
        result, log_slopes = function(own, rows.T[changed])
        joined = jnp.vstack([result, given.T]).T
        return _columns(joined, np.argsort(np.append(changed, others))), log_slopes.sum(axis=0)

    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        return self._apply(y, x, self.transform.to_latent)

    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step:
        y, log_det = self._apply(z, x, self.transform.to_data)
        return y, -log_det


class Autoregressive(AbstractLayer):
    """Transforms each dimension given those before. A density takes one pass, a sample one each.

    A `network` of your own takes and gives what a MADE does.
    """

    network: Any
    transform: Transform = eqx.field(static=True)

    def __init__(
        self,
        size: int,
        transform: Transform,
        conditions: int = 0,
        *,
        network: Any = None,
        width: int = 64,
        depth: int = 2,
        seed: Seed = 0,
    ) -> None:
        self.size, self.transform, self.conditions = size, transform, conditions
        self.network = network or MADE(size, transform.size, conditions, width, depth, seed=seed)
        if network is not None:
            _check("an Autoregressive layer", network, size + conditions, size * transform.size)
            # Row i differs from the last in the dimensions from i on, which i must not see.
            probe = np.triu(np.ones((size + 1, size + conditions), np.float32))
            probe[:, size:] = 0
            seen = np.asarray(eqx.filter_jit(network)(probe + 0.3)).reshape(size + 1, -1, size)
            if not np.allclose(seen[:-1].diagonal(0, 0, 2), seen[-1], atol=1e-5):
                raise ValueError(
                    "The network of an Autoregressive layer looks at later dimensions."
                )

    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        own = parameters(self.network, beside(y, x[:, : self.conditions]), self.transform.size)
        z, log_slopes = self.transform.to_latent(own, y.T)
        return z.T, log_slopes.sum(axis=0)

    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step:
        made, last = self.network.apart() if isinstance(self.network, MADE) else (None, None)

        def of_dimension(inputs: Array, place: Array, own_last: Any) -> Array:
            if made is None:
                return parameters(self.network, inputs.T, self.transform.size)[:, place]
            # Of a MADE's last layer, which is most of it, only this dimension's part is needed.
            own = eqx.tree_at(lambda each: (each.weights[-1], each.biases[-1]), made, own_last)
            return own.by_column(inputs)

        def fill(inputs: Array, step: tuple) -> tuple[Array, Array]:
            place, latent, own_last = step
            y, log_slope = self.transform.to_data(of_dimension(inputs, place, own_last), latent)
            return inputs.at[place].set(y), log_slope

        start = beside(jnp.zeros_like(z), x[:, : self.conditions]).T
        filled, log_slopes = jax.lax.scan(
            fill, start, (np.arange(self.size, dtype=np.int32), z.T, last)
        )
        return filled[: self.size].T, -log_slopes.sum(axis=0)


class Permutation(AbstractLayer):
    order: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, order: Iterable[int]) -> None:
        self.order = tuple(map(int, order))
        self.size = len(self.order)
        if sorted(self.order) != list(range(self.size)):
            raise ValueError(f"A Permutation needs each of 0 to {self.size - 1} once.")

    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        return _columns(y, self.order), jnp.zeros(len(y), y.dtype)

    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step:
        return _columns(z, np.argsort(self.order)), jnp.zeros(len(z), z.dtype)


class LULinear(AbstractLayer):
    """z = L U y + bias + a linear map of the conditions. It starts as the identity."""

    factors: Float[np.ndarray, "size size"]
    """L below the diagonal, U above, and on it the logarithms of U's."""
    shift: MLP

    def __init__(self, size: int, conditions: int = 0) -> None:
        self.factors, self.size = np.zeros((size, size), np.float32), size
        self.shift = MLP(conditions, size, depth=0, seed=0, last_gain=0)
        self.conditions = conditions

    def _parts(self, rows: Rows) -> tuple[Array, Array, Array]:
        factors = jnp.asarray(self.factors, rows.dtype)
        lower = jnp.tril(factors, -1) + jnp.eye(self.size, dtype=rows.dtype)
        upper = jnp.triu(factors, 1) + jnp.diag(jnp.exp(factors.diagonal()))
        return lower, upper, jnp.full(len(rows), factors.trace())

    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        lower, upper, log_det = self._parts(y)
        return y @ (lower @ upper).T + self.shift(x[:, : self.conditions]), log_det

    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step:
        (lower, upper, log_det), solve = self._parts(z), jax.scipy.linalg.solve_triangular
        centred = z - self.shift(x[:, : self.conditions])
        return solve(upper, solve(lower, centred.T, lower=True)).T, log_det


class Whitening(AbstractLayer):
    """Onto given orthonormal axes, each divided by its scale. Training must leave it frozen."""

    axes: Float[np.ndarray, "size size"]
    scales: Float[np.ndarray, " size"]

    def __init__(self, axes: np.ndarray, scales: np.ndarray) -> None:
        self.axes, self.scales, self.size = axes, scales, len(scales)

    def inverse(self, y: Rows, x: Rows, key: Any = None) -> Step:
        return y @ self.axes.T / self.scales, jnp.full(len(y), -jnp.log(self.scales).sum())

    def forward(self, z: Rows, x: Rows, key: Any = None) -> Step:
        return (z * self.scales) @ self.axes, jnp.full(len(z), -jnp.log(self.scales).sum())
