"""Optimisers by the names that settings use."""

import functools
from typing import Any

import jax
import optax

from emulax.kernels import AbstractKernel
from emulax.training.soap import soap


def _decays(params: Any) -> Any:
    """Zero is no natural value for a kernel's logarithms and frequencies."""

    def is_kernel(node: Any) -> bool:
        return isinstance(node, AbstractKernel)

    return jax.tree.map(lambda node: not is_kernel(node), params, is_leaf=is_kernel)


@functools.cache  # the same object again spares a compilation
def named_optimizer(name: str, rate: float, decay: float) -> optax.GradientTransformation:
    if name == "lbfgs":
        return optax.lbfgs()
    if name == "sgd":
        return optax.chain(optax.clip_by_global_norm(1.0), optax.sgd(rate, momentum=0.9))
    if name == "soap":
        return soap(rate, weight_decay=decay, mask=_decays)
    adam = optax.adamw(rate, b2=0.99, weight_decay=decay, mask=_decays)
    return optax.chain(optax.clip_by_global_norm(5.0), adam) if name == "clipped" else adam
