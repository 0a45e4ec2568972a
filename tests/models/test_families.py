"""What holds for every family in the registry."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import BayesianRidge

from emulax.data.dataset import Dataset
from emulax.models.family import Job
from emulax.surrogate import registry
from emulax.training import Deadline
from emulax.uncertainty.model import moments


def fitted(name, data, **settings):
    family = registry.family(name)
    variants = family.variants(registry.settings_class(name).parse(settings), data.shape)
    chosen = list(variants.values())[-1]
    return family.fit(data, chosen, Job(0, Deadline())), family, chosen


def dataset(x, y, levels):
    return Dataset(x, y.reshape(len(x), -1), np.arange(len(x)), levels)


@pytest.mark.parametrize("name", registry.FAMILY_NAMES)
def test_contract(name):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=200), rng.integers(3, size=200)])
    truth = np.column_stack([x[:, 0], np.array([1, -1, 0.5])[x[:, 1].astype(int)]])
    y = truth + 0.1 * rng.normal(size=truth.shape)
    y[::4, 0] = np.nan
    model, family, settings = fitted(name, dataset(x, y, (0, 3)))
    predicted = moments(model, x)

    assert np.sqrt(np.mean((predicted.mean - truth) ** 2)) < 0.06
    assert_allclose(np.median(np.sqrt(predicted.noise_variance), axis=0), 0.1, rtol=0.5)
    draws = model.deviations(x[:10], 5000, rng)
    assert_allclose(draws.var(axis=0), predicted.model_variance[:10], rtol=0.1)
    restored = family.restore(family.state(model), settings, (0, 3))
    assert_array_equal(moments(restored, x), predicted)
    with jax.enable_x64(True):
        slope = jax.jit(jax.grad(lambda row: model.predict(row[None]).mean[0, 0]))(
            np.array([0.5, 0])
        )
        assert slope[0] == pytest.approx(1, abs=0.25)


def test_linear_matches_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 4))
    y = x @ [1, -0.5, 0, 0.2] + 0.3 * rng.normal(size=60)
    predicted = moments(fitted("linear", dataset(x, y, (0,) * 4))[0], 3 * x)
    peer = BayesianRidge(fit_intercept=False).fit(np.c_[np.ones(60), x], y)
    assert_allclose(predicted.mean[:, 0], peer.predict(np.c_[np.ones(60), 3 * x]), atol=0.02)
    assert predicted.noise_variance[0, 0] == pytest.approx(1 / peer.alpha_, rel=0.03)


@pytest.mark.parametrize(
    "settings", [{}, {"optimizer": "sgd"}, {"optimizer": "lbfgs", "steps": 150}]
)
def test_the_variance_head_follows_the_noise(settings):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.7, 1.7, (1000, 1))
    y = np.sin(2 * x) + (0.3 + 0.15 * x) * rng.normal(size=x.shape)
    model = fitted("mlp", dataset(x, y, (0,)), members=2, width=16, **settings)[0]
    predicted = moments(model, np.array([[-1.0], [1.0]]))
    assert_allclose(np.sqrt(predicted.noise_variance[:, 0]), [0.15, 0.45], rtol=0.3)
    assert_allclose(predicted.mean[:, 0], np.sin([-2, 2]), atol=0.15)
