"""The simulators and the problem that the demo uses."""

import numpy as np

from emulax.data.readers import read_table
from emulax.data.table import Table

HEATED_DISC = """\
unknowns = ["T"]
equations = ["T_xx + T_yy = -20 * Exp(-8 * ((x - 0.3)^2 + y^2))"]
conditions = ["T = 0 | rim"]

[domain]
x = [-1, 1]
y = [-1, 1]
shape = "rim"

[shapes]
rim = { centre = [0, 0], radius = 1 }
"""

_MATERIALS = {"steel": (200e9, 7850), "aluminium": (69e9, 2700), "titanium": (114e9, 4430)}


def beam_runs(count: int, seed: int) -> Table:
    """A cantilever with a mass at its tip: the sag in mm, and the first frequency in Hz."""
    rng = np.random.default_rng(seed)
    low, high = (0.5, 0.02, 0.02, 1), (1.5, 0.06, 0.05, 20)
    length, width, height, load = rng.uniform(low, high, (count, 4)).round(4).T
    material = rng.choice(list(_MATERIALS), count)
    modulus, density = np.array([_MATERIALS[name] for name in material]).T
    stiffness = modulus * width * height**3 / (4 * length**3)
    own_mass = density * length * width * height
    inputs = {"length": length, "width": width, "height": height, "load": load}
    return read_table(
        inputs
        | {
            "material": material,
            "sag": 9810 * (load + 3 / 8 * own_mass) / stiffness,
            "frequency": np.sqrt(stiffness / (load + 33 / 140 * own_mass)) / (2 * np.pi),
        }
    )


def plume_runs(count: int, seed: int) -> dict[str, np.ndarray]:
    """The concentration downwind of a chimney, over distance and height."""
    wind, mixing, chimney = (
        np.random.default_rng(seed).uniform((2, 1, 10), (8, 3, 30), (count, 3)).T
    )
    distance, height = np.linspace(20, 200, 40), np.linspace(0, 60, 24)
    speed, source = wind[:, None, None], chimney[:, None, None]
    variance = 2 * mixing[:, None, None] * distance[:, None] / speed
    above, mirrored = (np.exp(-0.5 * (height + sign * source) ** 2 / variance) for sign in (-1, 1))
    return {
        "wind": wind,
        "mixing": mixing,
        "chimney": chimney,
        "grid_0": distance,
        "grid_1": height,
        "concentration": 100 * (above + mirrored) / speed / np.sqrt(2 * np.pi * variance),
    }
