"""ONNX Runtime against Python and scikit-learn; and the time and size of reports.

The exports run among the peers, in a process with neither JAX nor emulax.
"""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import simulators
from harness import measure, serve, timed

INPUTS = 8


def microseconds(call):
    return 1e6 * min(timeit.repeat(call, number=200, repeat=10)) / 200


def emulax_export(folder, model, rows):
    import emulax

    x, y = simulators.runs(simulators.borehole, rows, INPUTS, seed=0)
    new = {
        f"x{i}": column for i, column in enumerate(np.random.default_rng(1).random((INPUTS, 1000)))
    }
    if model in ("fno", "unet", "kno"):
        spectrum = np.random.default_rng(0).normal(size=(rows + 20, 4, 4))
        f = np.fft.irfft2(np.pad(spectrum, ((0, 0), (0, 28), (0, 13))), norm="forward")
        data, new = {"f": f[20:], "y": np.tanh(0.3 * f[20:]) + np.roll(f[20:], 3, 1)}, {"f": f[:20]}
        fitted = emulax.fit(data, outputs="y", model=model, steps=100)
    else:
        fitted = emulax.fit(x, y, model=model)
    fitted.save(f"{folder}/model.emx")
    seconds = timed(lambda: emulax.export(fitted, f"{folder}/model.onnx"))[1]
    np.savez(f"{folder}/expected.npz", **new, **fitted.predict(new).columns(0.9))
    return {"export s": seconds}


def onnx_runtime(folder):
    import onnxruntime

    session, known = (
        onnxruntime.InferenceSession(f"{folder}/model.onnx"),
        dict(np.load(f"{folder}/expected.npz")),
    )
    inputs = {each.name: known.pop(each.name) for each in session.get_inputs()}
    one = {name: each[:1] for name, each in inputs.items()}
    assert "jax" not in sys.modules
    times = {} if "f" in one else {"one row us": microseconds(lambda: session.run(None, one))}
    pairs = zip(session.run(list(known), inputs), known.values(), strict=True)
    gap = max(np.abs(a - b).max() for a, b in pairs) / known["y_mean"].std()
    return {"gap": gap} | times


def scikit_learn():
    """Five networks of three layers of 64, as emulax's. They give no interval or range check."""
    from sklearn.neural_network import MLPRegressor

    x, y = simulators.runs(simulators.borehole, 200, INPUTS, seed=0)
    members = [
        MLPRegressor(hidden_layer_sizes=(64,) * 3, max_iter=3, random_state=seed).fit(x, y)
        for seed in range(5)
    ]
    return {"one row us": microseconds(lambda: np.mean([each.predict(x[:1]) for each in members]))}


def emulax_report(folder):
    command = [
        sys.executable,
        "-m",
        "emulax",
        "report",
        f"{folder}/model.emx",
        "-o",
        f"{folder}/r.html",
    ]
    seconds = timed(lambda: subprocess.run(command, check=True))[1]
    return {"report s": seconds, "MB": Path(folder, "r.html").stat().st_size / 1e6}


serve(emulax_export, onnx_runtime, scikit_learn, emulax_report)
CASES = [
    ("mlp", 2000),
    ("auto", 300),
    ("gp", 3000),
    ("sparse-gp", 1_000_000),
    ("fno", 100),
    ("unet", 100),
]
measure(scikit_learn, repeats=1)
for model, rows in (each for each in CASES if each[0] in (sys.argv[1:] or each)):
    with tempfile.TemporaryDirectory() as folder:
        print(f"{model}, {rows:,} runs")
        measure(emulax_export, folder, model, rows, repeats=1)
        measure(onnx_runtime, folder, repeats=1)
        measure(emulax_report, folder, repeats=1)
