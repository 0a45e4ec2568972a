"""Networks, as plain Equinox modules."""

from emulax.nn.cnn import CNN
from emulax.nn.finite import FiniteNetwork
from emulax.nn.made import MADE
from emulax.nn.mlp import MLP
from emulax.nn.transformer import Transformer

__all__ = ["CNN", "MADE", "MLP", "FiniteNetwork", "Transformer"]
