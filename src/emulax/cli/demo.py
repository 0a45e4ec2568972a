import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import emulax
from emulax.cli.evaluate import evaluate
from emulax.cli.fit import fit
from emulax.cli.printing import print_rows
from emulax.cli.report import report
from emulax.cli.solve import solve
from emulax.errors import InputError, suggestion
from emulax.storage.atomic import replacing

_MARKER = ".emulax-demo"


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="For its files.")] = Path("emulax-demo"),
    show: Annotated[str, Option(help="table, field or equation.")] = "table",
) -> None:
    """Simulate a beam, fit a surrogate and predict; or do so for a field, or solve an equation."""
    kinds = {"table": _table, "field": _field, "equation": _equation}
    if show.lower() not in kinds:
        raise InputError(f"There is no demo {show!r}. {suggestion(show, kinds)}")
    kinds[show.lower()](folder)


def _claimed(folder: Path, *names: str) -> list[Path]:
    """A marker lists the files that a demo has written, which alone it may write again."""
    marker, paths = folder / _MARKER, [folder / name for name in names]
    own = (marker.read_text().split() or names) if marker.exists() else []
    if any(path.exists() and path.name not in own for path in paths):
        raise InputError(f"The demo would overwrite files in {folder}. Give it a new folder.")
    with replacing(marker) as stream:
        stream.write(" ".join(sorted({*own, *names})).encode())
    return paths


def _announce(*words: object) -> None:
    print(f"\n$ emulax {shlex.join(map(str, words))}", flush=True)


def _table(folder: Path) -> None:
    from emulax.cli.examples import beam_runs
    from emulax.data.writers import write_table

    runs, new, model = _claimed(folder, "runs.csv", "new.csv", "beam.emx")
    write_table(beam_runs(160, seed=0), runs)
    write_table(beam_runs(200, seed=1), new)
    print(f"Simulated 160 cantilever beams to learn from, and 200 more to test on, in {folder}.")
    _announce("fit", runs, "--outputs", "sag,frequency", "-o", model)
    fit([str(runs)], model, outputs=["sag,frequency"])
    _announce("evaluate", model, new)
    evaluate(model, [str(new)])
    _announce("predict", model, new)
    columns = emulax.load(model).predict(new).to_table().columns
    shown = "length", "material", "sag", "sag_mean", "sag_lower", "sag_upper", "in_range"
    print_rows(shown, zip(*(columns[name][:5].tolist() for name in shown), strict=True))
    print("(five rows, and some of the columns)")


def _field(folder: Path) -> None:
    from emulax.cli.examples import plume_runs
    from emulax.data.fields.writers import write_arrays

    runs, model, page = _claimed(folder, "plumes.npz", "plume.emx", "plume.html")
    write_arrays(plume_runs(100, seed=0), runs)
    print(f"Simulated 100 plumes from a chimney, in {folder}.")
    _announce("fit", runs, "--outputs", "concentration", "--model", "gp", "-o", model)
    fit([str(runs)], model, outputs=["concentration"], model="gp")
    _announce("report", model, "-o", page)
    report(model, page)


def _equation(folder: Path) -> None:
    from emulax.cli.examples import HEATED_DISC

    problem, model, page = _claimed(folder, "heated.toml", "heated.emx", "heated.html")
    problem.write_text(HEATED_DISC)
    print(f"A disc that is heated off centre, in {problem}:\n\n{HEATED_DISC}", end="")
    _announce("solve", problem, "--set", "tolerance=1e-4", "-o", model)
    solve(problem, model, pairs=["tolerance=1e-4"])
    _announce("report", model, "-o", page)
    report(model, page)
