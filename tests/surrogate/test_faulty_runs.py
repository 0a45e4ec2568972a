"""Failed, coded, diverged and summary rows, in made-up tables and in real files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emulax
from emulax import InputError

RNG = np.random.default_rng(0)
A, B = RNG.random((2, 60))
TABLE = {"a": A, "b": B, "y": 2 * A - B, "z": A + B - 1}
MIDDLE = {"a": 0.5, "b": 0.25}


def fit(**changes):
    options = {key: changes.pop(key) for key in ("missing", "accept") if key in changes}
    return emulax.fit(TABLE | changes, outputs="y,z", model="linear", **options)


def spoiled(name, *cells):
    return {name: [*cells, *TABLE[name][len(cells) :]]}


def test_failed_runs_are_left_out_for_that_output_only(caplog):
    model = fit(**spoiled("y", None, np.nan, np.inf, "#N/A", "*****", "FAILED", "no luck"))
    assert "7 of 60 runs failed" in caplog.text
    assert model.record.failed == {"y": 7, "z": 0}
    assert [scores["rows"] for scores in model.validation.values()] == [53, 60]
    assert_array_equal(model.record.samples["failed.x"], np.c_[A, B][:7])
    assert model.predict(MIDDLE).mean["y"] == pytest.approx(0.75)


def test_where_runs_kept_failing_is_out_of_range():
    model = fit(y=np.where(A > 0.6, np.nan, TABLE["y"]))
    assert model.predict({"a": [0.3, 0.95], "b": 0.5}).in_range.tolist() == [True, False]


def test_a_stray_word_in_an_input_costs_one_row(caplog):
    model = fit(**spoiled("a", "oops"))
    assert (model.schema.inputs[0].kind, model.record.rows) == ("number", 59)
    assert "oops in row 1" in caplog.text


def test_numbers_with_units_typed_in_are_not_failed_runs():
    with pytest.raises(InputError, match="row 1, column 'y': '3 kN' is not a number"):
        fit(**spoiled("y", *["3 kN"] * 9))


@pytest.mark.parametrize("column", ["a", "y"])
def test_a_code_stops_the_fit_until_declared(column):
    coded = spoiled(column, -999, -999, -999)
    with pytest.raises(
        InputError, match=f"'{column}': -999 occurs 3 times.*--missing -999.*--accept"
    ):
        fit(**coded)
    model = fit(**coded, missing=-999)
    assert_allclose(model.predict(MIDDLE | {"a": [0.5, -999]}).mean["y"], [0.75, np.nan])
    assert fit(**coded, accept=[-999]).validation["y"]["rows"] == 60


@pytest.mark.parametrize(
    "wild", [[25.0], [-1e12], [3e4, -1e7, 1e30], np.logspace(6, 30, 12).tolist()]
)
def test_diverged_runs_are_left_out_and_named(wild):
    model = fit(**spoiled("y", *wild))
    assert model.predict(MIDDLE).mean["y"] == pytest.approx(0.75)
    assert "diverged" in model.verdict["y"].text and "row 1 " in model.verdict["y"].text
    assert model.verdict["z"].trust == "good"


@pytest.mark.parametrize(
    "steep", [np.exp(25 * A * B), 1 / (1e-3 + A**2 + B**2) ** 2, B + 50 * (np.sort(A)[-5] < A)]
)
def test_a_steep_response_is_not_taken_for_divergence(steep):
    assert fit(y=steep).record.failed["y"] == 0


def test_summary_rows_are_left_out(caplog):
    columns = {name: [*values, values.mean(), values.sum()] for name, values in TABLE.items()}
    table = {"run": [*range(60), "Mean", "Total:"]} | columns
    model = emulax.fit(table, outputs="y,z", model="linear")
    assert (model.record.rows, model.inputs) == (60, ("a", "b"))
    assert "row 62 (Total:)" in caplog.text


def test_letter_case_does_not_split_a_category():
    kind = ["Steel", "brass", "steel", "Steel "] * 15
    model = fit(kind=kind, y=A + (np.array(kind) == "brass"))
    assert model.schema.inputs[-1].labels == ("brass", "Steel")
    assert model.predict(MIDDLE | {"kind": "BRASS"}).mean["y"] == pytest.approx(1.5)


def test_too_few_runs():
    with pytest.raises(InputError, match="too few distinct usable runs for 'y': 2"):
        fit(y=[1, 2, *["FAILED"] * 58])


def test_dakota(shared, quick_fit, caplog):
    path = shared / "messy" / "dakota_tabular.dat"
    assert (
        "one input at a time"
        in emulax.fit(path, outputs="stress", model="linear").verdict["stress"].text
    )
    assert "'mass'" in caplog.records[0].message
    assert caplog.records[0].message.endswith("--inputs w,t,L,p,E,X,Y")
    model = quick_fit(path, outputs="stress", inputs="w,t,L,p,E,X,Y")
    baseline = {"L": 10, "p": 500, "E": 2.9e7, "X": 5, "Y": 5}
    prediction = model.predict(baseline | {"w": [0.65, 0.6, 0.95], "t": [1, 0.6, 0.95]})
    assert prediction.in_range.tolist() == [True, False, False]
    assert model.verdict["stress"].trust == "limited"


def test_air_quality(shared):
    path = shared / "messy" / "air_quality_semicolon.csv"
    with pytest.raises(InputError, match="-200 occurs 1,683 times"):
        emulax.fit(path, outputs="C6H6(GT)")
    model = emulax.fit(path, outputs="C6H6(GT)", missing=-200, model="linear")
    assert model.record.unused == {"Time": "a date or time", "NMHC(GT)": "mostly empty"}
    assert model.validation["C6H6(GT)"]["r2"] > 0.99


@pytest.mark.parametrize(
    "name", ["airfoil", "concrete", "energy", "kin8nm", "power-plant", "yacht"]
)
def test_clean_public_tables_lose_no_column_or_run(shared, name):
    path = shared / "tables" / f"{name}.csv"
    *inputs, output = path.read_text().split("\n", 1)[0].split(",")
    model = emulax.fit(path, outputs=output, model="linear")
    assert (model.inputs, model.record.failed) == (tuple(inputs), {output: 0})


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [
        ("status", "Diverged", "no errors"),
        ("cfd_status", "FAILED", "ok"),
        ("exit_code", 139, 0),
        ("converged", False, True),
    ],
)
def test_a_status_column_marks_failed_runs(name, bad, good, caplog):
    changes = spoiled("y", 0.1, 0.2, 0.3) | {name: [bad] * 3 + [good] * 57}
    model = fit(**changes)
    assert (model.inputs, model.record.failed) == (("a", "b"), {"y": 3, "z": 3})
    assert f"3 of 60 runs failed, going by '{name}'" in caplog.text
    assert model.evaluate(TABLE | changes)["y"]["rmse"] < 1e-6


def test_a_lone_code_in_an_input_stops_the_fit():
    with pytest.raises(InputError, match="'a': -999 occurs once"):
        fit(**spoiled("a", -999))


def test_evaluate_stops_at_codes_too():
    model, coded = fit(), TABLE | spoiled("y", -999, -999)
    with pytest.raises(InputError, match="--missing -999"):
        model.evaluate(coded)
    assert model.evaluate(coded, missing=-999)["y"]["rows"] == 58


def test_divergence_in_a_tiny_table_and_in_part_of_a_curve():
    tiny = emulax.fit(A[:8], np.append(1e30, 2 * A[1:8]), model="linear")
    curves = np.outer(A, np.linspace(1, 2, 30))
    curves[0, :10] = 1e12
    many = emulax.fit(A, curves, model="linear")
    assert tiny.predict(0.5).mean["y"] == pytest.approx(1)
    assert many.predict(0.5).mean["y0"] == pytest.approx(0.5)


def test_an_output_in_other_units_is_named_as_a_result(caplog):
    fit(y_lbf=0.2248 * np.sin(9 * A * B), y=np.sin(9 * A * B))
    assert "'y_lbf'" in caplog.text and "--inputs a,b" in caplog.text


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_sweeps_with_an_offset_each_fit_and_suggest_their_groups(seed, caplog):
    """The best length along mach is next to zero, which must not cost the precision along x."""
    rng, run = np.random.default_rng(seed), np.repeat(np.arange(15), 12)
    mach, x = rng.uniform(0.3, 0.8, 15)[run], np.tile(np.linspace(0, 1, 12), 15)
    table = {"mach": mach, "x": x, "y": mach + x + 0.3 * rng.normal(size=15)[run]}
    assert emulax.fit(table, outputs="y").evaluate(table)["y"]["rmse"] < 1e-3
    assert "--group mach" in caplog.text


@pytest.mark.parametrize("clustered", [True, False])
def test_a_corner_where_runs_fail_is_out_of_range_but_bad_luck_is_not(clustered, tmp_path):
    def corner(x):
        return (x[:, 0] > 0.65) & (x[:, 1] > 0.6)

    rng = np.random.default_rng(0)
    x, new = np.split(rng.random((2100, 4)), [100])
    y = np.where(corner(x) if clustered else rng.random(100) < 0.15, np.nan, x.sum(axis=1))
    emulax.fit(x, y, model="linear").save(tmp_path / "m")
    inside = emulax.load(tmp_path / "m").predict(new).in_range
    assert inside[~corner(new)].mean() > 0.94
    assert inside[corner(new)].mean() < 0.3 if clustered else inside[corner(new)].mean() > 0.9
