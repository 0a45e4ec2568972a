import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay

from emulax.data import quadrature

seeds = st.integers(0, 2**31)


def cube_cloud(size, count, rng):
    return np.vstack([list(itertools.product((0.0, 1.0), repeat=size)), rng.random((count, size))])


def exact_on_the_cube(nodes, weights, degree):
    for powers in itertools.product(range(degree + 1), repeat=nodes.shape[1]):
        if sum(powers) <= degree:
            integral = 1 / math.prod(power + 1 for power in powers)
            assert_allclose(weights @ np.prod(nodes**powers, axis=1), integral, rtol=1e-9)


@given(seeds, st.integers(0, 30), st.sampled_from([1, -1]))
def test_trapezoid_is_exact_for_lines_at_any_spacing(seed, count, direction):
    nodes = np.sort(cube_cloud(1, count, np.random.default_rng(seed)), axis=0)[::direction]
    for rule in (quadrature.trapezoid, quadrature.axis_weights):
        exact_on_the_cube(nodes, rule(nodes[:, 0]), 1)


@pytest.mark.parametrize("count", [4, 7, 20])
def test_gauss_legendre_is_exact_and_recognised(count):
    nodes, weights = quadrature.gauss_legendre(count)
    exact_on_the_cube(nodes[:, None], weights, 2 * count - 1)
    assert_allclose(quadrature.axis_weights(nodes), weights)


def test_every_resolution_integrates_over_the_same_range():
    for count in (16, 32, 37):
        assert_allclose(quadrature.axis_weights(np.arange(count) / count).sum(), 1)


@given(seeds, st.sampled_from([2, 3]), st.integers(1, 5))
def test_mesh_rules_are_exact_to_their_degree(seed, size, degree):
    points = cube_cloud(size, 12, np.random.default_rng(seed))
    cells = Delaunay(points).simplices
    exact_on_the_cube(*quadrature.simplex_rule(points, cells, degree), degree)
    exact_on_the_cube(points, quadrature.vertex_weights(points, cells), 1)


@given(seeds, st.sampled_from([1, 2, 3]))
def test_cloud_weights_and_their_coarsening_are_exact_for_lines(seed, size):
    points = cube_cloud(size, 150, np.random.default_rng(seed))
    weights = quadrature.cloud_weights(points)
    exact_on_the_cube(points, weights, 1)
    exact_on_the_cube(*quadrature.coarse_rule(points, weights, 20), 1)


def test_a_cloud_does_not_count_its_hole():
    points = cube_cloud(2, 4000, np.random.default_rng(0))
    ring = points[np.hypot(*(points - 0.5).T) > 0.3]
    assert_allclose(quadrature.cloud_weights(ring).sum(), 1 - 0.09 * np.pi, rtol=0.06)


def test_a_surface_is_weighed_by_area_however_it_is_sampled():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(6000, 3))
    points = points[(points[:, 2] > 0) | (rng.random(6000) < 0.25)]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    weights = quadrature.cloud_weights(points)
    assert abs(weights @ points[:, 2] / weights.sum()) < 0.03 < 0.25 < points[:, 2].mean()
