import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from emulax.data.basis import Basis
from emulax.data.encoders import Scaler, input_scaler
from emulax.data.splits import copies, folds, groups_of
from emulax.data.values import one_hot

POWERS = np.array([1, 0.5, 0.25, 0])
RUNS = np.exp(np.random.default_rng(0).normal(size=(50, 4)))


def test_powers_are_standardised_box_cox():
    expected = [
        stats.zscore(stats.boxcox(y, power)) for y, power in zip(RUNS.T, POWERS, strict=True)
    ]
    assert_allclose(Scaler.fit(RUNS, POWERS).encode(RUNS).T, expected, atol=1e-9)


@given(unit=st.sampled_from([1e-30, 1e-6, 1, 1e9]), factor=st.floats(1e-4, 1e4))
def test_round_trip_and_slope_hold_beyond_the_data(unit, factor):
    scaler, y = Scaler.fit(RUNS * unit, POWERS), RUNS * unit * factor
    assert_allclose(scaler.decode(scaler.encode(y)), y, rtol=1e-8)
    slope = (scaler.encode(y * (1 + 1e-5)) - scaler.encode(y * (1 - 1e-5))) / (2e-5 * y)
    assert_allclose(scaler.log_det(y), np.log(slope), atol=1e-3)


def test_decoding_stays_finite_and_positive():
    far = Scaler.fit(RUNS, POWERS).decode(np.array([[-1e12], [-30], [1e12]]))[:, 1:]
    assert np.isfinite(far).all() and (far >= 0).all()


def test_inputs_over_decades_are_logged_and_codes_are_kept():
    x = np.column_stack([np.logspace(3, 7, 99), np.linspace(1, 1000, 99), np.arange(99) % 3])
    encoded = input_scaler(x, (0, 0, 3)).encode(x)
    assert_allclose(encoded[:, 0], encoded[:, 1], atol=1e-9)
    assert_array_equal(one_hot(encoded, (0, 0, 3))[:3, 2:], np.eye(3))


def test_the_basis_finds_the_rank_and_the_noise_despite_gaps():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 80))
    y = signal + 0.05 * rng.normal(size=signal.shape)
    y[rng.random(y.shape) < 0.05] = np.nan
    basis, coefficients = Basis.fit(y)
    assert len(basis.modes) == 3
    assert_allclose(coefficients @ basis.modes, signal, atol=0.1)
    assert basis.truncation.mean() == pytest.approx(0.05**2, rel=0.15)


@given(seed=st.integers(0, 10**6), declare=st.booleans())
def test_no_twin_or_group_straddles_two_folds(seed, declare):
    rng = np.random.default_rng(seed)
    x, declared = rng.integers(15, size=(60, 2)) * 1.0, np.arange(60) // 2
    fold = folds(groups_of(x, declared if declare else None), 5, rng)
    together = (x[:, None] == x).all(axis=2) | (declare & (declared[:, None] == declared))
    assert (fold[:, None] == fold)[together].all()
    assert set(fold) == set(range(5))


def test_copies_are_marked_but_not_counts_that_agree_by_chance():
    x = np.array([[0.0], [0], [0], [1], [1], [2], [3], [4]])
    y = np.array([[1.5], [1.5], [1.6], [0], [0], [0], [0], [0]])
    assert_array_equal(np.flatnonzero(copies(x, y)), [1])
