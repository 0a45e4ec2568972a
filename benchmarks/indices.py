"""Sobol indices from 300 runs, against their closed forms: the largest error, first and total.

Both give intervals and pairwise indices. From its default length, the peer finds only noise in
Ishigami, so it starts from a shorter one.
"""

import numpy as np
import simulators
from harness import measure, serve, timed


def closed_form(name):
    if name == "ishigami":
        first = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
        pair = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
        return np.array([first, first + pair * np.array([1, 0, 1])]) / (first.sum() + pair)
    first = 1 / (3 * (1 + simulators.G_WEIGHTS) ** 2)
    whole = np.prod(1 + first)
    return np.array([first, first * whole / (1 + first)]) / (whole - 1)


def runs(name, seed):
    from scipy.stats import qmc

    x = qmc.LatinHypercube(closed_form(name).shape[1], seed=seed).random(300)
    return x, getattr(simulators, name)(x)


def figures(name, found, ends, fit, study):
    truth = closed_form(name)
    covered = np.mean((ends[0] - 1e-4 <= truth) & (truth <= ends[1] + 1e-4))
    return {
        "error": np.abs(found - truth).max(),
        "covered": covered,
        "fit s": fit,
        "study s": study,
    }


def emulax_indices(name, seed, settings):
    import emulax

    x, y = runs(name, seed)
    fitting, sensitivity = emulax.fit, emulax.sensitivity
    model, fit = timed(lambda: fitting(x, y, **settings))
    found, study = timed(lambda: sensitivity(model, space=dict.fromkeys(model.inputs, (0, 1))))
    own = found["outputs"]["y"]
    values, ends = (
        [list(each[k].values()) for k in ("first", "total")] for each in (own, own["intervals"])
    )
    return figures(name, np.array(values), np.moveaxis(ends, 2, 0), fit, study)


def salib(name, seed, count):
    from SALib.analyze.sobol import analyze
    from SALib.sample.sobol import sample
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    x, y = runs(name, seed)
    size = x.shape[1]
    kernel = kernels.ConstantKernel() * kernels.Matern(
        np.full(size, 0.3), nu=2.5
    ) + kernels.WhiteKernel(1e-3)
    model, fit = timed(lambda: GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y))
    problem = {"num_vars": size, "names": list(map(str, range(size))), "bounds": [[0, 1]] * size}
    found, study = timed(
        lambda: analyze(
            problem, model.predict(sample(problem, count, seed=seed)), conf_level=0.9, seed=seed
        )
    )
    values, half = (np.array([found[f"S{k}{end}"] for k in "1T"]) for end in ("", "_conf"))
    return figures(name, values, (values - half, values + half), fit, study)


serve(emulax_indices, salib)
for name in ("ishigami", "g_function"):
    for seed in range(3):
        print(name, "seed", seed)
        for settings in ({}, {"model": "gp", "kernel": "matern52"}):
            measure(emulax_indices, name, seed, settings, repeats=1)
        for count in (1024, 4096):
            measure(salib, name, seed, count, repeats=1)
