"""Read mesh files through meshio, with weights from their cells."""

import contextlib
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emulax.data.fields.bundle import Mesh
from emulax.data.quadrature import vertex_weights, volumes
from emulax.data.readers import limits
from emulax.data.readers.binary import refusing_damage
from emulax.errors import InputError

_AS_SIMPLICES = {
    "line": [(0, 1)],
    "triangle": [(0, 1, 2)],
    "quad": [(0, 1, 2), (0, 2, 3)],
    "tetra": [(0, 1, 2, 3)],
    "pyramid": [(0, 1, 2, 4), (0, 2, 3, 4)],
    "wedge": [(0, 1, 2, 3), (1, 2, 3, 4), (2, 3, 4, 5)],
    "hexahedron": [(0, 1, 3, 4), (1, 2, 3, 6), (1, 4, 5, 6), (3, 4, 6, 7), (1, 3, 4, 6)],
}


class MeshFile(NamedTuple):
    vertices: np.ndarray
    cells: list[tuple[str, np.ndarray]]
    """Those of the highest dimension, without a boundary's faces."""
    point_data: dict[str, np.ndarray]
    cell_data: dict[str, np.ndarray]

    def values(self, on_cells: bool) -> dict[str, np.ndarray]:
        return self.cell_data if on_cells else self.point_data

    def sampled(self, on_cells: bool) -> tuple[Mesh, np.ndarray, np.ndarray | None]:
        """The mesh, the points that hold its values, and their weights if the cells give any."""
        mesh, weights = Mesh(self.vertices, self.cells, on_cells), None
        if self.cells and all(kind in _AS_SIMPLICES for kind, _ in self.cells):
            pieces = [
                [cells[:, part] for part in _AS_SIMPLICES[kind]] for kind, cells in self.cells
            ]
            if on_cells:
                sizes = [sum(volumes(self.vertices, each) for each in block) for block in pieces]
                weights = np.hstack(sizes)
            else:
                weights = vertex_weights(self.vertices, np.vstack([np.vstack(b) for b in pieces]))
        if on_cells:
            centres = np.vstack([self.vertices[cells].mean(axis=1) for _, cells in self.cells])
            return mesh, centres, weights
        return mesh, self.vertices, weights


def is_mesh(path: Path) -> bool:
    import meshio

    # Tecplot shares .dat with the many solvers that write plain tables.
    return path.suffix.lower() in meshio.extension_to_filetypes.keys() - {".dat"}


def read_mesh(path: Path) -> MeshFile:
    import meshio

    limits.check_bytes(path.stat().st_size, str(path))
    chatter = io.StringIO()
    with refusing_damage(str(path), "a mesh"):
        try:
            with contextlib.redirect_stdout(chatter), contextlib.redirect_stderr(chatter):
                mesh = meshio.read(path)
        except SystemExit:
            raise ValueError(" ".join(chatter.getvalue().split()) or "unknown layout") from None
        vertices = np.asarray(mesh.points, float)
        if not len(vertices) or not np.isfinite(vertices).all():
            raise InputError(f"{path} has no points, or some that are not numbers.")
        top = max((block.dim for block in mesh.cells), default=0)
        kept = [i for i, block in enumerate(mesh.cells) if block.dim == top > 0]
        cells = [(mesh.cells[i].type, np.asarray(mesh.cells[i].data, int)) for i in kept]
        if any(each.min() < 0 or each.max() >= len(vertices) for _, each in cells):
            raise ValueError("a cell names a point that is not there")
        by_cell = {
            k: np.concatenate([v[i] for i in kept]) for k, v in mesh.cell_data.items() if kept
        }
    return MeshFile(vertices, cells, dict(mesh.point_data), by_cell)
