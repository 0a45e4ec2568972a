import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import emulax
from emulax import kernels
from emulax.data import aids
from emulax.data.readers import read_table
from emulax.kernels.aided import TAG, Fidelities, Slopes


@pytest.mark.parametrize("kernel", [kernels.SquaredExponential([0.7, 2]), kernels.Matern([0.7, 2])])
def test_slopes_match_finite_differences(kernel):
    x, step = np.array([[0.1, 0.4], [0.5, -0.3]]), 1e-4
    shifts = step * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    stencil = np.kron(np.eye(2), [[2 * step, 0, 0, 0, 0], [0, 1, -1, 0, 0], [0, 0, 0, 1, -1]]) / (
        2 * step
    )
    points = (x[:, None] + shifts).reshape(-1, 2)
    tagged = np.column_stack([np.repeat(x, 3, axis=0), TAG * np.tile(range(3), 2)])
    with jax.enable_x64(True):
        found, plain = (
            np.array(jax.jit(Slopes(kernel).__call__)(tagged, tagged)),
            np.array(kernel(points, points)),
        )
    assert_allclose(found, stencil @ plain @ stencil.T, atol=1e-4)


def test_fidelities_are_an_autoregression():
    kernel = Fidelities([kernels.SquaredExponential() * variance for variance in (1, 10, 100)])
    kernel = jax.tree.map(lambda leaf: np.array([2.0, 3.0]) if leaf.shape == (2,) else leaf, kernel)
    x = np.column_stack([np.zeros(3), TAG * np.arange(3)])
    mixing = np.array([[1, 2, 6], [0, 1, 3], [0, 0, 1]])
    assert_allclose(kernel(x, x), mixing @ np.diag([1, 10, 100]) @ mixing.T, rtol=1e-5)


def test_coarse_runs_make_up_for_few_fine_ones():
    def runs(x, level):
        y = np.sin(14 * x) if level == "coarse" else 2 * np.sin(14 * x) + 3 * x - 1
        return pd.DataFrame({"x": x, "mesh": level, "y": y})

    coarse = runs(np.linspace(0, 1, 20), "coarse")
    both = pd.concat([coarse, runs(np.linspace(0.02, 0.97, 6), "fine")])
    model = emulax.fit(both, outputs="y", fidelity="mesh", kernel="rbf")
    scores = model.evaluate(pd.concat([coarse, runs(np.linspace(0, 1, 50), "fine")]))["y"]
    assert model.inputs == ("x",) and model.validation["y"]["rows"] == 6
    assert scores["rows"] == 50 and scores["rmse"] < 0.01


def test_gradients_pass_through_the_transforms(quick_fit):
    def runs(count, seed):
        u, b = np.random.default_rng(seed).random((2, count))
        a = 10 ** (4 * u)
        y = np.exp(np.sin(6 * u) + 2 * b)
        slope = y * np.cos(6 * u) * 1.5 / np.log(10) / a
        return pd.DataFrame(
            {"a": a, "b": b, "y": y, "dy/da": slope, "dY_db": np.where(b > 0.3, 2 * y, np.nan)}
        )

    own = {"outputs": "y", "transform": "log"}
    aided, plain = (
        emulax.fit(runs(12, 0), gradients=True, kernel="rbf", **own),
        quick_fit(runs(12, 0), **own),
    )
    errors = [each.evaluate(runs(100, 1))["y"]["rmse"] for each in (aided, plain)]
    assert plain.inputs == ("a", "b") and errors[0] < 0.05 * errors[1]


@pytest.mark.parametrize(
    ("cells", "text", "order"),
    [
        (["LOW", "high", "low", "high"], "f", ["high", "low"]),
        ([1, 1, 1, 2, 2, 3], "f", ["3", "2", "1"]),
        ([0.1, 0.4, 0.4], "F", ["0.1", "0.4"]),
        (["rans", "rans", "les"], "f", ["les", "rans"]),
        ([1, 2, 3], "f=3", ["3", "2", "1"]),
        ([1, 2], "f", None),
    ],
)
def test_the_best_fidelity_is_found_or_asked_for(cells, text, order):
    table = read_table({"f": cells})
    if order:
        assert aids.fidelities(table, text) == ("f", order)
    else:
        with pytest.raises(emulax.InputError, match="which of 1, 2 is the best"):
            aids.fidelities(table, text)
