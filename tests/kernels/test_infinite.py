import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.test_util import check_grads
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import erf, ndtr

from emulax import kernels
from emulax.kernels import NNGP, NTK, infinite
from emulax.kernels.infinite import (
    Activation,
    AveragePool,
    Conv,
    Dense,
    Flatten,
    GlobalPool,
    Residual,
    expectations,
)
from emulax.models import gp
from emulax.nn import FiniteNetwork
from emulax.training import Batches, train

FUNCTIONS = {
    "relu": (lambda u: np.maximum(u, 0), lambda u: 1.0 * (u > 0)),
    "erf": (erf, lambda u: 2 / np.sqrt(np.pi) * np.exp(-(u**2))),
    "gelu": (lambda u: u * ndtr(u), lambda u: ndtr(u) + u * np.exp(-(u**2) / 2) / 2.5066282746310),
}


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("correlation", [-0.9, 0.3, 0.99])
def test_expectations_and_their_slopes_match_quadrature(name, correlation):
    a, b, angle = 0.8, 1.7, np.arccos(correlation)
    radii, weights = np.polynomial.legendre.leggauss(80)
    radii, weights = 5 * (radii + 1), 5 * weights
    kinks = np.array([0.5, 1.5]) * np.pi

    def expected(f):
        def ring(turn):
            product = f(a * radii * np.cos(turn)) * f(b * radii * np.cos(turn - angle))
            return weights @ (product * radii * np.exp(-(radii**2) / 2)) / (2 * np.pi)

        return quad(ring, 0, 2 * np.pi, points=[*kinks, *(kinks + angle) % (2 * np.pi)])[0]

    found = jax.value_and_grad(expectations.BY_NAME[name])(
        *jnp.array([a * b * correlation, a**2, b**2])
    )
    assert_allclose(found, [expected(f) for f in FUNCTIONS[name]], atol=1e-9)


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 2e-14), (np.float32, 3e-6)])
def test_the_arcsine_is_as_exact_as_its_type(dtype, error):
    sines = np.linspace(-1, 1, 2001, dtype=dtype)
    assert_allclose(expectations.arcsin(sines), np.arcsin(sines.astype(float)), atol=error)


def described(width):
    scales = {"weight": 1.5, "bias": 0.2}
    block = Residual((Activation("gelu"), Conv(width, 2, **scales)))
    narrowing = Residual((Activation(), Conv(width, 3, 2, **scales)), (Conv(width, 1, 2),))
    last = Dense(1, **scales)
    return {
        "dense": infinite.fully_connected(2, "erf", width=width, **scales),
        "residual": (Conv(width, **scales), block, narrowing, Activation(), Flatten(), last),
        "pooled": (
            Conv(width),
            Activation(),
            AveragePool(),
            Conv(width),
            Activation(),
            GlobalPool(),
            last,
        ),
    }


@pytest.mark.parametrize("name", described(1))
def test_wide_finite_networks_tend_to_both_kernels(name):
    layers, shape = described(96)[name], (5, 4, 2)
    x = np.random.default_rng(0).normal(size=(3, 40)) + 0.5

    @jax.jit
    def estimates(network):
        slopes = jax.jacrev(lambda each: each(x)[:, 0])(network)
        # The last layer's part of the tangent kernel is the covariance, averaged over its weights.
        return [
            sum(leaf.reshape(3, -1) @ leaf.reshape(3, -1).T for leaf in jax.tree.leaves(part))
            for part in (slopes.layers[-1], slopes)
        ]

    found = np.array([estimates(FiniteNetwork(layers, shape, seed=seed)) for seed in range(60)])
    exact = np.array([gp.gram(limit(layers, shape), x) for limit in (NNGP, NTK)])
    error = found.std(axis=0) / np.sqrt(len(found))
    assert np.all(np.abs(found.mean(axis=0) - exact) < 3.5 * error + 0.01 * exact)
    assert np.all(error < 0.04 * exact)


@pytest.mark.parametrize("name", ["dense", "residual"])
def test_tiles_diagonals_and_rectangles_agree_with_one_call(name):
    kernel = NTK(described(1)[name], (5, 4, 2))
    x = np.random.default_rng(0).normal(size=(300, 5, 4, 2))
    whole = np.asarray(jax.jit(lambda rows: kernel(rows, rows))(x.reshape(300, -1)))
    assert_allclose(gp.gram(kernel, x), whole, rtol=1e-9)
    assert_allclose(gp.gram(kernel, x[:7], x[20:]), whole[:7, 20:], rtol=1e-9)
    assert_allclose(gp.diagonal(kernel, x), whole.diagonal(), rtol=1e-9)
    assert np.linalg.eigvalsh(whole).min() > 0


