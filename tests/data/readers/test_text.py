import io

import pytest

from emulax.data.readers import limits, read_table
from emulax.errors import InputError

XY = {"x": [1, 3], "y": [2.5, 4.5]}

SAME_TABLE = {
    "commas": "x,y\n1,2.5\n3,4.5\n",
    "no final newline": "x,y\n1,2.5\n3,4.5",
    "colours": "\x1b[1mx,y\x1b[0m\n1,\x1b[1;32m2.5\x1b[m\n3,4.5\n",
    "old Mac line ends": "x,y\r1,2.5\r3,4.5\r",
    "semicolons": "x;y\r\n1;2,5\r\n3;4,5\r\n",
    "tabs": "x\ty\n1\t2,5\n3\t4,5\n",
    "spaces and decimal commas": "x y\n1 2,5\n3 4,5\n",
    "tabs and spaces": "x y\n1\t2.5\n 3 \t\t4.5\n",
    "doubled tabs": "x\ty\n1\t\t2.5\n3\t\t4.5\n",
    "indented with tabs": "\tx\ty\n\t1\t2.5\n\t3\t4.5\n",
    "quotes": '"x", "y"\n"1", "2,5"\n"3", "4,5"\n',
    "markdown": "| x | y |\n|---|--:|\n| 1 | 2.5 |\n| 3 | 4.5 |\n",
    "code fence": "```csv\nx,y\n1,2.5\n3,4.5\n```\n",
    "sep line": "sep=;\nx;y\n1;2.5\n3;4.5\n",
    "hash header": "# made by a solver\n# x y\n1 2.5\n3 4.5\n# done\n",
    "hash header with commas": "# x, y\n1 2.5\n3 4.5\n",
    "hash header with spaces": "# x y\n1,2.5\n3,4.5\n",
    "percent header": "%x y\n1 2.5\n3 4.5\n",
    "comment under the header": "x y\n# first batch\n1 2.5\n3 4.5\n",
    "comments after values": "x,y\n1,2.5 # baseline\n3,4.5\n",
    "many comments": "# note\n" * 1000 + "x,y\n1,2.5\n3,4.5\n",
    "padded title": "Wing study,,\n,,\nx,y,\n1,2.5,\n,,\n3,4.5,\n,,\n",
    "title with a quote": 'The 5" "wing\nx,y\n1,2.5\n3,4.5\n',
    "settings": "Mach = 0.8\nRe = 1e6\nN = 3\nM = 4\n\nx,y\n1,2.5\n3,4.5\n",
    "rule": " x    y\n---- ----\n 1   2.5\n 3   4.5\n",
    "tecplot": 'TITLE = "a"\nVARIABLES = "x", "y"\nZONE I=2, J=1, F=POINT\n1 2.5\n3 4.5\n',
    "separator after the rows": "x,y\n1,2.5,\n3,4.5,\n",
    "separator after the header": "x,y,\n1,2.5\n3,4.5\n",
    "restart": "Solver log v2\nx y\n(m) (s)\n1 2.5\nSolver log v2\nx y\n(m) (s)\n3 4.5\n",
    "joined files": "\ufeffx,y\n1,2.5\n\ufeffx,y\n3,4.5\n",
    "UTF-16": "x\ty\r\n1\t2.5\r\n3\t4.5\r\n".encode("utf-16"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_dialects_give_the_same_table_without_a_note(read, cells, caplog, content):
    assert cells(read(content)) == XY
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1\n", {"x": [1]}),
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ('x\n1.5\n""\n2\n', {"x": [1.5, None, 2]}),
        ("Wind speed [m/s]\n1.5\n", {"Wind speed [m/s]": [1.5]}),
        ("Power, kW\n1.5\n2.5\n", {"Power, kW": [1.5, 2.5]}),
        ("mesh\nlevel 1\nlevel 2\n", {"mesh": ["level 1", "level 2"]}),
        ("mesh\nvery fine\ncoarse\n", {"mesh": ["very fine", "coarse"]}),
        ("x,y\n1,2", {"x": [1], "y": [2]}),
        ("a,b\nrun 1,up\nrun 2,down\n", {"a": ["run 1", "run 2"], "b": ["up", "down"]}),
        ("a b\nleft up\n", {"a": ["left"], "b": ["up"]}),
        ('a,"b, c"\n1,"say ""x"", then\ny"\n', {"a": [1], "b, c": ['say "x", then\ny']}),
        ('a,b\n1,5" pipe\n2,6" pipe\n', {"a": [1, 2], "b": ['5" pipe', '6" pipe']}),
        ('a b\n"case 1" 2\n', {"a": ["case 1"], "b": [2]}),
        ("T, K;p, Pa\n1,5;2,5\n", {"T, K": [1.5], "p, Pa": [2.5]}),
        ("Wind speed   Power\n1 2\n", {"Wind speed": [1], "Power": [2]}),
        ("# t [s] v [m/s]\n1 2\n", {"t [s]": [1], "v [m/s]": [2]}),
        (",x\n0,1.5\n1,2.5\n", {"column_1": [0, 1], "x": [1.5, 2.5]}),
        ("0,1\n0.5,1.5\n", {"0": [0.5], "1": [1.5]}),
        ("mach,0.1,0.2\n1,2,3\n", {"mach": [1], "0.1": [2], "0.2": [3]}),
        ("case,failure_load\na,1\n", {"case": ["a"], "failure_load": [1]}),
        ("x,y\n1,\n,4\n", {"x": [1, None], "y": [None, 4]}),
        ("x,y,z\n1,2,\n", {"x": [1], "y": [2], "z": [None]}),
        ("x\ty\tz\n1\t\t3\n4\t5\t\n", {"x": [1, 4], "y": [None, 5], "z": [3, None]}),
        ("x,y\n#N/A,2\n#DIV/0!,4\n5,6\n", {"x": ["#N/A", "#DIV/0!", 5], "y": [2, 4, 6]}),
        ("id,y\n#1,2\n#2,4\n", {"id": ["#1", "#2"], "y": [2, 4]}),
        ("#,y\n1,2\n", {"#": [1], "y": [2]}),
        ("# of blades,y\n1,2\n", {"of blades": [1], "y": [2]}),
        ("x,y\n1,FAILED\n3,4\n", {"x": [1, 3], "y": ["FAILED", 4]}),
        ("x,y\nFAILED,FAILED\n3,4\n", {"x": ["FAILED", 3], "y": ["FAILED", 4]}),
        ("# x y\n***** *****\n3 4\n", {"x": ["*****", 3], "y": ["*****", 4]}),
        ("# x y\n1 oops\n3 4\n", {"x": [1, 3], "y": ["oops", 4]}),
        ("x,y\na,oops\nb,4\n", {"x": ["a", "b"], "y": ["oops", 4]}),
        ("x,y\n1,-\n3,4\n", {"x": [1, 3], "y": ["-", 4]}),
        ("a,b\n1,e\u0301\n2,é\n", {"a": [1, 2], "b": ["é", "é"]}),
        ("x,y\na,oops\nb,bad\nc,4\n", {"x": ["a", "b", "c"], "y": ["oops", "bad", 4]}),
        ("mesh\ncoarse\nfine\n7\n", {"mesh": ["coarse", "fine", 7]}),
        ("x,y\nm,-\nm,4\n", {"x": ["m", "m"], "y": ["-", 4]}),
        ("x,y\n-,-\n1,2\n-,-\n", {"x": [1, "-"], "y": [2, "-"]}),
        ("x,y\n#1,2\n1,2\n", {"x": [1], "y": [2]}),
        ("T [°C],b\n1,é\n".encode("cp1252"), {"T [°C]": [1], "b": ["é"]}),
    ],
)
def test_small_and_awkward_tables(read, cells, content, expected):
    assert cells(read(content)) == expected


