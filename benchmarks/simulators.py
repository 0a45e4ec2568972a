"""Standard test functions on the unit cube. NumPy only, so that peers can import them too."""

import numpy as np


def _scaled(unit, low, high):
    return (np.array(low) + unit * (np.array(high) - np.array(low))).T


def borehole(unit):
    """Water flow through a borehole (Harper and Gupta 1983)."""
    low = 0.05, 100, 63070, 990, 63.1, 700, 1120, 9855
    high = 0.15, 50000, 115600, 1110, 116, 820, 1680, 12045
    rw, r, tu, hu, tl, hl, length, kw = _scaled(unit, low, high)
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def piston(unit):
    """Cycle time of a piston (Kenett and Zacks 1998)."""
    low = 30, 0.005, 0.002, 1000, 90000, 290, 340
    high = 60, 0.020, 0.010, 5000, 110000, 296, 360
    mass, area, v0, k, p0, ambient, t0 = _scaled(unit, low, high)
    force = p0 * area + 19.62 * mass - k * v0 / area
    gas = p0 * v0 * ambient / t0
    volume = area / (2 * k) * (np.sqrt(force**2 + 4 * k * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * gas / volume**2))


def friedman(unit):
    """Friedman (1991). Inputs past the fifth have no effect."""
    a, b, c, d, e = unit.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def runs(simulator, count, inputs, *, seed, noise=0.0):
    rng = np.random.default_rng(seed)
    x = rng.random((count, inputs))
    return x, simulator(x) + noise * rng.normal(size=count)
