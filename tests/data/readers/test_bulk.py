"""The short cut for large files gives what reading line by line gives, or gives up."""

import pytest

from emulax.data.readers import bulk
from emulax.data.readers.text import read_text

ROWS = "0.5,1,fine,2.25\n" * 40


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(bulk, "SAMPLE_BYTES", 300)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("odd", "taken"),
    [
        ("1,2,coarse,3", True),
        ("1,,,", True),
        ('1, 2 ,"a, ""b""",nan', True),
        ("1,007,12,FAILED", True),
        ('1.0D+3,2.5,é,"0,5"', True),
        ("", False),
        (",,,", False),
        ("#1,2,fine,3", False),
        ("x,n,mesh,y", False),
        ('1,2,"a\nb",3', False),
        ('1,2, "a",3', False),
        ("1,2,a,3 # note", False),
        ("1,2,\x1b[32mfine\x1b[0m,3", False),
        ("Restarting", False),
        ("1,2,e\u0301,3", False),
    ],
)
def test_agrees_with_read_text(cells, odd, taken, newline):
    data = f"Title\nx,n,mesh,y\nm,-,,s\n{ROWS}{odd}\n{ROWS}\n".replace("\n", newline).encode()
    quick, careful = bulk.read_bulk(memoryview(data), "f", None), read_text(data, "f", None)
    assert (quick is not None) == taken
    if quick is not None:
        assert (cells(quick), quick.units) == (cells(careful), careful.units)
        assert [c.dtype for c in quick.columns.values()] == [
            c.dtype for c in careful.columns.values()
        ]
        assert quick.where(80) == careful.where(80)


@pytest.mark.parametrize(("last", "rows"), [("1,2,a,3", 41), ("1,2,a,3e", 40), ("1,2", 40)])
def test_last_line(read, last, rows):
    assert len(read(f"x,n,mesh,y\n{ROWS}{last}")) == rows
