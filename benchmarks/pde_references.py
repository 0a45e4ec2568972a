"""The true solution of each problem in problems/, as coordinates and values by name."""

from pathlib import Path

import numpy as np

DATA = Path(__file__).parents[2] / "shared" / "data" / "pde"
PI = np.pi


def _grid(**limits):
    axes = np.meshgrid(*(np.linspace(*each, 101) for each in limits.values()), indexing="ij")
    return {name: axis.ravel() for name, axis in zip(limits, axes, strict=True)}


def _stored(name, axes, unknowns):
    file = np.load(DATA / f"{name}.npz")
    points = np.meshgrid(*(file[axis] for axis in axes), indexing="ij")
    at = {axis: values.ravel() for axis, values in zip(axes, points, strict=True)}
    return at, {unknown: file[unknown].ravel() for unknown in unknowns}


def _exact(at, solution, keep=lambda **_: slice(None)):
    at = {name: values[keep(**at)] for name, values in at.items()}
    return at, {"u": solution(**at)}


def annulus(x, y):
    squared = x * x + y * y
    return np.log(squared) / np.log(4) + x * y * (1 - squared**-2) * 16 / 15


def corner(x, y):
    angle = 0.75 * PI + np.arctan2(-x - y, y - x)  # its jump lies in the missing quarter
    return (x * x + y * y) ** (1 / 3) * np.sin(2 / 3 * angle)


REFERENCES = {
    "burgers": lambda: _stored("burgers_shock", "tx", "u"),
    "allen_cahn": lambda: _stored("allen_cahn", "tx", "u"),
    "cavity": lambda: _stored("cavity_re100", "xy", "uv"),
    "poisson": lambda: _exact(
        _grid(x=(0, 1), y=(0, 1)), lambda x, y: np.sin(PI * x) * np.sin(PI * y)
    ),
    "helmholtz": lambda: _exact(
        _grid(x=(0, 1), y=(0, 1)), lambda x, y: np.sin(4 * PI * x) * np.sin(4 * PI * y)
    ),
    "heat": lambda: _exact(
        _grid(x=(0, 1), t=(0, 1)), lambda x, t: np.exp(-0.4 * PI**2 * t) * np.sin(PI * x)
    ),
    "wave": lambda: _exact(
        _grid(x=(0, 1), t=(0, 1)), lambda x, t: np.sin(PI * x) * np.cos(2 * PI * t)
    ),
    "annulus": lambda: _exact(
        _grid(x=(-2, 2), y=(-2, 2)), annulus, lambda x, y: abs(np.hypot(x, y) - 1.5) < 0.5
    ),
    "l_shape": lambda: _exact(_grid(x=(-1, 1), y=(-1, 1)), corner, lambda x, y: (x < 0) | (y > 0)),
}


def _kovasznay():
    at, a = _grid(x=(-0.5, 1), y=(-0.5, 1.5)), 20 - np.sqrt(400 + 4 * PI**2)
    wake = np.exp(a * at["x"] + 2j * PI * at["y"])
    return at, {"u": 1 - wake.real, "v": a / (2 * PI) * wake.imag}


def _quench(x, t):
    n = np.arange(1, 400, 2)[:, None] * PI
    return 300 + 2000 * np.sum(np.sin(10 * n * x) * np.exp(-1e-3 * n**2 * t) / n, axis=0)


def _inclusion(x, y):
    return x * (1 - 9 / 44 / np.maximum(x * x + y * y, 0.25))


UNTUNED = {
    "kdv": lambda: _exact(_grid(x=(-8, 8), t=(0, 1)), lambda x, t: 2 / np.cosh(x - 4 * t + 2) ** 2),
    "kovasznay": _kovasznay,
    "clamped_plate": lambda: _exact(
        _grid(x=(0, 1), y=(0, 1)), lambda x, y: (np.sin(PI * x) * np.sin(PI * y)) ** 2
    ),
    "quench": lambda: _exact(_grid(x=(0, 0.1), t=(3, 300)), _quench),
    "ball": lambda: _exact(
        _grid(x=(-1, 1), y=(-1, 1), z=(-1, 1)),
        lambda x, y, z: np.sin(x * x + y * y + z * z - 1),
        lambda x, y, z: x * x + y * y + z * z < 1,
    ),
    "boundary_layer": lambda: _exact(
        _grid(x=(0, 1), eps=(0.01, 1)), lambda x, eps: np.expm1(x / eps) / np.expm1(1 / eps)
    ),
    "inclusion": lambda: _exact(_grid(x=(-1, 1), y=(-1, 1)), _inclusion),
}
"""Added after the solver's defaults were fixed."""


def measurements():
    """200 points of the Burgers solution, with noise of 1% of its spread."""
    at, values = REFERENCES["burgers"]()
    rng = np.random.default_rng(0)
    rows = rng.choice(len(values["u"]), 200, replace=False)
    noise = 0.01 * values["u"].std() * rng.normal(size=200)
    return {"x": at["x"][rows], "t": at["t"][rows], "u": values["u"][rows] + noise}


def relative_l2(predicted, values):
    truth = np.stack(list(values.values()))
    return float(np.linalg.norm(np.stack(predicted) - truth) / np.linalg.norm(truth))
