import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

import emulax
from emulax.data.schema import Variable
from emulax.equations.inequalities import Inequality

SQUARE = {"a": [0, 1], "b": [0, 1]}


def test_a_hypercube_has_a_run_in_each_slice_and_beats_plain_ones():
    x = emulax.design(SQUARE, 20).to_numpy()
    assert_array_equal(np.sort(x * 20, axis=0).astype(int).T, [range(20)] * 2)
    plain = [qmc.discrepancy(qmc.LatinHypercube(2, seed=s).random(20)) for s in range(30)]
    assert qmc.discrepancy(x) < min(plain)


@pytest.mark.parametrize(("count", "size"), [(1, 2), (2, 3), (25, 3), (80, 6)])
def test_a_hypercube_is_as_even_as_scipys(count, size):
    x = emulax.design({f"x{place}": [0, 1] for place in range(size)}, count).to_numpy()
    assert_array_equal(np.sort(x * count, axis=0).astype(int).T, [range(count)] * size)
    peer = qmc.LatinHypercube(size, optimization="random-cd", seed=0).random(count)
    assert count < 3 or qmc.discrepancy(x) < qmc.discrepancy(peer)


def test_planning_and_help_do_not_wait_for_jax():
    script = "import sys, emulax.cli; emulax.design({'a': [0, 1]}, 3); emulax.run; "
    subprocess.run([sys.executable, "-c", script + "assert 'jax' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("entry", "mean", "std"),
    [
        ({"range": [1, "e^2"], "log": True}, (np.e**2 - 1) / 2, np.sqrt((np.e**2 - 1) / 2)),
        ({"range": [1, 6], "integer": True}, 3.5, np.sqrt(35 / 12)),
        ({"choices": [0, 4], "weights": [3, 1]}, 1, np.sqrt(3)),
        *[
            ({"distribution": k, "mean": 5, "std": 2}, 5, 2)
            for k in ("normal", "lognormal", "Gumbel")
        ],
        ({"distribution": "normal", "mean": 0, "std": 1, "range": [0, 99]}, 0.7979, 0.6028),
        ({"distribution": "exponential", "mean": 3}, 3, 3),
        ({"distribution": "weibull", "shape": 2, "scale": 2}, np.sqrt(np.pi), np.sqrt(4 - np.pi)),
        ({"distribution": "gamma", "shape": 4, "scale": 2}, 8, 4),
        ({"distribution": "triangular", "mode": 1, "range": [1, 4]}, 2, np.sqrt(0.5)),
        ({"distribution": "beta", "alpha": 2, "beta": 2, "range": [2, 4]}, 3, np.sqrt(0.2)),
    ],
)
def test_each_distribution_has_its_moments(entry, mean, std):
    x = emulax.design({"x": entry, "other": [0, 1]}, 8192, method="sobol")["x"]
    assert_allclose([x.mean(), x.std()], [mean, std], rtol=5e-3)


def test_correlations_hold():
    normal = {"distribution": "normal", "mean": 0, "std": 1}
    space = {"a": normal, "k": 3, "b": normal, "correlations": [["A", "b", -0.7]]}
    assert_allclose(emulax.design(space, 4096, method="sobol").corr()["a"]["b"], -0.7, atol=0.01)


@pytest.mark.parametrize("method", ["lhs", "sobol", "factorial"])
def test_constraints_hold_and_runs_differ(method):
    space = {"wing span [m]": [1, 3], "n": {"range": [1, 4], "integer": True}, "kind": ["p", "q"]}
    runs = emulax.design(space | {"constraints": ["wing_span < n or kind = q"]}, 40, method=method)
    assert ((runs.iloc[:, 0] < runs["n"]) | (runs["kind"] == "q")).all()
    assert len(runs) == (22 if method == "factorial" else 40) and not runs.duplicated().any()


def test_an_extension_fills_the_gaps():
    old = emulax.design({"a": [0, 0.5], "b": [0, 1]}, 20, method="sobol")
    new = emulax.design(SQUARE, 20, extend=old.assign(y=1.0))
    assert (new["a"] > 0.5).sum() >= 15 and min(cdist(old, new).min(), pdist(new).min()) > 0.09
    grid = emulax.design(SQUARE, method="factorial", levels=2)
    assert len(emulax.design(SQUARE, method="factorial", levels=3, extend=grid)) == 5


@given(
    st.lists(st.integers(-2, 2), min_size=3, max_size=3),
    st.sampled_from(["<", "<=", "==", "!=", ">"]),
)
def test_a_margin_has_the_sign_of_its_condition(values, op):
    a, b, c = values
    truth = {"<": a < b, "<=": a <= b, "==": a == b, "!=": a != b, ">": a > b}[op]
    condition = Inequality.parse(f"not (a {op} b) or 0 < c <= 1", list(map(Variable, "abc")))
    margin = condition.margin(dict(zip("abc", np.array(values, float)[:, None], strict=True)))
    assert (margin[0] >= 0) == (not truth or c == 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = [2, 1]", "'x': the range is reversed"),
        ("x = [1, 1]", "'x': the range is empty"),
        ("x = [0, 1", "not valid TOML"),
        ("x = " + "[" * 5000, "not valid TOML"),
        ("x = []", "a range is"),
        ("x = [0, inf]", "not a finite number"),
        ("x = 1979-05-27", "not a finite number"),
        ("x = { range = [0, 1], log = true }", "'x': a log range must lie above zero"),
        ("x = { rnage = [0, 1] }", "Did you mean 'range'"),
        ("x = { distribution = 'normal', mean = 0, std = -1 }", "no normal distribution"),
        ("x = { distribution = 'lognormal', mean = 0, std = 1 }", "no lognormal distribution"),
        ("x = [0, 1]\nconstraints = ['x > 0', 'x > 2']", "meet 'x > 2'."),
        ("[inputs]\nx = [0, 1]\nconstraints = ['y > 2']", "'y' is not declared"),
        ("x = [0, 1]\nconstraints = ['x + 1']", "must compare"),
        ("x = [0, 1]\ny = [0, 1]\ncorrelations = [['x', 'y', 1]]", "within -1 and 1"),
        ("x = ['a', 'b']", "Only 2 different"),
        ("x = 3", "Every input of the space is fixed"),
        ("# to do", "no inputs"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_space_is_named(command, text, message):
    Path("space.toml").write_text(text)
    status, _, errors = command("design", "space.toml", "-n", 5, "-o", "design.csv")
    assert status == 2 and message in errors and not Path("design.csv").exists()


def test_the_command_writes_what_python_returns(command):
    Path("space.toml").write_text('[inputs]\nx = [0, 1]\n"Δp [Pa]" = 7\nkind = ["007", "b"]')
    assert command("design", "space.toml", "-n", 2, "--seed", 3, "-o", "design.csv")[0] == 0
    written = pd.read_csv("design.csv")
    pd.testing.assert_frame_equal(written, emulax.design("space.toml", 2, seed=3))
