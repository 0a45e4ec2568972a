import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer

from emulax import FitError, kernels
from emulax.models import gp
from emulax.models.gp import lapack, process, sampling
from emulax.models.gp.evidence import Evidence, neighbourhoods
from emulax.models.gp.tiles import flatten
from emulax.uncertainty.model import moments

LENGTH = np.array([0.7, 1.5])


def runs(rows, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 2))
    return x, np.sin(2 * x[:, 0]) + 0.3 * x[:, 1] + noise * rng.normal(size=rows)


def dense(x, y, queries, noise):
    """The textbook posterior, with the scale that maximises the likelihood."""
    kernel = peer.Matern(LENGTH, nu=2.5)
    inverse, cross = np.linalg.inv(kernel(x) + noise * np.eye(len(x))), kernel(queries, x)
    scale = y @ inverse @ y / len(y)
    return cross @ inverse @ y, scale * (kernel(queries) - cross @ inverse @ cross.T)


@pytest.mark.parametrize("rows", [5, 128, 300, 650])
def test_evidence_is_the_gaussian_density(rows):
    x, y = runs(rows)
    structure, vector = flatten(kernels.Matern(LENGTH))
    covariance = peer.Matern(LENGTH, nu=2.5)(x) + 0.05 * np.eye(rows)
    covariance *= y @ np.linalg.solve(covariance, y) / rows
    loss = Evidence(structure, x, y, [np.arange(rows)]).loss(np.append(vector, np.log(0.05)))
    assert loss == pytest.approx(-multivariate_normal(cov=covariance).logpdf(y))


def test_gradient_matches_finite_differences():
    x, y = runs(300)
    kernel = kernels.Warped(
        kernels.Matern(LENGTH) + 0.1 * kernels.Matern(LENGTH, 0.5) * kernels.Matern(LENGTH, 1.5), 2
    )
    structure, vector = flatten(kernel)
    evidence, point = Evidence(structure, x, y, neighbourhoods(x, 200)), np.append(vector, -3)
    steps = 1e-5 * np.eye(len(point))
    slopes = [(evidence.loss(point + step) - evidence.loss(point - step)) / 2e-5 for step in steps]
    assert_allclose(evidence.loss_and_gradient(point)[1], slopes, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("rows", [40, 450])
def test_posterior_matches_the_dense_one_with_gaps(rows):
    (x, y), queries = runs(rows), runs(20, seed=1)[0]
    both = np.column_stack([y, np.where(np.arange(rows) % 3, -2 * y, np.nan)])
    predicted = moments(gp.condition([kernels.Matern(LENGTH)] * 2, [0.01, 0.2], x, both), queries)
    for column, noise in enumerate([0.01, 0.2]):
        seen = ~np.isnan(both[:, column])
        mean, covariance = dense(x[seen], both[seen, column], queries, noise)
        assert_allclose(predicted.mean[:, column], mean, atol=1e-8)
        assert_allclose(predicted.model_variance[:, column], covariance.diagonal(), rtol=1e-6)


def test_blocks_keep_the_mean_exact_and_bound_the_variance(monkeypatch):
    monkeypatch.setattr(process, "_WHITENER_ENTRIES", 128 * 500)
    (x, y), queries = runs(500), runs(50, seed=1)[0]
    model = gp.condition([kernels.Matern(LENGTH)], [0.01], x, y[:, None])
    predicted, (mean, covariance) = moments(model, queries), dense(x, y, queries, 0.01)
    ratio = predicted.model_variance[:, 0] / covariance.diagonal()
    assert len(model.x) == 4
    assert_allclose(predicted.mean[:, 0], mean, atol=1e-8)
    assert ratio.min() > 1 - 1e-6 and np.median(ratio) < 1.2
    draws = model.deviations(queries, 4000, np.random.default_rng(0))
    assert_allclose(draws.var(axis=0), predicted.model_variance, rtol=0.1)


@pytest.mark.parametrize("anchors", [2048, 25])
def test_draws_have_the_posterior_covariance(anchors, monkeypatch):
    monkeypatch.setattr(sampling, "EXACT_QUERIES", anchors)
    (x, y), queries = runs(15), np.linspace([-2, 0], [2, 1], 60)
    model = gp.condition([kernels.Matern(LENGTH)], [0.01], x, y[:, None])
    draws = model.deviations(queries, 20_000, np.random.default_rng(0))[..., 0]
    covariance = dense(x, y, queries, 0.01)[1]
    assert_allclose(np.cov(draws.T), covariance, atol=0.06 * covariance.max())


def test_fit_predicts_as_scikit_learn_does():
    (x, y), queries = runs(400), runs(50, seed=1)[0]
    kernel = 1.0 * peer.Matern([1.0, 1.0], nu=2.5) + peer.WhiteKernel(0.1)
    mean, std = GaussianProcessRegressor(kernel).fit(x, y).predict(queries, return_std=True)
    predicted = moments(gp.fit(kernels.Matern(np.ones(2)), x, y), queries)
    assert_allclose(predicted.mean[:, 0], mean, atol=0.01)
    assert_allclose(np.sqrt(predicted.variance[:, 0]), std, rtol=0.02)
    assert not jax.config.jax_enable_x64


def test_noise_vanishes_for_a_deterministic_simulator():
    x, y = runs(100, noise=0)
    predicted = moments(gp.fit(kernels.SquaredExponential(np.ones(2)), x, y), x)
    assert np.sqrt(predicted.noise_variance).max() < 1e-4
    assert_allclose(predicted.mean[:, 0], y, atol=1e-4)


def test_a_fast_oscillation_is_not_taken_for_noise():
    x = np.linspace(-1.7, 1.7, 120)[:, None]
    predicted = moments(gp.fit(kernels.Matern(np.ones(1)), x, np.sin(25 * x[:, 0])), x[1:] - 0.01)
    assert_allclose(predicted.mean, np.sin(25 * (x[1:] - 0.01)), atol=0.02)


def test_a_period_is_found():
    x = np.random.default_rng(0).uniform(-1.7, 1.7, (60, 1))
    model = gp.fit(kernels.Periodic(np.ones(1), np.ones(1)), x, np.cos(9 * x[:, 0]) ** 3)
    assert_allclose(moments(model, x + 4).mean, np.cos(9 * (x + 4)) ** 3, atol=0.02)


def test_jitter_grows_until_the_factor_exists():
    matrix = np.tril(np.ones((4, 4)) - 1e-9 * np.eye(4))
    factor = lapack.cholesky(matrix.copy, 0.0)
    assert_allclose(factor @ factor.T, np.ones((4, 4)), atol=1e-7)
    with pytest.raises(FitError, match="positive definite"):
        lapack.cholesky(lambda: np.array([[1.0, 0], [5, 1]]), 0.0)
