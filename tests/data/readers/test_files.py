import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from emulax.data.readers import limits, read_table
from emulax.errors import InputError


def workbook(**sheets):
    book = openpyxl.Workbook()
    del book["Sheet"]
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def npz(**arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def test_workbook(read, cells):
    rows = [
        ["Wing study"],
        [],
        [None, "x", "y", "day", "code"],
        [None, "m", "kN"],
        [None, 1, 1.234, datetime.date(2024, 1, 31), "007"],
        [],
        [None, 2, "#N/A", datetime.datetime(2024, 2, 1, 12, 30), "010"],
        [None, 3, "0,5"],
    ]
    table = read(workbook(Notes=[["Read me"], ["first"]], Runs=rows))
    assert cells(table) == {
        "x": [1, 2, 3],
        "y": [1.234, "#N/A", 0.5],
        "day": ["2024-01-31", "2024-02-01T12:30:00", None],
        "code": ["007", "010", None],
    }
    assert (table.units, table.where(1)) == ({"x": "m", "y": "kN"}, "row 7")


def test_choosing_a_sheet(read, cells):
    book = workbook(Coarse=[["x"], [1]], Fine=[["x"], [2]])
    assert cells(read(book, sheet="fine")) == {"x": [2]}
    with pytest.raises(InputError, match=r"'Coarse', 'Fine'.*--sheet"):
        read(book)
    with pytest.raises(InputError, match="Did you mean 'Fine'"):
        read(book, sheet="Fin")
    with pytest.raises(InputError, match="not a workbook"):
        read("x\n1\n", sheet="Fine")


def test_a_stray_cell_in_the_far_corner_is_refused(read):
    book = openpyxl.Workbook()
    book["Sheet"]["A1"] = book["Sheet"]["XFD100000"] = 1
    book.save(stream := io.BytesIO())
    with pytest.raises(InputError, match="limit"):
        read(stream.getvalue())


def test_parquet(read, cells):
    frame = pd.DataFrame(
        {"x": [0.1, None], "id": pd.array([2**60 + 1, None]), "day": pd.Timestamp("2024-01-31")}
    )
    assert cells(read(frame.to_parquet())) == {
        "x": [0.1, None],
        "id": [2**60 + 1, None],
        "day": ["2024-01-31"] * 2,
    }


def test_npz(read, cells):
    table = read(npz(x=[1, 2], cp=[[1.0, 2.0], [3.0, 4.0]], mesh="fine"))
    assert cells(table) == {"x": [1, 2], "cp_0": [1, 3], "cp_1": [2, 4], "mesh": ["fine"] * 2}
    with pytest.raises(InputError, match="Object arrays"):
        read(npz(x=np.array([{}])))


def test_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="Unpacked"):
        read(npz(x=np.zeros(10_000)))


@pytest.mark.parametrize("kind", ["xlsx", "npz", "parquet"])
def test_damaged_files(read, kind):
    whole = {
        "xlsx": workbook(Runs=[["x"], [1]]),
        "npz": npz(x=[1.0]),
        "parquet": pd.DataFrame({"x": [1.0]}).to_parquet(),
    }[kind]
    with pytest.raises(InputError, match="damaged"):
        read(whole[: len(whole) // 2])


def test_what_is_not_a_file(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "no file"),
        (tmp_path, "is a folder"),
        ("a\0b", "Cannot read"),
        ([], "Give a path"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source)


def test_several_files_are_stacked_by_name(write, cells):
    first, second = write("x,P [kW]\n1,2\n", "a.csv"), write("# b\np;X\nFAILED;0,5\n", "b.csv")
    table = read_table([first, second])
    assert cells(table) == {"x": [1, 0.5], "P [kW]": [2, "FAILED"]}
    assert (table.units, table.where(1)) == ({"P [kW]": "kW"}, "b.csv line 3")


def test_files_of_one_name_are_told_apart_by_folder(write):
    table = read_table([write("x\n1\n", "a/out.csv"), write("x\n2\n", "b/out.csv")])
    assert table.where(1).endswith("out.csv line 2") and table.where(0) != table.where(1)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("x,Q\n1,2\n", r"only a.csv has 'P \[kW\]' and only b.csv has 'Q'"),
        ("x,P [W]\n1,2\n", "in kW in a.csv but in W in b.csv"),
        (None, "given twice"),
    ],
)
def test_files_that_do_not_stack(write, other, message):
    first = write("x,P [kW]\n1,2\n", "a.csv")
    with pytest.raises(InputError, match=message):
        read_table([first, write(other, "b.csv") if other else first])
