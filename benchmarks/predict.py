"""One warm row against scikit-learn's GP; then a million rows, predicted and fitted."""

import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from harness import measure, serve, timed
from simulators import friedman, runs

SAME_GP = {"model": "gp", "kernel": "matern52"}


def microseconds(call):
    call()
    return 1e6 * np.median(timeit.repeat(call, number=200, repeat=15)) / 200


def emulax_row(rows, options):
    import emulax

    x, y = runs(friedman, rows, 8, seed=0, noise=0.1)
    surrogate = emulax.fit(x, y, **options)
    row = dict(zip(surrogate.inputs, x[0].tolist(), strict=True))
    return {
        "array us": microseconds(lambda: surrogate.predict(x[:1]).std),
        "dict us": microseconds(lambda: surrogate.predict(row).std),
        "parts": len(surrogate.record.parts),
    }


def scikit_learn_row(rows):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    x, y = runs(friedman, rows, 8, seed=0, noise=0.1)
    kernel = 1.0 * kernels.Matern(np.ones(8), nu=2.5) + kernels.WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True, optimizer=None).fit(x, y)
    return {"array us": microseconds(lambda: model.predict(x[:1], return_std=True))}


def emulax_write_runs(path, rows):
    from emulax.data.readers import read_table
    from emulax.data.writers import write_table

    x, y = runs(friedman, rows, 9, seed=rows, noise=0.1)
    write_table(read_table({"x": x, "y": y}), Path(path))
    return {}


def emulax_command(*arguments):
    from emulax.cli import run

    status, seconds = timed(lambda: run(list(arguments)))
    assert status == 0
    return {"command s": seconds}


if __name__ == "__main__":
    serve(emulax_row, scikit_learn_row, emulax_write_runs, emulax_command)
    for rows in (300, 1000) if "million" not in sys.argv else ():
        print(f"One row, after fitting {rows} runs")
        ours = [measure(emulax_row, rows, options, repeats=1) for options in (SAME_GP, {})]
        theirs = measure(scikit_learn_row, rows, repeats=1)
        same, default = (theirs["array us"] / each["array us"] for each in ours)
        print(f"  peer / emulax: {same:.2f}x with the same kernel, {default:.2f}x with auto")
    with tempfile.TemporaryDirectory() as folder:
        small, large, model, out = (f"{folder}/{name}" for name in ("s.csv", "l.csv", "m", "o.csv"))
        for rows, path in ((300, small), (1_000_000, large)) if "row" not in sys.argv else ():
            print(f"Write {rows:,} runs of 10 columns, and fit them")
            measure(emulax_write_runs, path, rows, repeats=1)
            measure(
                emulax_command, "fit", path, "--outputs", "y", "-o", f"{model}{rows}", repeats=1
            )
        for rows in (300, 1_000_000) if "row" not in sys.argv else ():
            print(f"Predict a million rows, CSV to CSV, with the model of {rows:,} runs")
            measure(emulax_command, "predict", f"{model}{rows}", large, "-o", out, repeats=1)
