"""Kernels from settings."""

import functools
import math
import operator

import numpy as np

from emulax import kernels
from emulax.data.symmetry import Symmetry
from emulax.errors import InputError
from emulax.kernels import AbstractKernel, infinite
from emulax.settings.models import GPSettings, NNGPSettings

_BY_NAME = {
    "rbf": kernels.SquaredExponential,
    "matern52": functools.partial(kernels.Matern, nu=2.5),
    "matern32": functools.partial(kernels.Matern, nu=1.5),
    "matern12": functools.partial(kernels.Matern, nu=0.5),
    "linear": kernels.Linear,
    "periodic": lambda length: kernels.Periodic(length, np.ones_like(length)),
}


def _layers(settings: NNGPSettings, image: bool) -> infinite.Layers:
    """A table's few inputs need a large bias, or the kernel would see little but directions."""
    own = settings.depth, settings.activation or "relu"
    bias = 0.01 if image else 1.0
    if not image and (settings.pool or settings.architecture == "cnn"):
        raise InputError("Convolutions and pooling are for images. Use dense or resnet.")
    if settings.architecture == "cnn":
        return infinite.cnn(*own, bias=bias, pool=settings.pool)
    if settings.architecture == "resnet":
        affine = infinite.Conv if image else infinite.Dense
        return infinite.resnet(*own, bias=bias, pool=settings.pool, affine=affine)
    return infinite.fully_connected(*own, bias=bias)


def _sum(settings: GPSettings, shape: tuple[int, ...]) -> AbstractKernel:
    """Each term starts finer and weaker than the last, so that they divide the work."""
    size, image = math.prod(shape), len(shape) > 1

    def factor(name: str, length: np.ndarray) -> AbstractKernel:
        if name in _BY_NAME:
            return _BY_NAME[name](length * math.sqrt(size))
        layers = _layers(NNGPSettings.sharing(settings), image)
        limit = kernels.NNGP if name == "nngp" else kernels.NTK
        return limit(layers, shape, None if image else length)

    def term(place: int, names: list[str]) -> AbstractKernel:
        length = np.full(() if image else size, 0.1 ** (min(place, 2) / 2))
        product = functools.reduce(operator.mul, (factor(name, length) for name in names))
        return product * 0.1 ** (1 + min(place, 2)) if place else product

    return functools.reduce(operator.add, map(term, range(16), settings.terms))


def image_kernel(settings: GPSettings, shape: tuple[int, int, int]) -> AbstractKernel:
    """All pixels share one length."""
    return _sum(settings, shape)


def build_kernel(settings: GPSettings, levels: tuple[int, ...]) -> AbstractKernel:
    symmetry = Symmetry.by_position(settings.symmetry, len(levels))
    levels += (0,) * len(symmetry.angles)
    numbers, codes = np.flatnonzero(np.equal(levels, 0)), np.flatnonzero(levels)
    total = _sum(settings, (len(numbers),))
    if len(codes):
        by_label = kernels.Columns(kernels.Categorical(np.full(len(codes), 3.0)), codes)
        total = by_label * kernels.Columns(total, numbers) if len(numbers) else by_label
    if settings.warp:
        total = kernels.Warped(total, len(levels), skip=codes)
    if len(symmetry.angles):
        total = kernels.Circular(total, symmetry.angles)
    return kernels.Invariant(total, symmetry) if len(symmetry.elements) > 1 else total
