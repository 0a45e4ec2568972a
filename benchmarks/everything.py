"""Time every family and command as whole processes: cold, warm, and from Python, with peak memory.

Arguments choose among the sizes, the ways and the jobs; by default all run, which takes an hour. A
peer is the quickest usual way to a model of the same kind. The scripts beside this one compare
accuracy, and have the peers of the other families.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import simulators
from harness import PEER_PYTHON

SIZES = {"small": 100, "usual": 1000, "large": 10_000}
WAYS = "cold", "warm", "python"
INPUTS = [f"x{place}" for place in range(7)]
PLATE = """
unknowns = "u"
equations = "u_xx + 2 u_yy = exp(x y)"
conditions = "u = x y | boundary"
domain = { x = [0, 1], y = [0, 2] }
"""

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


def fit(data, output, model, steps=None):
    option, keyword = (f"--set steps={steps}", f", steps={steps}") if steps else ("", "")
    return (
        f"fit {data} --outputs {output} --model {model} {option} -o {model}.emx",
        f"fit('{data}', outputs='{output}', model='{model}'{keyword}).save('{model}.emx')",
    )


JOBS = {
    **{
        name: fit("runs.csv", "y", name)
        for name in ("linear", "gp", "sparse-gp", "nngp", "mlp", "flow")
    },
    **{
        name: fit("rods.npz", "u", name, steps=100)  # or it would fill its two minutes
        for name in ("fno", "kno", "afno", "deeponet", "unet", "dense-ed")
    },
    "cnn": fit("images.npz", "label", "cnn"),
    "auto": fit("runs.csv", "y", "auto"),
    "tune": (
        "tune runs.csv --outputs y --model linear --search transform=none,log -o tuned.emx",
        "tune('runs.csv', outputs='y', model='linear', search=dict(transform='none,log'))",
    ),
    "solve": (
        "solve plate.toml --set tolerance=1e-4 --set points={points} -o plate.emx",
        "solve('plate.toml', tolerance=1e-4, points={points})",
    ),
    "run": (
        "run plan.csv --command 'echo y={{x0}}' -o made.csv",
        "run('plan.csv', 'echo y={{x0}}', out='made.csv')",
    ),
    "loop": (
        "loop space.toml --command 'echo y={{x0}}' --minimize y --budget {runs} "
        "--runs made.csv -o loop.emx",
        "loop('space.toml', 'echo y={{x0}}', minimize='y', budget={runs})",
    ),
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
    table("plan.csv", INPUTS, x[: rows // 10])
    Path("plate.toml").write_text(PLATE)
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
    for progress in ("made.csv", "tuned.emx.study"):
        Path(progress).unlink(missing_ok=True)
    for folder in Path().glob("*.runs"):
        shutil.rmtree(folder)
    start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=os.environ | {"EMULAX_CACHE": cache}, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {shlex.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measured(name, rows, ways):
    """Seconds by way, and the peak MB."""
    counts = {"rows": rows, "points": max(2 * rows, 700), "runs": 2 * int(rows**0.5)}
    command, call = (each.format(**counts) for each in JOBS[name])
    ours, words = [sys.executable, "-m", "emulax"], shlex.split(command)
    if words[1] == "auto.emx" and not Path("auto.emx").exists():
        timed(ours + JOBS["auto"][0].split())
    with tempfile.TemporaryDirectory() as cache:
        cold, peak = timed(ours + words, cache)
        found = {"cold": cold, "warm": "warm" in ways and timed(ours + words, cache)[0]}
    script = f"import emulax; emulax.{call}"
    found["python"] = "python" in ways and timed([sys.executable, "-c", script])[0]
    if name in PEERS and (name, rows) != ("gp", SIZES["large"]):  # where the peer needs many GB
        found["peer"] = timed([PEER_PYTHON, "-c", PEERS[name].format(rows=rows)])[0]
    return found, peak


sizes, ways, jobs = (
    [key for key in known if key in sys.argv] or list(known) for known in (SIZES, WAYS, JOBS)
)
ratios, columns = {}, (*WAYS, "peer")
print(f"{'':18}", *(f"{each + ' s':>8}" for each in columns), " peak MB")
for size in sizes:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs(SIZES[size])
        for name in jobs:
            seconds, peak = measured(name, SIZES[size], ways)
            cells = (f"{seconds[each]:8.1f}" if seconds.get(each) else " " * 8 for each in columns)
            print(f"{size:6}{name:12}", *cells, f"{peak:8.0f}", flush=True)
            if "peer" in seconds:
                ratios[f"{name}, {size}"] = seconds["peer"] / seconds["cold"]
for key in sorted(ratios, key=ratios.get):
    print(f"peer / emulax, cold: {ratios[key]:5.1f}x  {key}")
