"""Carry a covariance through a network's layers (Lee and others 2018; Novak and others 2019).

A covariance has its axes of pixels first and those of the inputs last. It relates each pixel to
the same one of the other image, or, where pooling will mix them, to every one: then each axis
of pixels comes twice.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from emulax.kernels.fence import fenced
from emulax.kernels.infinite.layers import (
    AbstractAffine,
    Activation,
    AveragePool,
    Conv,
    Flatten,
    GlobalPool,
    Layers,
    Residual,
)


class Covariance(NamedTuple):
    values: Array
    dimensions: int
    """Of the image; 0 once it is flat."""
    twice: bool

    @property
    def axes(self) -> list[tuple[int, ...]]:
        """Those of each dimension."""
        return [(2 * i, 2 * i + 1) if self.twice else (i,) for i in range(self.dimensions)]

    def same_pixel(self) -> Array:
        values = self.values
        for axis in range(self.dimensions * self.twice):
            values = jnp.moveaxis(jnp.diagonal(values, axis1=axis, axis2=axis + 1), -1, axis)
        return values

    def spread(self, per_pixel: Array, side: int) -> Array:
        """One image's values, shaped to broadcast against the covariance."""
        return jnp.expand_dims(per_pixel, [pair[1 - side] for pair in self.axes if self.twice])


def _window_mean(values: Array, axes: tuple[int, ...], size: int, stride: int, pad: bool) -> Array:
    """Over a window that moves along all `axes` together."""
    values, length = fenced(values, values.ravel()[0]), values.shape[axes[0]]
    count = -(-length // stride) if pad else (length - size) // stride + 1
    reach = (count - 1) * stride + 1
    before = max(reach + size - 1 - length, 0) // 2

    def shifted(offset: int) -> Array:
        ends = before - offset, reach - length - before + offset, 0
        widths = [ends if axis in axes else (0, 0, 0) for axis in range(values.ndim)]
        every = tuple(slice(None, None, stride if i in axes else 1) for i in range(values.ndim))
        return jax.lax.pad(values, jnp.zeros((), values.dtype), widths)[every]

    return functools.reduce(jnp.add, map(shifted, range(size))) * (1 / size)


def propagate(
    layers: Layers,
    state: Covariance,
    activate: Callable[[Activation, Covariance], Array],
    gain: Array | float = 1.0,
) -> Covariance:
    """The derivative in `gain`, which multiplies what each affine layer gives, is the NTK."""
    for layer in layers:
        values, dimensions = state.values, state.dimensions
        match layer:
            case AbstractAffine():
                if isinstance(layer, Conv):
                    for axes in state.axes:
                        values = _window_mean(values, axes, layer.window, layer.stride, pad=True)
                values = values * (gain * jnp.exp(layer.log_weight)).astype(values.dtype)
                if layer.log_bias is not None:
                    values += (gain * jnp.exp(layer.log_bias)).astype(values.dtype)
            case Activation():
                values = activate(layer, state)
            case AveragePool():
                for axis in range(2 * dimensions):
                    values = _window_mean(values, (axis,), layer.window, layer.window, pad=False)
            case GlobalPool():
                values, dimensions = values.mean(axis=tuple(range(2 * dimensions))), 0
            case Flatten():
                values, dimensions = state.same_pixel().mean(axis=tuple(range(dimensions))), 0
            case Residual():
                main = propagate(layer.body, state, activate, gain)
                values = main.values + propagate(layer.shortcut, state, activate, gain).values
                dimensions = main.dimensions
        state = Covariance(values, dimensions, state.twice)
    return state
