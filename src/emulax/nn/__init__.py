"""Networks, as plain Equinox modules."""

from emulax.nn.finite import FiniteNetwork
from emulax.nn.mlp import MLP

__all__ = ["MLP", "FiniteNetwork"]
