import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import emulax

QUICK = {"model": "flow", "members": 2, "layers": 2}


def switching(rows, seed=0):
    """`a` has two modes, and `b` is lognormal, with a median that follows a's mode."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, rows)
    side = np.where(rng.random(rows) < 0.2 + 0.6 * x, 1, -1)
    noise = rng.normal(size=(2, rows))
    return pd.DataFrame(
        {"x": x, "a": side + 0.2 * noise[0], "b": 50 * np.exp(side / 2 + 0.3 * noise[1])}
    )


def true_log_prob(runs):
    def mode(side):
        share = 0.5 + side * (0.6 * runs.x - 0.3)
        return (
            share
            * stats.norm.pdf(runs.a, side, 0.2)
            * stats.lognorm.pdf(runs.b, 0.3, 0, 50 * np.exp(side / 2))
        )

    return np.log(mode(1) + mode(-1))


@pytest.fixture(scope="module")
def model():
    return emulax.fit(switching(3000), outputs="a,b", **QUICK)


def test_the_joint_density_is_learned_in_raw_units(model):
    new = switching(1000, 1)
    predicted, scores = model.predict(new), model.evaluate(new)
    assert 0 < np.mean(true_log_prob(new) - predicted.log_prob(new)) < 0.1
    assert scores["a"]["joint_nll"] == pytest.approx(-predicted.log_prob(new).mean())
    marginal = sum((0.5 + s * (0.6 * new.x - 0.3)) * stats.norm.pdf(new.a, s, 0.2) for s in (1, -1))
    assert scores["a"]["nll"] == pytest.approx(-np.log(marginal).mean(), abs=0.08)
    assert all(0.87 < each["coverage"] < 0.94 for each in scores.values())
    assert np.abs(predicted.mean["a"] - (1.2 * new.x - 0.6)).mean() < 0.07
    assert {each.trust for each in model.verdict.values()} == {"good"}


def test_samples_intervals_means_and_gradients_are_of_one_distribution(model):
    predicted = model.predict({"x": [0.3, np.nan]})
    a, b = (each[:, 0] for each in predicted.sample(20_000).values())
    assert (
        np.mean(np.abs(a) < 0.3) < 0.02 and b.min() > 0 and np.corrcoef(a, np.log(b))[0, 1] > 0.75
    )
    for level in (0.5, 0.99):
        ends = [each["b"][0] for each in predicted.interval(level)]
        assert np.mean((ends[0] <= b) & (b <= ends[1])) == pytest.approx(
            level, abs=0.05 * (1.1 - level)
        )
    assert_allclose([predicted.mean["b"][0], predicted.std["b"][0]], [b.mean(), b.std()], 0.03)
    assert np.isnan(predicted.mean["a"][1]) and np.isneginf(
        predicted.log_prob({"a": 1, "b": -1})[0]
    )
    mean = jax.jit(jax.value_and_grad(lambda x: model.as_function()({"x": x})["b"]))
    (low, _), (value, slope), (high, _) = map(mean, (0.299, 0.3, 0.301))
    assert_allclose([value, slope], [predicted.mean["b"][0], (high - low) / 0.002], rtol=0.05)


def test_the_command_line_writes_draws(model, command):
    model.save("m.emx")
    switching(3).to_csv("new.csv", index=False)
    assert (
        command("predict", "m.emx", "new.csv", "--samples", 4, "--seed", 1, "-o", "out.csv")[0] == 0
    )
    table = pd.read_csv("out.csv")
    assert list(table) == ["x", "a", "b", "draw", "a_sample", "b_sample", "in_range"]
    assert_allclose(table.a_sample, model.predict("new.csv").sample(4, seed=1)["a"].T.ravel())
    assert "above 0" in command("inspect", "m.emx")[1]
    assert (
        command("predict", "m.emx")[0]
        == command("predict", "m.emx", "new.csv", "--samples", 0)[0]
        == 2
    )


def outbreaks(r0, rng, people=200):
    """The cases that follow from one, in a stochastic SIR model."""
    healthy, ill = np.full(len(r0), people), np.ones(len(r0), int)
    while ill.any():
        force = r0 * healthy / people
        infects = (rng.random(len(r0)) < force / (1 + force)) & (ill > 0)
        healthy, ill = healthy - infects, ill + np.where(infects, 1, -1) * (ill > 0)
    return people - healthy


def test_an_epidemic_dies_out_as_often_as_theory_says():
    rng = np.random.default_rng(0)
    r0 = rng.uniform(1, 4, 4000)
    model = emulax.fit(
        {"r0": r0, "cases": outbreaks(r0, rng), "days": 0 * r0 + 7}, outputs="cases,days", **QUICK
    )
    r0 = np.array([2.0, 3.0])
    predicted = model.predict({"r0": r0})
    cases, days = predicted.sample(20_000).values()
    assert (cases % 1 == 0).all() and cases.min() == 0 and (days == 7).all()
    assert_allclose(np.mean(cases == 0, axis=0), 1 / (1 + r0), atol=0.03)
    assert_allclose(np.mean(cases < 40, axis=0), 1 / r0, atol=0.04)
    masses = np.exp(
        model.predict({"r0": 2.0}).log_prob({"cases": np.arange(400), "days": [7] * 400})
    )
    assert_allclose([masses.sum(), masses[0]], [1, np.mean(cases[:, 0] == 0)], atol=0.012)
    assert (predicted.std["days"] == 0).all() and 0 < model.validation["cases"]["joint_nll"] < 4


def test_a_density_without_inputs_finds_a_manifold(tmp_path):
    rng = np.random.default_rng(0)
    covariance = (mixing := rng.normal(size=(20, 2))) @ mixing.T + 0.01 * np.eye(20)
    truth = stats.multivariate_normal(cov=covariance, seed=0)
    emulax.fit({"y": truth.rvs(3000)}, outputs="y", steps=400, **QUICK).save(tmp_path / "m")
    model, new = emulax.load(tmp_path / "m"), truth.rvs(500)
    assert model.inputs == () and model.record.parts[0].settings.keep == 2
    assert 0 < np.mean(truth.logpdf(new) - model.predict().log_prob(new)) < 0.3
    assert_allclose(
        np.cov(np.hstack(list(model.predict().sample(40_000).values())).T), covariance, 0.15, 0.15
    )


def test_auto_turns_to_a_flow_only_for_errors_that_call_for_it(monkeypatch, caplog):
    monkeypatch.setattr("emulax.surrogate.registry.FAMILY_NAMES", ("linear",))
    runs = switching(800)[["x", "a"]]
    assert emulax.fit(runs, outputs="a").kind == "flow"
    runs["a"] = runs.x + np.random.default_rng(1).normal(size=800)
    assert [each["model"] for each in emulax.fit(runs, outputs="a").record.candidates] == ["linear"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda runs: runs[:20], {}, "needs 30 runs"),
        (lambda runs: runs.assign(b=np.where(runs.a > 0, "up", "down")), {}, "holds classes"),
        (lambda runs: runs, {"keep": 2}, "keep must be less"),
        (lambda runs: runs, {"transform": "log"}, "no transform"),
    ],
)
def test_what_a_flow_cannot_do_is_named(change, options, message):
    with pytest.raises(emulax.InputError, match=message):
        emulax.fit(change(switching(100)), outputs="a,b", model="flow", **options)
