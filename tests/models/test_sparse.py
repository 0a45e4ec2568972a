import subprocess
import sys
import tracemalloc

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from emulax import kernels
from emulax.models import gp
from emulax.models.gp import expansion, sparse
from emulax.models.gp.collapsed import Collapsed
from emulax.models.gp.inducing import choose
from emulax.models.gp.tiles import flatten
from emulax.uncertainty.model import moments


def mirrored(x):
    return x[:, None] * np.array([[1.0, 1], [-1, 1]])


PLAIN = kernels.Matern(np.array([0.8, 1.5]))
BOTH = [PLAIN, kernels.Invariant(PLAIN, mirrored)]


def runs(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    return x, np.cos(2 * x[:, 0]) + 0.5 * x[:, 1] + 0.1 * rng.normal(size=rows)


def dense(kernel, z, x):
    """The covariance that the inducing points explain, with a row of copies averaged once."""
    copies = [x, x * [-1, 1]] if isinstance(kernel, kernels.Invariant) else [x]
    cross = np.mean([gp.gram(PLAIN, z, each) for each in copies], axis=0)
    return cross.T @ np.linalg.solve(gp.gram(PLAIN, z), cross)


@pytest.mark.parametrize("kernel", BOTH)
@given(seed=st.integers(0, 10**6), count=st.integers(1, 30), power=st.floats(-3, 1))
def test_the_bounds_enclose_the_exact_likelihood(kernel, seed, count, power):
    (x, y), noise = runs(30, seed), 10**power
    exact = multivariate_normal(cov=gp.gram(kernel, x) + noise * np.eye(30)).logpdf(y)
    lower, upper = gp.bounds(kernel, x[:count], x, y, noise)
    assert lower <= exact + 1e-6 and exact <= upper + 1e-6
    if kernel is PLAIN:
        assert_allclose(gp.bounds(kernel, x, x, y, noise), exact, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("kernel", BOTH)
def test_bound_and_posterior_match_the_dense_formulas(kernel):
    (x, y), new, noise = runs(1100), runs(5, 1)[0], 0.05
    posterior, prior = sparse.condition(kernel, noise, x[:20], x, y), gp.diagonal(kernel, x)
    explained = dense(kernel, x[:20], np.vstack([x, new]))
    covariance, cross = explained[:-5, :-5] + noise * np.eye(1100), explained[-5:, :-5]
    lower = multivariate_normal(cov=posterior.scale * covariance).logpdf(y)
    lower -= (prior.sum() - explained[:-5, :-5].trace()) / (2 * noise)
    assert_allclose(posterior.bounds.lower, lower, rtol=1e-7)
    predicted, solved = (
        moments(sparse.joined([posterior]), new),
        np.linalg.solve(covariance, cross.T),
    )
    assert_allclose(predicted.mean[:, 0], y @ solved, rtol=1e-6)
    left = gp.diagonal(kernel, new) - np.sum(cross.T * solved, axis=0)
    assert_allclose(predicted.model_variance[:, 0], posterior.scale * left, rtol=1e-5)


@pytest.mark.parametrize("kernel", BOTH)
def test_the_gradient_over_chunks_matches_finite_differences(kernel):
    x, y = runs(2100)
    bound = Collapsed(kernel, x[:140], x, np.column_stack([y, y**2]))
    point = np.append(flatten(kernel)[1], np.log(0.05))
    ends = [
        [bound.loss_and_gradient(point + s * step)[0] for s in (1, -1)] for step in 1e-4 * np.eye(3)
    ]
    assert_allclose(bound.loss_and_gradient(point)[1], np.array(ends) @ [5e3, -5e3], rtol=1e-4)


def test_greedy_selection_takes_the_least_explained_row_each_time():
    x, kernel = runs(40)[0], kernels.Linear() * PLAIN
    left, expected = gp.gram(kernel, x), []
    for _ in range(10):
        expected.append(best := left.diagonal().argmax())
        left = left - np.outer(left[best], left[best]) / left[best, best]
    assert_allclose(choose(kernel, x, 10), x[expected])
    assert_allclose(choose(kernel, np.repeat(x, 2, axis=0), 10, "first"), x[:10])


@pytest.mark.parametrize("selection", ["greedy", "random", "first"])
def test_more_inducing_points_than_distinct_rows_are_reduced(selection, caplog):
    x, y = runs(200)
    process = sparse.fit(PLAIN, np.tile(x[:10], (20, 1)), y, inducing=50, selection=selection)
    assert np.count_nonzero(process.outputs.weights) == 10
    assert "10 distinct rows" in caplog.text


def test_the_count_rises_only_while_it_pays():
    x = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    noise = 0.05 * np.random.default_rng(1).normal(size=1500)
    kernel = kernels.SquaredExponential(np.ones(2))
    easy, hard = (sparse.learn(kernel, x, np.sin(k * x).prod(1) + noise, most=512) for k in (2, 14))
    assert len(easy.weights) <= 128 < len(hard.weights)
    assert_allclose([np.sqrt(each.noise * each.scale) for each in (easy, hard)], 0.05, rtol=0.1)


def test_memory_does_not_grow_with_the_rows():
    def peak(rows):
        x, y = runs(rows)
        tracemalloc.start()
        Collapsed(PLAIN, x[:64], x, y).loss_and_gradient(np.zeros(3))
        return (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    peak(100)
    assert peak(100_000) < 1.5 * peak(10_000)


@pytest.mark.parametrize("kernel", BOTH)
def test_held_out_scores_are_those_of_a_fit_without_the_group(kernel):
    (x, y), held = runs(40), [np.array([3]), np.array([7, 20, 21])]

    def refitted(covariance, rows):
        rest = np.delete(np.arange(40), rows)
        among = covariance[np.ix_(rest, rest)] + 0.02 * np.eye(len(rest))
        return covariance[np.ix_(rows, rest)] @ np.linalg.solve(among, y[rest])

    found = expansion.exact(kernel, 0.02, x, y[:, None], held).held_out[:, 0]
    assert_allclose(found, np.hstack([refitted(gp.gram(kernel, x), rows) for rows in held]))
    found = expansion.sparse(kernel, 0.02, x[:9], x, y[:, None], held).held_out[:, 0]
    options = [dense(kernel, x[:9], x) / each for each in np.logspace(-1, 3, 5)]
    assert any(np.allclose(found, np.hstack([refitted(k, rows) for rows in held])) for k in options)


def test_an_invariant_kernel_is_the_mean_over_both_sets_of_copies():
    x, z = runs(6)[0], runs(4, 1)[0]
    pairs = [gp.gram(PLAIN, x * [a, 1], z * [b, 1]) for a in (1, -1) for b in (1, -1)]
    assert_allclose(gp.gram(BOTH[1], x, z), np.mean(pairs, axis=0))
    assert_allclose(gp.diagonal(BOTH[1], x), gp.gram(BOTH[1], x).diagonal())
    with pytest.raises(ValueError, match="rows by copies by inputs"), jax.enable_x64(True):
        kernels.Invariant(PLAIN, lambda rows: rows)(x, z)


def test_tiles_spread_over_devices_give_the_same_matrix():
    script = """
import jax, numpy as np
jax.config.update("jax_num_cpu_devices", 3)
from emulax import kernels
from emulax.models.gp import gram, tiles
used, tile = set(), tiles._tile
tiles._tile = lambda *a: (found := tile(*a), used.update(found.devices()))[0]
x = np.random.default_rng(0).normal(size=(700, 2))
exact = np.exp(-0.5 * ((x[:, None] - x) ** 2).sum(-1))
assert np.allclose(gram(kernels.SquaredExponential(), x), exact) and len(used) == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)
