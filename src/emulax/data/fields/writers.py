"""Write named fields as .npz, HDF5 or VTK files, each whole or not at all."""

import itertools
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np

from emulax.data.fields.bundle import Mesh
from emulax.data.fields.domains import Domain, Grid
from emulax.errors import InputError
from emulax.storage.atomic import replacing

ARRAY_SUFFIXES = (".npz", ".h5", ".hdf5")

# The corners of a grid's cell, in VTK's order.
_SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
_CELLS = {
    1: ("line", [(0,), (1,)]),
    2: ("quad", _SQUARE),
    3: ("hexahedron", [(*corner, z) for z, corner in itertools.product((0, 1), _SQUARE)]),
}


def write_arrays(arrays: dict[str, np.ndarray], path: Path) -> None:
    with replacing(path) as stream:
        if path.suffix.lower() == ".npz":
            # Not numpy.savez, whose own keywords an output might be named after.
            with zipfile.ZipFile(stream, "w") as archive:
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
        else:
            import h5py

            with h5py.File(stream, "w") as file:
                file.update(arrays)


def mesh_series(path: Path, runs: int) -> list[Path]:
    """Numbered files for several runs, which ParaView opens as one.

    The user did not name these, so they may replace only earlier predictions.
    """
    if runs == 1:
        return [path]
    series = [path.with_stem(f"{path.stem}_{run}") for run in range(runs)]
    for file in series:
        if file.is_file() and b'Name="in_range' not in file.read_bytes():
            raise InputError(
                f"This would overwrite {file}, which is no prediction. Use another name."
            )
    return series


def mesh_of(domain: Domain) -> Mesh:
    """For one run whose points came without cells."""
    if not isinstance(domain, Grid):
        return Mesh(domain.points[domain.real], [])
    numbers = np.arange(domain.size).reshape(domain.shape).squeeze()
    if not numbers.ndim:
        return Mesh(domain.points, [])
    kind, corners = _CELLS[numbers.ndim]
    shifted = (tuple(slice(1, None) if far else slice(-1) for far in each) for each in corners)
    return Mesh(
        domain.points, [(kind, np.column_stack([numbers[each].ravel() for each in shifted]))]
    )


def write_mesh(mesh: Mesh, arrays: dict[str, np.ndarray], path: Path) -> None:
    """`arrays` have a row for each point or cell; further rows are padding."""
    import meshio

    ends = np.cumsum([len(cells) for _, cells in mesh.cells])
    # meshio puts names into its XML as they are.
    named: dict[str, Any] = {escape(name, {'"': "&quot;"}): array for name, array in arrays.items()}
    cells: list[Any] = mesh.cells or [("vertex", np.arange(len(mesh.vertices))[:, None])]
    result = meshio.Mesh(np.pad(mesh.vertices, [(0, 0), (0, 3 - mesh.vertices.shape[1])]), cells)
    for name, array in named.items():
        if mesh.on_cells:
            result.cell_data[name] = list(np.split(array, ends)[:-1])
        else:
            result.point_data[name] = array[: len(mesh.vertices)]
    with tempfile.TemporaryDirectory() as folder, replacing(path) as stream:
        result.write(draft := Path(folder, "draft.vtu"))
        with draft.open("rb") as written:
            shutil.copyfileobj(written, stream)
