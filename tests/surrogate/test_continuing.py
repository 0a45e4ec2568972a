import numpy as np
import pandas as pd
import pytest

import emulax


def test_new_runs_join_the_old_ones_once(wing, wing_model, command):
    wing_model.save("old.emx")
    pd.concat([wing(80)[:10], wing(40, seed=1)]).to_csv("more.csv", index=False)
    assert command("fit", "more.csv", "--from", "old.emx", "-o", "new.emx")[0] == 0
    new, test = emulax.load("new.emx"), wing(200, seed=2)
    assert new.record.rows == 120 and new.schema == wing_model.schema
    assert new.evaluate(test)["lift"]["rmse"] < wing_model.evaluate(test)["lift"]["rmse"]
    wider = emulax.fit(wing(9, seed=3).assign(flap="half"), start=wing_model, model="linear")
    assert wider.schema.inputs[2].labels == ("down", "half", "up")
    with pytest.raises(emulax.InputError, match="keep their roles"):
        emulax.fit("more.csv", start=wing_model, outputs="lift")


def test_failed_runs_are_kept_until_they_work():
    x = np.arange(30.0)
    old = emulax.fit({"x": x, "y": np.where(x < 27, x, np.nan)}, outputs="y", model="linear")
    new = emulax.fit({"x": [0.5, 27.0], "y": [0.5, 27.0]}, start=old)
    assert new.record.samples["failed.x"].ravel().tolist() == [28, 29] and new.record.rows == 29


def test_networks_start_from_the_old_weights_but_are_not_scored_with_them():
    x = np.linspace(-1, 1, 100)
    sizes = {"model": "mlp", "members": 2, "width": 16, "depth": 2, "steps": 600}
    old = emulax.fit({"x": x, "y": np.sin(3 * x)}, outputs="y", **sizes)
    new = emulax.fit(
        {"x": x[::9] + 0.01, "y": np.sin(3 * x[::9] + 0.03)}, start=old, steps=1, learning_rate=1e-9
    )
    assert np.abs(new.predict({"x": x}).mean["y"] - np.sin(3 * x)).mean() < 0.08
    assert new.validation["y"]["rmse"] > 0.5


def waves(seed):
    f = np.random.default_rng(seed).normal(size=(60, 1)) * np.sin(np.arange(8))
    return {"f": f, "u": 2 * f}


def bars(seed):
    label = np.arange(60) % 2
    image = np.random.default_rng(seed).random((60, 4, 4)) + np.eye(4)[label][:, None]
    return {"image": image, "label": label}


@pytest.mark.parametrize(
    ("make", "settings", "learned"),
    [
        (waves, {"model": "deeponet", "learning_rate": 0.03}, lambda own: own["relative_l2"] < 0.3),
        (bars, {"model": "cnn", "members": 1}, lambda own: own["accuracy"] == 1),
    ],
)
def test_fields_and_images_go_on_from_their_weights(make, settings, learned):
    first, output = make(0), list(make(0))[1]
    old = emulax.fit(first, outputs=output, width=8, depth=1, steps=100, **settings)
    both = {name: np.concatenate([first[name], make(1)[name][:20]]) for name in first}
    new = emulax.fit(both, start=old, learning_rate=1e-9)
    assert learned(new.validation[output]) and new.validation[output]["rows"] == 4
    for name, array in old.parameters().items():
        np.testing.assert_allclose(new.parameters()[name], array, atol=1e-5)
    with pytest.raises(emulax.InputError, match="5 new runs"):
        emulax.fit(both, start=new)
    with pytest.raises(emulax.InputError, match="can change"):
        emulax.fit(both, start=old, width=4)


def test_noise_far_from_the_runs_is_no_more_than_among_them():
    x = np.linspace(0, 1, 200)
    y = np.exp(4 * x) * np.random.default_rng(0).normal(size=200)
    model = emulax.fit(x, y, model="mlp", members=2, width=16, depth=2, steps=600)
    far, among = (model.predict(each).noise_std["y"].max() for each in ([5.0, 50.0], x))
    assert far < 3 * among
