import itertools
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import plate, relative
from scipy.spatial import Delaunay

import emulax
from emulax.data.fields import Grid
from emulax.data.fields.meshes import MeshFile
from emulax.data.fields.writers import mesh_of

POWER, TILT = np.random.default_rng(0).random((2, 24))


def mesh(count, width=1.0, seed=0):
    corners = list(itertools.product((0.0, 1.0), repeat=2))
    points = np.vstack([corners, np.random.default_rng(seed).random((count, 2))]) * [width, 1]
    return points, Delaunay(points).simplices


def write_runs(suffix, on_cells=False, moving=False):
    for run, (power, tilt) in enumerate(zip(POWER, TILT, strict=True)):
        points, cells = mesh(150 + run, 1 + 0.2 * tilt, run) if moving else mesh(80)
        values = plate(points[cells].mean(axis=1) if on_cells else points, power, tilt)
        data = (
            {"cell_data": {"T": [values]}}
            if on_cells
            else {"point_data": {"T": values, "p": -values}}
        )
        meshio.Mesh(np.pad(points, [(0, 0), (0, 1)]), [("triangle", cells)], **data).write(
            f"{run}{suffix}"
        )
    files = [f"{run}{suffix}" for run in range(24)]
    pd.DataFrame({"power": POWER, "tilt": TILT, "mesh": files}).to_csv("runs.csv", index=False)


@pytest.mark.parametrize(("suffix", "on_cells"), [(".vtk", False), (".vtu", True)])
def test_mesh_files_in_and_out(suffix, on_cells, command):
    write_runs(suffix, on_cells)
    assert command("fit", "runs.csv", "--outputs", "T", "--model", "linear", "-o", "m")[0] == 0
    Path("new.csv").write_text("power,tilt\n0.5,0.25\n")
    assert command("predict", "m", "new.csv", "-o", "p.vtu")[0] == 0
    written, (points, cells) = meshio.read("p.vtu"), mesh(80)
    assert_array_equal(written.cells[0].data, cells)
    values = written.cell_data["T_mean"][0] if on_cells else written.point_data["T_mean"]
    assert_allclose(
        values, plate(points[cells].mean(axis=1) if on_cells else points, 0.5, 0.25), atol=2e-3
    )


@pytest.mark.parametrize(
    "options",
    [
        {"model": "gp"},
        {"model": "kno", "width": 12, "depth": 1, "nodes": 16, "kernel": "gaussian", "steps": 250},
        {"model": "deeponet", "width": 16, "depth": 2, "steps": 400, "learning_rate": 0.01},
    ],
    ids=lambda options: options["model"],
)
def test_a_geometry_that_changes(options, command):
    write_runs(".vtu", moving=True)
    emulax.fit("runs.csv", outputs="T", **options).save("m")
    points = [mesh(count, 1.1, 99)[0] for count in (120, 170)]
    predicted = emulax.load("m").predict(
        {"power": [0.5, 0.3], "tilt": [0.5, 0.5], "points": points}
    )
    assert relative(predicted.mean["T"][0, :124], plate(points[0], 0.5, 0.5)) < 0.05
    assert np.isnan(predicted.mean["T"][0, 124:]).all() and np.isfinite(predicted.std["T"][1]).all()
    assert command("predict", "m", "runs.csv", "-o", "out/p.vtu")[0] == 0
    assert len(meshio.read("out/p_5.vtu").point_data["T_std"]) == 159
    Path("new.csv").write_text("power,tilt\n0.5,0.25\n")
    assert "geometry of its own" in command("predict", "m", "new.csv")[2]


def test_a_broken_mesh_is_a_clear_error(command):
    write_runs(".vtk")
    Path("3.vtk").write_text("not a mesh")
    status, out, errors = command("fit", "runs.csv", "--outputs", "T", "-o", "m")
    assert (status, out) == (2, "") and "3.vtk" in errors


@pytest.mark.parametrize("shape", [(4,), (3, 4), (3, 4, 2)])
def test_a_grids_cells_fill_its_volume(shape):
    vertices, cells, _ = mesh_of(Grid([np.linspace(0, 2, count) ** 2 for count in shape]))
    for on_cells in (False, True):
        assert_allclose(
            MeshFile(vertices, cells, {}, {}).sampled(on_cells)[2].sum(), 4 ** len(shape)
        )


def test_names_stay_text_in_a_mesh_file(tmp_path):
    name, points = 'T "<hot> & dry"', mesh(30)[0]
    model = emulax.fit(
        {"a": POWER, "points": points, name: plate(points, POWER, 0)},
        outputs=[name],
        model="linear",
    )
    model.predict({"a": 0.5}).save(tmp_path / "p.vtu")
    assert f"{name}_mean" in meshio.read(tmp_path / "p.vtu").point_data


def test_cars(shared):
    path = shared / "fields" / "mini_car.npz"
    model = emulax.fit(path, outputs="pressure", model="kno", width=12, depth=1, nodes=32, steps=60)
    assert model.inputs == ("normals",) and model.verdict["pressure"].trust != "good"
    assert model.evaluate(path)["pressure"]["relative_l2"] < 0.6


def test_one_mesh_that_each_run_numbers_differently():
    rng = np.random.default_rng(0)
    points = np.stack([rng.permutation(mesh(60)[0]) for _ in POWER])
    data = {"power": POWER, "tilt": TILT, "points": points, "T": plate(points, POWER, TILT)}
    assert emulax.fit(data, outputs="T", model="linear").validation["T"]["relative_l2"] < 1e-3


def test_a_prediction_never_replaces_a_runs_mesh(command):
    write_runs(".vtu")
    emulax.fit("runs.csv", outputs="T", model="linear").save("m")
    Path("p_3.vtu").write_bytes(original := Path("3.vtu").read_bytes())
    assert [command("predict", "m", "runs.csv", "-o", name)[0] for name in ("p.vtu", "3.vtu")] == [
        2,
        2,
    ]
    assert Path("p_3.vtu").read_bytes() == Path("3.vtu").read_bytes() == original
    assert [command("predict", "m", "runs.csv", "-o", "q.vtu")[0] for _ in range(2)] == [0, 0]
