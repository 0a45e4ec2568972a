import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from emulax.training.least_squares import LevenbergMarquardt


def test_it_finds_scipys_minimum():
    t = np.linspace(0, 3, 40)
    y = 2 * np.exp(-0.7 * t) + np.exp(-4 * t) + 0.01 * np.random.default_rng(0).normal(size=40)

    def residuals(p):
        return np.exp(-np.outer(t, p[2:])) @ p[:2] - y

    def jacobian(p):
        decays = np.exp(-np.outer(t, p[2:]))
        return np.hstack([decays, -t[:, None] * decays * p[:2]])

    start, optimizer = np.array([1.0, 1, 0.2, 2]), LevenbergMarquardt()
    point = start
    for _ in range(25):
        point = optimizer.step(residuals, point, residuals(point), jacobian(point))
    assert_allclose(point, least_squares(residuals, start, xtol=1e-14, ftol=1e-14).x, rtol=1e-5)
