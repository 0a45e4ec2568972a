import json

import numpy as np
import pytest

import emulax
from emulax.studies.tuning import search as searching


def runs(rows, seed=0):
    x = np.random.default_rng(seed).uniform(-1, 1, rows)
    return {"x": x, "y": np.exp(2 * x + 0.1 * np.random.default_rng(seed + 1).normal(size=rows))}


def test_the_best_setting_wins_and_its_test_runs_were_never_fitted(monkeypatch):
    seen, data = [], {name: np.tile(each, 2) for name, each in runs(150).items()}
    data["y"][150:] *= 1.01

    def watched(table, **options):
        seen.append(set(table.columns["x"]))
        return emulax.fit(table, **options)

    monkeypatch.setattr(searching, "fit", watched)
    search = {"transform": ["none", "sqrt", "log"], "diverged": "drop,keep"}
    tuned = emulax.tune(data, outputs="y", model="linear", search=search)
    assert tuned.settings["transform"] == "log" and len(tuned.trials) == 6
    assert "pruned" in {each["state"] for each in tuned.trials}
    assert 2 * len(seen[-1] - set().union(*seen[:-1])) == tuned.test["y"]["rows"] == 60
    assert tuned.surrogate.record.rows == 300


def test_a_search_goes_on_where_it_stopped(command):
    np.savez("runs.npz", **runs(40))
    tune = (
        "tune",
        "runs.npz",
        "--outputs",
        "y",
        "--model",
        "linear",
        "--search",
        "basis=0..9",
        "-o",
        "m",
    )
    first = json.loads(command(*tune, "--trials", 2, "--json")[1])
    _, out, notes = command(*tune, "--trials", 3, "--json")
    assert json.loads(out)["trials"][:2] == first["trials"] and notes.count("Trial") == 1
    status, _, errors = command(*tune, "--seed", 1)
    assert status == 2 and "the seed" in errors


@pytest.mark.parametrize(
    ("search", "message"),
    [({}, "Say which"), ({"width": "1..2"}, "no setting"), ({"basis": "3..1"}, "LOW..HIGH")],
)
def test_a_bad_search_is_named(search, message):
    with pytest.raises(emulax.InputError, match=message):
        emulax.tune(runs(40), outputs="y", model="linear", search=search)


def test_a_counter_stays_unused_in_parts_of_the_table(monkeypatch):
    used = set()

    def watched(table, **options):
        used.update((model := emulax.fit(table, **options)).inputs)
        return model

    monkeypatch.setattr(searching, "fit", watched)
    data = {"k": np.arange(60), **runs(60)}
    emulax.tune(data, outputs="y", model="linear", search={"transform": "none,log"}, trials=1)
    assert used == {"x"}
