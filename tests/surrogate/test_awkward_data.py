"""Tables that must simply work, with the default model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emulax

RNG = np.random.default_rng(0)
X, NEW = RNG.random((60, 2)), 0.1 + 0.8 * RNG.random((200, 2))


def smooth(x):
    return np.sin(3 * x[:, 0]) + x[:, 1] ** 2


def predicted(x, y, new=NEW, **options):
    prediction = emulax.fit(x, y, **options).predict(new)
    assert np.isfinite(prediction.to_frame().filter(regex="^y")).all(axis=None)
    return prediction.mean["y"], prediction.std["y"]


def test_duplicates_with_equal_outputs():
    assert_allclose(predicted(np.tile(X, (2, 1)), np.tile(smooth(X), 2))[0], smooth(NEW), atol=1e-2)


def test_duplicates_with_differing_outputs_show_the_noise():
    x = np.tile(X, (2, 1))
    mean, std = predicted(x, smooth(x) + 0.1 * np.random.default_rng(1).normal(size=120))
    assert_allclose(mean, smooth(NEW), atol=0.12)
    assert np.median(std) == pytest.approx(0.1, rel=0.35)


def test_a_constant_input_is_harmless_and_may_not_change():
    model = emulax.fit(np.c_[X, np.full(60, 0.1)], smooth(X))
    same, other = (model.predict(np.c_[NEW, np.full(200, value)]) for value in (0.1, 0.11))
    assert_allclose(same.mean["y"], smooth(NEW), atol=1e-2)
    assert same.in_range.mean() > 0.95 and not other.in_range.any()


@pytest.mark.parametrize("constant", [0.1, 0.0])
def test_a_constant_output(constant):
    model = emulax.fit(X, {"c": np.full(60, constant), "y": smooth(X)})
    prediction = model.predict(NEW)
    assert_allclose(prediction.mean["c"], constant, rtol=0, atol=1e-90)
    assert prediction.std["c"].max() < 1e-90
    assert_allclose(prediction.mean["y"], smooth(NEW), atol=1e-2)
    assert "same in every run" in model.verdict["c"].text


def test_a_small_spread_on_a_large_mean():
    assert_allclose(predicted(X, 1e5 + 0.1 * smooth(X))[0] - 1e5, 0.1 * smooth(NEW), atol=1e-3)


def test_tiny_inputs_beside_huge_ones():
    units = [1e-9, 1e9]
    assert_allclose(predicted(X * units, smooth(X), NEW * units)[0], smooth(NEW), atol=1e-2)


def test_five_rows_are_fitted_and_marked_uncalibrated(caplog):
    model = emulax.fit(X[:5], X[:5] @ [2, 1])
    prediction = model.predict(X[:5])
    assert_allclose(prediction.mean["y"], X[:5] @ [2, 1], atol=0.05)
    lower, upper = prediction.interval(0.9)
    assert_allclose(upper["y"] - lower["y"], 2 * 1.6449 * prediction.std["y"], rtol=1e-2)
    assert prediction.calibrated(0.9) == {"y": False}
    assert "uncalibrated" in caplog.text and "uncalibrated" in model.verdict["y"].text


def test_more_inputs_than_runs():
    x = np.random.default_rng(1).random((230, 40))
    y = 3 * x[:, 0] + x[:, 1]
    mean, std = predicted(x[:30], y[:30], x[30:])
    assert np.std(mean - y[30:]) < 0.5 * y.std()
    assert np.mean(np.abs(mean - y[30:]) < 2 * std) > 0.8


def test_a_step():
    x, new = np.random.default_rng(1).random((2, 140, 2))
    model = emulax.fit(x, (x[:, 0] > 0.5) + 0.2 * x[:, 1])
    truth, away = (new[:, 0] > 0.5) + 0.2 * new[:, 1], np.abs(new[:, 0] - 0.5) > 0.05
    assert_allclose(model.predict(new[away]).mean["y"], truth[away], atol=0.1)
    assert model.evaluate(new, truth)["y"]["coverage"] > 0.8


def test_a_category_seen_once():
    kind = np.array(["rare", *["a", "b"] * 29, "a"])
    y = smooth(X) + (kind == "b")
    table = {"u": X[:, 0], "v": X[:, 1], "kind": kind}
    assert_allclose(predicted(table, y, table)[0], y, atol=1e-2)


@pytest.mark.parametrize("shift", [-1, 0.1])
@pytest.mark.parametrize("factor", [1e6, 1e-6])
def test_the_outputs_unit_changes_nothing_else(factor, shift):
    y = np.exp(2 * smooth(X)) + 20 * shift
    assert_allclose(np.divide(predicted(X, y * factor), factor), predicted(X, y), rtol=1e-6)


def test_a_logged_output_stays_finite_far_away():
    model = emulax.fit(X, np.exp(8 * X[:, 0]), model="linear")
    far = model.predict([[1e3, 0], [-1e3, 0], [1e300, -1e300]])
    assert model.describe()["powers"] == {"y": 0}
    assert np.isfinite(far.to_frame().filter(regex="^y")).all(axis=None)
    assert (far.interval().lower["y"] >= 0).all() and not far.in_range.any()


def test_the_same_seed_gives_the_same_file(tmp_path):
    x = np.random.default_rng(1).random((220, 2))
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        emulax.fit(x, smooth(x) + np.sin(x[:, 0] * 1e5) / 9, seed=seed).save(tmp_path / name)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


def test_hundreds_of_outputs_go_through_a_basis_with_its_truncation():
    def curves(x):
        return np.sin(np.linspace(0, 6, 300) * (1 + 0.5 * x[:, :1])) * (1 + x[:, 1:])

    def scores(model):
        each = model.evaluate(NEW, curves(NEW)).values()
        return [np.median([score[key] for score in each]) for key in ("rmse", "coverage")]

    full, cut = emulax.fit(X, curves(X)), emulax.fit(X, curves(X), model="linear", basis=1)
    assert full.describe()["parameters"]["basis.modes"][0] < 12
    assert scores(full)[0] < 5e-3 and scores(cut)[0] > 0.1
    assert scores(full)[1] > 0.85 and scores(cut)[1] > 0.85
    draws = full.predict(NEW[:1] + 1).sample(200)
    assert np.corrcoef(draws["y150"][:, 0], draws["y151"][:, 0])[0, 1] > 0.9
    assert_array_equal(full.predict(NEW[:0]).mean["y0"], [])
