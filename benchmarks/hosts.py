"""`scaling`: two cores, in one process and in two, against one. `kills`: a fit killed 20 times."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from simulators import friedman, runs


def command(folder, out, steps, *more):
    fit = "-m", "emulax", "fit", f"{folder}/runs.npz", "--outputs", "y", "--model", "mlp"
    sizes = (
        "--members",
        4,
        "--set",
        f"steps={steps}",
        "--set",
        "patience=9999",
        "--set",
        "width=128",
    )
    return [sys.executable, *map(str, (*fit, *sizes, "-o", f"{folder}/{out}", *more))]


def scaling(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        shared = "--coordinator", f"127.0.0.1:{probe.getsockname()[1]}", "--processes", 2
    two = {str(place): (*shared, "--process-id", place) for place in range(2)}
    ways, seconds = {"one core": {"0": ()}, "two cores": {"0,1": ()}, "two processes": two}, []
    for name, places in ways.items():
        start, log = time.perf_counter(), Path(folder, f"{name}.jsonl")
        jobs = [
            subprocess.Popen(
                ["taskset", "-c", cores, *command(folder, "m", 16_000, "--log", log, *place)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for cores, place in places.items()
        ]
        assert [job.wait() for job in jobs] == [0] * len(jobs)
        checks = [json.loads(line)["seconds"] for line in log.read_text().splitlines()[1:-1]]
        seconds.append(np.array([time.perf_counter() - start, np.ptp(checks)]))
        figures = np.column_stack([seconds[-1], seconds[0] / seconds[-1]]).ravel()
        print(name, "command {:.1f} s, {:.2f}x; training {:.1f} s, {:.2f}x".format(*figures))


def kills(folder):
    from emulax.storage import arrays

    kept, rng, during = Path(folder, "m.checkpoints"), np.random.default_rng(0), 0
    again = command(folder, "m", 3000, "--resume", "--checkpoint-seconds", 0)

    def newest():
        """Each training's last step. Reading checks every file's checksum."""
        steps = {}
        for path in sorted(kept.glob("*.checkpoint")):
            steps[path.name.split("-")[0]] = arrays.read(path)[0]["progress"]["done"]
        return steps

    for turn in range(20):
        before, names, drafts = newest(), set(kept.glob("*.checkpoint")), set(kept.glob(".*.part"))
        job = subprocess.Popen(again, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while set(kept.glob("*.checkpoint")) <= names:
            assert job.poll() is None
            time.sleep(0.005)
        if turn % 2:
            time.sleep(rng.uniform(0, 0.3))
        while turn % 2 == 0 and set(kept.glob(".*.part")) <= drafts:  # until a write has begun
            pass
        job.kill()
        job.wait()
        during += bool(set(kept.glob(".*.part")) - drafts)
        assert sum(newest().values()) > sum(before.values())
    for last in (again, command(folder, "whole", 3000)):
        subprocess.run(last, check=True, capture_output=True)
    same = Path(folder, "m").read_bytes() == Path(folder, "whole").read_bytes()
    print(f"20 kills, {during} during a write. The model file equals an unbroken fit's: {same}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        x, y = runs(friedman, 8000, 8, seed=0, noise=0.3)
        np.savez(f"{scratch}/runs.npz", **{f"x{i}": each for i, each in enumerate(x.T)}, y=y)
        os.environ["EMULAX_CACHE"] = f"{scratch}/cache" if sys.argv[1] == "kills" else ""
        {"scaling": scaling, "kills": kills}[sys.argv[1]](scratch)
