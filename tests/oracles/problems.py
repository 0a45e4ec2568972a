"""Small problems with fields, whose solutions are known in closed form."""

import numpy as np


def diffusion(runs, *shape, seed=0, times=(0.01,)):
    """Random periodic waves on a grid of i/n, and the same after each time of diffusion."""
    rng = np.random.default_rng(seed)
    x = np.stack(np.meshgrid(*(np.arange(n) / n for n in shape), indexing="ij"), axis=-1)
    waves = np.vstack([np.eye(len(shape)), 2 * np.eye(len(shape))[:1]])
    angle, rate = 2 * np.pi * x @ waves.T, 4 * np.pi**2 * np.sum(waves**2, axis=1)
    cosine, sine = rng.normal(size=(2, runs, *[1] * len(shape), len(waves)))
    parts = cosine * np.cos(angle) + sine * np.sin(angle)
    return [np.sum(parts * np.exp(-rate * time), axis=-1) for time in (0, *times)]


def plate(points, power, tilt):
    """A temperature at points in the plane, for arrays of both parameters."""
    x, y = points[..., 0], points[..., 1]
    power, tilt = np.asarray(power)[..., None], np.asarray(tilt)[..., None]
    return 1 + power * np.sin(2 * x) * np.cos(y) + tilt * x * y


def pressure(x, alpha, side):
    """On the upper (1) and lower (-1) surface of a wing, which meet at x = 0."""
    return 1 - x - side * (1 + alpha) * np.sqrt(x) * (1 - 0.5 * x)


def relative(predicted, actual):
    return np.linalg.norm(predicted - actual) / np.linalg.norm(actual)
