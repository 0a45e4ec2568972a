import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from emulax.data.encoders import Scaler
from emulax.uncertainty.blend import blend_weights, mixed
from emulax.uncertainty.model import Moments
from emulax.uncertainty.predictive import KNOTS, Predictive

RUNS = np.exp(np.random.default_rng(0).normal(size=(200, 1)))


def predictive(power, slopes=1.0):
    scaler = Scaler.fit(RUNS, np.array([power]))
    return Predictive(
        np.array([[0.2]]), np.array([[0.3]]), slopes * np.ones((1, len(KNOTS))), scaler
    )


@pytest.mark.parametrize(
    ("power", "exact"),
    [
        (1.0, stats.norm(RUNS.mean() + 0.2 * RUNS.std(), 0.3 * RUNS.std())),
        (
            0.0,
            stats.lognorm(
                0.3 * np.log(RUNS).std(),
                scale=np.exp(np.log(RUNS).mean() + 0.2 * np.log(RUNS).std()),
            ),
        ),
    ],
)
def test_matches_the_closed_forms(power, exact):
    ours, points = predictive(power), np.array([[0.5], [1.0], [3.0]])
    assert_allclose(np.ravel(ours.mean_and_std()), [exact.mean(), exact.std()], rtol=1e-4)
    assert_allclose(ours.quantile(0.95), exact.ppf(0.95))
    assert_allclose(ours.log_prob(points), exact.logpdf(points))


@given(power=st.sampled_from([0.0, 0.25, 0.5, 1.0]), seed=st.integers(0, 1000))
def test_density_quantiles_and_moments_are_one_distribution(power, seed):
    ours = predictive(power, np.random.default_rng(seed).uniform(0.5, 2, len(KNOTS)))
    normal = np.linspace(-6, 6, 40_001)[:, None]
    y = ours.from_normal(normal)
    density, y = np.exp(ours.log_prob(y))[:, 0], y[:, 0]
    mean, std = np.ravel(ours.mean_and_std())
    assert_allclose(ours.to_normal(y[:, None]), normal, atol=1e-8)
    assert np.trapezoid(density, y) == pytest.approx(1, abs=1e-3)
    assert np.trapezoid(density * y, y) == pytest.approx(mean, rel=3e-3)
    assert np.trapezoid(density * (y - mean) ** 2, y) == pytest.approx(std**2, rel=2e-2)


def test_a_mixture_has_the_moments_of_its_samples():
    mixture = mixed([Moments(0.0, 1.0, 0.5), Moments(4.0, 2.0, 1.5)], [0.75, 0.25])
    assert (mixture.mean, mixture.noise_variance) == (1, 0.75)
    assert mixture.variance == 0.75 * 1.5 + 0.25 * (3.5 + 16) - 1


def test_blends_independent_errors_and_drops_the_useless():
    errors = np.random.default_rng(0).normal(size=(3, 5000, 1)) * np.reshape([1, 1, 30], (3, 1, 1))
    assert_allclose(blend_weights(errors)[:, 0], [0.5, 0.5, 0])
    assert sorted(blend_weights(errors[[0, 0]])[:, 0]) == [0, 1]
