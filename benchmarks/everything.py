"""Time every family and command as whole processes: cold, warm, and from Python, with peak memory.

Arguments choose among the sizes and the jobs; by default all run, which takes hours. A peer is the
quickest usual way to the same result, and the scripts beside this one compare accuracy.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import simulators
from harness import PEER_PYTHON

SIZES = {"small": 100, "usual": 1000, "large": 10_000}
INPUTS = [f"x{place}" for place in range(7)]

READ = "import pandas as pd; d = pd.read_csv('runs.csv'); x, y = d.iloc[:, :7], d['y']; "
PROCESS = READ + (
    "from sklearn.gaussian_process import GaussianProcessRegressor as G, kernels as k; "
    "G(k.ConstantKernel() * k.Matern([1.0] * 7, nu=2.5) + k.WhiteKernel(), "
    "normalize_y=True).fit(x, y)"
)
PEERS = {
    "linear": READ + "from sklearn.linear_model import BayesianRidge; BayesianRidge().fit(x, y)",
    "gp": PROCESS,
    "mlp": READ + "from sklearn.neural_network import MLPRegressor as M; "
    "[M(hidden_layer_sizes=(64,) * 3, random_state=s).fit(x, (y - y.mean()) / y.std()) "
    "for s in range(5)]",
    "design": "from scipy.stats import qmc; "
    "qmc.LatinHypercube(7, optimization='random-cd').random({rows})",
}


def fit(data, output, model):
    return (
        f"fit {data} --outputs {output} --model {model} -o {model}.emx",
        f"fit('{data}', outputs='{output}', model='{model}').save('{model}.emx')",
    )


JOBS = {
    **{
        name: fit("runs.csv", "y", name)
        for name in ("linear", "gp", "sparse-gp", "nngp", "mlp", "flow")
    },
    **{
        name: fit("rods.npz", "u", name)
        for name in ("fno", "kno", "afno", "deeponet", "unet", "dense-ed")
    },
    "cnn": fit("images.npz", "label", "cnn"),
    "auto": fit("runs.csv", "y", "auto"),
    "predict": (
        "predict auto.emx runs.csv -o p.csv",
        "load('auto.emx').predict('runs.csv').save('p.csv')",
    ),
    "evaluate": ("evaluate auto.emx runs.csv", "load('auto.emx').evaluate('runs.csv')"),
    "inspect": ("inspect auto.emx", "load('auto.emx').describe()"),
    "design": ("design space.toml -n {rows}", "design('space.toml', {rows})"),
    "suggest": ("suggest auto.emx -n 8 --minimize y", "suggest('auto.emx', 8, minimize='y')"),
    "optimize": ("optimize auto.emx", "optimize('auto.emx')"),
    "sensitivity": ("sensitivity auto.emx", "sensitivity('auto.emx')"),
    "propagate": ("propagate auto.emx", "propagate('auto.emx')"),
    "infer": ("infer auto.emx seen.csv --noise 0.01", "infer('auto.emx', 'seen.csv', noise=0.01)"),
    "report": ("report auto.emx -o r.html", "report('auto.emx', 'r.html')"),
    "export": ("export auto.emx -o m.onnx", "export('auto.emx', 'm.onnx')"),
}


def write_inputs(rows):
    def table(name, header, *columns):
        np.savetxt(
            name, np.column_stack(columns), delimiter=",", header=",".join(header), comments=""
        )

    x, y = simulators.runs(simulators.piston, rows, 7, seed=11, noise=0.002)
    table("runs.csv", [*INPUTS, "y"], x, y)
    seen = np.column_stack([np.full((5, 2), 0.4), x[:5, 2:]])
    table("seen.csv", [*INPUTS[2:], "y"], seen[:, 2:], simulators.piston(seen))
    Path("space.toml").write_text("".join(f"{name} = [0, 1]\n" for name in INPUTS))
    f = np.fft.irfft(x[:, :5] - 0.5, 64, norm="forward")
    np.savez("rods.npz", f=f, u=np.cumsum(np.tanh(f), axis=1))
    label = np.arange(rows) % 4
    noise = np.random.default_rng(0).random((rows, 16, 16))
    np.savez("images.npz", image=noise + np.eye(16)[4 * label][:, None], label=label)


def timed(command, cache=""):
    """Seconds and peak MB."""
    start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=os.environ | {"EMULAX_CACHE": cache}, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {shlex.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def run(size, rows, names):
    write_inputs(rows)
    ours = [sys.executable, "-m", "emulax"]
    for name in names:
        command, call = (each.format(rows=rows) for each in JOBS[name])
        if "auto.emx" in command.split()[1] and not Path("auto.emx").exists():
            timed(ours + JOBS["auto"][0].split())
        with tempfile.TemporaryDirectory() as cache:
            (cold, peak), (warm, _) = (timed(ours + command.split(), cache) for _ in range(2))
        python = timed([sys.executable, "-c", f"import emulax; emulax.{call}"])[0]
        line = f"{size:6} {name:12} {cold:7.1f} {warm:7.1f} {python:7.1f} {peak:8.0f}"
        if name in PEERS and (name, size) != ("gp", "large"):  # where the peer needs many GB
            peer = timed([PEER_PYTHON, "-c", PEERS[name].format(rows=rows)])[0]
            ratios[f"{name}, {size}"] = peer / cold
            line += f" {peer:7.1f}"
        print(line, flush=True)


sizes, jobs = ([key for key in known if key in sys.argv] or list(known) for known in (SIZES, JOBS))
ratios = {}
print(f"{'':19} {'cold s':>7} {'warm s':>7} {'Python':>7} {'peak MB':>8} {'peer s':>7}")
for size in sizes:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(size, SIZES[size], jobs)
for key in sorted(ratios, key=ratios.get):
    print(f"peer / emulax, cold: {ratios[key]:5.1f}x  {key}")
