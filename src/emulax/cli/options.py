"""Arguments that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from emulax.errors import InputError
from emulax.storage.atomic import check_writable

Model = Annotated[Path, Argument(metavar="MODEL.emx", help="A model file.", show_default=False)]
_DATA = Argument(
    metavar="DATA...",
    help="Text, Excel, Parquet, .npz, .h5 or .mat. A dash is standard input.",
    show_default=False,
)
Data = Annotated[list[str], _DATA]
MaybeData = Annotated[list[str] | None, _DATA]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="'.' or ',', if numbers such as 1,234 are ambiguous.")
]
Level = Annotated[float, Option(help="The share of runs that an interval should hold.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Missing = Annotated[
    list[float] | None,
    Option(metavar="NUMBER", help="A code for no value, such as -999. Repeatable."),
]
Accept = Annotated[
    list[float] | None,
    Option(metavar="NUMBER", help="A real value that looks like a code. Repeatable."),
]
Copies = Annotated[
    Path | None, Option(metavar="FILE", help="Augmented copies of the images, to average over.")
]
Out = Annotated[Path, Option("--out", "-o", metavar="MODEL.emx", help="Where to save it.")]
Pairs = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; see below.")
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
TableOut = Annotated[
    Path | None, Option("--out", "-o", help=".csv, .tsv or .parquet. Default: print it.")
]
Space = Annotated[
    Path | None,
    Option(metavar="SPACE.toml", help="Ranges, distributions, fixed values. Default: as fitted."),
]
Minimize = Annotated[list[str] | None, Option("--minimize", "--minimise", metavar="OUTPUT")]
Maximize = Annotated[list[str] | None, Option("--maximize", "--maximise", metavar="OUTPUT")]
SubjectTo = Annotated[
    list[str] | None, Option(metavar="CONDITION", help='Such as "lift >= 0.5". Repeatable.')
]
Extrapolate = Annotated[
    bool, Option("--extrapolate", help="Give results that rest on points out of range.")
]


def _columns(text: str) -> Any:
    return Option(metavar="NAMES", help=text)


Outputs = Annotated[list[str] | None, _columns("What to predict: a,b or 'cp_*'.")]
Inputs = Annotated[list[str] | None, _columns("Default: all others but bookkeeping.")]
Ignore = Annotated[list[str] | None, _columns("Columns to leave unused.")]
Categorical = Annotated[list[str] | None, _columns("Columns whose numbers are labels.")]
Group = Annotated[list[str] | None, _columns("Hold out rows together that agree in these.")]
Along = Annotated[list[str] | None, _columns("The abscissa, if outputs are curves.")]
Log = Annotated[Path | None, Option(metavar="FILE.jsonl", help="Add settings and curves to it.")]
Resume = Annotated[bool, Option("--resume", help="Go on after a stop.")]
CheckpointSeconds = Annotated[float, Option(help="Between checkpoints.")]


def checkpoint_folder(out: Path, inputs: Iterable[str | Path]) -> Path | None:
    """A stream cannot be read again, and a device has no place beside it."""
    plain = all(Path(each).is_file() for each in inputs) and (out.is_file() or not out.exists())
    return Path(f"{out}.checkpoints") if plain else None


def check_table(
    out: Path | None,
    *inputs: str | Path | None,
    suffixes: tuple[str, ...] | None = None,
    adding: bool = False,
) -> None:
    """That a table can be written there, and over no input and no solver's results."""
    from emulax.data.table import TABLE_SUFFIXES
    from emulax.data.writers import check_suffix

    if out:
        check_suffix(out, suffixes or TABLE_SUFFIXES)
        check_writable(out, filter(None, inputs))
        if not adding and out.exists() and Path(f"{out}.runs").is_dir():
            raise InputError(f"{out} holds a solver's results. Choose another name, or delete it.")


def given_copies(copies: Path | None, kind: str) -> dict[str, Any]:
    if copies and kind != "images":
        raise InputError("--copies is for models of images.")
    return {"copies": copies} if copies else {}


def given_settings(pairs: list[str] | None, members: int | None) -> dict[str, object]:
    given: dict[str, object] = {} if members is None else {"members": members}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals or key in given:
            raise InputError(f"--set takes each setting once, as key=value, and got {pair!r}.")
        given[key] = value
    return given
