"""Let a float32 program use a float64 model."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array

OnRows = Callable[[Array], Array]


def for_float32(function: OnRows) -> OnRows:
    """Wrap a float64 function of independent rows, so that a float32 caller can transform it.

    JAX would retrace it outside the float64 scope for `vmap` and for the backward pass. So
    batching becomes more rows, and a derivative is a Jacobian, itself wrapped in this way.
    """
    compiled = jax.jit(function)

    @custom_vmap
    def scoped(x: Array) -> Array:
        with jax.enable_x64(True):
            return compiled(x.astype(jnp.float64)).astype(jnp.float32)

    @scoped.def_vmap
    def _(size: int, batched: list[bool], x: Array) -> tuple[Array, bool]:
        y = scoped(x.reshape(-1, x.shape[-1]))
        return y.reshape(*x.shape[:2], *y.shape[1:]), True

    def jacobian(x: Array) -> Array:
        return jax.jacfwd(lambda shift: function(x + shift))(jnp.zeros(x.shape[1]))

    derivative = functools.cache(lambda: for_float32(jacobian))  # built when first needed
    differentiable = jax.custom_jvp(lambda x: scoped(x))

    @differentiable.defjvp
    def _(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        slopes = derivative()(*primals)
        return differentiable(*primals), jnp.einsum("r...i,ri->r...", slopes, *tangents)

    return differentiable


def for_any_caller(function: OnRows) -> OnRows:
    """Compiled, and float64 inside whatever the precision at the time of each call."""
    wide, narrow = jax.jit(function), for_float32(function)
    return lambda x: (wide if jax.enable_x64.value else narrow)(x)
