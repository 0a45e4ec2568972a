import numpy as np
import pytest

from emulax import InputError
from emulax.data.readers import read_table
from emulax.data.roles import Request, assign

ROWS = 40
RNG = np.random.default_rng(0)
A, B = RNG.random((2, ROWS))
COUNT = np.arange(ROWS)


def roles(first, y=A + B**2, **options):
    return assign(read_table({**first, "a": A, "b": B, "y": y}), Request("y", **options))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("run", COUNT + 1),
        ("RunID", RNG.permutation(ROWS) + 100),
        ("case no.", COUNT * 10),
        ("Unnamed: 0", COUNT),
        ("Versuch", COUNT + 1),
        ("random_seed", RNG.integers(10**6, size=ROWS)),
        ("seed", COUNT % 3),
        ("started", [f"2024-03-{1 + i % 3:02}" for i in COUNT]),
        ("when", [f"{1 + i % 3} Jan 2024" for i in COUNT]),
        ("Date", 45306 + COUNT // 10),
        ("folder", [f"out/job{i}" for i in COUNT]),
        ("wall_time", RNG.random(ROWS)),
        ("interface", ["NO_ID"] * ROWS),
        ("flag", ["rerun", *[None] * (ROWS - 1)]),
    ],
)
def test_bookkeeping_is_an_input_only_when_named(name, values):
    assert roles({name: values}).inputs == ["a", "b"]
    assert roles({name: values}, inputs=[name, "a"]).inputs == [name, "a"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("mach", np.linspace(0.1, 0.9, ROWS)),
        ("speed", COUNT * 5),
        ("blades", COUNT % 4 + 2),
        ("ID", RNG.random(ROWS)),
        ("case", ["cruise", "climb"] * (ROWS // 2)),
        ("material_id", COUNT % 3),
        ("valve_status", ["open", "shut"] * (ROWS // 2)),
        ("time", COUNT * 0.5),
    ],
)
def test_real_inputs_are_kept(name, values):
    assert roles({name: values}).inputs == [name, "a", "b"]


def test_a_sweep_of_whole_numbers_is_told_from_a_counter_by_its_effect():
    assert roles({"angle": COUNT}, y=A + B + np.sin(COUNT / 9)).inputs == ["angle", "a", "b"]
    assert assign(read_table({"angle": COUNT, "y": A}), Request("y")).inputs == ["angle"]


def test_a_stray_word_does_not_make_a_category():
    assert roles({"c": ["oops", *A[1:]]}).categories == set()
    assert roles({"c": ["+-5", *A[1:]]}).categories == set()
    assert roles({"c": ["auto", 1, 2, 4] * 10}).categories == {"c"}
    assert roles({"c": COUNT % 3}, categorical="C").categories == {"c"}


@pytest.mark.parametrize(
    "run", [COUNT // 5, [f"case_{i // 5}" for i in COUNT], np.where(COUNT % 5, np.nan, COUNT)]
)
def test_a_long_table_is_grouped_by_its_runs(run):
    table = read_table({"Case": run, "mach": A[COUNT // 5], "x": COUNT % 5, "cp": B})
    for options in {}, {"ignore": "case"}, {"inputs": "mach,x"}:
        found = assign(table, Request("cp", **options))
        assert (found.inputs, found.group) == (["mach", "x"], ["Case"])


def test_ignore_and_patterns():
    table = read_table({"a": A, "b": B, "cp": np.c_[A, B, A]})
    found = assign(table, Request("CP_*", ignore="b,cp_2"))
    assert (found.inputs, found.outputs) == (["a"], ["cp_0", "cp_1"])


def test_a_column_cannot_have_two_roles():
    with pytest.raises(InputError, match="'y' cannot be both"):
        roles({}, inputs="a,y")


def test_digits_kept_as_text_are_labels():
    assert roles({"naca": ["0012", "2412", "4412", "0015"] * 10}).categories == {"naca"}


def test_numbers_with_units_are_not_dropped_as_free_text():
    with pytest.raises(InputError, match="'throttle' holds numbers with a unit"):
        roles({"throttle": [f"{i}%" for i in COUNT]})
