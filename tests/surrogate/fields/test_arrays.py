"""Named arrays, with the quick reduced-basis models."""

import json

import h5py
import jax
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from problems import diffusion, plate, relative

import emulax
from emulax.data.fields import Grid, coder

BEFORE, AFTER = diffusion(60, 11, 7)
NEW, NEW_AFTER = diffusion(5, 11, 7, seed=1)


def linear(data, outputs="u", **options):
    return emulax.fit(data, outputs=outputs, model="linear", **options)


@pytest.fixture(scope="module")
def model():
    return linear({"f": BEFORE, "u": AFTER})


def test_a_linear_operator_is_recovered_at_any_resolution(model):
    assert isinstance(model, emulax.Surrogate) and model.verdict["u"].trust == "good"
    assert relative(model.predict({"f": NEW}).mean["u"], NEW_AFTER) < 1e-3
    fine, expected = diffusion(5, 29, 17, seed=1)
    assert relative(model.predict(fine).mean["u"], expected) < 0.02
    assert model.predict({"F": NEW[0]}).mean["u"].shape == (1, 11, 7)


def write_matlab_73(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: np.atleast_2d(array).T for name, array in arrays.items()})
    with open(path, "r+b") as stream:  # noqa: PTH123
        stream.write(b"MATLAB 7.3 MAT-file")


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.create_group("results").update(arrays)


