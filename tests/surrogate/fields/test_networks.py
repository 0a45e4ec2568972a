"""What holds for every operator in the registry."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import diffusion, plate, relative

import emulax
from emulax.surrogate.registry import OPERATOR_NAMES

SMALL = {"width": 8, "depth": 1, "steps": 300}
OWN = {
    "kno": {"kernel": "spectral", "depth": 2, "scaling": "point"},
    "deeponet": {"width": 24, "depth": 2, "learning_rate": 0.01},
    "unet": {"depth": 3},
    "fno": {"members": 2},
}


def runs(count, points=23, seed=0):
    before, after = diffusion(count, points, seed=seed)
    gain = np.random.default_rng(seed).uniform(1, 2, count)
    return {
        "f": before,
        "gain": gain,
        "u": 5 + gain[:, None] * after,
        "power": gain + np.mean(before**2, axis=1) / 9,
    }


@pytest.mark.parametrize("name", OPERATOR_NAMES)
def test_contract(name, tmp_path):
    model = emulax.fit(runs(200), outputs="u,power", model=name, **SMALL | OWN.get(name, {}))
    new = runs(100, seed=1)
    scores = model.evaluate(new)
    assert scores["u"]["r2"] > 0.93 and scores["power"]["r2"] > 0.7
    assert 0.8 < scores["u"]["coverage"] < 0.98

    model.save(tmp_path / "m")
    loaded, predicted = emulax.load(tmp_path / "m"), model.predict(new)
    assert loaded.describe() == model.describe()
    jax.tree.map(assert_array_equal, loaded.predict(new).to_arrays(), predicted.to_arrays())
    assert_allclose(model.as_function()(new)["u"], predicted.mean["u"], atol=1e-4)

    if name in ("unet", "dense-ed"):
        with pytest.raises(emulax.InputError, match=r"only for the grid.*\(23,\).*\(46,\)"):
            model.predict(runs(2, 46))
    else:
        for points in (46, 16):
            assert model.evaluate(runs(100, points, 1))["u"]["rmse"] < 1.3 * scores["u"]["rmse"]


def test_pod_deeponet_and_the_same_seed():
    first, second = (
        emulax.fit(
            runs(100), outputs="u,power", model="deeponet", basis=4, width=24, depth=2, steps=300
        )
        for _ in range(2)
    )
    assert first.validation["u"]["r2"] > 0.95 and first.validation == second.validation


def test_kno_answers_at_any_points_of_a_mesh():
    rng = np.random.default_rng(0)
    points, probes, (power, tilt) = (
        rng.random((150, 2)),
        rng.uniform(0.2, 0.8, (3, 2)),
        rng.random((2, 40)),
    )
    data = {"points": points, "power": power, "tilt": tilt, "T": plate(points, power, tilt)}
    model = emulax.fit(data, outputs="T", model="kno", nodes=16, **SMALL)
    predicted = model.predict({"power": 0.5, "tilt": 0.5, "points": probes}).mean["T"]
    assert relative(predicted[0], plate(probes, 0.5, 0.5)) < 0.02
    with pytest.raises(emulax.InputError, match="FNO needs a grid"):
        emulax.fit(data, outputs="T", model="fno")


def test_auto_takes_the_gp_for_few_runs_and_a_network_for_rough_inputs():
    assert emulax.fit(runs(40), outputs="u", time_limit=15).record.parts[0].model == "gp"
    rough = np.random.default_rng(0).normal(size=(150, 64))
    model = emulax.fit({"f": rough, "u": np.tanh(rough)}, outputs="u", time_limit=25)
    assert model.record.parts[0].model == "fno" and model.validation["u"]["relative_l2"] < 0.05


def test_an_operator_refuses_a_plain_table(wing):
    with pytest.raises(emulax.InputError, match="--along"):
        emulax.fit(wing(20), outputs="lift", model="fno")
