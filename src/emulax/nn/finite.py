"""The finite network of a layer description, to compare with its infinite limit."""

import functools
import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.kernels.infinite import layers as described
from emulax.kernels.infinite.layers import Layers

_ACTIVATIONS = {
    "relu": jax.nn.relu,
    "erf": jax.scipy.special.erf,
    "gelu": functools.partial(jax.nn.gelu, approximate=False),
}


class _Affine(eqx.Module):
    weights: Float[np.ndarray, "*window inputs outputs"]
    bias: Float[np.ndarray, " outputs"]
    scales: tuple[float, float] = eqx.field(static=True)
    stride: int = eqx.field(static=True)

    def __call__(self, h: Array) -> Array:
        weights = jnp.asarray(self.scales[0] * self.weights, h.dtype)
        if space := "XYZ"[: weights.ndim - 2]:
            layouts, strides = (
                (f"N{space}C", f"{space}IO", f"N{space}C"),
                [self.stride] * len(space),
            )
            h = jax.lax.conv_general_dilated(h, weights, strides, "SAME", dimension_numbers=layouts)
        else:
            h = h @ weights
        return h + self.scales[1] * self.bias


def _apply(layers: Any, h: Array) -> Array:
    for layer in layers:
        match layer:
            case described.Activation():
                h = _ACTIVATIONS[layer.name](h)
            case described.AveragePool():
                for axis in range(1, h.ndim - 1):
                    count = h.shape[axis] // layer.window
                    h = jax.lax.slice_in_dim(h, 0, count * layer.window, axis=axis)
                    h = h.reshape(*h.shape[:axis], count, -1, *h.shape[axis + 1 :]).mean(axis + 1)
            case described.GlobalPool():
                h = h.mean(axis=tuple(range(1, h.ndim - 1)))
            case described.Flatten():
                h = h.reshape(len(h), -1)
            case described.Residual():
                h = _apply(layer.body, h) + _apply(layer.shortcut, h)
            case _:
                h = layer(h)
    return h


def _drawn(layers: Layers, h: Any, rng: np.random.Generator) -> tuple:
    """`h` has the shape of the layers' input."""
    built: list = []
    for layer in layers:
        if isinstance(layer, described.AbstractAffine):
            conv = isinstance(layer, described.Conv)
            fan = (*[layer.window] * (h.ndim - 2), h.shape[-1]) if conv else h.shape[-1:]
            bias = 0.0 if layer.log_bias is None else math.exp(layer.log_bias / 2)
            own: Any = _Affine(
                rng.standard_normal((*fan, layer.width), np.float32),
                rng.standard_normal(layer.width, np.float32),
                (math.exp(layer.log_weight / 2) / math.prod(fan) ** 0.5, bias),
                layer.stride if conv else 1,
            )
        elif isinstance(layer, described.Residual):
            own = described.Residual(_drawn(layer.body, h, rng), _drawn(layer.shortcut, h, rng))
        else:
            own = layer
        built.append(own)
        h = jax.eval_shape(_apply, [own], h)
    return tuple(built)


class FiniteNetwork(eqx.Module):
    """Parameters are standard normal, and scaled when used (Jacot and others 2018).

    So its outputs' covariance tends to the NNGP, its gradients' to the NTK, and SGD wants a
    learning rate near 1.
    """

    layers: tuple
    shape: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, layers: Layers, shape: int | tuple[int, ...], *, seed: int) -> None:
        self.shape = (shape,) if isinstance(shape, int) else tuple(shape)
        described.check(layers, self.shape)
        one = jax.ShapeDtypeStruct((1, *self.shape), np.float32)
        self.layers = _drawn(layers, one, np.random.default_rng(seed))

    def __call__(self, x: Float[Array, "rows ..."]) -> Float[Array, "rows outputs"]:
        return _apply(self.layers, jnp.asarray(x).reshape(len(x), *self.shape))
