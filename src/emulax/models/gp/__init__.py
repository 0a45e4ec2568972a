"""Exact Gaussian processes. Cost grows as rows cubed, so they suit up to some ten thousand."""

from emulax.models.gp.evidence import Hyperparameters, learn
from emulax.models.gp.process import GaussianProcess, condition, fit

__all__ = ["GaussianProcess", "Hyperparameters", "condition", "fit", "learn"]
