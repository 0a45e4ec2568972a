import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.spatial.distance import cdist, pdist

import emulax
from emulax.data.schema import Variable
from emulax.data.table import Table
from emulax.studies.acquisition import log_improvement
from emulax.studies.climbing import climb
from emulax.surrogate.tables.sketch import sketch

SQUARE = {"a": [0, 1], "b": [0, 1]}


def bowls(a, b):
    return {"f": (a - 0.2) ** 2 + (b - 0.3) ** 2 - 1, "g": (a - 0.8) ** 2 + (b - 0.3) ** 2 - 1}


@pytest.fixture(scope="module")
def runs():
    return emulax.run(emulax.design(SQUARE, 32, method="sobol"), bowls)


@pytest.fixture(scope="module")
def model(runs, quick_fit):
    return quick_fit(runs, outputs="f,g")


@pytest.mark.parametrize("z", [3, 0, -0.99, -1.01, -6, -30])
def test_log_improvement_matches_its_integral(z):
    shifted = integrate.quad(lambda u: u * np.exp(z * u - u * u / 2), 0, np.inf)[0]
    expected = np.log(2 * shifted) + stats.norm.logpdf(z)
    assert_allclose(log_improvement(np.array(2.0 * z), np.array(2.0)), expected, rtol=1e-8)


def test_climbing_follows_a_curved_valley():
    def score(unit):
        x = 4 * unit - 2
        return -np.sum(100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2, axis=-1)

    rng = np.random.default_rng(0)
    found, scores = climb(score, rng.random((8, 4)), 130, rng)
    assert_allclose(found[scores.argmax()], 0.75, atol=1e-3)


def test_the_optimum_is_found_with_and_without_a_condition(model):
    [best] = emulax.optimize(model, minimize="f").to_dict("records")
    assert_allclose([best["a"], best["b"], best["f_mean"]], [0.2, 0.3, -1], atol=3e-3)
    assert best["f_lower"] < best["f_mean"] < best["f_upper"] and best["in_range"]
    held = emulax.optimize(model, minimize="f", subject_to="g <= -0.96", space={"b": 0.3})
    assert_allclose(held[["a", "b"]], [[0.6, 0.3]], atol=3e-3)


def test_a_front_joins_the_two_optima(model):
    front = emulax.optimize(model, minimize="f,g", points=9)
    assert len(front) == 9 and np.diff(front["a"]).max() < 0.2
    assert_allclose(front["b"], 0.3, atol=0.02)
    assert_allclose(front["a"].iloc[[0, -1]], [0.2, 0.8], atol=3e-3)


def test_the_search_stays_in_range(model):
    best = emulax.optimize(model, maximize="f", space={"a": [0, 5]})
    assert best["in_range"].all() and 1 <= best["a"][0] < 1.5 and best.attrs["out_of_range"] > 0.6
    with pytest.raises(emulax.InputError, match="withheld"):
        emulax.optimize(model, maximize="f", space={"a": [4, 5]})
    with pytest.raises(emulax.InputError, match="meet 'g < -2'"):
        emulax.optimize(model, maximize="f", subject_to="g < -2")


@pytest.mark.parametrize("goal", [{}, {"minimize": "f"}])
def test_a_batch_repeats_nothing(model, runs, goal):
    first = emulax.suggest(model, 3, **goal)
    both = pd.concat([first, emulax.suggest(model, 3, pending=first, **goal)])
    assert min(pdist(both).min(), cdist(both, runs[["a", "b"]]).min()) > (2e-3 if goal else 0.06)


def test_a_suggestion_heeds_conditions_on_other_outputs(model):
    found = emulax.suggest(model, minimize="f", subject_to="g <= -0.96")
    assert_allclose(found, [[0.6, 0.3]], atol=0.02)


def test_suggestions_keep_away_from_failures(runs, quick_fit):
    broken = runs.assign(f=runs["f"].where(runs["a"] > 0.4), g=runs["g"].where(runs["a"] > 0.4))
    model = quick_fit(broken, outputs="f,g")
    for goal in ({}, {"minimize": "f"}):
        assert emulax.suggest(model, 5, space=SQUARE, **goal)["a"].min() > 0.3


def test_a_run_that_lacks_another_output_is_no_failure(runs, quick_fit):
    model = quick_fit(runs.assign(g=runs["g"].where(runs["a"] > 0.4)), outputs="f,g")
    assert_allclose(emulax.suggest(model, minimize="f"), [[0.2, 0.3]], atol=0.02)


def test_a_loop_finds_the_optimum_and_resumes(tmp_path):
    own = {"minimize": "f", "subject_to": "g <= -0.96", "out": tmp_path / "runs.csv"}
    first, calls = emulax.loop(SQUARE, bowls, budget=12, **own), []
    found = emulax.loop(SQUARE, lambda a, b: calls.append(a) or bowls(a, b), budget=20, **own)
    assert len(calls) == 8 and found.runs["a"][:12].tolist() == first.runs["a"].tolist()
    assert found.best["g"] <= -0.96 and found.best["f"] < -0.84 + 5e-3


def test_a_loop_stops_at_its_target(runs):
    found = emulax.loop(SQUARE, bowls, budget=60, target=0.01, earlier=runs[:8])
    assert found.reached and 10 <= len(found.runs) < 40
    assert min(each["r2"] for each in found.model.evaluate(runs[8:]).values()) > 1 - 0.02**2


def test_a_loop_tries_every_label_first():
    earlier = {"a": np.linspace(0, 1, 10), "kind": ["p", "q"] * 5, "y": np.zeros(10)}
    space = {"a": [0, 1], "kind": ["p", "q", "r"]}
    found = emulax.loop(space, lambda a, kind: 0.0, budget=11, earlier=earlier)
    assert found.runs["kind"].tolist()[-1] == "r"


def test_a_search_takes_the_logarithm_of_results_that_span_decades():
    x = np.linspace(0, 1, 16)
    table = Table({"x": x, "steep": np.exp(12 * x + np.sin(9 * x)), "mild": 2 + np.sin(9 * x)})
    guide = sketch(table, [Variable("x")], ["steep", "mild"], seed=0)
    assert guide.pipeline.outputs.power.tolist() == [0, 1]
