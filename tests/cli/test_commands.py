import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import emulax

FIT = "fit", "runs.csv", "--outputs", "lift,drag", "--model", "linear"


@pytest.fixture
def command(command, wing, wing_model):
    wing(40).to_csv("runs.csv", index=False)
    wing_model.save("wing.emx")
    return command


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_fit_prints_roles_and_verdicts_and_makes_folders(command):
    status, out, err = command(*FIT, "--set", "transform=none", "--seed", 3, "-o", "a/b/m.emx")
    model = emulax.load("a/b/m.emx")
    assert (status, model.record.seed, model.record.settings["transform"]) == (0, 3, "none")
    assert out.splitlines() == [f"{name}: {verdict}" for name, verdict in model.verdict.items()]
    assert "Inputs: mach, alpha, flap (category)\nOutputs: lift, drag" in err


def test_predicted_floats_read_back_exactly(command, wing, wing_model):
    new = wing(30, seed=1)
    new.loc[0, "mach"], new.loc[1, "alpha"] = 5, None
    new.to_csv("new.csv", index=False)
    expected = wing_model.predict(new).to_frame(0.8)
    status, out, err = command("predict", "wing.emx", "new.csv", "--level", 0.8)
    pd.testing.assert_frame_equal(read(out), expected, check_exact=True)
    assert status == 0 and "1 of 30 rows lack an input" in err
    assert f"{29 - expected['in_range'].sum()} of 30 rows are outside" in err
    assert not expected["in_range"][0]
    assert command("predict", "wing.emx", "new.csv", "--level", 0.8, "-o", "p.parquet")[:2] == (
        0,
        "",
    )
    pd.testing.assert_frame_equal(pd.read_parquet("p.parquet"), expected, check_exact=True)


def test_standard_input_and_several_files(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"flap;alpha;mach\nup;1,5;0,5\n")))
    assert read(command("predict", "wing.emx", "-")[1])["alpha"].tolist() == [1.5]
    Path("more.csv").write_text("drag,lift,flap,alpha,mach\n0.08,0.1,up,1,0.5\n")
    command(*FIT, "more.csv", "-o", "m.emx")
    assert emulax.load("m.emx").record.rows == 41


def test_text_stays_text(command):
    Path("new.csv").write_text("mach,alpha,flap,=note,id\n0.5,1,up,=1+1,007\n0.5,1,up,-x,010\n")
    table = pd.read_csv(io.StringIO(command("predict", "wing.emx", "new.csv")[1]), dtype=str)
    assert_array_equal(table[["'=note", "id"]], [["'=1+1", "007"], ["-x", "010"]])
    Path("odd.csv").write_text("a\x1b[2J,y\n1.5,2\n2,3\n3,5\n")
    assert "\x1b" not in "".join(
        command("fit", "odd.csv", "--outputs", "y", "--model", "linear", "-o", "m")[1:]
    )


def test_evaluate_and_inspect(command, wing_model):
    scores = json.loads(command("evaluate", "wing.emx", "runs.csv", "--json")[1])
    assert scores == {"outputs": wing_model.evaluate("runs.csv")}
    assert "coverage" in command("evaluate", "wing.emx", "runs.csv")[1]
    facts = json.loads(command("inspect", "wing.emx", "--json")[1])
    assert facts["validation"] == wing_model.validation
    assert facts["parameters"]["parts.0.x"] == [1, 96, 3]
    text = command("inspect", "wing.emx")[1]
    assert "kernel=matern52" in text and "(1, 96, 3)" in text and "down, up" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fit", "runs.csv", "--outputs", "lfit", "-o", "m"), "Did you mean 'lift'"),
        (("fit", "runs.csv", "-o", "m"), "Name the columns to predict"),
        (("fit", "runs.csv", "--outputs", "flap", "--set", "augment=shift", "-o", "m"), "images"),
        (("fit", "empty.csv", "--outputs", "y", "-o", "m"), "empty"),
        (("fit", "absent.csv", "--outputs", "y", "-o", "m"), "absent.csv"),
        ((*FIT, "-o", "./runs.csv"), "one of the input files"),
        ((*FIT, "-o", "runs.csv/m.emx"), "Cannot write"),
        ((*FIT, "-o", "."), "is a folder"),
        ((*FIT, "--members", 3, "-o", "m"), "no setting 'members'"),
        ((*FIT, "--set", "seed=1", "-o", "m"), "no setting 'seed'"),
        ((*FIT, "--set", "basis", "-o", "m"), "key=value"),
        ((*FIT, "--set", "transform=log", "-o", "m"), "positive outputs, unlike 'lift'"),
        ((*FIT, "--time-limit", 0, "-o", "m"), "positive number of seconds"),
        ((*FIT, "--model", "gpp", "-o", "m"), "Did you mean 'gp'"),
        (("predict", "runs.csv", "runs.csv"), "not an emulax model"),
        (("predict", "absent.emx", "runs.csv"), "no model file"),
        (("predict", "wing.emx", "runs.csv", "-o", "runs.csv"), "one of the input files"),
        (("predict", "wing.emx", "runs.csv", "-o", "p.xlsx"), "Use .csv"),
        (("demo", "."), "would overwrite"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(command, arguments, message):
    Path("empty.csv").touch()
    before = {name: name.read_bytes() for name in Path().iterdir()}
    status, out, err = command(*arguments)
    assert (status, out) == (2, "") and message in err
    assert {name: name.read_bytes() for name in Path().iterdir()} == before


def test_an_unwritable_place_is_found_before_training(command, monkeypatch):
    monkeypatch.setattr(emulax, "fit", lambda *_, **__: pytest.fail("trained"), raising=False)
    assert command(*FIT, "-o", "runs.csv/m.emx")[0] == 2


def test_a_failed_or_interrupted_fit_keeps_the_old_model(command, monkeypatch):
    old = Path("wing.emx").read_bytes()
    status, _, err = command(*FIT, "--model", "mlp", "--set", "learning_rate=1e9", "-o", "wing.emx")
    assert status == 1 and "at step" in err

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("emulax.models.linear._ridge", interrupt)
    assert command(*FIT, "-o", "wing.emx")[0] == 130
    assert Path("wing.emx").read_bytes() == old


def python(script):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout


def test_help_does_not_import_jax():
    out = python(
        "import sys; from emulax.cli import run\n"
        "run(['--help']); run(['fit', '--help']); print('jax' in sys.modules)"
    )
    assert out.endswith("False\n") and "learning_rate=0.02" in out


def test_importing_and_fitting_change_no_global_state():
    python(
        "import os, jax, numpy as np, scipy.linalg, threadpoolctl\n"
        "def state(): return (dict(os.environ), jax.config.values.copy(), np.geterr(),"
        " np.random.get_state()[1].tolist(), threadpoolctl.threadpool_info())\n"
        "before = state()\n"
        "import emulax\n"
        "emulax.fit(np.arange(9.), np.arange(9.) ** 2, model='gp', kernel='rbf').predict([1.])\n"
        "assert state() == before"
    )
