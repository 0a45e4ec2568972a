"""Five MLPs with variance heads on 10,000 rows, against a batched PyTorch ensemble.

Imports are outside the time and compilation is inside. PyTorch runs twice: with the usual
deep-ensemble settings until it matches emulax's test error, and with emulax's own recipe.
"""

import itertools

import numpy as np
from harness import measure, serve, timed
from simulators import friedman, runs

ROWS, MEMBERS, BATCH = 10_000, 5, 128


def problem():
    x, y = runs(friedman, ROWS + 5000, 8, seed=0, noise=0.5)
    x, y = (x - x[:ROWS].mean(0)) / x[:ROWS].std(0), (y - y[:ROWS].mean()) / y[:ROWS].std()
    return x[:ROWS], y[:ROWS], x[ROWS:], y[ROWS:]


def emulax_ensemble():
    from emulax.data.dataset import Dataset
    from emulax.models.family import Job
    from emulax.models.network.family import MLPFamily
    from emulax.settings.models import MLPSettings
    from emulax.training import Deadline
    from emulax.uncertainty.model import moments

    x, y, x_test, y_test = problem()
    family, data = MLPFamily(), Dataset(x, y[:, None], np.arange(ROWS), (0,) * 8)
    (settings,) = family.variants(MLPSettings(), data.shape).values()
    model, seconds = timed(lambda: family.fit(data, settings, Job(0, Deadline())))
    rmse = np.sqrt(np.mean((moments(model, x_test).mean[:, 0] - y_test) ** 2))
    return {"fit s": seconds, "rmse": rmse, "steps": settings.steps}


def _pytorch(make_optimizer, most_steps, beta, target=0.0):
    import torch

    torch.manual_seed(0)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its first use imports a great deal
    x, y, x_test, y_test = (torch.tensor(array, dtype=torch.float32) for array in problem())
    shapes = list(itertools.pairwise([8, 64, 64, 64, 2]))
    weights = [torch.randn(MEMBERS, a, b) / a**0.5 * (0.1 if b == 2 else 1) for a, b in shapes]
    biases = [torch.zeros(MEMBERS, 1, b) for _, b in shapes]
    optimizer, schedule = make_optimizer([each.requires_grad_() for each in weights + biases])

    def forward(hidden):
        for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
            hidden = torch.nn.functional.silu(torch.baddbmm(bias, hidden, weight))
        return torch.baddbmm(biases[-1], hidden, weights[-1]).unbind(-1)

    def train(steps):
        for rows in torch.randint(ROWS, (steps, MEMBERS, BATCH)):
            mean, log_variance = forward(x[rows])
            terms = log_variance + (mean - y[rows]) ** 2 * torch.exp(-log_variance)
            if beta:
                terms = terms * torch.exp(beta * log_variance.detach())
            optimizer.zero_grad()
            terms.mean(dim=1).sum().backward()
            optimizer.step()
            if schedule:
                schedule.step()

    seconds, steps, rmse = 0.0, 0, np.inf
    while steps < most_steps and rmse > target:
        seconds, steps = seconds + timed(lambda: train(100))[1], steps + 100
        with torch.no_grad():
            mean = forward(x_test.expand(MEMBERS, -1, -1))[0].mean(dim=0)
        rmse = float((mean - y_test).square().mean().sqrt())
    return {"fit s": seconds, "rmse": rmse, "steps": steps}


def pytorch_usual(target):
    from torch.optim import Adam

    return _pytorch(lambda params: (Adam(params, 1e-3, fused=True), None), 30_000, 0, target)


def pytorch_same_recipe(steps):
    from torch.optim import AdamW, lr_scheduler

    def make_optimizer(params):
        optimizer = AdamW(params, 0.02, (0.9, 0.99), weight_decay=100 / steps, fused=True)
        cycle = {"total_steps": steps, "pct_start": 0.05, "cycle_momentum": False}
        return optimizer, lr_scheduler.OneCycleLR(optimizer, 0.02, **cycle)

    return _pytorch(make_optimizer, steps, 0.5)


if __name__ == "__main__":
    serve(emulax_ensemble, pytorch_usual, pytorch_same_recipe)
    ours = measure(emulax_ensemble)
    for peer, argument in (
        (pytorch_usual, 1.01 * ours["rmse"]),
        (pytorch_same_recipe, ours["steps"]),
    ):
        print(f"    peer / emulax: {measure(peer, argument)['fit s'] / ours['fit s']:.1f}x")
