import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from emulax.cli.evaluate import evaluate
from emulax.cli.fit import fit
from emulax.cli.printing import print_rows
from emulax.errors import InputError

if TYPE_CHECKING:
    from emulax.data.table import Table

_MARKER = ".emulax-demo"
_MATERIALS = {"steel": (200e9, 7850), "aluminium": (69e9, 2700), "titanium": (114e9, 4430)}


def beam_runs(count: int, seed: int) -> "Table":
    """A cantilever with a mass at its tip: the sag in mm, and the first frequency in Hz."""
    import numpy as np

    from emulax.data.readers import read_table

    rng = np.random.default_rng(seed)
    low, high = (0.5, 0.02, 0.02, 1), (1.5, 0.06, 0.05, 20)
    length, width, height, load = rng.uniform(low, high, (count, 4)).round(4).T
    material = rng.choice(list(_MATERIALS), count)
    modulus, density = np.array([_MATERIALS[name] for name in material]).T
    stiffness = modulus * width * height**3 / (4 * length**3)
    own_mass = density * length * width * height
    inputs = {"length": length, "width": width, "height": height, "load": load}
    return read_table(
        inputs
        | {
            "material": material,
            "sag": 9810 * (load + 3 / 8 * own_mass) / stiffness,
            "frequency": np.sqrt(stiffness / (load + 33 / 140 * own_mass)) / (2 * np.pi),
        }
    )


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="For its files.")] = Path("emulax-demo"),
) -> None:
    """Simulate a beam, fit a surrogate to the runs, and predict new designs."""
    import emulax
    from emulax.data.writers import write_table
    from emulax.storage.atomic import replacing

    runs, new, model = (folder / name for name in ("runs.csv", "new.csv", "beam.emx"))
    if not (folder / _MARKER).exists() and any(path.exists() for path in (runs, new, model)):
        raise InputError(f"The demo would overwrite files in {folder}. Give it a new folder.")
    with replacing(folder / _MARKER):
        write_table(beam_runs(160, seed=0), runs)
    write_table(beam_runs(200, seed=1), new)

    def announce(*words: object) -> None:
        print(f"\n$ emulax {shlex.join(map(str, words))}", flush=True)

    print(f"Simulated 160 cantilever beams to learn from, and 200 more to test on, in {folder}.")
    announce("fit", runs, "--outputs", "sag,frequency", "-o", model)
    fit([str(runs)], model, outputs=["sag,frequency"])
    announce("evaluate", model, new)
    evaluate(model, [str(new)])
    announce("predict", model, new)
    columns = emulax.load(model).predict(new).to_table().columns
    shown = "length", "material", "sag", "sag_mean", "sag_lower", "sag_upper", "in_range"
    print_rows(shown, zip(*(columns[name][:5].tolist() for name in shown), strict=True))
    print("(five rows, and some of the columns)")
