import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from emulax.data.readers import read_table
from emulax.errors import InputError


def test_dict(cells):
    table = read_table(
        {
            "P [kW]": 1.5,
            "mesh": "fine",
            2: [1, "FAILED"],
            "typed": ["0.5", None],
            "cp": jnp.array([[1.0, 2.0], [3.0, 4.0]]),
            "rows": [[1], [2]],
            "scalars": [jnp.float32(0.5), np.float32(1.5)],
            "masked": np.ma.masked_equal([1.0, -999.0], -999.0),
        }
    )
    assert cells(table) == {
        "P [kW]": [1.5, 1.5],
        "mesh": ["fine", "fine"],
        "2": [1, "FAILED"],
        "typed": [0.5, None],
        "cp_0": [1, 3],
        "cp_1": [2, 4],
        "rows_0": [1, 2],
        "scalars": [0.5, 1.5],
        "masked": [1, None],
    }
    assert table.columns["cp_0"].dtype == np.float64
    assert table.units == {"P [kW]": "kW"}
    assert read_table(table) is table


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"x": np.zeros(2), "y": np.zeros((3, 2))}, r"x \(2,\), y \(3, 2\)"),
        ({"x": np.zeros(1), "y": np.zeros(3)}, r"x \(1,\), y \(3,\)"),
        ({"x": np.zeros((2, 2, 2))}, r"x \(2, 2, 2\)"),
        ({"x": [[1, 2], [3]]}, "whole list"),
        ({"x": np.array([1j])}, "complex"),
        ({"x": [[1]], "x_0": [1]}, "same name"),
        ({}, "no columns"),
    ],
)
def test_bad_dicts(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_frame(cells):
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], dtype="Int64"),
            "level": pd.Categorical([1, None]),
            "on": [True, False],
            "day": pd.to_datetime(["2024-01-31", None]),
            "y": [" 0.5", "FAILED"],
        },
        index=pd.Index([7, 8], name="run"),
    )
    before = frame.copy()
    assert cells(read_table(frame)) == {
        "run": [7, 8],
        "0": [1, None],
        "level": ["1", None],
        "on": ["True", "False"],
        "day": ["2024-01-31", None],
        "y": [0.5, "FAILED"],
    }
    pd.testing.assert_frame_equal(frame, before)


def test_series(cells):
    assert cells(read_table(pd.Series([1.5, 2.5], index=[4, 2], name="y"))) == {"y": [1.5, 2.5]}


def test_a_query_imports_nothing_heavy():
    code = (
        "import sys; from emulax.data.readers import read_table;"
        "read_table({'x': 1.0, 'mesh': 'fine'});"
        "assert not {'pandas', 'pyarrow', 'bs4', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_bracketed_negative_among_real_numbers_is_refused():
    with pytest.raises(InputError, match=r"row 2, column 'y'.*may be a negative"):
        read_table({"y": [1.5, "(2.5)"]})
