import direct_kno
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from emulax import kernels
from emulax.models import gp
from emulax.uncertainty.model import moments

RNG = np.random.default_rng(0)
X = RNG.random((9, 2))


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


def stirred(kernel):
    return jax.tree.map(lambda leaf: leaf + 0.3 * RNG.normal(size=np.shape(leaf)), kernel)


def mixture(**options):
    return kernels.SpectralMixture([0.1, 0.4], [[2.0, -1.0], [0.3, 0.5]], **options)


KERNELS = {
    "gaussian": kernels.Gaussian(0.3),
    "anisotropic": kernels.Gaussian([0.1, 0.5]),
    "gibbs": stirred(kernels.Gibbs(0.3, 2, seed=0)),
    "spectral": mixture(),
    "nonstationary": stirred(kernels.NonstationaryMixture(mixture(), seed=0)),
}


def test_closed_forms():
    gaps = X[:, None] - X
    assert_allclose(
        KERNELS["anisotropic"](X, X), multivariate_normal([0, 0], [0.01, 0.25]).pdf(gaps)
    )
    terms = (
        multivariate_normal([0, 0], [length**2] * 2).pdf(gaps)
        * np.cos(2 * np.pi * gaps @ waves)
        / 2
        for length, waves in ((0.1, [2, -1]), (0.4, [0.3, 0.5]))
    )
    assert_allclose(mixture()(X, X), sum(terms), atol=1e-12)


@pytest.mark.parametrize("name", KERNELS)
def test_it_is_a_covariance_and_its_fast_gradient_is_the_formulas(name):
    kernel, weights, lead = KERNELS[name], RNG.normal(size=(9, 9)), jnp.array(0.7)
    assert np.linalg.eigvalsh(kernel(X, X)).min() > -1e-10
    direct = jax.vmap(jax.vmap(direct_kno.pair, (None, None, None, 0)), (None, None, 0, None))
    found, expected = (
        jax.jit(jax.value_and_grad(lambda both, f=f: jnp.sum(weights * f(*both))))((kernel, lead))
        for f in (lambda k, lead: k.gram(X, lead), lambda k, lead: direct(k, lead, X, X))
    )
    assert eqx.tree_equal(found, expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("length", [0.003, 0.03])
def test_the_integral_stays_one_as_it_narrows(length):
    x = np.linspace(0, 1, 2001)[:, None]
    for kernel in (kernels.Gaussian(length), stirred(kernels.Gibbs(length, 1, seed=0))):
        assert_allclose(np.trapezoid(kernel(x[[1000]], x)[0], x[:, 0]), 1, rtol=0.01)


def test_a_periodic_kernel_joins_up():
    space = kernels.Space(period=1.0)
    stationary = kernels.SpectralMixture([0.2], [[2.3]], space=space)
    kernel = stirred(kernels.NonstationaryMixture(stationary, seed=0))
    assert_allclose(kernel(X[:, :1] + 1, X[:, 1:]), kernel(X[:, :1], X[:, 1:]), atol=1e-10)


def test_a_gaussian_process_takes_them():
    x = np.linspace(0, 1, 40)[:, None]
    process = gp.fit(kernels.Gibbs(0.3, 1, seed=0), x[::2], np.sin(8 * x[::2, 0] ** 2))
    assert_allclose(moments(process, x[:-1]).mean, np.sin(8 * x[:-1] ** 2), atol=0.03)
