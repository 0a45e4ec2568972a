"""Every model in the registry, fitted, with every feature: it works, or is refused by name."""

import contextlib
import functools
import subprocess
import sys

import jax
import numpy as np
import pytest
from crossing import crossed
from numpy.testing import assert_allclose, assert_array_equal

import emulax
from emulax.settings.models import GPSettings
from emulax.surrogate import registry
from emulax.surrogate.solutions.solve import NotConvergedError

TINY = {"width": 8, "depth": 2, "steps": 100, "members": 2, "layers": 1, "tolerance": 1e-4}
TINY |= {"learning_rate": 0.02}


def runs(name, seed=0, unit=1.0):
    """The input `a`, which each model takes in its own form, and the output `y`."""
    rng = np.random.default_rng(seed)
    a, noise = rng.random(80), rng.normal(size=80)
    if name == "cnn":
        image = rng.random((80, 6, 6)) + np.eye(6)[(2 * a).astype(int)][:, None]
        return {"a": image / unit, "y": (2 * a).astype(int)}
    if name in registry.OPERATOR_NAMES:
        wave = np.sin(2 * np.pi * (np.arange(8) / 8 + a[:, None]))
        return {"a": wave / unit, "y": unit * (wave + wave**2)}
    return {"a": a / unit, "y": unit * (np.exp(-a) + 0.02 * noise)}


def made(name, unit=1.0, rows=0, **options):
    own = registry.stored_settings(name)
    settings = {key: value for key, value in TINY.items() if key in vars(own())}
    if own is GPSettings or name in ("sparse-gp", "cokriging"):
        settings["kernel"] = "rbf"
    if name != "pinn":
        options = options if "start" in options else settings | options
        return emulax.fit(runs(name, rows, unit), outputs="y", model=name, **options)
    problem = {"unknowns": "y", "domain": {"a": [0, 1 / unit]}}
    problem |= {"equations": f"y_a = -{unit} y", "conditions": f"y = {unit} | a = 0"}
    try:
        return emulax.solve(problem, **settings | {"members": 1} | options)
    except NotConvergedError as error:
        return error.surrogate


usual = functools.cache(made)


def query(name, unit=1.0):
    return {"a": runs(name, 1, unit)["a"][:6]}


def answer(model, given):
    """The means, or the labels' probabilities."""
    found = model.predict(given)
    return (
        np.column_stack([*found.probabilities["y"].values()]) if found.classes else found.mean["y"]
    )


def same(first, second):
    assert first.describe() == second.describe()
    for key, array in first.contents()[1].items():
        assert_array_equal(second.contents()[1][key], array, key)


def intervals(name, tmp_path):
    """Its draws agree with its intervals, and it is better than the average run."""
    model, found = usual(name), usual(name).predict(query(name))
    drawn, scores = found.sample(1000)["y"], model.evaluate(runs(name, 2))["y"]
    if found.classes:
        assert_allclose(np.mean(drawn == "1", 0), found.probabilities["y"]["1"], atol=0.05)
        assert scores["accuracy"] > 0.9
    else:
        lower, upper = (each["y"] for each in found.interval(0.9))
        assert np.mean((lower <= drawn) & (drawn <= upper)) == pytest.approx(0.9, abs=0.06)
        assert scores["r2"] > 0.8 and (name == "pinn" or scores["coverage"] > 0.7)


def seed(name, tmp_path):
    same(usual(name), made(name))


def units(name, tmp_path):
    expected = answer(usual(name), query(name))
    found = answer(made(name, 1e-4), query(name, 1e-4))
    assert_allclose(found / (1 if name == "cnn" else 1e-4), expected, atol=0.02 * np.ptp(expected))


def transformed(name, tmp_path):
    model, a = usual(name), query(name)["a"]
    expected, function = answer(model, {"a": a}), model.as_function()

    def of(a):
        return function({"a": a})["y"]

    def total(a):
        return (of(a) ** 2).sum()

    for found in (jax.jit(of)(a), jax.vmap(of)(a)):
        assert_allclose(found, expected, atol=1e-3)
    step = 2e-3 * np.sign(slope := jax.grad(total)(a))
    assert_allclose(np.vdot(slope, step), (total(a + step) - total(a - step)) / 2, rtol=0.1)


def reopened(name, tmp_path):
    usual(name).save(tmp_path / "m")
    np.savez(tmp_path / "new.npz", **query(name))
    usual(name).predict(tmp_path / "new.npz").save(tmp_path / "here.csv")
    command = "-m", "emulax", "predict", "m", "new.npz", "-o", "there.csv"
    subprocess.run([sys.executable, *command], cwd=tmp_path, check=True)
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()


def hurried(name, tmp_path):
    model = made(name, time_limit=1e-3)
    assert model.record.stopped_by_time and np.isfinite(answer(model, query(name))).all()


def resumed(name, tmp_path):
    """A model without a training has no checkpoint, and starts afresh."""
    calls = []

    def crash(*_):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt

    options = {"checkpoints": tmp_path, "checkpoint_seconds": 0}
    with contextlib.suppress(KeyboardInterrupt):
        made(name, **options, **{"callback": crash} if name == "pinn" else {"callbacks": [crash]})
    same(usual(name), made(name, **options, resume=True))


def continued(name, tmp_path):
    if name in ("pinn", "cokriging"):
        with pytest.raises(emulax.InputError, match="--from does not go on from"):
            emulax.fit(runs(name), start=usual(name))
    else:
        model = made(name, rows=3, start=usual(name))
        scores = model.evaluate(runs(name, 2))["y"]
        assert model.record.rows >= 80 and scores.get("r2", scores.get("accuracy")) > 0.8


def bayesian(name, tmp_path):
    if "bayesian" not in vars(registry.stored_settings(name)()):
        with pytest.raises(emulax.InputError, match="no setting 'bayesian'"):
            made(name, bayesian="variational")
    else:
        scores = made(name, bayesian="variational", members=1).evaluate(runs(name, 2))["y"]
        assert scores.get("r2", scores.get("accuracy")) > 0.7


FEATURES = intervals, seed, units, transformed, reopened, hurried, resumed, continued, bayesian
MODELS = {name: name for name in (*registry.STORED_NAMES, "auto")}


@pytest.mark.parametrize(("name", "check"), crossed(MODELS, {f.__name__: f for f in FEATURES}))
def test_every_model_with_every_feature(name, check, tmp_path):
    check(name, tmp_path)
