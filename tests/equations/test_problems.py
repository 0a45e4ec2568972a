import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emulax
from emulax.data.readers.documents import read_document
from emulax.data.samplers import unit_points
from emulax.equations import places
from emulax.equations.reading import problem_of

HEAT = {
    "unknowns": ["u"],
    "time": "t",
    "equations": ["u_t = u_xx"],
    "conditions": ["u = sin(Pi x) | t = 0", "u = 0 | boundary"],
    "domain": {"x": [0, 1], "t": [0, 1]},
}
PLATE = {
    "unknowns": "u",
    "equations": "u_xx + u_yy = 0",
    "conditions": ["u = 0 | box", "u = 1 | hole"],
    "domain": {"x": [0, 4], "y": [0, 2], "shape": "box - hole - notch"},
    "shapes": {"hole": {"centre": [1, 1], "radius": 0.5}, "notch": {"x": [3, 4], "y": [1, 2]}},
}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (HEAT | {"conditions": ["u = 0 | boundary"]}, "needs 1 initial condition"),
        (HEAT | {"equations": ["u_tt = u_xx"]}, r"Add 'u_t = \.\.\. \| t = 0'"),
        (HEAT | {"conditions": ["u = 0 | t = 0", "u = 0 | x = 0"]}, "need 2 boundary conditions"),
        (HEAT | {"conditions": ["u = 0 | x = 2"]}, "selects no point"),
        (HEAT | {"conditions": ["u = 0 | t = -1"]}, "selects no point"),
        (HEAT | {"conditions": ["u = 0 | x = 0,5"]}, "come comparisons"),
        (HEAT | {"conditions": ["u = 0"]}, "say where"),
        (HEAT | {"conditions": ["u_n = 0 | x = 0.5"]}, "uses the normal"),
        (HEAT | {"unknowns": ["u", "v"]}, "fewer equations"),
        (HEAT | {"equations": ["u_t = k u_xx"]}, "'k' is not declared"),
        (HEAT | {"equations": ["u_t = u_xx + log(x - 2)"]}, "infinite or undefined"),
        (HEAT | {"equations": ["u_t = If(x < 0.5, 1, 2) u_xx"]}, "leaves the flux unclear"),
        (HEAT | {"constants": {"a": "b", "b": "2 a"}}, "through itself"),
        (HEAT | {"constants": {"k": ""}}, "k must be a number"),
        (HEAT | {"constants": {"Or": 1}}, "cannot be a name"),
        (HEAT | {"constants": {"x": 1}}, "declared twice"),
        (HEAT | {"constant": {}}, "Did you mean 'constants'"),
        (HEAT | {"domain": {"x": [1, 0], "t": [0, 1]}}, "must rise"),
        (HEAT | {"ansatz": {"u": "1 + t x * (1 - x) Net"}}, "contradicts"),
        (HEAT | {"equations": ["u_t = k u_xx"], "estimate": {"k": 1}}, "need measurements"),
        (
            {k: v for k, v in HEAT.items() if k != "time"} | {"conditions": "u = 0 | boundary"},
            "1 initial",
        ),
        (
            PLATE | {"equations": "u_x + u_y = u", "conditions": "u = 1 | x = 0"},
            "lacks a condition",
        ),
        (PLATE, "boundary lacks a condition, as at x = 3"),
        (PLATE | {"conditions": ["u_n = 1 | boundary"]}, "additive constant"),
        (PLATE | {"conditions": ["u = 0 | x = 1, y = 1"]}, "selects no point"),
        (PLATE | {"domain": {"x": [0, 4], "y": [0, 2], "shape": "hole - box"}}, "is empty"),
        (PLATE | {"shapes": {"hole": {"radius": 1}}}, "must be a disc"),
    ],
)
def test_what_is_ill_posed_is_named_before_training(document, message):
    with pytest.raises(emulax.InputError, match=message):
        emulax.solve(document, callback=lambda _: pytest.fail("it trained"))


def test_a_cut_domain_has_its_area_boundary_and_outward_normals():
    problem, rng = problem_of(PLATE), np.random.default_rng(0)
    inside = places.count_of(places.interior(problem)(40_000, rng))
    assert_allclose(8 * inside / 40_000, 7 - np.pi / 4, rtol=0.01)
    points, normals = problem.geometry.boundary(500, rng)
    assert problem.contains(points - 1e-3 * normals).all() and problem.contains(points).all()
    assert not problem.contains(points + 1e-3 * normals).any()
    assert_array_equal(problem.contains(np.array([[4, 1.5], [4, 1], [1, 1], [3, 2]])), [0, 1, 0, 1])
    assert_array_equal(problem.geometry.corners(inward=True), [[3, 1]])
    assert_allclose(
        problem.geometry.normals(np.array([[0.0, 0], [3, 1]])),
        np.sqrt(0.5) * np.array([[-1, -1], [1, 1]]),
    )


def test_selectors():
    shapes = {"left": {"corners": [[0, 0], [2, 0], [2, 2]]}, "right": {"x": [2, 4], "y": [0, 2]}}
    conditions = ["u = 0 | y = 0 and x > 3", "u = 0 | x = y", "u = 0 | left"]
    domain = {"x": [0, 4], "y": [0, 2], "shape": "left + right"}
    problem = problem_of(PLATE | {"shapes": shapes, "conditions": conditions, "domain": domain})
    strip, slope, left = (
        places.selection(problem, each)(200, np.random.default_rng(0))
        for each in problem.conditions
    )
    assert np.all((strip["x"] > 3) & (strip["y"] == 0) & (strip["normal y"] == -1))
    assert_allclose(slope["normal x"], -np.sqrt(0.5))
    assert np.all(left["x"] < 2)  # the edge that both share is inside the union


@pytest.mark.parametrize("method", ["lhs", "sobol"])
def test_samplers_fill_every_stratum(method):
    points = unit_points(method, 64, 3, np.random.default_rng(0))
    assert_array_equal(np.sort((64 * points).astype(int), axis=0).T, [np.arange(64)] * 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(encoding, command, tmp_path):
    text = 'Unknowns = "µ"\r\nequations = "µ_xx = 1"\r\n[domain]\r\nx = [0, 1]\r\n'
    (tmp_path / "p.toml").write_bytes(text.encode(encoding))
    status, _, errors = command("solve", "p.toml", "-o", "m")
    assert status == 2 and "need 2 boundary conditions" in errors


@pytest.mark.parametrize("line", ["x = [0, 2*Pi]", "x =\xa0[0, 1]"])
def test_a_line_that_is_not_toml_is_shown(line, tmp_path):
    (tmp_path / "p.toml").write_bytes(f"[domain]\n{line}\n".encode())
    with pytest.raises(emulax.InputError, match="expressions need straight quotes") as caught:
        read_document(tmp_path / "p.toml")
    assert repr(line) in str(caught.value)
