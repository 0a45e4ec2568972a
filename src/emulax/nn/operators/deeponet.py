"""DeepONet (Lu and others, 2021): a branch reads the input at fixed sensors, and gives the
coefficients of a basis. The input is one vector per run."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data.fields.domains import Domain
from emulax.nn.mlp import MLP
from emulax.nn.operators.base import AbstractOperator, Batch, pointwise, position_count, positions

Sensed = Float[Array, "runs sensors"]


class DeepONet(AbstractOperator):
    """The basis is a trunk network of position, so it answers at any point."""

    branch: MLP
    trunk: MLP

    def __init__(
        self,
        sensors: int,
        outputs: int,
        domain: Domain,
        *,
        width: int = 128,
        depth: int = 3,
        seed: int,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.branch = pointwise(sensors, width * outputs, width, depth=depth, seed=rng)
        self.trunk = pointwise(position_count(domain), width, width, depth=depth, seed=rng)

    def prepare(self, domain: Domain) -> Array | None:
        return self.trunk(positions(domain, faint=False)) if domain.shared else None

    def apply(self, prepared: Array | None, x: Sensed, domain: Domain) -> Batch:
        basis = self.trunk(positions(domain, faint=False)) if prepared is None else prepared
        size = basis.shape[-1]
        coefficients = self.branch(x).reshape(len(x), -1, size) / size**0.5
        return jnp.einsum(
            "rck,...k->r...c" if domain.shared else "rck,rpk->rpc", coefficients, basis
        )


class PODDeepONet(AbstractOperator):
    """The basis is given, as the outputs' principal components (Lu and others, 2022)."""

    branch: MLP
    mean: Float[np.ndarray, "*space channels"]
    modes: Float[np.ndarray, "modes *space channels"]

    def __init__(
        self,
        sensors: int,
        mean: np.ndarray,
        modes: np.ndarray,
        *,
        width: int = 128,
        depth: int = 3,
        seed: int,
    ) -> None:
        self.branch = pointwise(sensors, len(modes), width, depth=depth, seed=seed, last_gain=0.1)
        self.mean, self.modes = mean.astype(np.float32), modes.astype(np.float32)

    def given(self) -> tuple:
        return self.mean, self.modes

    def apply(self, prepared: None, x: Sensed, domain: Domain) -> Batch:
        return jnp.tensordot(self.branch(x), self.modes, 1) + self.mean
