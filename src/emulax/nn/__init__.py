"""Networks, as plain Equinox modules."""

from emulax.nn.mlp import MLP

__all__ = ["MLP"]
