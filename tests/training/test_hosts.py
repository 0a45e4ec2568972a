import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import training_job
from numpy.testing import assert_allclose, assert_array_equal
from training_job import trained

import emulax
from emulax.storage import arrays
from emulax.training import Checkpoints


def started(out, **how):
    return subprocess.Popen([sys.executable, training_job.__file__, out, json.dumps(how)])


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def wait_for(folder, process):
    while not list(Path(folder).glob("*.checkpoint")):
        assert process.poll() is None
        time.sleep(0.02)


def test_two_processes_give_the_result_of_one_and_each_reads_half(tmp_path):
    address, outs = free_address(), [tmp_path / f"{place}.npz" for place in range(2)]
    runs = [{"members": 3}, {"members": 2}]
    jobs = [  # only the second is late, and both must stop at the same step
        started(out, join=[address, 2, i], runs=[*runs, {"steps": 10**6, "limit": (100, 1)[i]}])
        for i, out in enumerate(outs)
    ]
    alone = [trained(**each) for each in runs]
    assert [job.wait(120) for job in jobs] == [0, 0]
    first, second = map(np.load, outs)
    for found in (first, second):
        for place, expected in enumerate(alone):
            assert_allclose(found[f"weights{place}"], expected["weights"], atol=2e-5)
            assert found[f"read{place}"] < 0.55 * expected["read"]
        assert len(found["addresses"]) and all(a.endswith("127.0.0.1") for a in found["addresses"])
    assert first["step2"] == second["step2"] < 10**6


def test_a_killed_training_resumes_on_four_devices_and_those_give_the_result_of_one(tmp_path):
    folder, out = str(tmp_path / "kept"), tmp_path / "out.npz"
    job = started(out, runs=[{"folder": folder, "pause": 0.3}])
    wait_for(folder, job)
    job.kill()
    job = started(out, devices=4, runs=[{"folder": folder}, {"members": 2}, {"members": 4}])
    alone = [trained(members) for members in (3, 2, 4)]
    assert job.wait(120) == 0
    for place, expected in enumerate(alone):
        assert_allclose(np.load(out)[f"weights{place}"], expected["weights"], atol=2e-5)


INVERSE = """
unknowns = "u"
equations = "u_xx = -k u"
conditions = ["u = 0 | x = 0", "u_x = 2 | x = 0"]
domain = { x = [0, 1] }
estimate = { k = 1 }
"""


def test_a_slurm_step_of_two_with_two_devices_each_solves_as_one_does(command):
    Path("p.toml").write_text(INVERSE)
    x = np.linspace(0.1, 1, 9)
    np.savez("seen.npz", x=x, u=np.sin(2 * x) + 0.01 * np.cos(40 * x))
    solve = ["solve", "p.toml", "--data", "seen.npz", "--set", "width=6", "--set", "depth=1"]
    solve += ["--set", "tolerance=1e-3", "--log", "log.jsonl"]
    step = {"JOB_ID": os.getpid(), "STEP_NODELIST": "localhost", "STEP_NUM_NODES": 1, "NTASKS": 2}
    jobs = [
        subprocess.Popen(
            [sys.executable, "-m", "emulax", *solve, "-o", "two", "--slurm"],
            env=os.environ
            | {"EMULAX_CACHE": "", "JAX_NUM_CPU_DEVICES": "2"}
            | {f"SLURM_{k}": str(v) for k, v in (step | {"PROCID": i, "LOCALID": i}).items()},
        )
        for i in range(2)
    ]
    assert [job.wait(120) for job in jobs] == [0, 0] and command(*solve, "-o", "one")[0] == 0
    one, two = (emulax.load(name).estimates["k"] for name in ("one", "two"))
    assert two == pytest.approx(one, rel=1e-5) and one["value"] == pytest.approx(4, rel=0.02)
    events = [json.loads(line)["event"] for line in Path("log.jsonl").read_text().splitlines()]
    assert events[: len(events) // 2] == events[len(events) // 2 :] and "check" in events
    assert "no Slurm job step" in command(*solve, "-o", "one", "--slurm")[2]


def crashing_at(step):
    def callback(check, model):
        if check.step == step:
            raise KeyboardInterrupt

    return [callback]


def test_resuming_is_exact_after_a_crash_a_full_disk_or_damage(tmp_path, monkeypatch):
    def kept():
        return Checkpoints(tmp_path, seconds=0, resume=True)

    whole = trained()
    with pytest.raises(KeyboardInterrupt):
        trained(checkpoints=kept(), callbacks=crashing_at(60))
    files = sorted(tmp_path.iterdir())
    assert [arrays.read(path)[0]["progress"]["done"] for path in files] == [30, 40, 50]

    def full(_):
        raise OSError(28, os.strerror(28))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(emulax.InputError, match="No space left"):
            trained(checkpoints=kept())
    assert sorted(tmp_path.iterdir()) == files
    files[-1].write_bytes(files[-1].read_bytes()[:-9])
    resumed = trained(checkpoints=kept())
    assert_array_equal(resumed["weights"], whole["weights"])
    assert resumed["read"] - 13 == 0.6 * (whole["read"] - 13)


def test_when_a_host_dies_the_other_says_so_and_the_fit_resumes(command):
    x = np.random.default_rng(0).random((6000, 2))
    np.savez("runs.npz", a=x[:, 0], y=np.sin(3 * x[:, 0]) + 0.1 * x[:, 1])
    sizes = ["steps=4000", "width=4", "depth=1", "batch_size=8", "patience=99", "transform=none"]
    fit = ["fit", "runs.npz", "--outputs", "y", "--model", "mlp", "--members", "2"]
    fit += [word for each in sizes for word in ("--set", each)]
    place = ["--checkpoint-seconds", "0", "--coordinator", free_address(), "--processes", "2"]
    first, second = (
        subprocess.Popen(
            [sys.executable, "-m", "emulax", *fit, "-o", "m", *place, "--process-id", str(i)],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"EMULAX_CACHE": ""},
        )
        for i in range(2)
    )
    wait_for("m.checkpoints", first)
    second.send_signal(signal.SIGKILL)
    errors = first.communicate(timeout=30)[1]
    assert first.returncode == 1 and "Another process has stopped" in errors
    assert "Traceback" not in errors and "Inputs" not in second.stderr.read()

    assert "Go on with --resume" in command(*fit, "-o", "m")[2]
    assert "seed was 0 and is 1" in command(*fit, "-o", "m", "--resume", "--seed", 1)[2]
    original = Path("runs.npz").read_bytes()
    np.savez("runs.npz", a=x[:, 0], y=x[:, 1])
    assert "the data has changed" in command(*fit, "-o", "m", "--resume")[2]
    Path("runs.npz").write_bytes(original)
    assert command(*fit, "-o", "m", "--resume", "--log", "log.jsonl")[0] == 0
    assert command(*fit, "-o", "whole")[0] == 0 and not Path("m.checkpoints").exists()
    resumed, whole = (
        emulax.load(name).predict({"a": x[:5, 0]}).mean["y"] for name in ("m", "whole")
    )
    assert_allclose(resumed, whole, atol=1e-3)
    lines = list(map(json.loads, Path("log.jsonl").read_text().splitlines()))
    assert [lines[i]["event"] for i in (0, 1, -1)] == ["start", "check", "end"] and lines[1][
        "step"
    ] > 50
