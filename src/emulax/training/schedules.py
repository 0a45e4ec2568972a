"""Schedules map the share of training done, from 0 to 1, to a factor on the optimiser's step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Schedule = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Cosine:
    """Cycles of equal length, each a linear warm-up and then half a cosine down to zero."""

    warmup: float = 0.05
    """The share of each cycle spent rising."""
    cycles: int = 1
    peak_decay: float = 1.0
    """Each cycle's peak as a multiple of the one before."""
    final_flat: float = 0.0
    """The share of the last cycle spent at its peak before the decay."""

    def __post_init__(self) -> None:
        if self.cycles < 1 or min(self.warmup, self.final_flat, self.peak_decay) < 0:
            raise ValueError("A schedule needs at least one cycle, and no negative share.")
        if self.warmup + self.final_flat >= 1:
            raise ValueError("warmup and final_flat must leave a share of the cycle to decay.")

    def __call__(self, progress: np.ndarray) -> np.ndarray:
        cycle = np.minimum(np.floor(progress * self.cycles), self.cycles - 1)
        phase = progress * self.cycles - cycle
        decay_start = self.warmup + self.final_flat * (cycle == self.cycles - 1)
        decay = np.clip((phase - decay_start) / (1 - decay_start), 0, 1)
        rise = np.minimum(phase / self.warmup, 1) if self.warmup else 1
        return self.peak_decay**cycle * rise * (1 + np.cos(np.pi * decay)) / 2
