"""Random tables, written in random dialects, read back as they were."""

import contextlib
import csv
import io
import math

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from emulax.data.readers.text import read_text
from emulax.errors import InputError

quick = settings(derandomize=True, deadline=None, database=None, max_examples=300)

NAMES = ["x", "mach", "Cl(f)", "m", "T", "Power [kW]", "Wind speed", "a, b", "Δp", "cp_0"]
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
KINDS = [
    FLOATS,
    st.integers(-(10**6), 10**6),
    st.one_of(FLOATS, st.sampled_from(["FAILED", "#N/A", "*****", None])),
    st.sampled_from(["fine", "very coarse", "k-ω", "a, b; c", '5" pipe', "2024-01-31", "DP 0"]),
]


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True))
    rows = draw(st.integers(1, 6))
    # One column is all numbers, so that no row is blank.
    kinds = draw(st.permutations([FLOATS, *(draw(st.sampled_from(KINDS)) for _ in names[1:])]))
    columns = [draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in kinds]
    return dict(zip(names, columns, strict=True))


@quick
@given(
    table=tables(),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    exponent=st.sampled_from("eED"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    before=st.sampled_from(["", "\n", "# made by solver 2.1, build 7\n", "Results:\n\n"]),
    after=st.sampled_from(["", "\n\n", "# end\n"]),
)
def test_round_trip(table, separator, decimal, exponent, quoting, newline, encoding, before, after):
    assume(list(table) != ["a, b"])  # with decimal commas, that is also two columns

    def written(cell):
        if isinstance(cell, float):
            return f"{cell:.17e}".replace(".", decimal).replace("e", exponent)
        return cell

    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator="\n")
    if separator == " ":  # where an empty cell cannot be seen
        table = {name: ["NA" if c is None else c for c in cells] for name, cells in table.items()}
    writer.writerow(table)
    writer.writerows(map(written, row) for row in zip(*table.values(), strict=True))
    text = (before + stream.getvalue() + after).replace("\n", newline)

    columns = read_text(text.encode(encoding), "runs.csv", None).columns
    assert {
        name: [None if isinstance(c, float) and math.isnan(c) else c for c in column.tolist()]
        for name, column in columns.items()
    } == table


@quick
@given(st.text('01.,;-e \t\n\n"#x(|)', max_size=40).map(str.encode) | st.binary(max_size=40))
def test_anything_gives_a_table_or_an_input_error(data):
    with contextlib.suppress(InputError):
        table = read_text(data, "runs.csv", None)
        assert len(table)
        assert {len(column) for column in table.columns.values()} == {len(table)}
