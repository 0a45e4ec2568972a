"""A sparse GP on 100,000 rows with 500 inducing points: time to the same test likelihood.

The peers run Adam on the same bound, and are scored every few steps, off the clock. One that has
not arrived within five times emulax's time is stopped. `million` fits 1.2 million rows instead.
"""

import sys
import time

import numpy as np
from harness import measure, serve, timed
from simulators import friedman, runs

ROWS, INPUTS, INDUCING, CHECK_EVERY = 100_000, 8, 500, 5


def data(rows=ROWS):
    x, y = runs(friedman, rows + 2000, INPUTS, seed=0, noise=0.3)
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std()
    return x[:rows], y[:rows], x[rows:], y[rows:]


def nll(y, mean, variance):
    return float(np.mean(0.5 * ((y - mean) ** 2 / variance + np.log(2 * np.pi * variance))))


def emulax_arrays():
    from emulax import kernels
    from emulax.models.gp import sparse
    from emulax.uncertainty.model import moments

    x, y, new, actual = data()
    kernel = kernels.Matern(np.full(INPUTS, INPUTS**0.5))
    process, seconds = timed(lambda: sparse.fit(kernel, x, y, inducing=INDUCING))
    found = moments(process, new)
    return {"s": seconds, "nll": nll(actual, found.mean[:, 0], found.variance[:, 0])}


def emulax_named(rows):
    import emulax

    x, y, new, actual = data(rows)
    options = {"model": "sparse-gp", "kernel": "matern52", "inducing": INDUCING}
    model, seconds = timed(lambda: emulax.fit(x, y, **options))
    scores = model.evaluate(new, actual)["y"]
    predicting = timed(lambda: model.predict(x).std)[1]
    return {"s": seconds, "predict all s": predicting} | {k: scores[k] for k in ("nll", "coverage")}


def until(target, limit, step, score):
    seconds, steps = 0.0, 0
    while True:
        start = time.perf_counter()
        for _ in range(CHECK_EVERY):
            step()
        seconds, steps = seconds + time.perf_counter() - start, steps + CHECK_EVERY
        if (reached := score()) <= target or seconds > limit:
            return {"s": seconds, "steps": steps, "nll": reached}


def gpytorch_sgpr(target, limit):
    import gpytorch as gpt
    import torch

    x, y, new, actual = (torch.tensor(each, dtype=torch.float32) for each in data())
    likelihood = gpt.likelihoods.GaussianLikelihood()

    class Model(gpt.models.ExactGP):
        def __init__(self):
            super().__init__(x, y, likelihood)
            base = gpt.kernels.MaternKernel(ard_num_dims=INPUTS)
            base.lengthscale = INPUTS**0.5
            scaled = gpt.kernels.ScaleKernel(base)
            self.kernel = gpt.kernels.InducingPointKernel(scaled, x[:INDUCING].clone(), likelihood)

        def forward(self, rows):
            return gpt.distributions.MultivariateNormal(torch.zeros(len(rows)), self.kernel(rows))

    model = Model()
    bound = gpt.mlls.ExactMarginalLogLikelihood(likelihood, model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

    def step():
        model.train()
        optimizer.zero_grad()
        (-bound(model(x), y)).backward()
        optimizer.step()

    def score():
        model.eval()
        with torch.no_grad():
            found = likelihood(model(new))
            return nll(actual.numpy(), found.mean.numpy(), found.variance.numpy())

    return until(target, limit, step, score)


def gpjax_collapsed(target, limit):
    import jax

    jax.config.update("jax_enable_x64", True)
    import equinox as eqx
    import gpjax as gpx
    import optax

    x, y, new, actual = map(jax.numpy.asarray, data())
    train, optimizer = gpx.Dataset(X=x, y=y[:, None]), optax.adam(0.1)
    kernel = gpx.kernels.Matern52(lengthscale=jax.numpy.full(INPUTS, INPUTS**0.5))
    joint = gpx.gps.Prior(mean_function=gpx.mean_functions.Zero(), kernel=kernel)
    joint = joint * gpx.likelihoods.Gaussian()
    model = gpx.variational_families.CollapsedVariationalGaussian(joint, x[:INDUCING])
    state = [model, optimizer.init(eqx.filter(model, eqx.is_array))]

    @eqx.filter_jit
    def update(model, moments, train):
        slope = eqx.filter_grad(lambda each: -gpx.objectives.collapsed_elbo(each, train))(model)
        change, moments = optimizer.update(slope, moments)
        return eqx.apply_updates(model, change), moments

    def step():
        state[:] = jax.block_until_ready(update(*state, train))

    def score():
        found = state[0].model.likelihood(state[0].predict(new, train))
        return nll(actual, found.mean, found.variance)

    return until(target, limit, step, score)


if __name__ == "__main__":
    serve(emulax_arrays, emulax_named, gpytorch_sgpr, gpjax_collapsed)
    if "million" in sys.argv:
        sys.exit(not measure(emulax_named, 1_200_000, repeats=1))
    ours = measure(emulax_arrays, repeats=1)
    measure(emulax_named, ROWS, repeats=1)
    for peer in (gpytorch_sgpr, gpjax_collapsed):
        measure(peer, ours["nll"] + 0.01, 5 * ours["s"], repeats=1)
