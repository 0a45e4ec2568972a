"""The description of a network, from which both its kernels and its finite form are built."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import equinox as eqx

from emulax.kernels.base import Parameter, logarithm
from emulax.kernels.infinite.expectations import BY_NAME


class AbstractAffine(eqx.Module):
    """Weights have the variance `weight` over their number of inputs, and biases `bias`.

    Both are parameters of the kernel, but a bias of 0 stays 0. Only a finite network has a width.
    """

    log_weight: Parameter
    log_bias: Parameter | None
    width: int = eqx.field(static=True)

    def __init__(self, width: int, weight: float, bias: float) -> None:
        if width < 1 or not weight > 0 or not bias >= 0:
            raise ValueError("A layer needs a positive width and weight, and no negative bias.")
        self.log_weight, self.log_bias = logarithm(weight), logarithm(bias) if bias else None
        self.width = width


class Dense(AbstractAffine):
    """On an image, it acts on each pixel's channels."""

    def __init__(self, width: int = 512, *, weight: float = 2.0, bias: float = 0.0) -> None:
        super().__init__(width, weight, bias)


class Conv(AbstractAffine):
    """Pads with zeros, so that only a stride shrinks the image."""

    window: int = eqx.field(static=True)
    stride: int = eqx.field(static=True)

    def __init__(
        self,
        width: int = 32,
        window: int = 3,
        stride: int = 1,
        *,
        weight: float = 2.0,
        bias: float = 0.0,
    ) -> None:
        super().__init__(width, weight, bias)
        self.window, self.stride = window, stride


class Activation(eqx.Module):
    name: str = eqx.field(static=True, default="relu")

    def __check_init__(self) -> None:
        if self.name not in BY_NAME:
            raise ValueError(f"The activations are {', '.join(BY_NAME)}, not {self.name!r}.")


class AveragePool(eqx.Module):
    """Windows do not overlap, and pixels that fill none are dropped."""

    window: int = eqx.field(static=True, default=2)


class GlobalPool(eqx.Module):
    pass


class Flatten(eqx.Module):
    pass


class Residual(eqx.Module):
    """body(x) + shortcut(x). With no shortcut, x itself is added."""

    body: "Layers"
    shortcut: "Layers" = ()


Layer: TypeAlias = Dense | Conv | Activation | AveragePool | GlobalPool | Flatten | Residual
Layers: TypeAlias = Sequence[Layer]


def walk(layers: Layers) -> Iterator[Layer]:
    for layer in layers:
        yield layer
        if isinstance(layer, Residual):
            yield from walk([*layer.body, *layer.shortcut])


def check(layers: Layers, shape: tuple[int, ...]) -> None:
    """Refuse a description whose infinite limit is not what the kernels compute."""

    def through(layers: Layers, space: tuple[int, ...], normal: bool, path: str) -> tuple:
        for place, layer in enumerate(layers):
            name = f"Layer {path}{place} ({type(layer).__name__})"
            if isinstance(layer, Conv | AveragePool | GlobalPool) and not space:
                raise ValueError(f"{name} needs an image: a shape of pixels and then channels.")
            match layer:
                case Dense():
                    normal = True
                case Conv():
                    space, normal = tuple(-(-size // layer.stride) for size in space), True
                case Activation():
                    if not normal:
                        raise ValueError(f"{name} must follow a Dense or a Conv layer.")
                    normal = False
                case AveragePool():
                    if min(space) < layer.window:
                        raise ValueError(f"{name} is larger than its image of {space} pixels.")
                    space = tuple(size // layer.window for size in space)
                case GlobalPool() | Flatten():
                    space, normal = (), normal and (isinstance(layer, GlobalPool) or not space)
                case Residual():
                    if not layer.body or not isinstance(layer.body[-1], AbstractAffine):
                        raise ValueError(f"The body of {name} must end in a Dense or Conv layer.")
                    main, _ = through(layer.body, space, normal, f"{path}{place}.")
                    space, normal = through(layer.shortcut, space, normal, f"{path}{place}.")
                    if main != space:
                        raise ValueError(f"{name} adds images of {main} and {space} pixels.")
                case _:
                    raise ValueError(f"{name} is not a layer of emulax.kernels.infinite.")
        return space, normal

    if through(layers, shape[:-1], False, "") != ((), True):
        raise ValueError("A network must end in a Dense layer, after Flatten or GlobalPool.")
