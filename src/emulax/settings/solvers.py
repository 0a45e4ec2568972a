"""The settings of `solve`."""

from dataclasses import dataclass
from typing import Literal

from emulax.settings.base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class PINNSettings(Settings):
    network: Literal["mlp", "sine", "fourier"] | None = setting(None, "mlp, sine or fourier.")
    frequency: float = setting(7.0, "Of sine and fourier, in radians per half domain.", least=1e-3)
    width: int | None = setting(None, "Units in a layer; auto grows as needed.", least=1, most=512)
    depth: int | None = setting(None, "Hidden layers.", least=1, most=8)
    members: int = setting(1, "Independent solves, for a spread.", least=1, most=32)
    points: int | None = setting(None, "Points for the equations.", least=10, most=50_000)
    sampling: Literal["adaptive", "uniform", "lhs", "sobol"] = setting(
        "adaptive", "adaptive (by residual), uniform, lhs or sobol."
    )
    exact: bool = setting(True, "Build conditions into the solution, where possible.")
    tolerance: float | None = setting(
        None, "The relative residual at which to stop.", least=1e-16, most=1e-2
    )
