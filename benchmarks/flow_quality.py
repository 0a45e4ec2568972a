"""Flows as surrogates: the two-moons posterior, and a funnel against a bijection on a manifold.

Arguments: `manifold`, or the folder of the two-moons references (Lueckmann and others 2021).
"""

import sys
from pathlib import Path

import numpy as np
from harness import measure, serve, timed


def two_moons(count, rng):
    theta, angle = rng.uniform(-1, 1, (count, 2)), rng.uniform(-np.pi / 2, np.pi / 2, count)
    radius, (a, b) = rng.normal(0.1, 0.01, count), theta.T
    first = radius * np.cos(angle) + 0.25 - np.abs(a + b) / 2**0.5
    return np.column_stack([first, radius * np.sin(angle) + (b - a) / 2**0.5]), theta


def two_sample_accuracy(reference, drawn):
    """As the references' authors define it."""
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.neural_network import MLPClassifier

    rows = (np.vstack([reference, drawn]) - reference.mean(axis=0)) / reference.std(axis=0)
    labels = np.repeat([0, 1], [len(reference), len(drawn)])
    judge = MLPClassifier((10 * rows.shape[1],) * 2, max_iter=10_000, random_state=1)
    return cross_val_score(
        judge, rows, labels, cv=KFold(5, shuffle=True, random_state=1), n_jobs=2
    ).mean()


def emulax_moons(folder, seed):
    import emulax

    x, theta = two_moons(10_000, np.random.default_rng(seed))
    model, seconds = timed(lambda: emulax.fit(x, theta, model="flow", seed=seed))
    figures = {}
    for case in (1, 2, 3):
        observed, reference = (
            np.loadtxt(Path(folder) / f"{name}_{case}.csv", delimiter=",", skiprows=1)
            for name in ("observation", "reference_posterior")
        )
        drawn = np.hstack(list(model.predict(observed).sample(len(reference)).values()))
        figures[f"case {case}"] = two_sample_accuracy(reference, drawn)
    return figures | {"mean": np.mean(list(figures.values())), "s": seconds}


def manifold(count):
    """Ten normal coordinates, through a random network, into a hundred."""
    rng = np.random.default_rng(0)
    hidden = np.tanh(rng.normal(size=(count, 10)) @ rng.normal(0, 10**-0.5, (10, 50)))
    return hidden @ rng.normal(0, 0.2, (50, 100)) + 0.05 * rng.normal(size=(count, 100))


def emulax_manifold(settings):
    import emulax

    y = manifold(12_000)
    model, seconds = timed(
        lambda: emulax.fit({"y": y[:10_000]}, outputs="y", model="flow", **settings)
    )
    return {
        "test nll": -model.predict().log_prob(y[10_000:]).mean(),
        "parameters": model.describe()["parameter_count"],
        "kept": model.record.parts[0].settings.keep,
        "s": seconds,
    }


if __name__ == "__main__":
    serve(emulax_moons, emulax_manifold)
    if sys.argv[1] == "manifold":
        small = {"bijection": "affine", "width": 24, "steps": 600}
        for settings in ({}, small, {"keep": 0}, {"keep": 0, "bijection": "affine"}):
            measure(emulax_manifold, settings, repeats=1)
    else:
        for seed in range(3):
            measure(emulax_moons, sys.argv[1], seed, repeats=1)
