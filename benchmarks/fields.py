"""Time to accuracy on fields: `auto` against neuraloperator's FNO in half its time, the KNO on
Burgers, and the KNO against DeepONet on a mesh at equal time."""

import sys
import time
from pathlib import Path

import numpy as np
from harness import measure, serve, timed

DATA = Path(__file__).parents[2] / "shared" / "data" / "fields"
PEER_SECONDS = {"burgers": 240, "darcy": 200}


def problem(name):
    """The training arrays, and the test arrays by resolution."""
    if name == "mesh":
        return split(darcy_on_a_mesh(600), 500)
    if name == "darcy":
        tests = {size: dict(np.load(DATA / f"darcy_test_{size}.npz")) for size in (16, 32)}
        return dict(np.load(DATA / "darcy_train_16.npz")), tests
    training, tests = split(dict(np.load(DATA / "burgers_kno.npz")), 1000)
    # The samples are smooth and periodic, so a Fourier series gives them at twice the resolution.
    finer = {k: 2 * np.fft.irfft(np.fft.rfft(tests[128][k]), 256) for k in ("input", "output")}
    return training, tests | {256: finer}


def split(arrays, count):
    def part(runs):
        return arrays | {name: arrays[name][runs] for name in ("input", "output")}

    return part(slice(count)), {arrays["input"].shape[1]: part(slice(count, None))}


def darcy_on_a_mesh(runs):
    """-div(k grad u) = 1 in a disc with a hole off its centre, by linear finite elements."""
    from scipy.sparse import coo_array
    from scipy.sparse.linalg import spsolve
    from scipy.spatial import Delaunay

    def circle(count, radius, centre):
        return centre + radius * np.exp(2j * np.pi * np.arange(count) / count)

    seeds = np.sqrt(np.arange(1000) / 1000) * np.exp(2.399963j * np.arange(1000)) * 0.96
    walls = np.append(circle(100, 1, 0), circle(30, 0.25, 0.3))
    z = np.append(walls, seeds[np.abs(seeds - 0.3) > 0.29])
    points = np.column_stack([z.real, z.imag])
    cells = Delaunay(points).simplices
    cells = cells[np.abs(z[cells].mean(axis=1) - 0.3) > 0.25]
    edges = points[np.roll(cells, 1, axis=1)] - points[np.roll(cells, 2, axis=1)]
    areas = np.abs(np.linalg.det(edges[:, :2])) / 2
    stiffness = edges @ edges.mT / (4 * areas[:, None, None])
    places = np.repeat(cells, 3, axis=1).ravel(), np.tile(cells, 3).ravel()
    load, free = np.bincount(cells.ravel(), np.repeat(areas / 3, 3)), slice(len(walls), None)
    rng = np.random.default_rng(0)
    waves = points @ rng.normal(0, 4, (2, 400)) + rng.uniform(0, 2 * np.pi, 400)
    conductivity = np.exp(rng.normal(size=(runs, 400)) @ np.cos(waves).T / np.sqrt(200))
    solution = np.zeros_like(conductivity)
    for k, u in zip(conductivity, solution, strict=True):
        matrix = coo_array(((k[cells].mean(axis=1)[:, None, None] * stiffness).ravel(), places))
        u[free] = spsolve(matrix.tocsr()[free, free], load[free])
    return {"input": conductivity, "output": solution, "points": points, "cells": cells}


def emulax_fit(name, options):
    import emulax

    training, tests = problem(name)
    model, seconds = timed(lambda: emulax.fit(training, outputs="output", **options))
    figures = {"s": seconds}
    for size, test in tests.items():
        scores = model.evaluate(test)["output"]
        figures |= {f"error {size}": scores["relative_l2"], f"coverage {size}": scores["coverage"]}
    lower, upper = model.predict(test := next(iter(tests.values()))).interval(simultaneous=True)
    inside = (lower["output"] <= test["output"]) & (test["output"] <= upper["output"])
    whole = inside.reshape(len(inside), -1).all(axis=1).mean()
    return figures | {
        "whole fields": whole,
        f"steps of {model.record.parts[0].model}": getattr(
            model.record.parts[0].settings, "steps", 0
        ),
    }


def neuraloperator(name):
    """The settings of its Darcy example, with the cosine schedule stretched over the time."""
    import torch
    from neuralop import H1Loss
    from neuralop.models import FNO
    from neuralop.training import AdamW

    (training, tests), start = problem(name), time.perf_counter()
    x, y = (torch.tensor(training[key])[:, None] for key in ("input", "output"))
    torch.manual_seed(0)
    model = FNO(n_modes=(16,) * (x.ndim - 2), in_channels=1, out_channels=1, hidden_channels=32)
    optimizer, loss = AdamW(model.parameters(), weight_decay=1e-4), H1Loss(d=x.ndim - 2)
    scales = x.mean(), x.std(), y.mean(), y.std()

    def predicted(fields):
        return model((fields - scales[0]) / scales[1]) * scales[3] + scales[2]

    while time.perf_counter() - start < PEER_SECONDS[name]:
        for rows in torch.randperm(len(x)).split(32):
            share = min((time.perf_counter() - start) / PEER_SECONDS[name], 1)
            optimizer.param_groups[0]["lr"] = 8e-3 * (1 + np.cos(np.pi * share)) / 2
            optimizer.zero_grad()
            loss(predicted(x[rows]), y[rows]).backward()
            optimizer.step()
    figures = {"s": time.perf_counter() - start}
    for size, test in tests.items():
        x, y = (
            torch.tensor(test[key], dtype=torch.float32)[:, None] for key in ("input", "output")
        )
        errors = (predicted(x) - y).flatten(1).norm(dim=1) / y.flatten(1).norm(dim=1)
        figures[f"error {size}"] = errors.mean().item()
    return figures


if __name__ == "__main__":
    serve(emulax_fit, neuraloperator)
    for part in sys.argv[1:] or (*PEER_SECONDS, "kno", "mesh"):
        print(part)
        if part in PEER_SECONDS:
            measure(neuraloperator, part, repeats=1)
            measure(emulax_fit, part, {"time_limit": PEER_SECONDS[part] / 2}, repeats=1)
        elif part == "kno":
            measure(emulax_fit, "burgers", {"model": "kno", "steps": 5000}, repeats=1)
        else:
            seconds = measure(emulax_fit, part, {"model": "kno", "time_limit": 60}, repeats=1)["s"]
            # DeepONet's steps are quicker than its plan expects, so it is given a longer limit.
            for options in (
                {"time_limit": 2.5 * seconds},
                {"time_limit": 3.3 * seconds, "basis": 64},
            ):
                measure(emulax_fit, part, {"model": "deeponet", **options}, repeats=1)
