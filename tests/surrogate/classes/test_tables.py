import json

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import metrics

import emulax

LABELS = np.array(["laminar", "mixed", "turbulent"])


def truth(x):
    return softmax(np.column_stack([-3 * x["a"], 1 - 2 * x["b"] ** 2, 3 * x["a"]]), axis=1)


def runs(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(-1, 1, (rows, 2)), columns=["a", "b"])
    drawn = (rng.random((rows, 1)) > truth(x).cumsum(axis=1)).sum(axis=1)
    return x.assign(regime=LABELS[drawn], drag=x.a + x.b**2)


@pytest.fixture(scope="module")
def model(quick_fit):
    return quick_fit(runs(400), outputs="regime,drag")


def test_probabilities_are_near_the_true_ones_and_scores_match_scikit_learn(model):
    new = runs(3000, 1)
    predicted, scores = model.predict(new), model.evaluate(new)["regime"]
    chances = np.column_stack([predicted.probabilities["regime"][each] for each in LABELS])
    assert np.abs(chances - truth(new)).mean() < 0.05 and scores["calibration_error"] < 0.05
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(new.regime, chances))
    assert scores["accuracy"] == metrics.accuracy_score(new.regime, predicted.classes["regime"])
    assert_array_equal(
        scores["confusion"], metrics.confusion_matrix(new.regime, predicted.classes["regime"])
    )
    assert model.validation["regime"]["log_loss"] == pytest.approx(scores["log_loss"], abs=0.08)
    parts = predicted.model_std["drag"], predicted.noise_std["drag"]
    assert_allclose(np.hypot(*parts), predicted.std["drag"])
    drawn = model.predict(new[:3]).sample(4000)["regime"]
    assert_allclose((drawn[..., None] == LABELS).mean(axis=0), chances[:3], atol=0.03)
    slope = jax.grad(lambda a: model.as_function()({"a": a, "b": 0.0})["regime"][2])(0.0)
    assert slope == pytest.approx(3 / (2 + np.e), rel=0.35)


def test_numbers_and_classes_share_one_file_and_one_table(model, command):
    model.save("m.emx")
    new = runs(5, 1)
    new.loc[2, "a"] = np.nan
    new.to_csv("new.csv", index=False)
    assert command("predict", "m.emx", "new.csv", "-o", "out.csv")[0] == 0
    table = pd.read_csv("out.csv")
    added = [f"drag_{each}" for each in ("mean", "std", "lower", "upper")] + ["regime_class"]
    assert list(table)[4:] == [*added, *(f"regime_prob_{each}" for each in LABELS), "in_range"]
    assert table.iloc[2, 4:-1].isna().all() and table.dropna().shape[0] == 4
    assert_allclose(table.regime_prob_mixed, model.predict(new).probabilities["regime"]["mixed"])
    assert (
        json.loads(command("evaluate", "m.emx", "new.csv", "--json")[1])["outputs"]["regime"][
            "rows"
        ]
        == 4
    )
    assert "against predicted" in command("inspect", "m.emx")[1]


def test_labels_without_a_cause_are_not_trusted():
    data = runs(200).assign(regime=np.random.default_rng(5).choice(["pass", "fail"], 200))
    assert emulax.fit(data, outputs="regime", model="linear").verdict["regime"].trust == "none"


def test_a_class_with_one_example_works_and_is_named(quick_fit):
    data = runs(60).assign(regime=lambda x: np.where(x.a > 0, "Up", "down"))
    data.loc[0, "regime"], data.loc[np.flatnonzero(data.a > 0)[1], "regime"] = "odd", "UP"
    model = quick_fit(data, outputs="regime", ignore="drag")
    assert model.validation["regime"]["labels"] == ["down", "odd", "Up"]
    assert "'odd'" in model.verdict["regime"].text
    assert model.predict({"a": [-0.7, 0.7], "b": [0, 0]}).classes["regime"].tolist() == [
        "down",
        "Up",
    ]


def test_a_status_can_be_predicted_and_still_marks_the_failed_runs():
    data = runs(80).assign(status=lambda x: np.where(x.a > 0.4, "diverged", "ok"), regime=0)
    data.loc[data.a > 0.4, "drag"] = 0.0
    model = emulax.fit(data, outputs="drag,status", ignore="regime", model="linear")
    for scores in (model.validation, model.evaluate(data)):
        assert (scores["drag"]["rows"], scores["status"]["rows"]) == ((data.a <= 0.4).sum(), 80)


@pytest.mark.parametrize(
    ("name", "values", "options", "labels"),
    [
        ("y", [True, False], {}, 2),
        ("y", [10, 2, 1], {}, 0),
        ("y", [10, 2, 1], {"categorical": "y"}, 3),
        ("label", [10, 2, 1], {}, 3),
        ("label", [0.5, 2, 1], {}, 0),
        ("y", [0.5, "nofit", "nofit"], {}, 0),
    ],
)
def test_what_counts_as_a_class(name, values, options, labels):
    data = {"a": np.linspace(0, 1, 30), name: values * (30 // len(values))}
    model = emulax.fit(data, outputs=name, model="linear", **options)
    assert len(model.schema.outputs[0].labels) == labels


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["Y", "yes", "no"] * 10, "two ways"),
        (["same"] * 30, "from 2 to 256 classes"),
        ([f"{i}.5 kN" for i in range(30)], "not a number"),
    ],
)
def test_text_that_is_no_class_is_refused(values, message):
    with pytest.raises(emulax.InputError, match=message):
        emulax.fit({"a": np.linspace(0, 1, 30), "y": values}, outputs="y")
