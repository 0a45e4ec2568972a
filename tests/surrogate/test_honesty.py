"""Error bars, scores, verdicts and the range flag say what is so."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import emulax
from emulax.data.dataset import Dataset, Shape
from emulax.data.encoders import Scaler, input_scaler
from emulax.settings.models import AutoSettings
from emulax.surrogate.region import Region
from emulax.surrogate.tables import plan
from emulax.surrogate.tables.calibration import Calibration
from emulax.uncertainty.model import Moments
from emulax.uncertainty.predictive import Predictive


def calibrated(x, errors, new):
    """The distribution at `new`, after a model that claimed a unit normal made these errors."""

    def claim(rows):
        return Moments(*np.zeros((2, len(rows), 1)), np.ones((len(rows), 1)))

    calibration = Calibration.fit(x, claim(x), errors[:, None])
    unit = Scaler.fit(np.array([[-1.0], [1.0]]), np.ones(1))
    return Predictive(
        claim(new).mean, calibration.spread(new, claim(new)), calibration.slopes, unit
    )


@pytest.mark.parametrize("truth", [stats.norm(0, 0.1), stats.t(3, 0, 5), stats.uniform(-1, 2)])
@pytest.mark.parametrize("level", [0.5, 0.68, 0.9, 0.99])
def test_any_level_is_covered_whatever_the_errors_shape(truth, level):
    rng = np.random.default_rng(0)
    predictive = calibrated(rng.random((4000, 2)), truth.rvs(4000, rng), rng.random((100, 2)))
    covered = 2 * truth.cdf(predictive.quantile(0.5 + level / 2)).mean() - 1
    assert covered == pytest.approx(level, abs=0.06 * np.sqrt(level * (1 - level)))


def test_few_runs_cover_on_average():
    rng = np.random.default_rng(0)
    x = rng.random((45, 4))
    uppers = [calibrated(x, 3 * rng.normal(size=45), x).quantile(0.95) for _ in range(100)]
    assert 2 * stats.norm(0, 3).cdf(uppers).mean() - 1 == pytest.approx(0.9 + 1 / 46, abs=0.015)


@pytest.mark.parametrize("model", ["gp", "mlp"])
def test_quiet_and_noisy_regions_are_both_covered(model):
    rng = np.random.default_rng(0)
    x = rng.random((4600, 2))
    noisy = x[:, 0] > 0.6
    y = np.sin(4 * x[:, 1]) + np.where(noisy, 0.5, 0.05) * rng.normal(size=len(x))
    fitted = emulax.fit(x[:600], y[:600], model=model)
    for rows in noisy[600:], ~noisy[600:]:
        assert 0.85 < fitted.evaluate(x[600:][rows], y[600:][rows])["y"]["coverage"] < 0.95


@pytest.mark.parametrize(("rows", "inputs"), [(25, 30), (40, 5), (140, 2)])
def test_pure_noise_teaches_nothing(rows, inputs):
    rng = np.random.default_rng(rows)
    verdict = emulax.fit(rng.random((rows, inputs)), rng.normal(size=rows)).verdict["y"]
    assert verdict.trust == "none" and "nothing was learned" in verdict.text


def test_held_out_scores_foretell_fresh_ones(quick_fit):
    rng = np.random.default_rng(0)
    x = rng.random((3300, 2))
    y = 50 * np.sin(4 * x[:, 0]) * x[:, 1] + 2 * rng.normal(size=len(x))
    model = quick_fit(x[:300], y[:300])
    claimed, fresh = model.validation["y"], model.evaluate(x[300:], y[300:])["y"]
    assert claimed["rmse"] == pytest.approx(fresh["rmse"], rel=0.12)
    assert claimed["nll"] == pytest.approx(stats.norm(0, 2).entropy(), abs=0.15)
    assert model.verdict["y"].trust == "good"


@pytest.mark.parametrize("how", ["repeated inputs", "run column", "group option"])
def test_twins_do_not_flatter_the_scores(how, quick_fit):
    """Each run's result is pure chance, and its rows agree."""
    rng = np.random.default_rng(0)
    run = np.repeat(np.arange(30), 4)
    table = {"mach": rng.random(30)[run], "cp": rng.normal(size=30)[run] + rng.random(120) / 100}
    if how != "repeated inputs":
        table |= {"x": np.tile(np.arange(4.0), 30), "run" if how == "run column" else "lot": run}
    options = {"group": "lot", "ignore": "lot"} if how == "group option" else {}
    assert quick_fit(table, outputs="cp", **options).validation["cp"]["r2"] < 0.3


def region(x):
    data = Dataset(x, x, np.arange(len(x)), (0,) * x.shape[1])
    scaler = input_scaler(x, data.levels)
    fitted = Region.fit(data, scaler, np.random.default_rng(0))
    return lambda queries: fitted.contains(scaler.encode(np.asarray(queries, float)))


@pytest.mark.parametrize("kind", ["uniform", "normal", "lognormal"])
@pytest.mark.parametrize(("rows", "inputs"), [(20, 2), (50, 8), (300, 1), (300, 20), (3000, 5)])
def test_fresh_rows_are_in_range(kind, rows, inputs):
    draw = getattr(np.random.default_rng(0), kind)
    shares = [region(draw(size=(rows, inputs)))(draw(size=(500, inputs))).mean() for _ in range(20)]
    assert np.mean(shares) >= 0.95


@given(seed=st.integers(0, 10**6))
def test_beyond_a_range_or_between_clusters_is_outside(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((200, 3))
    assert region(x)([[0.5, 0.5, 0.5], [1.2, 0.5, 0.5]]).tolist() == [True, False]
    x[:100, 0] += 6
    assert region(x)([[0.5, 0.5, 0.5], [3.5, 0.5, 0.5]]).tolist() == [True, False]


def test_off_a_thin_diagonal_is_outside():
    x = np.random.default_rng(0).random((200, 8))
    x[:, 1] = x[:, 0] + 0.02 * x[:, 1]
    assert region(x)([[0.5, 0.51, *[0.5] * 6], [0.4, 0.6, *[0.5] * 6]]).tolist() == [True, False]


def test_auto_prefers_what_fits(wing):
    x = np.random.default_rng(0).random((100, 2))
    compared = emulax.fit(x, np.sin(6 * x[:, 0]) * x[:, 1]).record
    assert {part.model for part in compared.parts} == {"gp"}
    assert "linear" in [candidate["model"] for candidate in compared.candidates]


@pytest.mark.parametrize(
    ("rows", "families"),
    [
        (50, {"linear", "gp"}),
        (10_000, {"linear", "gp", "mlp"}),
        (10**6, {"linear", "mlp", "sparse-gp"}),
    ],
)
def test_the_plan_follows_the_size(rows, families):
    planned = plan.candidates(
        "auto", AutoSettings(), Shape(rows, 8, 1), plan.default_time_limit(rows)
    )
    assert {candidate.model for candidate in planned} == families


def test_a_time_limit_gives_a_model_and_says_so(caplog):
    x = np.random.default_rng(0).random((400, 2))
    model = emulax.fit(x, x @ [1, -2], time_limit=1e-3)
    assert model.record.stopped_by_time and "time limit" in caplog.text
    assert model.predict([0.5, 0.5]).mean["y"] == pytest.approx(-0.5, abs=0.01)


def test_an_exact_gp_that_cannot_fit_is_refused():
    x = np.random.default_rng(0).random((200_000, 2))
    with pytest.raises(emulax.InputError, match=r"320.0 GB.*--model sparse-gp"):
        emulax.fit(x, x[:, 0], model="gp")
