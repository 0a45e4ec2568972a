"""Small problems with known solutions, solved to a loose tolerance."""

import json
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import relative

import emulax

RNG = np.random.default_rng(0)
QUICK = {"width": 10, "depth": 2, "tolerance": 1e-5, "time_limit": 60}
LINE = {"unknowns": "u", "domain": {"x": [0, 1]}}
SQUARE = {"unknowns": "u", "domain": {"x": [0, 1], "y": [0, 1]}}
ROD = {"unknowns": "u", "time": "t", "domain": {"x": [0, 1], "t": [0, 1]}}

KNOWN = {
    "wave": (
        ROD
        | {
            "equations": "u_tt = u_xx",
            "conditions": [
                "u = sin(x) | t = 0",
                "u_t = -cos(x) | t = 0",
                "u = sin(x - t) | boundary",
            ],
        },
        lambda x, t: np.sin(x - t),
    ),
    "periodic": (
        ROD
        | {
            "periodic": "x",
            "equations": "u_t + u_x / 4 = 0",
            "conditions": "u = sin(2 Pi x) | t = 0",
        },
        lambda x, t: np.sin(2 * np.pi * (x - t / 4)),
    ),
    "beam in other units": (
        LINE
        | {
            "domain": {"x": [0, 1e-3]},
            "equations": "u_xxxx = 24e17",
            "conditions": ["u = 0 | boundary", "u_x = 0 | boundary"],
        },
        lambda x: 1e17 * x**2 * (1e-3 - x) ** 2,
    ),
    "robin and neumann around a hole": (
        {
            "unknowns": "u",
            "domain": {"x": [-100, 100], "y": [-100, 100], "shape": "rim - hole"},
            "shapes": {
                "rim": {"centre": [0, 0], "radius": 100},
                "hole": {"centre": [0, 0], "radius": 50},
            },
            "equations": "u_xx + u_yy = 4",
            "conditions": ["D[u, n] = -100 | hole", "u + 10 u_n = 112000 | rim"],
        },
        lambda x, y: 1e5 + x * x + y * y,
    ),
    "two materials": (
        SQUARE
        | {
            "shapes": {"soft": {"x": [-1, 0.5]}},
            "helpers": {"k": "If(soft, 1, 4)"},
            "equations": "D[k * D[u, x], x] + D[k * D[u, y], y] = 0",
            "conditions": ["u = 0 | x = 0", "u = 2.5 | x = 1", "u_n = 0 | y = 0 or y = 1"],
        },
        lambda x, y: np.minimum(4 * x, 1.5 + x),
    ),
    "a family": (
        LINE
        | {
            "parameters": {"a": [0.1, 2]},
            "equations": "u_x = -a u^2",
            "conditions": "u = 1 | x = 0",
        },
        lambda x, a: 1 / (1 + a * x),
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_solutions(name, tmp_path):
    document, truth = KNOWN[name]
    model = emulax.solve(document, **QUICK)
    x = RNG.uniform(*np.transpose(list(model.record.ranges.values())), (500, len(model.inputs)))
    predicted = model.predict(x)
    inside, expected = predicted.in_range, truth(*x.T)
    assert np.abs(predicted.mean["u"] - expected)[inside].max() < 1e-3 * np.ptp(expected)
    assert_array_equal(inside, abs(np.hypot(*x.T) - 75) < 25 if "hole" in name else True)
    assert model.verdict["u"].trust == "good" and not predicted.calibrated()["u"]
    model.save(tmp_path / "m")
    assert_array_equal(emulax.load(tmp_path / "m").predict(x).std["u"], predicted.std["u"])


def test_conditions_that_disagree_at_a_corner():
    hot = ["u = 1 | y = 1", "u = 0 | x = 0 or x = 1 or y = 0"]
    model = emulax.solve(
        SQUARE | {"equations": "u_xx + u_yy = 0", "conditions": hot}, tolerance=2e-4, width=12
    )
    assert_allclose(model.predict({"x": 0.5, "y": 0.5}).mean["u"], 0.25, atol=3e-4)  # by symmetry


OSCILLATOR = """
unknowns = ["q", "p"]
time = "t"
equations = ["q_t = p", "p_t = -w^2 q"]
conditions = ["q = 1 | t = 0", "p = 0 | t = 0"]
domain = { t = [0, 3] }
constants = { w = 2 }
"""


def test_the_commands(command):
    Path("p.toml").write_text(OSCILLATOR)
    status, out, _ = command(
        "solve", "p.toml", "--members", 2, "--set", "width=10", "--set", "tolerance=1e-6", "-o", "m"
    )
    assert status == 0 and "p_t = -w^2 q" in out and "exact" in out and "It has converged" in out
    t = np.array([0.4, 2.9, 3.5])
    pd.DataFrame({"t": t, "q": np.cos(2 * t)}).to_csv("new.csv", index=False)
    status, _, notes = command("predict", "m", "new.csv", "-o", "p.csv")
    assert status == 0 and "uncalibrated" in notes and "1 of 3 rows are outside the domain" in notes
    assert_allclose(pd.read_csv("p.csv")["p_mean"], [*-2 * np.sin(2 * t[:2]), np.nan], atol=1e-4)
    assert (
        json.loads(command("evaluate", "m", "new.csv", "--json")[1])["outputs"]["q"]["relative_l2"]
        < 1e-4
    )
    assert "converged" in command("inspect", "m")[1]
    slope = jax.grad(lambda t: emulax.load("m").as_function()({"t": t})["q"])(0.4)
    assert_allclose(slope, -2 * np.sin(0.8), rtol=1e-4)


def test_a_solve_that_does_not_converge_fails_and_replaces_nothing(command):
    Path("p.toml").write_text(OSCILLATOR.replace("w = 2", "w = 40"))
    Path("m").write_text("an earlier solution")
    status, out, errors = command(
        "solve", "p.toml", "--set", "width=2", "--set", "depth=1", "-o", "m"
    )
    assert status == 1 and "did not converge" in errors and "relative" in out
    assert Path("m").read_text() == "an earlier solution"


def test_a_large_residual_does_not_hide_behind_built_in_conditions():
    problem = {"unknowns": "u", "domain": {"t": [0, 10]}, "equations": "u_tt + u_t + 100 u = 0"}
    problem |= {"conditions": ["u = 1 | t = 0", "u_t = 0 | t = 0"]}
    with pytest.raises(emulax.FitError, match="did not converge") as failure:
        emulax.solve(problem, width=6, depth=2)
    model, t = failure.value.surrogate, np.linspace(0, 10, 999)
    residual, term = model.residuals_at(t[:, None]), 100 * model.predict({"t": t}).mean["u"]
    share = np.linalg.norm(residual) / np.linalg.norm(term)
    assert share / 4 < model.validation["u"]["residual"] < 4 * share


def test_estimates_have_error_bars_and_what_cannot_be_identified_is_named():
    x = RNG.random(100)
    data = {"x": x, "u": np.exp(-3 * x) + 0.01 * RNG.normal(size=100)}
    decay = LINE | {"conditions": "u = 1 | x = 0"}
    found = emulax.solve(
        decay | {"equations": "u_x = -k u", "estimate": {"k": 1}}, data=data, **QUICK
    ).estimates["k"]
    slope = x * np.exp(-3 * x)  # least squares on the closed form, linearised
    assert_allclose(
        found["value"], 3 - slope @ (data["u"] - np.exp(-3 * x)) / (slope @ slope), rtol=2e-3
    )
    assert_allclose(found["std"], 0.01 / np.linalg.norm(slope), rtol=0.35)
    both = emulax.solve(
        decay | {"equations": "u_x = -a b u", "estimate": {"a": 1, "b": [0.5, 4]}},
        data=data,
        **QUICK,
    )
    assert "cannot identify 'a', 'b'" in both.verdict["u"].text


def test_an_unknown_field():
    x = RNG.random(150)
    document = LINE | {
        "equations": "u_x = f",
        "conditions": "u = 0 | x = 0",
        "estimate": {"f": {"start": 1, "over": "x"}},
    }
    model = emulax.solve(
        document,
        data={"x": x, "u": x + x * x + 0.003 * RNG.normal(size=150)},
        **QUICK | {"tolerance": 1e-4},
    )
    at = np.linspace(0.1, 0.9, 9)
    predicted = model.predict({"x": at})
    assert relative(predicted.mean["f"], 1 + 2 * at) < 0.03
    assert (
        np.all(np.abs(predicted.mean["f"] - 1 - 2 * at) < 4 * predicted.std["f"])
        and predicted.std["f"].max() < 0.2
    )


def test_your_own_network_and_ansatz(tmp_path):
    def module(inputs, outputs, seed):
        return eqx.nn.MLP(inputs, outputs, 8, 1, jax.nn.sigmoid, key=jax.random.key(seed))

    document = LINE | {
        "equations": "u_x = u",
        "conditions": "u = 1 | x = 0",
        "ansatz": {"u": "exp(x Net)"},
    }
    first, second = (
        emulax.solve(document, module=module, tolerance=1e-5, sampling="sobol") for _ in range(2)
    )
    assert first.residuals == second.residuals and first.residuals[1]["exact"]
    first.save(tmp_path / "m")
    assert_allclose(
        emulax.load(tmp_path / "m", like=module).predict({"x": 1.0}).mean["u"], np.e, rtol=1e-4
    )
    with pytest.raises(emulax.InputError, match="like="):
        emulax.load(tmp_path / "m")


def test_a_function_refuses_float32_where_that_would_lose_the_solution():
    problem = {
        "unknowns": "u",
        "equations": "u_xx = 2",
        "conditions": ["u = 1e7 | x = 0", "u = 1e7 + 1 | x = 1"],
        "domain": {"x": [0, 1]},
    }
    function = emulax.solve(problem).as_function()
    with pytest.raises(emulax.InputError, match="float32 cannot resolve the variation of 'u'"):
        function({"x": 0.5})
    with jax.enable_x64(True):
        assert function({"x": 0.5})["u"] - 1e7 == pytest.approx(0.25, abs=1e-4)
