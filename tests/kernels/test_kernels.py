import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.test_util import check_grads
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels as peer

from emulax import kernels
from emulax.kernels.standard import squared_distances

LENGTH = np.array([0.5, 2.0, 1.0])
X, Z = np.random.default_rng(0).normal(size=(2, 7, 3))
ALL = [
    kernels.SquaredExponential(LENGTH),
    kernels.Matern(LENGTH, 0.5),
    kernels.Matern(LENGTH) + 0.1 * kernels.Linear(LENGTH),
    kernels.Periodic(LENGTH, 1.3) * kernels.Matern(LENGTH, 1.5),
    kernels.Warped(kernels.Matern(LENGTH), 3, skip=[1]),
    kernels.Columns(kernels.Categorical([2.0]), [0]) * kernels.Columns(kernels.Matern(), [1, 2]),
]


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (kernels.SquaredExponential(LENGTH), peer.RBF(LENGTH)),
        *[(kernels.Matern(LENGTH, nu), peer.Matern(LENGTH, nu=nu)) for nu in (0.5, 1.5, 2.5)],
        (kernels.Linear(), peer.DotProduct(1.0)),
        (
            2.0 * kernels.Matern(LENGTH) + kernels.Linear() * kernels.SquaredExponential(),
            2.0 * peer.Matern(LENGTH, nu=2.5) + peer.DotProduct(1.0) * peer.RBF(),
        ),
    ],
)
def test_matches_scikit_learn(ours, theirs):
    assert_allclose(ours(X, Z), theirs(X, Z), atol=1e-12)
    assert_allclose(ours(X, X), theirs(X), atol=1e-12)


def test_periodic_is_a_product_over_inputs():
    each = [peer.ExpSineSquared(LENGTH[i], 1.3)(X[:, [i]], Z[:, [i]]) for i in range(3)]
    assert_allclose(kernels.Periodic(LENGTH, 1.3)(X, Z), np.prod(each, axis=0), atol=1e-12)


def test_categorical_counts_differences_not_distances():
    codes = np.array([[0.0, 0], [5, 0], [1, 1]])
    assert_allclose(kernels.Categorical([1, 2])(codes, codes)[0], np.exp([0, -1, -1.5]))


def test_warp_rises_and_skips():
    x = np.linspace(-50, 50, 101)[:, None] * np.ones(3)
    warped = kernels.Warped(kernels.Matern(), 3, skip=[1]).split(x)[1]
    assert_allclose(warped[:, 0], np.arcsinh(x[:, 0] / np.e) / np.arcsinh(1 / np.e))
    assert_allclose(warped[:, 1], x[:, 1])


@pytest.mark.parametrize("kernel", ALL)
@given(seed=st.integers(0, 10**6), scale=st.sampled_from([1e-3, 1, 30]))
def test_is_a_covariance(kernel, seed, scale):
    x = np.random.default_rng(seed).normal(size=(7, 3)).round(1) * scale
    x[1] = x[0]
    with jax.enable_x64(True):
        gram, diagonal = np.asarray(kernel(x, x)), kernel.diagonal(x)
    assert_allclose(gram, gram.T, atol=1e-9)
    assert_allclose(gram.diagonal(), diagonal)
    assert np.linalg.eigvalsh(gram).min() > -1e-9 * gram.max()


@pytest.mark.parametrize("kernel", ALL)
def test_gradients_are_finite_where_points_coincide(kernel):
    gradients = jax.jit(jax.grad(lambda kernel, x: kernel(x, x).sum(), (0, 1)))(kernel, X)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradients))


@pytest.mark.parametrize("inputs", [2, 40])
def test_distances_and_their_derivatives_for_few_and_many_inputs(inputs):
    x, z = np.random.default_rng(0).normal(size=(2, 5, inputs))
    assert_allclose(squared_distances(x, z), cdist(x, z, "sqeuclidean"))
    check_grads(squared_distances, (x, z), order=2)


def test_a_very_short_length_leaves_the_other_inputs_their_precision():
    x = np.array([[1.0, 0.0], [1.0, 0.01]])
    assert kernels.SquaredExponential([1e-9, 1])(x, x)[0, 1] == pytest.approx(np.exp(-5e-5), 1e-12)
