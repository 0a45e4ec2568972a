import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import pressure

import emulax

ALPHAS = np.linspace(0, 1, 15)


def surface(run, alpha, side=1):
    x = np.linspace(0, 1, 30 + run % 7) ** 2
    return pd.DataFrame({"run": run, "alpha": alpha, "x": x, "cp": pressure(x, alpha, side)})


def around(run, alpha):
    """From the trailing edge over the top and back, with the leading edge once."""
    return pd.concat([surface(run, alpha)[::-1], surface(run + 1, alpha, -1)[1:]]).assign(run=run)


def in_blocks(run, alpha):
    return pd.concat([surface(run, alpha), surface(run, alpha, -1)])


def labelled(run, alpha):
    both = [surface(run, alpha).assign(face="upper"), surface(run, alpha, -1).assign(face="Lower")]
    return pd.concat(both).sort_values("x")


def fitted(data, **options):
    return emulax.fit(data, **{"outputs": "cp", "along": "x", "model": "linear", **options})


@pytest.mark.parametrize("layout", [surface, around, in_blocks, labelled])
def test_a_long_table_is_predicted_row_for_row(layout, tmp_path):
    fitted(pd.concat(map(layout, range(15), ALPHAS))).save(tmp_path / "m")
    model, new = emulax.load(tmp_path / "m"), pd.concat([layout(3, 0.33), layout(9, 0.71)])
    assert model.inputs == ("alpha",)
    table = model.predict(new).to_frame()
    assert_allclose(table["x"], new["x"])
    assert_allclose(table["cp_mean"], new["cp"], atol=0.02)
    assert model.evaluate(new)["cp"]["relative_l2"] < 0.01


def test_without_abscissae_both_branches_come_back():
    table = fitted(pd.concat(map(labelled, range(15), ALPHAS))).predict({"alpha": 0.5}).to_frame()
    side = np.where(table["face"] == "upper", 1, -1)
    assert_allclose(table["cp_mean"], pressure(table["x"], 0.5, side), atol=0.02)


@pytest.mark.parametrize("shift", [0, 1])
def test_surfaces_that_cannot_be_told_apart_are_refused(shift):
    def mixed(run, alpha):
        both = pd.concat([surface(run, alpha), surface(run + shift, alpha, -1)[1:-1]])
        return both.assign(run=run).sort_values("x")

    with pytest.raises(emulax.InputError, match="not one curve"):
        fitted(pd.concat(map(mixed, range(15), ALPHAS)))


def test_a_run_is_not_invented_beyond_its_end():
    runs = [surface(run, alpha)[: -8 if run % 2 else None] for run, alpha in enumerate(ALPHAS)]
    predicted = fitted(pd.concat(runs).drop(columns="run")).predict(
        {"alpha": 0.5, "x": [0.95, 3.0]}
    )
    assert_allclose(predicted.mean["cp"][0], [pressure(0.95, 0.5, 1), np.nan], atol=0.01)


@pytest.mark.parametrize("name", ["cp_{}", "cp@x={}", "cp {} [-]"])
def test_a_wide_table(name):
    x = np.linspace(0.1, 1, 10).round(2)
    table = pd.DataFrame(
        {"alpha": ALPHAS} | {name.format(each): pressure(each, ALPHAS, 1) for each in x}
    )
    table.iloc[4, 3] = np.nan
    predicted = fitted(table).predict({"alpha": [0.2], "x": [0.45]})
    assert_allclose(predicted.mean["cp"], [[pressure(0.45, 0.2, 1)]], atol=5e-3)


def test_a_file_for_each_run(command, tmp_path):
    (tmp_path / "study" / "out").mkdir(parents=True)
    for run, alpha in enumerate(ALPHAS[:-1]):
        around(run, alpha)[["x", "cp"]].to_csv(f"study/out/{run}.csv", index=False, sep=";")
    files = [f"out\\{run}.csv" for run in range(15)]
    pd.DataFrame({"alpha": ALPHAS, "result": files}).to_csv("study/runs.csv", index=False)
    status, _, notes = command(
        "fit", "study/runs.csv", "--outputs", "cp", "--model", "linear", "-o", "m"
    )
    assert status == 0 and "1 of 15 runs have no file" in notes and "two branches" in notes
    scores = emulax.load("m").evaluate("study/runs.csv")["cp"]
    assert scores["rows"] == 14 and scores["relative_l2"] < 0.01
    status, _, errors = command("fit", "study/runs.csv", "--outputs", "cpp", "-o", "m")
    assert status == 2 and "Did you mean 'cp'" in errors


def test_arrays_with_abscissae_of_their_own():
    runs = list(map(surface, range(15), ALPHAS))
    data = {
        "alpha": ALPHAS,
        "points": [each["x"] for each in runs],
        "cp": [each["cp"] for each in runs],
    }
    assert fitted(data, along=()).evaluate(data)["cp"]["relative_l2"] < 0.01


def test_curves_of_differing_ranges_are_right_to_the_far_end():
    rng = np.random.default_rng(0)

    def run(number, end):
        (a, b), x = rng.random(2), np.linspace(0, end, 20)
        return pd.DataFrame(
            {"run": number, "a": a, "b": b, "x": x, "cp": a * np.sin(3 * x) + b * x}
        )

    model = fitted(pd.concat(map(run, range(100), rng.uniform(0.6, 1, 100))))
    new = pd.concat(run(number, 0.95) for number in range(50))
    table = model.predict(new).to_frame()
    assert_allclose(table["cp_mean"], new["cp"], atol=2e-3)
    assert table["cp"].between(table["cp_lower"], table["cp_upper"])[table["x"] > 0.7].mean() > 0.85


def test_a_curve_is_not_invented_beyond_where_runs_like_it_end(tmp_path):
    def cooling(run, tau):
        x = np.arange(0, 2 * tau, 2.0)
        return pd.DataFrame({"run": run, "tau": tau, "x": x, "cp": np.exp(-x / tau)})

    fitted(pd.concat(map(cooling, range(40), np.linspace(20, 80, 40)))).save(tmp_path / "m")
    model = emulax.load(tmp_path / "m")
    table = model.predict({"tau": [25, 25, 75], "x": [48.0, 100.0, 100.0]}).to_frame()
    assert_allclose(table["cp_mean"], [np.exp(-48 / 25), np.nan, np.exp(-100 / 75)], atol=0.03)
    assert table["in_range"].tolist() == [True, False, True]
    assert emulax.export(model, tmp_path / "m.onnx") < 1e-5


def test_a_numbered_side_column_and_another_unit():
    def runs(unit):
        table = pd.concat(map(in_blocks, range(15), ALPHAS)).rename(columns={"x": f"x [{unit}]"})
        return table.assign(side=1 * (table.groupby("run").cumcount() >= 30 + table["run"] % 7))

    model = fitted(runs("m"))
    assert model.evaluate(runs("m"))["cp"]["relative_l2"] < 0.01
    with pytest.raises(emulax.InputError, match="is in cm"):
        model.predict(runs("cm"))
