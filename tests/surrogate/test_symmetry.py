import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import emulax
from emulax.data.schema import Variable
from emulax.data.symmetry import Symmetry

INPUTS = [*map(Variable, ["T", "t", "Cl(f)", "d"]), Variable("kind", "category", labels=("a",))]


def runs(rows, seed=0, slip=(-8, 8)):
    rng = np.random.default_rng(seed)
    x = {"slip": rng.uniform(*slip, rows), "angle": rng.uniform(0, 360, rows)}
    x |= {name: rng.uniform(100, 300, rows) for name in ("left", "right")}
    turn = np.radians(x["angle"])
    return x | {"load": np.cos(x["slip"] / 3) + np.sin(turn) + x["left"] * x["right"] / 4e4}


@pytest.mark.parametrize("model", ["gp", "sparse-gp", "linear"])
def test_a_declared_symmetry_is_obeyed_exactly(model, tmp_path):
    declared = "flip(slip); swap(left, right); period(angle, 360)"
    own = {} if model == "linear" else {"kernel": "rbf"}
    emulax.fit(runs(40), outputs="load", model=model, symmetry=declared, **own).save(tmp_path / "m")
    loaded, new = emulax.load(tmp_path / "m"), runs(50, 1)
    twin = {"slip": -new["slip"], "angle": new["angle"] - 720, "left": new["right"]}
    found, mirrored = (
        loaded.predict(x).to_frame() for x in (new, new | twin | {"right": new["left"]})
    )
    assert_allclose(
        found.filter(like="_").astype(float), mirrored.filter(like="_").astype(float), 1e-7
    )
    if own:
        assert loaded.evaluate(new)["load"]["rmse"] < 0.02
    if model == "gp":  # and smoothly, across the mirror and the seam
        at = {"slip": 1e-6, "angle": 180.0, "left": 150.0, "right": 250.0}
        slopes = jax.grad(lambda x: loaded.as_function()(x)["load"])(at)
        assert_allclose([slopes["slip"], slopes["angle"]], [0, -np.pi / 180], atol=5e-4)


def test_runs_on_one_side_serve_the_other_and_mirrored_runs_are_not_held_apart(quick_fit):
    half = runs(60, slip=(0, 8))
    half["load"] += 0.3 * np.random.default_rng(2).normal(size=60)
    doubled = {name: np.append(v, -v if name == "slip" else v) for name, v in half.items()}
    model = quick_fit(doubled, outputs="load", symmetry="flip(slip)")
    assert model.record.rows == 60 and model.validation["load"]["rmse"] > 0.25
    assert model.predict(runs(100, 1, slip=(-8, 0))).in_range.mean() > 0.9


@given(st.lists(st.integers(-3, 3), min_size=5, max_size=5))
def test_all_images_of_a_row_fold_to_one_of_them(values):
    symmetry = Symmetry.parse("swap(T & t, cl(F) & d), FLIP(T, Cl(f)) + period(t, d, 4);", INPUTS)
    images = symmetry(np.array([values], float))[0]
    folded = symmetry.fold(images + np.array([0, 8, 0, -4, 0]))
    assert len(images) == 4 and (folded == folded[0]).all()
    assert ((images - folded[0]) % [np.inf, 4, np.inf, 4, np.inf] == 0).all(axis=1).any()
    assert_array_equal(Symmetry.by_position(symmetry.text, 5).fold(images), folded)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("flip(e)", "no input"),
        ("flip(kind)", "is a category"),
        ("swap(T)", "Cannot read"),
        ("swap(T, T)", "Cannot read"),
        ("period(T)", "Cannot read"),
        ("period(T, -1)", "Cannot read"),
        ("even T", "Cannot read"),
        ("period(T, 2 pi); swap(T, t)", "same period"),
        ("swap(T, t, d, Cl(f)); flip(T)", "more than 24"),
    ],
)
def test_bad_declarations_are_named(text, message):
    with pytest.raises(emulax.InputError, match=message):
        Symmetry.parse(text, INPUTS)
