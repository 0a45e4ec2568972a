"""Covariance functions. Combine them with `+` and `*`; a number scales one."""

from emulax.kernels.base import AbstractKernel, Columns, Product, Scaled, Sum
from emulax.kernels.standard import Categorical, Linear, Matern, Periodic, SquaredExponential
from emulax.kernels.warp import Warped

__all__ = [
    "AbstractKernel",
    "Categorical",
    "Columns",
    "Linear",
    "Matern",
    "Periodic",
    "Product",
    "Scaled",
    "SquaredExponential",
    "Sum",
    "Warped",
]
