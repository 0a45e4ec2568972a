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


def test_networks_start_from_the_old_weights_but_are_not_scored_with_them():
    x = np.linspace(-1, 1, 100)
    sizes = {"model": "mlp", "members": 2, "width": 16, "depth": 2, "steps": 600}
    old = emulax.fit({"x": x, "y": np.sin(3 * x)}, outputs="y", **sizes)
    new = emulax.fit(
        {"x": x[::9] + 0.01, "y": np.sin(3 * x[::9] + 0.03)}, start=old, steps=1, learning_rate=1e-9
    )
    assert np.abs(new.predict({"x": x}).mean["y"] - np.sin(3 * x)).mean() < 0.08
    assert new.validation["y"]["rmse"] > 0.5
