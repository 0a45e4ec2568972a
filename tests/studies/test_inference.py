from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import emulax
from emulax.studies.inference.nuts import diagnostics

NORMAL = {"distribution": "normal", "mean": 0, "std": 1}
PRIOR = {"a": NORMAL, "b": NORMAL}
TIMES = np.array([-1.0, 0.0, 0.5, 2.0])


@pytest.fixture(scope="module")
def linear():
    x = emulax.design(dict.fromkeys("abt", (-6, 6)), 256, method="sobol")
    runs = x.assign(u=x["a"] + x["b"] + x["t"], v=x["a"] - 2 * x["b"], w=x["a"])
    return emulax.fit(runs, outputs="u,v,w", model="linear")


def closed_form(rows, values, covariance):
    gain = rows.T @ np.linalg.inv(rows @ rows.T + covariance)
    return gain @ values, np.eye(rows.shape[1]) - gain @ rows


def assert_matches(samples, mean, covariance):
    white = np.linalg.solve(np.linalg.cholesky(covariance), (samples.to_numpy() - mean).T)
    assert_allclose(white.mean(axis=1), 0, atol=0.12)
    assert_allclose(np.cov(white), np.eye(len(mean)), atol=0.18)


@pytest.mark.parametrize(
    ("options", "of_u"),
    [
        ({"method": "nuts"}, 0.25 * np.eye(4)),
        ({"method": "smc"}, 0.25 * np.eye(4)),
        ({"correlation": 0.6}, 0.25 * (0.6 + 0.4 * np.eye(4))),
        ({"correlation": {"t": 2}}, 0.25 * np.exp(-np.abs(TIMES[:, None] - TIMES) / 2)),
        (
            {"discrepancy": {"u": 1}},
            0.25 * np.eye(4) + np.exp(-0.5 * ((TIMES[:, None] - TIMES) / 0.9) ** 2),
        ),
    ],
)
def test_the_posterior_matches_the_linear_gaussian_closed_form(linear, options, of_u):
    seen = {"t": TIMES, "u": [0.2, 1.5, 1.1, 3.3], "v": [None, 0.7, None, None], "run": range(4)}
    found = emulax.infer(linear, seen, noise={"u": 0.5, "v": 0.2}, space=PRIOR, **options)
    covariance = np.pad(of_u, (0, 1)) + np.diag([0, 0, 0, 0, 0.04])
    rows, values = np.array([[1, 1]] * 4 + [[1, -2]]), np.append(seen["u"] - TIMES, 0.7)
    assert_matches(found.samples, *closed_form(rows, values, covariance))
    assert found.problem is None and not found.unidentified and found.diagnostics["r_hat"] < 1.03


def test_an_unknown_noise_is_estimated(linear):
    w = np.random.default_rng(0).normal(1, 0.3, 200)
    found = emulax.infer(linear, {"w": w}, space={"b": 0, "t": 0}, method="smc").summary()
    assert_allclose([found["a"]["mean"], found["w_noise"]["mean"]], [w.mean(), w.std()], rtol=0.02)
    assert_allclose(found["a"]["std"], w.std() / 200**0.5, rtol=0.1)


def test_what_cannot_be_identified_is_named(linear, caplog):
    own = {"noise": 0.05, "method": "smc", "space": {"t": 0}}
    assert emulax.infer(linear, {"w": [1.0]}, **own).unidentified == ["b"]
    assert emulax.infer(linear, {"u": [4.0]}, **own).unidentified == ["a", "b"]
    assert "'a', 'b' only in combination" in caplog.text


def test_history_matching_keeps_the_plausible_strip(linear):
    space = {"a": [-5, 5], "b": [-5, 5], "t": 0}
    found = emulax.infer(linear, {"w": [1.0]}, noise=0.01, space=space, method="match")
    assert_allclose(found.diagnostics["plausible_share"], 0.006, rtol=0.3)
    assert_allclose(found.samples["a"].quantile([0, 0.5, 1]), [0.97, 1, 1.03], atol=2e-3)


