import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from emulax.data.schema import Variable
from emulax.exports import onnx
from emulax.exports.graph import Unsupported
from emulax.exports.summaries import Signature

WEIGHTS = np.random.default_rng(0).normal(size=(2, 3, 6000))
UNARY = "expm1 log1p tan sinh cosh asinh atanh atan asin acos exp2 square".split()  # noqa: SIM905
FUNCTIONS = {
    "identities": lambda x: jnp.stack(
        [getattr(jnp, name)(x * np.array([1, 1e-7, 1e-13])) for name in UNARY]
    ),
    "angles": lambda x: jnp.atan2(x, x[::-1] * np.array([1, 0, -1])) + x % 0.3 + x**-3,
    "moves": lambda x: (
        jnp.pad(x.T[::2], ((1, 0), (0, 2)), constant_values=7.0).at[0, 1].set(x[1, 1])
    ),
    "wraps": lambda x: jnp.tile(jnp.pad(x, 1, "wrap"), 2)[np.array([3, 0])].cumsum(axis=1),
    "repeats": lambda x: jnp.broadcast_to(x[:, None, :1], (2, 4, 3)).reshape(8, 3).sum(axis=0),
    "products": lambda x: jnp.einsum("bi,bik->kb", x, WEIGHTS)[:2] @ x + WEIGHTS[:, :2, 0] @ x,
    "logic": lambda x: jnp.where(x[0] > 0, x[1] > 0, x[0] != x[1]).any() + x.argmax(axis=1),
    "loops": lambda x: jax.lax.scan(lambda a, b: (a * b + 1, a), x[0], x, reverse=True)[1],
    "branches": lambda x: jax.lax.cond(x[0, 0] > 0, jnp.sin, jnp.negative, x),
}


def converted(function):
    signature = Signature({Variable("x"): (2, 3)}, lambda x: {"y": function(x)})
    return onnx.opened(onnx.written(signature, {}, {}))


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_the_runtime_agrees_with_jax_on_any_number_of_rows(function):
    x = np.random.default_rng(1).uniform(-0.95, 0.95, (7, 2, 3))
    with jax.enable_x64(True):
        expected = np.asarray(jax.jit(jax.vmap(function))(x))
    run = converted(function)
    for rows in (1, 7):
        assert_allclose(run({"x": x[:rows]})["y"], expected[:rows], rtol=1e-10, atol=1e-15)


def test_an_unknown_primitive_is_named():
    with pytest.raises(Unsupported, match="sort"):
        converted(jnp.sort)
