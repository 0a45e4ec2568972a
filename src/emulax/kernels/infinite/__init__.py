"""Kernels of infinitely wide networks, from a description of their layers."""

from emulax.kernels.infinite.kernel import NNGP, NTK
from emulax.kernels.infinite.layers import (
    Activation,
    AveragePool,
    Conv,
    Dense,
    Flatten,
    GlobalPool,
    Layers,
    Residual,
)
from emulax.kernels.infinite.presets import cnn, fully_connected, resnet

__all__ = [
    "NNGP",
    "NTK",
    "Activation",
    "AveragePool",
    "Conv",
    "Dense",
    "Flatten",
    "GlobalPool",
    "Layers",
    "Residual",
    "cnn",
    "fully_connected",
    "resnet",
]
