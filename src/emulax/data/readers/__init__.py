"""One reader for every table, whether in a file or in memory."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from emulax.data.readers.files import read_files
from emulax.data.readers.memory import read_frame, read_mapping
from emulax.data.table import Table
from emulax.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Source", "read_table"]

Source: TypeAlias = Union[
    str,
    os.PathLike[str],
    Sequence[str | os.PathLike[str]],
    Mapping[Any, Any],
    Table,
    "pd.DataFrame",
    "pd.Series",
]


def read_table(source: Source, *, sheet: str | None = None, decimal: str | None = None) -> Table:
    """Read a file, several files, "-" (standard input), a DataFrame or a dict of columns.

    Args:
        source: Text, Excel, Parquet and .npz files are told apart by their content.
        sheet: The sheet to read, where a workbook has data on several.
        decimal: "." or ",", where numbers such as 1,234 can be read two ways.

    Raises:
        InputError: The source holds no table, or one that could be misread.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {decimal!r}.")
    if isinstance(source, Table):
        return source
    if isinstance(source, (dict, Mapping)):  # dict first, as its check is the quicker
        return read_mapping(source, decimal=decimal)
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas and isinstance(source, (pandas.DataFrame, pandas.Series)):
        return read_frame(pandas.DataFrame(source), decimal=decimal)
    given = source if isinstance(source, (list, tuple)) else [source]
    paths = [os.fsdecode(path) for path in given if isinstance(path, (str, os.PathLike))]
    if paths and len(paths) == len(given):
        return read_files(paths, sheet, decimal)
    raise InputError(
        f"Cannot read a table from this {type(source).__name__}. "
        "Give a path, a list of paths, a DataFrame or a dict of columns."
    )