@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        ("w\n40", ["--noise", "w=0.1", "--method", "smc"], 1, "No input in the space can explain"),
        (
            "w\n40",
            ["--noise", "w=0.1", "--method", "match"],
            1,
            "No input in the space can explain",
        ),
        ("w\n400", ["--method", "smc"], 1, "exceed the output's whole spread"),
        ("w,drag\n1,2", [], 2, "'drag', which the model neither"),
        ("w,drag\n1,2\n1,\n1,", [], 2, "'drag', which the model neither"),
        ("w\n1", ["--noise", "x=0.1"], 2, "no column 'x'"),
        ("w\n1", ["--noise", "w=-1"], 2, "must be like 0.1"),
        ("t,w\n1,1\n,2", [], 2, "line 3, column 't'"),
        ("a,b,t,w\n1,1,1,1", [], 2, "none is left"),
    ],
)
def test_bad_measurements_are_named(linear, command, text, arguments, status, message):
    linear.save("model.emx")
    Path("seen.csv").write_text(text)
    found = command("infer", "model.emx", "seen.csv", *arguments)
    assert found[0] == status and message in found[2]


def test_a_prior_beyond_the_runs_keeps_a_clear_answer(quick_fit, caplog):
    x = np.linspace(1, 3, 32)
    model = quick_fit({"x": x, "y": np.log(x) - 1}, outputs="y")
    own = {"noise": 0.01, "space": {"x": [0.5, 10]}, "method": "smc"}
    found = emulax.infer(model, {"y": [np.log(1.8) - 1]}, **own).summary()["x"]
    assert_allclose([found["mean"], found["std"]], [1.8, 0.018], atol=0.003)
    assert "of the prior is out of range" in caplog.text


def test_coordinates_in_another_unit_are_refused():
    a, t = np.repeat(np.arange(12.0), 4), np.tile(np.arange(4.0), 12)
    model = emulax.fit({"a": a, "t [s]": t, "u": a * t}, outputs="u", along="t", model="linear")
    with pytest.raises(emulax.InputError, match="is in min"):
        emulax.infer(model, {"t [min]": [1.0, 2.0], "u": [3.0, 6.0]})


def test_two_modes_get_their_weights(quick_fit):
    x = np.linspace(-2, 2, 32)
    model = quick_fit({"x": x, "y": np.where(x < 0, 3, 1) * x**2 - 1}, outputs="y")
    found = emulax.infer(model, {"y": [0.5]}, noise=0.03)
    assert found.diagnostics["method"] == "smc" and found.problem is None
    assert_allclose(np.mean(found.samples["x"] > 0), 3**0.5 / (1 + 3**0.5), atol=0.06)


@pytest.mark.parametrize("as_field", [False, True])
def test_the_points_of_a_curve_do_not_err_independently(as_field):
    """Each run has an offset that no input explains, so 200 points tell no more than one."""
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 200)
    a = rng.uniform(-1, 1, 200)
    u = (a + 0.1 * rng.normal(size=200))[:, None] * (1 + t)

    def named(values):
        return (
            {"u": values, "grid": t} if as_field else {f"u_{i}": c for i, c in enumerate(values.T)}
        )

    model = emulax.fit({"a": a} | named(u), outputs="u" if as_field else "u_*", model="linear")
    between = pd.DataFrame({"grid": t[1:] - 0.002, "u": 0.3 * (0.998 + t[1:])})
    seen = between if as_field else named(0.3 * (1 + t)[None])
    found = emulax.infer(model, seen, noise=0.01, method="smc").summary()["a"]
    assert abs(found["mean"] - 0.3) < 0.03 and 0.06 < found["std"] < 0.14


def test_a_flow_reads_an_input_from_the_spread_of_its_runs():
    rng = np.random.default_rng(0)
    s = rng.uniform(-1, 1, 3000)
    own = {"model": "flow", "bijection": "affine", "layers": 1, "members": 1, "width": 8}
    model = emulax.fit({"s": s, "y": np.exp(s) * rng.normal(size=3000)}, outputs="y", **own)
    seen, grid = rng.normal(size=12), np.linspace(-1, 1, 401)
    weights = np.exp(-12 * grid - 0.5 * np.sum(seen**2) * np.exp(-2 * grid))
    mean = np.average(grid, weights=weights)
    std = np.average((grid - mean) ** 2, weights=weights) ** 0.5
    found = emulax.infer(model, {"y": seen})
    assert_allclose([found.samples["s"].mean(), found.samples["s"].std()], [mean, std], atol=0.06)
    assert found.problem is None and "explain" in emulax.infer(model, {"y": [60.0]}).problem


def test_diagnostics_match_an_autoregression():
    rng, z = np.random.default_rng(0), np.zeros((4, 5000, 1))
    for step in range(1, 5000):
        z[:, step] = 0.6 * z[:, step - 1] + rng.normal(size=(4, 1))
    assert_allclose(diagnostics(z), [1, 20_000 * 0.4 / 1.6], rtol=0.12)
    assert diagnostics(z + np.eye(4, 1)[:, None] * 3)[0] > 1.3
