"""Usual networks. Each has `depth` activations or blocks, and ends in `outputs` numbers."""

from emulax.kernels.infinite.layers import (
    Activation,
    Conv,
    Dense,
    Flatten,
    GlobalPool,
    Layers,
    Residual,
)


def fully_connected(
    depth: int = 3,
    activation: str = "relu",
    *,
    weight: float = 2.0,
    bias: float = 0.05,
    width: int = 512,
    outputs: int = 1,
) -> Layers:
    hidden = Dense(width, weight=weight, bias=bias), Activation(activation)
    return (Flatten(), *hidden * depth, Dense(outputs, weight=weight, bias=bias))


def cnn(
    depth: int = 3,
    activation: str = "relu",
    *,
    weight: float = 2.0,
    bias: float = 0.05,
    width: int = 32,
    outputs: int = 1,
    pool: bool = False,
) -> Layers:
    """With `pool`, a kernel costs the square of the pixels for each pair of images."""
    hidden = Conv(width, weight=weight, bias=bias), Activation(activation)
    last = Dense(outputs, weight=weight, bias=bias)
    return (*hidden * depth, GlobalPool() if pool else Flatten(), last)


def resnet(
    depth: int = 3,
    activation: str = "relu",
    *,
    weight: float = 2.0,
    bias: float = 0.05,
    width: int = 32,
    outputs: int = 1,
    pool: bool = False,
    affine: type[Conv | Dense] = Conv,
) -> Layers:
    """Each block adds 1/depth of the variance, which keeps it bounded (Hayou and others 2021)."""
    act, first = Activation(activation), affine(width, weight=weight, bias=bias)
    block = Residual((act, affine(width, weight=weight / depth, bias=bias / depth)))
    last = Dense(outputs, weight=weight, bias=bias)
    return (first, *(block,) * depth, act, GlobalPool() if pool else Flatten(), last)
