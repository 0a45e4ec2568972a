"""Covariance functions. Combine them with `+` and `*`; a number scales one."""

from emulax.kernels.base import AbstractKernel, Columns, Product, Scaled, Sum
from emulax.kernels.infinite import NNGP, NTK
from emulax.kernels.invariant import Circular, Invariant
from emulax.kernels.mixture import Gaussian, Gibbs, NonstationaryMixture, Space, SpectralMixture
from emulax.kernels.standard import Categorical, Linear, Matern, Periodic, SquaredExponential
from emulax.kernels.warp import Warped

__all__ = [
    "NNGP",
    "NTK",
    "AbstractKernel",
    "Categorical",
    "Circular",
    "Columns",
    "Gaussian",
    "Gibbs",
    "Invariant",
    "Linear",
    "Matern",
    "NonstationaryMixture",
    "Periodic",
    "Product",
    "Scaled",
    "Space",
    "SpectralMixture",
    "SquaredExponential",
    "Sum",
    "Warped",
]
