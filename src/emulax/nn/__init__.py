"""Networks, as plain Equinox modules."""

from emulax.nn.finite import FiniteNetwork
from emulax.nn.made import MADE
from emulax.nn.mlp import MLP
from emulax.nn.transformer import Transformer

__all__ = ["MADE", "MLP", "FiniteNetwork", "Transformer"]
