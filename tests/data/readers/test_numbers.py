import numpy as np
import pytest

from emulax.errors import InputError


@pytest.fixture
def column(read):
    def column(*cells, **options):
        return read("i;v\n" + "".join(f"1;{cell}\n" for cell in cells), **options).columns["v"]

    return column


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1", "+2", "-3"], [1, 2, -3]),
        (["1.0D+03", "1.0-100", "2.5+101", "1d2"], [1e3, 1e-100, 2.5e101, 100.0]),
        (["0,5", "1,234", "1,5E-3"], [0.5, 1.234, 0.0015]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234.5", "2,000"], [1234.5, 2000.0]),
        (["1.234,5", "2.000"], [1234.5, 2000.0]),
        (["1\u00a0234,5", "\u22122"], [1234.5, -2.0]),
        (["0,5", "FAILED", "", "inf"], [0.5, "FAILED", None, np.inf]),
        (["1", "NA", "None", "true"], [1, "NA", "None", "true"]),
        (["007", "010", "100"], ["007", "010", "100"]),
        (["0x10", "0x1F"], ["0x10", "0x1F"]),
        (["9007199254740993", "1"], [2**53 + 1, 1]),
        (["9007199254740993", ""], [2**53 + 1, None]),
        ([str(10**30 + 1), "1"], [10**30 + 1, 1]),
        (["2024-01-15", "12:30", "18.00.00"], ["2024-01-15", "12:30", "18.00.00"]),
        (["inf", "finite"], ["inf", "finite"]),
        (["01.5", "1E5"], [1.5, 1e5]),
    ],
)
def test_cells(column, written, expected):
    cells = column(*written).tolist()
    assert cells == expected
    assert list(map(type, cells)) == list(map(type, expected))


def test_gaps_and_nan_make_a_float_column(column):
    values = column("1", "", "NaN", "-Infinity")
    assert values.dtype == np.float64
    np.testing.assert_array_equal(values, [1, np.nan, np.nan, -np.inf])


@pytest.mark.parametrize("other", ["7", "0.5"])
def test_a_number_that_can_be_read_two_ways(column, other):
    with pytest.raises(InputError, match=r"runs.csv line 3, column 'v': '1,234'.*--decimal"):
        column(other, "1,234")


def test_decimal_settles_it(column):
    assert column("1,234", decimal=",").tolist() == [1.234]
    assert column("1,234", decimal=".").tolist() == [1234]
    assert column("1.234", decimal=",").tolist() == [1234]
    with pytest.raises(InputError, match="not a number with --decimal"):
        column("0.5", decimal=",")
    with pytest.raises(InputError, match="--decimal must be"):
        column("1", decimal=";")


def test_other_columns_are_evidence(read):
    assert read("a;b\n0,5;1,234\n").columns["b"].tolist() == [1.234]
    with pytest.raises(InputError, match="two ways"):
        read("a;b\n0,5;1.234\n")


@pytest.mark.parametrize("negative", ["(2.5)", "2.5-"])
def test_accountants_negatives_are_not_taken_for_failed_runs(column, negative):
    with pytest.raises(InputError, match="may be a negative number"):
        column("1", negative)
