import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import emulax
from emulax import InputError

POINT = {"mach": 0.5, "alpha": 2.0, "flap": "up"}


def test_predicts_in_raw_units(wing, wing_model):
    new = wing(300, seed=1)
    prediction = wing_model.predict(new)
    assert_allclose(prediction.mean["lift"], new["lift"], atol=0.02)
    assert_allclose(prediction.mean["drag"], new["drag"], rtol=0.01)


def test_every_kind_of_query_agrees(wing, wing_model, tmp_path):
    new = wing(20, seed=1)[["mach", "alpha", "flap"]]
    new.rename(columns=str.upper).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    expected = wing_model.predict(new).mean["lift"]
    for query in tmp_path / "new.csv", new.to_dict("list"), new.to_dict("records"), new.to_numpy():
        assert_array_equal(wing_model.predict(query).mean["lift"], expected)
    for one in new.iloc[0].to_dict(), new.iloc[0].tolist(), new.iloc[0]:
        assert_allclose(wing_model.predict(one).to_frame()["lift_mean"], expected[:1], atol=1e-7)


def test_the_table_keeps_the_users_rows_and_columns(wing, wing_model):
    new = wing(4, seed=1).set_axis([9, 3, 5, 1])
    new.loc[3, "mach"], new.loc[5, "flap"] = np.nan, None
    table = wing_model.predict(new).to_frame()
    kinds = "mean", "std", "lower", "upper"
    added = [f"{name}_{kind}" for name in ("lift", "drag") for kind in kinds]
    assert list(table) == [*new, *added, "in_range"]
    pd.testing.assert_frame_equal(table[list(new)], new)
    assert table[added].isna().sum(axis=1).tolist() == [0, 8, 8, 0]
    assert table["in_range"].tolist() == [True, False, False, True]
    again = wing_model.predict(table.assign(lift_mean=7.0)).to_frame()
    assert (again["lift_mean"] == 7).all()
    assert_array_equal(again["lift_mean_2"], table["lift_mean"])


def test_scores_match_their_definitions(wing, wing_model):
    new = wing(200, seed=1)
    prediction, scores = wing_model.predict(new), wing_model.evaluate(new, level=0.8)["drag"]
    errors, (lower, upper) = prediction.mean["drag"] - new["drag"], prediction.interval(0.8)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert 1 - scores["r2"] == pytest.approx(np.mean(errors**2) / np.var(new["drag"]), rel=1e-4)
    assert scores["coverage"] == new["drag"].between(lower["drag"], upper["drag"]).mean()


def test_samples_are_joint_and_match_the_interval(wing_model):
    prediction = wing_model.predict(POINT | {"mach": [0.9, 0.901, np.nan]})
    draws, (lower, upper) = prediction.sample(8000, seed=1)["lift"], prediction.interval(0.8)
    assert np.mean((lower["lift"] < draws) & (draws < upper["lift"]), axis=0)[:2] == pytest.approx(
        0.8, abs=0.02
    )
    assert stats.spearmanr(draws[:, :2]).statistic > 0.99
    assert np.isnan(draws[:, 2]).all()
    assert_array_equal(prediction.sample(8000, seed=1)["lift"], draws)


def test_a_level_beyond_the_rows_is_marked(wing_model):
    prediction = wing_model.predict(POINT)
    assert prediction.calibrated(0.95)["lift"] and not prediction.calibrated(0.999)["lift"]
    with pytest.raises(InputError, match="between 0 and 1"):
        prediction.interval(90)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"mahc": 0.5, "alpha": 2, "flap": "up"}, "no column 'mach'.*Did you mean 'mahc'"),
        (POINT | {"flap": ["up", "half"]}, "row 2.*no training run has the category 'half'"),
        (POINT | {"alpha": [1, "two"]}, "row 2, column 'alpha': 'two' is not a number"),
        (np.ones((2, 5)), r"rows by 3 columns \(mach, alpha, flap\)"),
    ],
)
def test_bad_queries_name_the_cause(wing_model, query, message):
    with pytest.raises(InputError, match=message):
        wing_model.predict(query)


def test_names_and_labels_can_be_typed_loosely(wing_model):
    loose = wing_model.predict({"Mach": 0.5, "alpha": 2.0, "flap": "\uff35p."})
    assert loose.mean["LIFT"] == wing_model.predict(POINT).mean["lift"]
    with pytest.raises(KeyError, match="Did you mean 'lift'"):
        loose.mean["lfit"]


def test_a_traced_category_is_refused(wing_model):
    with pytest.raises(InputError, match="'flap' is a category"):
        jax.jit(wing_model.as_function())(POINT | {"flap": 1})


def test_another_unit_is_refused():
    model = emulax.fit(
        {"span [m]": np.arange(9.0) / 2, "y": np.arange(9.0)}, outputs="y", model="linear"
    )
    assert model.predict({"Span": 1.0}).mean["y"] == pytest.approx(2)
    with pytest.raises(InputError, match="is in mm, but the model was fitted in m"):
        model.predict({"span [mm]": 1000.0})


@pytest.mark.parametrize("x64", [False, True])
def test_the_function_matches_under_every_transform(wing, wing_model, x64):
    function, step = wing_model.as_function(), 1e-3
    rows = wing(80)[["mach", "alpha"]].to_numpy(float if x64 else np.float32)[:3]

    def lift(point):
        return function({"mach": point[0], "alpha": point[1], "flap": "up"})["lift"]

    def exact(x):
        return wing_model.predict({"mach": x[:, 0], "alpha": x[:, 1], "flap": "up"}).mean["lift"]

    shifts = step * np.eye(2)
    slopes = np.transpose([(exact(rows + s) - exact(rows - s)) / (2 * step) for s in shifts])
    with jax.enable_x64(x64):
        for values in jax.vmap(jax.jit(lift)), jax.jit(jax.vmap(lift)), lambda x: lift(x.T):
            assert_allclose(values(rows), exact(rows), atol=1e-6)
        ways = jax.jit(jax.grad(lift)), jax.grad(lift), jax.jacfwd(jax.jit(lift))
        for slope in ways[: 1 if x64 else 3]:  # only float32 has rules of its own
            assert_allclose(slope(rows[0]), slopes[0], atol=1e-4)
            assert_allclose(jax.vmap(slope)(rows), slopes, atol=1e-4)
        assert_allclose(jax.grad(lambda x: jax.vmap(lift)(x).sum())(rows), slopes, atol=1e-4)
        assert lift(jnp.asarray(rows[0])).dtype == rows.dtype
        assert np.isfinite(jax.hessian(lift)(rows[0])).all()


@pytest.mark.parametrize(("offset_in", "offset_out", "name"), [(1e9, 0, "x0"), (0, 1e5, "y")])
def test_the_function_refuses_what_float32_cannot_hold(offset_in, offset_out, name):
    x = np.linspace(0, 1, 20)
    function = emulax.fit(offset_in + x, offset_out + 0.1 * x, model="linear").as_function()
    with pytest.raises(InputError, match=f"'{name}'.*enable_x64"):
        function({"x0": offset_in + 0.5})
    with jax.enable_x64(True):
        assert function({"x0": offset_in + 0.5})["y"] - offset_out == pytest.approx(0.05, abs=1e-6)
