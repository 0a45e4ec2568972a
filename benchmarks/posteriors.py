"""Coverage of 90% credible intervals over truths from the prior; and SLCP against its reference."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from flow_quality import two_sample_accuracy

import emulax

TIMES = np.linspace(0, 10, 500)
PRIOR = {"rate": [0.1, 0.5], "frequency": [1.0, 2.0], "size": [1.0, 3.0]}
SLCP = Path(__file__).resolve().parents[2] / "shared/data/inference/slcp"


def curve(x, times=TIMES):
    rate, frequency, size = x.T[..., None]
    return size * np.exp(-rate * times) * np.cos(frequency * times)


def columns(values):
    return {f"u_{place}": own for place, own in enumerate(values.T)}


def coverage(kind, runs, noise, truths=100):
    """The surrogates have so few runs that their error matters beside the noise."""
    rng, design = np.random.default_rng(1), emulax.design(PRIOR, runs)
    times = np.array([0.5, 1, 2, 3]) if kind == "numbers" else TIMES

    def given(values):
        return {"u": values, "grid": times} if kind == "field" else columns(values)

    data = {name: design[name].to_numpy() for name in design} | given(
        curve(design.to_numpy(), times)
    )
    model = emulax.fit(data, outputs="u" if kind == "field" else "u_*", model="gp")
    error = np.sqrt(np.mean([each["rmse"] ** 2 for each in model.validation.values()]))
    hits, flagged, start = [], 0, time.perf_counter()
    for seed in range(truths):
        truth = rng.uniform(*np.transpose(list(PRIOR.values())))
        seen = curve(truth[None], times) + noise * rng.normal(size=len(times))
        found = emulax.infer(model, given(seen), noise=noise, space=PRIOR, samples=1000, seed=seed)
        ends = found.samples.quantile([0.05, 0.95]).to_numpy()
        hits.append((ends[0] <= truth) & (truth <= ends[1]))
        flagged += bool(found.problem)
    print(
        f"{kind}: surrogate error {error:.3g}, noise {noise}; coverage {np.mean(hits):.3f}, "
        f"by input {np.mean(hits, axis=0)}; {flagged} flagged; "
        f"{(time.perf_counter() - start) / truths:.2f} s each",
        flush=True,
    )


def slcp(simulations=10_000):
    rng = np.random.default_rng(0)
    theta = rng.uniform(-3, 3, (simulations, 5))
    first, second = rng.normal(size=(2, simulations, 4))
    m1, m2, s1, s2, rho = theta.T[..., None]
    mixed = np.tanh(rho) * first + second / np.cosh(rho)
    x = np.stack([m1 + np.hypot(s1**2, 1e-3) * first, m2 + np.hypot(s2**2, 1e-3) * mixed], axis=2)
    runs = {f"parameter_{i + 1}": own for i, own in enumerate(theta.T)}
    runs |= {f"data_{i + 1}": own for i, own in enumerate(x.reshape(-1, 8).T)}
    start = time.perf_counter()
    model = emulax.fit(runs, outputs="data_*", model="flow")
    print(f"SLCP: fitted in {time.perf_counter() - start:.0f} s", flush=True)
    for k in (1, 2, 3):
        start = time.perf_counter()
        found = emulax.infer(model, SLCP / f"observation_{k}.csv", samples=5000)
        seconds, reference = (
            time.perf_counter() - start,
            pd.read_csv(SLCP / f"reference_posterior_{k}.csv"),
        )
        accuracy = two_sample_accuracy(reference.to_numpy(), found.samples.to_numpy())
        print(
            f"  observation {k}: accuracy {accuracy:.3f}, {seconds:.0f} s",
            found.diagnostics,
            flush=True,
        )


CASES = {
    "numbers": lambda *truths: coverage("numbers", 30, 0.02, *truths),
    "columns": lambda *truths: coverage("columns", 60, 0.02, *truths),
    "field": lambda *truths: coverage("field", 60, 0.02, *truths),
    "slcp": slcp,
}
for name in sys.argv[1:2] or CASES:
    CASES[name](*map(int, sys.argv[2:]))
