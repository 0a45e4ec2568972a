import pytest

from emulax.data.names import find, select
from emulax.errors import InputError

COLUMNS = ["T", "t", "Power [kW]", "Cl(f)", "Cl(r)", "a, b", "a", "cp_0", "cp_1", "x[0]", "x[1]"]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("t", "t"),
        (" power ", "Power [kW]"),
        ("Power (kW)", "Power [kW]"),
        ("A [m]", "a"),
        ("T [K]", "T"),
        ("cl(F)", "Cl(f)"),
        ("Cl", None),
        ("x", None),
    ],
)
def test_find(name, found):
    assert find(name, COLUMNS) == found


def test_an_ambiguous_name_is_refused():
    with pytest.raises(InputError, match=r"any of 'P \[kW\]', 'P \[hp\]'"):
        find("P", ["P [kW]", "P [hp]"])


@pytest.mark.parametrize(
    ("patterns", "chosen"),
    [
        ("a, b", ["a, b"]),
        ("t,a, b,Power [kW], a,", ["t", "a, b", "Power [kW]", "a"]),
        (["cp_1", "CP_*"], ["cp_1", "cp_0"]),
        ("x[?],Cl(*)", ["x[0]", "x[1]", "Cl(f)", "Cl(r)"]),
    ],
)
def test_select(patterns, chosen):
    assert select(patterns, COLUMNS, "runs.csv") == chosen


def test_a_miss_suggests_the_nearest_name():
    with pytest.raises(InputError, match=r"runs.csv has no column 'cp0'. Did you mean 'cp_0'"):
        select("t,cp0", COLUMNS, "runs.csv")
