import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import emulax
from emulax.studies.running.ledger import opened
from emulax.studies.running.results import RunFailed, results_in

PYTHON = f"{shlex.quote(sys.executable)} -S"
SOLVER = """
import os, sys, time
x = float(sys.argv[1])
open("pid", "w").write(str(os.getpid()))
print("starting")
if x == 2: sys.exit(3)
if x == 3: time.sleep(60)
print("f =", x * x if x != 4 else "nan")
"""


@pytest.fixture
def solver(command):
    Path("solver.py").write_text(SOLVER)
    Path("design.csv").write_text("x\n1.0\n2.0\n3.0\n4.0\n0.1\n0.1\n")
    return "run", "design.csv", "--command", f"{PYTHON} solver.py {{x}}", "-o", "runs.csv"


def test_failures_are_recorded_and_nothing_is_run_twice(command, solver):
    assert command(*solver, "--jobs", 3, "--timeout", 2)[0] == 0
    runs = pd.read_csv("runs.csv")
    assert runs["f"].fillna(-1).tolist() == pytest.approx([1, -1, -1, -1, 0.01, 0.01])
    causes = "exit status 3", "timed out after 2 s", "no finite result"
    assert runs["status"].tolist() == ["ok", *(f"failed: {each}" for each in causes), "ok", "ok"]
    assert "6 of 6 runs are already" in command(*solver)[2]
    Path("space.toml").write_text("x = [0, 1]")
    assert (
        "holds a solver's results" in command("design", "space.toml", "-n", 3, "-o", "runs.csv")[2]
    )

    Path("solver.py").write_text("print('f: 9')")
    assert command(*solver, "--retry")[0] == 0
    again = pd.read_csv("runs.csv")
    assert again["run"].tolist() == [1, 5, 6, 7, 8, 9] and again["f"].tolist()[3:] == [9] * 3


def test_a_stopped_study_kills_its_solver_and_resumes(command, solver):
    process = subprocess.Popen([sys.executable, "-m", "emulax", *solver], stderr=subprocess.PIPE)
    marker = Path("runs.csv.runs/00003/pid")
    while process.poll() is None and not (
        marker.exists() and marker.read_text() and len(pd.read_csv("runs.csv")) == 2
    ):
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    assert b"Traceback" not in process.communicate(timeout=20)[1] and process.returncode
    assert not psutil.pid_exists(int(marker.read_text()))
    Path("solver.py").write_text("print('f = 7')")
    assert "has changed since the earlier runs" in command(*solver)[2]
    Path("runs.csv.runs/solver.txt").unlink()
    assert command(*solver)[0] == 0
    assert pd.read_csv("runs.csv")["f"].fillna(-1).tolist() == [1, -1, 7, 7, 7, 7]


def test_values_stay_single_arguments_and_templates_keep_their_braces(command):
    Path("case.in.template").write_bytes(b"flow { speed {u:.2f}; } \xb0\r\n")
    Path("solver.py").write_text(
        "import json, sys; json.dump({'words': len(sys.argv), 'u': [1, 2]}, open('out.json', 'w'))"
    )
    design = {"U [m/s]": [1 / 3], "name": ["a b; touch x $(id)"]}
    own = {"templates": "case.in.template", "results": "out.json", "folder": "cases"}
    runs = emulax.run(design, f"{PYTHON} solver.py {{name}}", **own)
    assert runs[["words", "u_0", "u_1"]].to_numpy().tolist() == [[2, 1, 2]]
    assert Path("cases/00001/case.in").read_bytes() == b"flow { speed 0.33; } \xb0\r\n"


@pytest.mark.parametrize(
    ("text", "outputs", "expected"),
    [
        ("step 1\ndrag = 9\ndrag = 1.5D-2 N\nLift: -3", [], {"drag": 0.015, "Lift": -3}),
        ("a=1 b=2 m, c=3", [], {"a": 1, "b": 2, "c": 3}),
        ("started: 12:30:01\nLift: 4\nsteps: 10", ["lift"], {"lift": 4}),
        ('log\n{"a": 1, "b": null}', [], {"a": 1}),
        ("a,b\n1,2\n3,4", [], {"a": 3, "b": 4}),
        ("steps: 10\n0.5 2", ["a", "b"], {"a": 0.5, "b": 2}),
        ("0.25", [], {"y": 0.25}),
        ("a = 1,5", [], None),
        ("cl = 0.5\ncl = ******", ["cl"], None),
        ("cl = 0.5\ncl: diverged", [], None),
        ("a = 1", ["b"], None),
        ("", [], None),
    ],
)
def test_results_are_read_as_solvers_print_them(tmp_path, text, outputs, expected):
    (path := tmp_path / "stdout.txt").write_text(text)
    if expected is None:
        with pytest.raises(RunFailed):
            results_in(path, outputs)
    else:
        assert results_in(path, outputs) == expected


def test_fit_takes_no_result_for_an_input_and_remembers_the_failures():
    runs = emulax.run({"x": np.arange(12.0)}, lambda x: {"y": x, "steps": 1 / x})
    model = emulax.fit(runs, outputs="y", model="linear")
    assert model.inputs == ("x",) and model.record.samples["failed.x"].tolist() == [[0]]


def test_a_function_takes_keywords_or_a_dict():
    design = {"a": [1.0, 0.0], "b": [2.0, 3.0]}
    for function in (lambda a, b: b / a, lambda run: {"y": run["b"] / run["a"]}):
        runs = emulax.run(design, function)
        assert runs["y"][0] == 2 and runs["status"][1].startswith("failed: ZeroDivisionError")


@pytest.mark.parametrize(
    ("solver_command", "status", "message"),
    [
        ("no-such-solver {x}", 2, "'no-such-solver' was not found"),
        (f"{PYTHON} solver.py {{xx}}", 2, "Did you mean 'x'"),
        (f"{PYTHON} solver.py {{x}} > out", 2, "use a script"),
        (f"{PYTHON} -c pass {{x}}", 1, "6 of 6 runs failed"),
    ],
)
def test_a_bad_command_is_named(command, solver, solver_command, status, message):
    found = command(*solver[:3], solver_command, *solver[4:])
    assert found[0] == status and message in found[2]


def test_other_files_and_other_writers_are_left_alone(command, solver):
    with opened(Path("runs.csv"), ["x"]):
        assert "Another process" in command(*solver)[2]
    Path("runs.csv").write_text("x,mine\n1,2\n")
    assert command(*solver)[0] == 2 and Path("runs.csv").read_text() == "x,mine\n1,2\n"
