import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from problems import diffusion

from emulax.data.fields import Grid, Points
from emulax.data.fields.frame import wrapping_gaps
from emulax.data.fields.transfer import carry


def sampled(function, domain):
    return function(domain.points)[None, :, None]


@given(st.lists(st.tuples(st.integers(4, 9), st.integers(2, 11)), min_size=1, max_size=3))
def test_grids_carry_cubics_exactly(sizes):
    source, target = (
        Grid([np.linspace(1, 0, n) for n in each]) for each in zip(*sizes, strict=True)
    )

    def cubic(x):
        return np.prod(1 + x - 2 * x**3, axis=1)

    for to in (target, Points(target.points)):
        assert_allclose(carry(sampled(cubic, source), source, to), sampled(cubic, to), atol=1e-9)


def test_a_periodic_axis_wraps():
    coarse, fine = (diffusion(2, count)[0][..., None] for count in (32, 75))
    assert_allclose(carry(coarse, Grid.even([32], True), Grid.even([75], True)), fine, atol=3e-3)


def test_scattered_points_carry_planes():
    rng = np.random.default_rng(0)
    source, target = Points(rng.random((400, 2))), Points(rng.uniform(0.1, 0.9, (50, 2)))

    def plane(x):
        return x @ [2.0, -3.0]

    assert_allclose(
        carry(sampled(plane, source), source, target), sampled(plane, target), atol=0.015
    )


def test_a_hole_keeps_its_size_and_spoils_no_neighbour():
    source, target = Grid([np.linspace(0, 1, 11)]), Grid([np.linspace(0, 1, 41)])
    values = np.where(np.abs(source.points - 0.5) < 0.15, np.nan, 7.0)[None]
    expected = np.where(np.abs(target.points - 0.5) < 0.149, np.nan, 7.0)[None]
    assert_allclose(carry(values, source, target), expected)


@pytest.mark.parametrize(("cut", "gap"), [(np.s_[:32], 1), (np.r_[:32, 0], 0), (np.s_[:25], None)])
def test_wrapping_is_found_with_or_without_a_repeated_end(cut, gap):
    values = diffusion(30, 32)[0][:, cut, None]
    assert wrapping_gaps(Grid.even(values.shape[1:2]), values, None) == [gap]
