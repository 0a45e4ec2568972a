"""Gaussian processes. Exact ones cost the rows cubed; `sparse` ones take any number of rows."""

from emulax.models.gp import sparse
from emulax.models.gp.collapsed import bounds
from emulax.models.gp.evidence import Hyperparameters, learn
from emulax.models.gp.process import GaussianProcess, condition, fit
from emulax.models.gp.tiles import diagonal, gram

__all__ = [
    "GaussianProcess",
    "Hyperparameters",
    "bounds",
    "condition",
    "diagonal",
    "fit",
    "gram",
    "learn",
    "sparse",
]