WRITERS = {
    "a.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "a.h5": write_hdf5,
    "a.mat": scipy.io.savemat,
    "b.mat": write_matlab_73,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_model(name, model, tmp_path):
    grid = {"grid_0": np.arange(11) / 11, "grid_1": np.arange(7) / 7, "viscosity": np.ones(1)}
    WRITERS[name](tmp_path / name, {"f": BEFORE, "u": AFTER, **grid})
    assert_allclose(
        linear(tmp_path / name).predict(NEW).std["u"], model.predict(NEW).std["u"], rtol=1e-4
    )
    WRITERS[name](tmp_path / name, {"a": np.arange(9.0), "u": 2 * np.arange(9.0)})
    assert_allclose(linear(tmp_path / name).predict({"a": 2.5}).mean["u"], 5, rtol=1e-3)


def test_hdf5_is_never_read_whole(tmp_path, monkeypatch, model):
    write_hdf5(tmp_path / "a.h5", {"f": BEFORE, "u": AFTER})
    monkeypatch.setattr(coder, "_KEPT_VALUES", 0)
    monkeypatch.setattr(h5py.Dataset, "__array__", None)
    assert_allclose(
        linear(tmp_path / "a.h5").predict(NEW).mean["u"], model.predict(NEW).mean["u"], atol=1e-6
    )


def test_the_commands(command):
    np.savez("train.npz", f=BEFORE, u=AFTER)
    np.savez("new.npz", f=NEW, u=NEW_AFTER)
    status, out, notes = command(
        "fit", "train.npz", "--outputs", "u", "--model", "linear", "-o", "m"
    )
    assert status == 0 and "relative L2" in out and "11 x 7, periodic" in notes
    assert "pointwise" in command("inspect", "m")[1]
    scores = json.loads(command("evaluate", "m", "new.npz", "--json")[1])["outputs"]["u"]
    for name in ("p.npz", "p.h5", "p.csv"):
        assert command("predict", "m", "new.npz", "-o", name)[0] == 0
    saved = np.load("p.npz")
    assert set(saved) == {"grid_0", "grid_1", "u_mean", "u_std", "u_lower", "u_upper", "in_range"}
    errors = [relative(*pair) for pair in zip(saved["u_mean"], NEW_AFTER, strict=True)]
    assert_allclose(scores["relative_l2"], np.mean(errors))
    assert_allclose(
        scores["coverage"],
        np.mean((saved["u_lower"] <= NEW_AFTER) & (saved["u_upper"] >= NEW_AFTER)),
    )
    with h5py.File("p.h5") as file:
        assert_array_equal(file["u_upper"], saved["u_upper"])
    assert_allclose(pd.read_csv("p.csv")["u_mean"], saved["u_mean"].ravel())
    assert command("predict", "m", "new.npz", "-o", "p.png")[0] == 2


def test_scalars_categories_channels_and_scalar_outputs_together(tmp_path):
    def runs(before, after, seed):
        rng = np.random.default_rng(seed)
        gains, kind = rng.normal(size=(len(before), 2)), rng.choice(["hot", "cold"], len(before))
        level = gains @ [1, -2] + 3 * (kind == "hot")
        velocity = np.stack([after + level[:, None, None], -before], axis=-1)
        return {
            "run": np.arange(len(kind)),
            "f": before,
            "gains": gains,
            "kind": kind,
            "v": velocity,
            "corner": before[:, 0, 0] + level,
        }

    linear(runs(BEFORE, AFTER, 0), "v,corner").save(tmp_path / "m")
    model, new = emulax.load(tmp_path / "m"), runs(NEW, NEW_AFTER, 1)
    assert model.inputs == ("gains_0", "gains_1", "kind", "f")
    predicted = model.predict(new)
    assert all(relative(predicted.mean[name], new[name]) < 0.01 for name in ("v", "corner"))
    assert predicted.sample(3)["v"].shape == (3, 5, 11, 7, 2) and predicted.std["corner"].shape == (
        5,
    )


def test_a_field_to_a_scalar():
    model = emulax.fit(BEFORE, AFTER[:, 3, 4], model="linear")
    assert_allclose(model.predict(NEW).to_frame()["y_mean"], NEW_AFTER[:, 3, 4], atol=1e-2)


def test_scalars_alone_to_a_field_and_its_gradient():
    axes = {"grid_0": np.linspace(0, 1, 13) ** 1.3, "grid_1": np.linspace(2, 0, 9)}
    points, (power, tilt) = (
        Grid(list(axes.values())).points,
        np.random.default_rng(0).random((2, 30)),
    )
    model = linear(
        {"power": power, "tilt": tilt, "u": plate(points, power, tilt).reshape(30, 13, 9), **axes}
    )
    query = pd.DataFrame({"power": [0.5, 9.0], "tilt": [0.2, 0.2]})
    assert_array_equal(model.predict(query).in_range, [True, False])
    probes = np.array([[0.33, 0.77], [0.9, 1.9], [5.0, 1.0]])
    at = model.predict(query, at={"points": probes}).mean["u"][0]
    assert_allclose(at, [*plate(probes[:2], 0.5, 0.2), np.nan], rtol=2e-3)
    function = model.as_function()
    slope = jax.jacfwd(lambda tilt: function({"power": 0.5, "tilt": tilt})["u"])(0.2)
    assert_allclose(slope.ravel(), points.prod(axis=1), atol=5e-3)


@pytest.mark.parametrize("scaling", ["channel", "point"])
def test_a_large_mean_and_a_constant_wall(scaling):
    def offset(field):
        return 1e5 + 0.1 * field * (np.arange(7) > 0)

    model = emulax.fit(
        {"f": 1e5 + 0.1 * BEFORE, "u": offset(AFTER)}, outputs="u", scaling=scaling, time_limit=12
    )
    predicted = model.predict(1e5 + 0.1 * NEW)
    assert_allclose(predicted.mean["u"], offset(NEW_AFTER), rtol=0, atol=3e-3)
    assert 0 < predicted.std["u"].min() <= predicted.std["u"].max() < 1e-3


def test_failed_runs_and_a_hole(caplog):
    before, after = BEFORE.copy(), AFTER.copy()
    before[:, 4:6, 2:4] = after[:, 4:6, 2:4] = np.nan
    after[3, 0, 0], before[8], after[20] = np.inf, np.nan, 1e9 * after[20]
    model = linear({"f": before, "u": after})
    assert model.record.failed == {"u": 3} and "run 20" in model.verdict["u"].text
    assert "run 3" in caplog.text and "run 8" in caplog.text
    query = NEW.copy()
    query[:, 4:6, 2:4], query[1, 0, 0] = np.nan, np.nan
    predicted, expected = model.predict(query), NEW_AFTER.copy()
    expected[:, 4:6, 2:4], expected[1] = np.nan, np.nan
    assert_allclose(predicted.mean["u"], expected, atol=0.01)
    assert_array_equal(predicted.complete, np.arange(5) != 1)


def test_a_code_for_missing_values_is_noticed():
    after = np.float32(AFTER)
    after[:, 5, 3] = 1e30
    with pytest.raises(emulax.InputError, match="--missing 1e"):
        linear({"f": BEFORE, "u": after})
    predicted = linear({"f": BEFORE, "u": after}, missing=1e30).predict(NEW).mean["u"]
    assert_array_equal(np.isnan(predicted[0]), after[0] > 1e29)


def test_a_field_unlike_any_seen_is_out_of_range(model):
    assert model.predict(diffusion(200, 11, 7, seed=2)[0]).in_range.mean() >= 0.95
    rng = np.random.default_rng(0)
    strange = [
        10 * NEW[0],
        NEW[0] + 4,
        NEW[0] + rng.normal(size=(11, 7)),
        np.ones((11, 7)),
        np.sign(NEW[0]),
    ]
    assert not model.predict(np.stack(strange)).in_range.any()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"f": BEFORE[:50], "u": AFTER}, r"same number of runs.*\(50, 11, 7\).*\(60, 11, 7\)"),
        ({"f": BEFORE.swapaxes(1, 2), "u": AFTER}, r"\(60, 7, 11\).*\(runs, 11, 7\)"),
        ({"f": np.stack([BEFORE] * 2, 1), "u": np.stack([AFTER] * 2, 1)}, "channels second"),
        ({"f": BEFORE.T[:, :7], "u": AFTER.T[:, :7]}, "runs last"),
        (
            {"f": BEFORE, "u": AFTER, "grid_0": np.arange(7), "grid_1": np.arange(11)},
            r"\(runs, 7, 11\)",
        ),
        ({"f": BEFORE, "u": AFTER, "grid_1": np.arange(7)}, "without a gap"),
        ({"f": BEFORE, "u": 1j * AFTER}, "real numbers"),
        ({"f": BEFORE, "v": AFTER}, "no array 'u'"),
        ({"u": AFTER}, "no input"),
        ({"f": BEFORE[:0], "u": AFTER[:0]}, "no runs"),
        (
            {
                "f": diffusion(60, 31, 9)[0].transpose(1, 2, 0),
                "u": diffusion(60, 31, 9)[1].transpose(1, 2, 0),
            },
            "runs last",
        ),
        ({"f": BEFORE[:2], "u": AFTER[:2]}, "fitting needs 3"),
    ],
)
def test_bad_arrays_are_named(arrays, message):
    with pytest.raises(emulax.InputError, match=message):
        linear(arrays)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"g": NEW}, "no field 'f'"),
        ({"f": NEW.swapaxes(1, 2)}, "look transposed"),
        ({"f": NEW[0, 0]}, r"needs \(runs, points, points\)"),
        ({"f": NEW, "grid_0": np.arange(11), "grid_1": np.arange(7)}, "must cover the domain"),
        ({"f": NEW, "grid_0": np.arange(7) / 7, "grid_1": np.arange(11) / 11}, r"\(7, 11\) points"),
    ],
)
def test_bad_queries_are_named(model, query, message):
    with pytest.raises(emulax.InputError, match=message):
        model.predict(query)


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_a_clear_error(name, command, tmp_path):
    WRITERS[name](path := tmp_path / name, {"f": BEFORE, "u": AFTER})
    path.write_bytes(path.read_bytes()[:3000])
    status, _, errors = command("fit", name, "--outputs", "u", "-o", "m")
    assert status == 2 and "Cannot read" in errors


@pytest.mark.parametrize("where", ["grid", "holed grid", "points"])
def test_bands_allow_for_interpolation(where):
    rng = np.random.default_rng(0)

    def runs(count, size):
        axes, (power, tilt) = [np.linspace(0, 1, size)] * 2, rng.random((2, count))
        points = Grid(axes).points
        u = plate(points, power, tilt)
        u[:, (np.hypot(*(points - 0.5).T) < 0.2) & ("holed" in where)] = np.nan
        place = {"points": points} if where == "points" else {"grid_0": axes[0], "grid_1": axes[1]}
        return {
            "power": power,
            "tilt": tilt,
            "u": u if where == "points" else u.reshape(count, size, size),
            **place,
        }

    assert linear(runs(40, 9)).evaluate(runs(20, 14))["u"]["coverage"] > 0.88


def test_a_finer_array_is_not_read_as_a_tables_columns():
    coarse, fine = (diffusion(30, count)[0] for count in (16, 32))
    model = linear({"f": coarse, "u": coarse[:, 0]})
    with pytest.raises(emulax.InputError, match=r"more values .* than the 16"):
        model.predict({"f": fine})