def test_gradients_in_the_scales_match_finite_differences():
    x = np.random.default_rng(0).normal(size=(3, 16))
    layers = infinite.cnn(1, pool=True), infinite.fully_connected(1, "gelu")
    kernel = NTK(layers[0], (4, 4, 1)) + NTK(layers[1], 16, np.ones(16))
    check_grads(jax.jit(lambda kernel: kernel(x, x)), (kernel,), order=1, modes=["rev"])


@pytest.mark.parametrize("limit", [NNGP, NTK])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_equal_opposite_and_zero_inputs_have_finite_gradients(limit, activation):
    x = np.array([[0.0, 0], [0, 0], [1, 2], [1, 2], [-1, -2], [1e-30, 0]])
    kernel = limit(infinite.fully_connected(1 + (activation == "relu"), activation, bias=0), 2)
    both = jax.jit(jax.value_and_grad(lambda kernel, x: kernel(x, x).sum(), (0, 1)))
    for dtype in (np.float64, np.float32):
        assert all(
            np.isfinite(leaf).all() for leaf in jax.tree.leaves(both(kernel, x.astype(dtype)))
        )


def test_depth_50_keeps_its_variance_even_in_float32():
    x = np.array([[1, -1], [1, 1]], np.float32)
    with jax.disable_jit():  # quicker than compiling fifty layers
        matrix = NTK(infinite.fully_connected(50, bias=0), 2)(x, x)
    assert matrix.dtype == np.float32 and 0 < matrix[0, 1] < matrix[0, 0]
    assert matrix[0, 0] == pytest.approx(2 * 51, rel=1e-2)
    with jax.disable_jit():
        deep = NNGP(infinite.resnet(50, bias=0, affine=Dense), 2).diagonal(x)
    assert_allclose(deep, 2 * (1 + 1 / 50) ** 50, rtol=1e-4)


@given(exponent=st.floats(-12, 6))
def test_scales_survive_their_transform(exponent):
    value, one = 10**exponent, np.ones((1, 1))
    with jax.enable_x64(True):
        affine = NNGP([Dense(weight=value, bias=value)], 1)(one, one)
        scaled = (value * kernels.Matern(value))(one, one)
    assert_allclose([affine[0, 0] / 2, scaled[0, 0]], value, rtol=1e-12)


@pytest.mark.parametrize(
    ("layers", "shape", "message"),
    [
        ([Activation(), Dense()], 3, r"Layer 0 \(Activation\) must follow"),
        ([Conv(), Dense()], 3, "needs an image"),
        ([Conv(), Dense()], (4, 4, 1), "after Flatten or GlobalPool"),
        ([Dense(), Residual([Activation()])], 3, "must end in a Dense"),
        ([Residual([Conv(stride=2)]), Flatten(), Dense()], (4, 4, 1), "adds images of"),
        ([AveragePool(5), Flatten(), Dense()], (4, 4, 1), "larger than its image"),
    ],
)
def test_a_description_without_this_limit_is_refused(layers, shape, message):
    with pytest.raises(ValueError, match=message):
        NNGP(layers, shape)


def test_gradient_descent_on_a_wide_network_learns_the_tangent_kernels_mean():
    rng, layers = np.random.default_rng(0), infinite.fully_connected(1, "erf", bias=1, width=4096)
    x, new = rng.normal(size=(2, 5, 6)).astype(np.float32)
    start, y = FiniteNetwork(layers, 6, seed=0), np.sin(x[:, 0])
    with jax.enable_x64(False):
        trained = train(
            lambda network, batch, key: (network(batch[0])[:, 0] - batch[1]) ** 2,
            start,
            Batches((x, y), seed=0),
            optimizer=optax.sgd(0.1, momentum=0.9),
            steps=200,
        ).model
    kernel = NTK(layers, 6)
    learned = gp.gram(kernel, new, x) @ np.linalg.solve(gp.gram(kernel, x), y - start(x)[:, 0])
    assert_allclose((trained(new) - start(new))[:, 0], learned, atol=0.05)
