import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import emulax

NORMAL = {"distribution": "normal", "mean": 0, "std": 1}


@pytest.fixture(scope="module")
def plane():
    x = emulax.design({"a": [-7, 7], "b": [-7, 7]}, 64, method="sobol")
    return emulax.fit(x.assign(y=3 * x["a"] + 4 * x["b"]), outputs="y", model="linear")


def test_ishigami_indices_match_the_closed_form(quick_fit):
    space = {name: {"range": ["-pi", "pi"]} for name in "abc"}
    x = emulax.design(space, 300, method="sobol")
    y = np.sin(x["a"]) * (1 + 0.1 * x["c"] ** 4) + 7 * np.sin(x["b"]) ** 2
    found = emulax.sensitivity(quick_fit(x.assign(y=y), outputs="y"), space=space)["outputs"]["y"]
    for kind, truth in {"first": [0.3139, 0.4424, 0], "total": [0.5576, 0.4424, 0.2437]}.items():
        assert_allclose(list(found[kind].values()), truth, atol=0.02)
        lower, upper = np.transpose(list(found["intervals"][kind].values()))
        assert np.all((lower <= truth) & (truth <= upper) & (upper - lower < 0.1))
    assert_allclose(
        [*found["pairs"]["a"].values(), found["pairs"]["b"]["c"]], [0, 0.2437, 0], atol=0.02
    )
    effect = found["effects"]["b"]
    assert_allclose(effect["mean"], 7 * np.sin(effect["values"]) ** 2, atol=0.5)


def test_intervals_hold_the_surrogates_error():
    def widths(rows):
        rng = np.random.default_rng(0)
        x = rng.random((rows, 2))
        model = emulax.fit(x, x @ [3, 4] + rng.normal(0, 0.5, rows), model="linear")
        space = {"x0": [0.1, 0.9], "x1": [0.1, 0.9]}
        first = emulax.sensitivity(model, space=space)["outputs"]["y"]["intervals"]["first"]["x0"]
        mean = emulax.propagate(model, space=space)["outputs"]["y"]["mean"]
        return np.ptp(first), mean["upper"] - mean["lower"]

    few, many = widths(50), widths(1800)
    assert few[0] > 3 * many[0]
    assert_allclose([few[1], many[1]], 2 * 1.645 * 0.5 / np.sqrt([50, 1800]), rtol=0.45)


def test_correlated_inputs_give_the_normal_closed_form_far_into_the_tail(plane):
    space, law = (
        {"a": NORMAL, "b": NORMAL, "correlations": [["a", "b", 0.5]]},
        stats.norm(0, 37**0.5),
    )
    events = {f"y > {law.isf(1e-5)}": 1e-5, f"y < {law.ppf(0.1)}": 0.1}
    found = emulax.propagate(plane, space=space, quantiles=[0.95, 1e-5], exceed=events)
    own = found["outputs"]["y"]
    assert_allclose([own["mean"]["value"], own["std"]["value"]], [0, law.std()], atol=0.01)
    assert_allclose(
        [each["value"] for each in own["quantiles"].values()], law.ppf([0.95, 1e-5]), rtol=0.01
    )
    for text, truth in events.items():
        each = found["events"][text]
        assert 0.6 * truth < each["lower"] < each["value"] < each["upper"] < 1.4 * truth
        assert_allclose(each["value"], truth, rtol=0.2)


def test_an_event_that_never_occurs_gets_a_bound(plane, command):
    plane.save("plane.emx")
    Path("space.toml").write_text("a = [-1, 1]\nb = 0")
    status, text, _ = command(
        "propagate", "plane.emx", "--space", "space.toml", "--exceed", "y > 4"
    )
    assert status == 0 and "below 1e-07" in text


def test_what_rests_on_extrapolation_is_withheld(plane, command):
    plane.save("plane.emx")
    Path("wide.toml").write_text("a = [-30, 30]")
    for study in ("sensitivity", "propagate"):
        status, text, errors = command(study, "plane.emx", "--space", "wide.toml")
        assert (status, text) == (2, "") and "withheld" in errors and "'a' was fitted" in errors
        forced = command(study, "plane.emx", "--space", "wide.toml", "--extrapolate", "--json")[1]
        assert 0.7 < json.loads(forced)["out_of_range"] < 0.8
    found = emulax.propagate(plane, space={"a": NORMAL | {"std": 3}, "b": 0}, exceed="y > 36")
    assert found["events"]["y > 36"]["value"] is None and found["outputs"]["y"]["std"]["value"] > 8


def test_a_bound_is_no_finer_than_the_sample(plane):
    space = {"a": {"choices": [0, 1], "weights": [1e6, 1]}, "b": 0}
    assert (
        emulax.propagate(plane, space=space, exceed="a > 0.5")["events"]["a > 0.5"]["upper"] > 1e-6
    )


def test_decades_below_the_runs_are_out_of_range():
    x = np.logspace(0, 4, 64)
    model = emulax.fit({"x": x, "y": np.log(x) - 3}, outputs="y", model="linear")
    with pytest.raises(emulax.InputError, match="'x' was fitted from 1 to"):
        emulax.propagate(model, space={"x": {"range": [1e-4, 10], "log": True}})


def test_a_distrusted_model_says_so_first(command):
    x = np.random.default_rng(0).random((64, 3))
    emulax.fit(x[:, :2], x[:, 2], model="linear").save("noise.emx")
    for study in ("sensitivity", "propagate", "optimize", "suggest"):
        assert command(study, "noise.emx")[2].startswith("Do not trust")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"mahc": [0, 1]}, "Did you mean 'mach'"),
        ({"flap": [0, 1]}, "is a category"),
        ({"flap": "sideways"}, "no training run has the category"),
        ({"mach": ["a", "b"]}, "is a number"),
        ({"constraints": "mach < alpha"}, "independent inputs"),
    ],
)
def test_a_space_must_suit_the_model(wing_model, space, message):
    with pytest.raises(emulax.InputError, match=message):
        emulax.sensitivity(wing_model, space=space)