@pytest.mark.parametrize(
    ("content", "units"),
    [
        ("Power [kW],t (s),Cl(f),x[0]\n1,2,3,4\n", {"Power [kW]": "kW", "t (s)": "s"}),
        ("u,p,n\nm/s,kPa,\n1,2,3\n", {"u": "m/s", "p": "kPa"}),
        ("u,p,n\nm/s,kPa,1\n1,2,3\n", {"u": "m/s", "p": "kPa", "n": "1"}),
        ("u,p\nm/s,furlong\n1,2\n", {"u": "m/s", "p": "furlong"}),
        ("# u p\n# [m/s] [-]\n1 2\n", {"u": "m/s", "p": "-"}),
        ("a,u\n,kg/m^3\nb,2\n", {"u": "kg/m^3"}),
        ("u p\n(m s^-1) (Pa)\n1 2\n", {"u": "m s^-1", "p": "Pa"}),
        ("Title,\nm,V\n1,2\n", {}),
    ],
)
def test_units(read, content, units):
    table = read(content)
    assert (table.units, len(table)) == (units, 1)


@pytest.mark.parametrize(
    "content", ["1,2.5\n3,4.5\n", "1;2,5\n3;4,5\n", "Title\n1 2.5\n3 4.5\n", "1\t2.5\n3\t4.5"]
)
def test_no_header(read, cells, caplog, content):
    assert cells(read(content)) == {"column_1": [1, 3], "column_2": [2.5, 4.5]}
    assert "no header" in caplog.text


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("x,y\n1,2.5\n3,4.5\n5", "line 4, the last"),
        ("x,y\n1,2.5\n3,4.5\n5,6.5e-", "line 4, the last"),
        ("x y\n1 2.5\n3 4.5\n5 -", "line 4, the last"),
        ('x,y\n1,"2.5"\n3,"4.5"\n5,"6.', "line 4, the last"),
        ("x y\n1 2.500e+00\n3 4.500e+00\n5 6.50", "line 4, the last"),
        ("x y\n1 2.500e+00\n3 4.500e+00\n5 6.500e-0", "line 4, the last"),
        ("x y\n1 2.5000\n3 4.5000\n5 6.1", "line 4, the last"),
        ("x y\n1 2.5\nRestarting from step 1\n3 4.5\n", "line 3"),
        ("x,y\n1,2.5\n#2,3.5\n3,4.5\n", "line 3 (commented out)"),
        ("x,y\n#2,3.5\n1,2.5\n3,4.5\n", "line 2 (commented out)"),
        ("Author,Ann\nx,y\n1,2.5\n3,4.5\n", "line 2 for the header"),
        ("t\n7\n\nx,y\n1,2.5\n3,4.5\n", "left out line 2"),
        ("in,in\nx,y\n1,2.5\n3,4.5\n", "line 2 for the header"),
    ],
)
def test_what_is_left_out_is_said(read, cells, caplog, content, note):
    assert cells(read(content)) == XY
    assert note in caplog.text


