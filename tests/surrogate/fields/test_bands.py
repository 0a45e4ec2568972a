import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import diffusion, relative

import emulax

PROFILE = 0.02 + 0.3 * (np.arange(24) >= 12)


def noisy(runs, seed):
    """Noise that is loud on one half, and that neighbouring points share."""
    before, after = diffusion(runs, 24, seed=seed)
    white = np.random.default_rng(seed + 100).normal(size=after.shape)
    return {"f": before, "u": after + PROFILE * (white + np.roll(white, 1, axis=1)) / 2**0.5}


@pytest.fixture(scope="module")
def predicted():
    new = noisy(1500, 1)
    return emulax.fit(noisy(1000, 0), outputs="u", model="linear").predict(new), new["u"]


def test_pointwise_bands_hold_where_it_is_quiet_and_where_it_is_loud(predicted):
    prediction, actual = predicted
    for level in (0.5, 0.9):
        lower, upper = prediction.interval(level)
        inside = (lower["u"] <= actual) & (actual <= upper["u"])
        assert_allclose([inside[:, :12].mean(), inside[:, 12:].mean()], level, atol=0.05)
    errors = np.std(actual - prediction.mean["u"], axis=0)
    assert_allclose(prediction.std["u"].mean(axis=0), errors, rtol=0.25)


def test_simultaneous_bands_hold_whole_fields(predicted):
    prediction, actual = predicted
    lower, upper = prediction.interval(0.9, simultaneous=True)
    assert 0.84 < np.all((lower["u"] <= actual) & (actual <= upper["u"]), axis=1).mean() < 0.96


def test_samples_have_the_std_and_the_errors_correlation(predicted):
    prediction = predicted[0]
    draws = ((prediction.sample(20)["u"] - prediction.mean["u"]) / prediction.std["u"]).reshape(
        -1, 24
    )
    assert_allclose(draws.std(axis=0), 1, atol=0.05)
    correlation = np.corrcoef(draws[:, 12:].T)
    assert (
        abs(np.diag(correlation, 1).mean() - 0.5) < 0.15
        and abs(np.diag(correlation, 4).mean()) < 0.15
    )


def test_a_rollout_has_bands_for_each_horizon(command, caplog):
    def trajectories(runs, seed):
        frames = np.stack(diffusion(runs, 16, seed=seed, times=0.002 * np.arange(1, 7)), axis=1)
        kicks = 0.02 * np.random.default_rng(seed).normal(size=(runs, 7, 1))
        return {"u": frames + kicks.cumsum(axis=1), "time": 5 + 0.002 * np.arange(7)}

    np.savez("train.npz", **trajectories(600, 0))
    assert command("fit", "train.npz", "--outputs", "u", "--model", "linear", "-o", "m")[0] == 0
    model, new = emulax.load("m"), trajectories(500, 1)
    prediction = model.predict({"u": new["u"][:, 0]})
    assert relative(prediction.mean["u"], new["u"][:, 1:]) < 0.05
    assert_allclose(
        prediction.std["u"].mean(axis=(0, 2)), 0.02 * np.sqrt(np.arange(1, 7)), rtol=0.3
    )
    assert_allclose(
        [each["coverage"] for each in model.evaluate(new)["u"]["by_step"]], 0.9, atol=0.08
    )
    longer = model.predict(new, steps=9)
    assert longer.mean["u"].shape == (500, 9, 16) and not longer.calibrated()["u"]
    assert_allclose(longer.coordinates["time"][-1], 5.018)
    assert "extrapolated" in caplog.text
    with pytest.raises(emulax.InputError, match=r"steps by 0\.002"):
        model.predict(new | {"time": np.arange(7.0)})
    with pytest.raises(emulax.InputError, match="one trajectory or 7 starting states"):
        model.predict(new | {"u": new["u"][0]})
