"""Minimise Branin and Hartmann-6 one run at a time, from the same first runs, over ten seeds.

A suggestion's time includes fitting the model, and all compilation. It ends with the last run.
"""

import sys
import time

import numpy as np
import simulators
from harness import measure, serve, timed

PROBLEMS = {"branin": (2, 6, 30, 0.397887), "hartmann": (6, 14, 50, -3.322368)}
"""Inputs, first runs, all runs, and the least value."""


def over_seeds(search, name, seeds):
    from scipy.stats import qmc

    (inputs, first, budget, least), simulator = PROBLEMS[name], getattr(simulators, name)
    starts = [qmc.LatinHypercube(inputs, seed=seed).random(first) for seed in range(seeds)]
    found, seconds = np.transpose(
        [search(simulator, x, budget, seed) for seed, x in enumerate(starts)]
    )
    regrets, each = found - least, seconds.mean() / (budget - first)
    return {"median regret": np.median(regrets), "worst": regrets.max(), "s a suggestion": each}


def emulax_loop(name, seeds):
    from emulax import loop

    def search(simulator, x, budget, seed):
        space = {f"x{place}": [0, 1] for place in range(x.shape[1])}
        start, ends = time.perf_counter(), []

        def solver(run):
            ends.append(time.perf_counter())
            return simulator(np.array([list(run.values())]))[0]

        found = loop(
            space,
            solver,
            earlier=dict(zip(space, x.T, strict=True)) | {"y": simulator(x)},
            minimize="y",
            budget=budget,
            seed=seed,
        )
        return found.runs["y"].min(), ends[-1] - start

    return over_seeds(search, name, seeds)


def botorch(name, seeds):
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    def search(simulator, x, budget, seed):
        torch.manual_seed(seed)
        bounds = torch.tensor([[0.0], [1.0]]).double().repeat(1, x.shape[1])
        while len(x) < budget:
            y = -torch.tensor(simulator(x))[:, None]
            model = SingleTaskGP(torch.tensor(x), y)
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            gain = LogExpectedImprovement(model, y.max())
            x = np.vstack([x, optimize_acqf(gain, bounds, 1, 10, 512)[0].numpy()])
        return simulator(x).min()

    return over_seeds(lambda *given: timed(lambda: search(*given)), name, seeds)


def smt_ego(name, seeds):
    from smt.applications import EGO
    from smt.design_space import DesignSpace
    from smt.surrogate_models import KRG

    def search(simulator, x, budget, seed):
        space = DesignSpace(np.tile([0.0, 1.0], (x.shape[1], 1)), seed=seed)
        model = KRG(design_space=space, print_global=False)
        ego = EGO(n_iter=budget - len(x), criterion="EI", xdoe=x, surrogate=model, seed=seed)
        return ego.optimize(fun=lambda x: simulator(x)[:, None])[4].min()

    return over_seeds(lambda *given: timed(lambda: search(*given)), name, seeds)


serve(emulax_loop, botorch, smt_ego)
for name in PROBLEMS:
    print(name)
    for contender in (emulax_loop, botorch, smt_ego):
        measure(contender, name, int(*sys.argv[1:] or [10]), repeats=1, timeout=7200)