@pytest.mark.parametrize("last", ["0.5", "0", "", "FAILED", "-1.25e-3"])
def test_a_typed_last_line_is_not_cut_off(read, last):
    assert len(read(f"x,y\n1,0.125\n2,0.375\n3,0.625\n4,{last}")) == 4


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("# a\nx,y\n1,2\n3,4\n", [3, 4]),
        ("x,y\r\n1,2\r\n\r\n# b\r\n3,4\r\n", [2, 5]),
        ('x,y\n1,"a\nb"\n3,c\n', [2, 4]),
    ],
)
def test_where_gives_the_line_of_the_file(read, content, lines):
    table = read(content)
    assert [table.where(0), table.where(1)] == [f"line {line}" for line in lines]
    assert table.source == "runs.csv"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("x,y\n", "no rows"),
        ("# x y\n", "no rows"),
        ("x,y\n(m),(s)\n", "no rows"),
        ("x,y,x\n1,2,3\n", "Columns 1 and 3 .* same name, 'x'"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 has 3 fields, but the header on line 1 has 2"),
        ("x,y,z\n1,2\n3,4\n", "line 2 has 2 fields"),
        ("x,y\n1,5,2,5\n", "line 2 has 4 fields"),
        ("x y z\n1 2\n3 4 5\n6 7 8\n", "line 2 has 2 fields"),
        ("x y\n1 2\n3 4 5\n", "line 3 has 3 fields"),
        ("x y z\n1 2 3\n4 5\n6 7\n8 9\n", "line 3 has 2 fields"),
        ("x,y\n1,2\ny,x\n3,4\n", "line 3 starts a table with other columns"),
        ("# x y\n1 2\n# y x\n3 4\n", "line 3 starts a table with other columns"),
        ("x,y\n1,2\n\nu,v\n3,4\n", "line 4 starts a table with other columns"),
        ("x y\n1.0E+00-2.0E+00\n1 2\n3 4\n", "line 2 has 1 fields"),
        (bytes(range(256)) * 4, "is not text"),
        (b"\x1f\x8b\x08\x00", "is compressed"),
        ('[{"x": 1}]', "is JSON"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_mess_beyond_the_sample(read):
    rows = "1,2.5\n" * 1000
    table = read(f"x,y\n{rows}x,y\n# restart\n3,FAILED\n{rows}")
    assert len(table) == 2001
    assert (table.columns["y"][1000], table.where(1000)) == ("FAILED", "line 1004")


def test_standard_input(monkeypatch, cells):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,2.5\n3,4.5\n")))
    table = read_table("-")
    assert (cells(table), table.source) == (XY, "standard input")


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="limit of 100,000 columns"):
        read("1," * 200_000)
    monkeypatch.setattr(limits, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="more than the limit"):
        read("x,y\n1,2\n")
