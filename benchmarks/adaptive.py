"""Suggested runs against a Latin hypercube of twice as many, on functions with a local feature."""

import numpy as np
from scipy.stats import qmc

import emulax

SEEDS = 5


def peak(x):
    return np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + np.exp(-np.sum((x - [0.7, 0.3]) ** 2, 1) / 0.02)


def gramacy_lee(x):
    """Gramacy and Lee (2008)."""
    x = 8 * x - 2
    return x[:, 0] * np.exp(-np.sum(x**2, axis=1))


def front(x):
    return np.tanh(15 * (np.linalg.norm(x, axis=1) - 0.45)) + 0.5 * x[:, 0]


def errors(simulator, inputs, budget, seed):
    test = qmc.Sobol(inputs, seed=99).random(4096)
    space = {f"x{place}": [0, 1] for place in range(inputs)}

    def one(run):
        return simulator(np.array([list(run.values())]))[0]

    def planned(count):
        x = emulax.design(space, count, seed=seed).to_numpy()
        return emulax.fit(x, simulator(x), model="gp", diverged="keep")

    models = (
        emulax.loop(space, one, budget=budget, seed=seed).model,
        *map(planned, (budget, 2 * budget)),
    )
    return [
        np.sqrt(np.mean((each.predict(test).mean["y"] - simulator(test)) ** 2)) for each in models
    ]


for case in ((peak, 2, 60), (gramacy_lee, 2, 60), (front, 3, 100)):
    medians = np.median([errors(*case, seed) for seed in range(SEEDS)], axis=0)
    text = "{} with {} runs: suggested {:.3g}, hypercube {:.3g}; with twice as many {:.3g}"
    print(text.format(case[0].__name__, case[2], *medians), flush=True)
