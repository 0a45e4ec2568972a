"""Standard test functions on the unit cube. NumPy only, so that peers can import them too."""

import numpy as np


def _scaled(unit, low, high):
    return (np.array(low) + unit * (np.array(high) - np.array(low))).T


def borehole(unit, coarse=False):
    """Water flow through a borehole (Harper and Gupta 1983); `coarse` as in Xiong et al. (2013)."""
    low = 0.05, 100, 63070, 990, 63.1, 700, 1120, 9855
    high = 0.15, 50000, 115600, 1110, 116, 820, 1680, 12045
    rw, r, tu, hu, tl, hl, length, kw = _scaled(unit, low, high)
    log = np.log(r / rw)
    factor, term = (5, 1.5) if coarse else (2 * np.pi, 1)
    return factor * tu * (hu - hl) / (log * (term + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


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


def ishigami(unit):
    """Ishigami and Homma (1990), with a = 7 and b = 0.1."""
    a, b, c = _scaled(unit, [-np.pi] * 3, [np.pi] * 3)
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


G_WEIGHTS = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])


def g_function(unit):
    """Saltelli and Sobol (1995)."""
    return np.prod((np.abs(4 * unit - 2) + G_WEIGHTS) / (1 + G_WEIGHTS), axis=1)


def branin(unit):
    """Its least value is 0.397887."""
    a, b = _scaled(unit, (-5, 0), (10, 15))
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann(unit):
    """In six dimensions. Its least value is -3.322368."""
    rates = [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14]]
    rates += [[3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    centres = [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991]]
    centres += [[2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]
    wells = np.exp(-np.sum(rates * (unit[:, None] - np.divide(centres, 1e4)) ** 2, axis=2))
    return -wells @ [1, 1.2, 3, 3.2]


def forrester(unit, coarse=False):
    """Forrester, Sobester and Keane (2007)."""
    x = unit[:, 0]
    fine = (6 * x - 2) ** 2 * np.sin(12 * x - 4)
    return 0.5 * fine + 10 * (x - 0.5) - 5 if coarse else fine
