"""A Matern 5/2 GP with a length per input and learned noise, on 8 inputs.

Imports are outside the time and compilation is inside. Usage: gp_fit.py [ROWS...]
"""

import sys

import numpy as np
from harness import measure, serve, timed
from simulators import piston, runs


def problem(rows):
    """The piston, an idle eighth input, and noise of 2% of the spread; all standardised."""
    x, y = runs(lambda unit: piston(unit[:, :7]), rows + 2000, 8, seed=rows, noise=0.003)
    x, y = (x - x[:rows].mean(0)) / x[:rows].std(0), (y - y[:rows].mean()) / y[:rows].std()
    return x[:rows], y[:rows], x[rows:], y[rows:]


def figures(seconds, y, mean, variance):
    nll = 0.5 * np.mean(np.log(2 * np.pi * variance) + (y - mean) ** 2 / variance)
    return {"fit s": seconds, "nll": float(nll), "rmse": float(np.sqrt(np.mean((y - mean) ** 2)))}


def emulax_gp(rows):
    import scipy.linalg  # noqa: F401

    from emulax.kernels import Matern
    from emulax.models import gp
    from emulax.uncertainty.model import moments

    x, y, x_test, y_test = problem(rows)
    model, seconds = timed(lambda: gp.fit(Matern(np.full(8, 3.0)), x, y))
    predicted = moments(model, x_test)
    return figures(seconds, y_test, predicted.mean[:, 0], predicted.variance[:, 0])


def emulax_validated(rows):
    """More than the peers do: cross-validation and calibration too."""
    import scipy.linalg  # noqa: F401

    from emulax import fit

    x, y, x_test, y_test = problem(rows)
    model, seconds = timed(lambda: fit(x, y, model="gp", kernel="matern52"))
    scores = model.evaluate(x_test, y_test)["y"]
    return {"fit s": seconds, "nll": scores["nll"], "rmse": scores["rmse"]}


def scikit_learn(rows):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    x, y, x_test, y_test = problem(rows)
    kernel = 1.0 * kernels.Matern(np.full(8, 3.0), nu=2.5) + kernels.WhiteKernel(0.1)
    model, seconds = timed(lambda: GaussianProcessRegressor(kernel).fit(x, y))
    mean, std = model.predict(x_test, return_std=True)
    return figures(seconds, y_test, mean, std**2)


def _gpytorch(rows, lbfgs):
    import gpytorch
    import torch

    x, y, x_test, y_test = map(torch.tensor, problem(rows))

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            matern = gpytorch.kernels.MaternKernel(2.5, ard_num_dims=8)
            matern.lengthscale = 3.0
            self.kernel = gpytorch.kernels.ScaleKernel(matern)

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(0 * x[:, 0], self.kernel(x))

    model = Model().double()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    if lbfgs:
        optimizer = torch.optim.LBFGS(
            model.parameters(), max_iter=100, tolerance_change=1e-5, line_search_fn="strong_wolfe"
        )
    else:
        optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

    def closure():
        optimizer.zero_grad()
        loss = -likelihood(model(x), y)
        loss.backward()
        return loss

    with gpytorch.settings.max_cholesky_size(10**6 if lbfgs else 800):
        _, seconds = timed(lambda: [optimizer.step(closure) for _ in range(1 if lbfgs else 100)])
    with torch.no_grad(), gpytorch.settings.max_cholesky_size(10**6):
        predicted = model.eval().likelihood(model(x_test))
        return figures(seconds, y_test.numpy(), predicted.mean.numpy(), predicted.variance.numpy())


def gpytorch_adam(rows):
    return _gpytorch(rows, lbfgs=False)


def gpytorch_lbfgs(rows):
    return _gpytorch(rows, lbfgs=True)


def smt(rows):
    from smt.surrogate_models import KRG

    x, y, x_test, y_test = problem(rows)
    model = KRG(corr="matern52", eval_noise=True, n_start=1, print_global=False)
    model.set_training_values(x, y)
    _, seconds = timed(model.train)
    mean, variance = model.predict_values(x_test), model.predict_variances(x_test)
    return figures(seconds, y_test, mean[:, 0], variance[:, 0])


if __name__ == "__main__":
    peers = scikit_learn, gpytorch_lbfgs, gpytorch_adam, smt
    serve(emulax_gp, emulax_validated, *peers)
    for rows in map(int, sys.argv[1:] or (1000, 3000)):
        print(f"{rows} runs")
        ours = [measure(contender, rows) for contender in (emulax_gp, emulax_validated)]
        fastest = np.inf
        for peer in peers:
            limit = min(2 * fastest + 20, 900)
            if result := measure(peer, rows, repeats=3 if rows <= 1000 else 1, timeout=limit):
                fastest = min(fastest, result["fit s"])
        print("  fastest peer / emulax:", *(f"{fastest / each['fit s']:.1f}x" for each in ours))
