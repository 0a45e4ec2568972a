import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from emulax.data.suspects import derived_inputs, missing_code, one_at_a_time

RNG = np.random.default_rng(0)
UNIT = RNG.random(200)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (UNIT * 12, -200),
        (600 + 1400 * UNIT, -200),
        (UNIT - 0.5, -999),
        (UNIT * 5000, 9999),
        (UNIT, 1e30),
        (UNIT, -1),
        (np.array([1.0, 2, 3] * 9), -999),
        (np.array([1.0, 2, 3] * 9), 1e30),
    ],
)
def test_codes_are_found(values, code):
    assert missing_code(np.append(values, [code] * 3)) == (code, 3)


@pytest.mark.parametrize(
    "values",
    [
        np.append(300 + UNIT, [0] * 50),
        np.minimum(UNIT, 0.7),
        np.maximum(UNIT - 0.5, -0.2),
        np.repeat(10.0 ** np.arange(12), 3),
        np.repeat([-1.0, 0, 1], 9),
        np.repeat(np.arange(-2.0, 20, 2), 9),
        np.repeat([1.0, 3, 7, 14, 28, 56, 90, 180, 365], 5),
        np.repeat([1.0, 2, 1000], 5),
        np.repeat(np.arange(990.0, 1000), 3),
    ],
)
def test_piles_limits_and_levels_are_not_codes(values):
    assert missing_code(values) is None


@given(seed=st.integers(0, 10**6), rows=st.integers(8, 200), inputs=st.integers(2, 8))
def test_independent_inputs_raise_no_suspicion(seed, rows, inputs):
    x = np.random.default_rng(seed).random((rows, inputs))
    assert derived_inputs(x, (0,) * inputs) == []
    assert one_at_a_time(x, (0,) * inputs) is None


def test_a_product_of_inputs_is_a_result():
    x = 1 + RNG.random((40, 4))
    x[:, 2] = x[:, 0] * x[:, 1] ** 3
    assert derived_inputs(x, (0,) * 4) == [2]


def test_one_at_a_time_is_told_from_a_grid():
    steps = np.concatenate([np.outer([-2, -1, 1, 2], axis) for axis in np.eye(3)])
    assert_array_equal(one_at_a_time(np.vstack([np.zeros(3), steps]) + 5, (0,) * 3), 5)
    assert one_at_a_time(np.array(list(np.ndindex(3, 3, 3))) * 1.0, (0,) * 3) is None
