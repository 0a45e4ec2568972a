import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from emulax import InputError
from emulax.data.support import Support, declared_bounds

NORMAL = np.random.default_rng(0).normal(size=300)
KINDS = {
    "": NORMAL,
    "above 0": np.exp(NORMAL + 1),
    "below 0": -np.exp(NORMAL),
    "above 0 below 1": norm.cdf(NORMAL),
    "above 0, or exactly 0": 2 * NORMAL.clip(0),
    "any, or exactly 0": np.where(np.abs(NORMAL) < 0.3, 0, NORMAL),
    "above -1 below 0.5, or exactly -1 or 0.5": NORMAL.clip(-1, 0.5),
    "in steps of 1 from 1, or exactly 0": np.floor(np.exp(NORMAL)),
    "in steps of 1": np.round(3 * NORMAL),
    "in steps of 0.1 from 0.1 to 0.9, or exactly 0 or 1": norm.cdf(NORMAL).round(1),
    "in steps of 1 from 0 to 99, or exactly 100": (95 + 8 * NORMAL).clip(0, 100).round(),
    "in steps of 0.1, or exactly 0": np.where(np.arange(300) % 2, 0, NORMAL.round(1)),
    "always 0.5 or 1 or 2 or 5": np.tile([0.5, 1, 2, 5], 75),
    "always 0 or 1": 1.0 * (NORMAL > 0),
    "always 7.5": np.full(300, 7.5),
}
Y = np.column_stack(list(KINDS.values()))
SUPPORT = Support.fit(Y, list(KINDS), {})


def test_supports_are_found():
    assert [SUPPORT.described(column) for column in range(len(KINDS))] == list(KINDS)


@given(seed=st.integers(0, 10**6), scale=st.sampled_from([0.1, 3]))
def test_runs_come_back_and_whatever_is_decoded_is_possible(seed, scale):
    rng = np.random.default_rng(seed)
    states, values, _ = SUPPORT.encode(Y, rng.random(Y.shape))
    assert_allclose(SUPPORT.decode(states, values), Y, atol=1e-9)
    drawn = SUPPORT.decode(states, scale * rng.normal(size=Y.shape))
    again = SUPPORT.encode(drawn, rng.random(Y.shape))
    assert np.isfinite(again.log_det).all() and (again.states == states)[drawn != 0].all()


@pytest.mark.parametrize(
    ("column", "values"),
    [(1, np.arange(1, 2e5) * 1e-3), (3, np.arange(1, 1e3) * 1e-3), (7, np.arange(1.0, 300))],
)
def test_a_normal_becomes_a_distribution_over_the_support(column, values):
    own, total = Support.fit(Y[:, [column]], ["y"], {}), []
    for uniform in (np.arange(50) + 0.5) / 50 if own.step[0] else [0.5]:
        _, line, log_det = own.encode(values[:, None], np.array([uniform]))
        total.append(np.sum(norm.pdf(line) * np.exp(log_det)) * (1 if own.step[0] else 1e-3))
    assert np.mean(total) == pytest.approx(1, abs=3e-3)
    impossible = np.array([[-1.0], [1.5 if column > 1 else 0]])
    assert np.isneginf(own.encode(impossible, np.array([0.5])).log_det).all()


def test_declared_bounds_replace_the_found_ones():
    bounds = declared_bounds("A: -1..1e2; b = ..", ["a", "b"])
    own = Support.fit(Y[:, [3, 3]], ["a", "b"], bounds)
    assert [own.described(0), own.described(1)] == ["above -1 below 100", ""]
    for text, message in (
        ("a: 0..0.5", "beyond its declared"),
        ("c: 0..", "no output"),
        ("a > 0", "Cannot"),
    ):
        with pytest.raises(InputError, match=message):
            Support.fit(Y[:, [3]], ["a"], declared_bounds(text, ["a"]))
