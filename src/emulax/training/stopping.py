"""When to stop: on time, or when the validation loss no longer falls."""

import math
import time
from dataclasses import dataclass

import numpy as np

from emulax.training import hosts


class Deadline:
    """A time limit that remembers whether it cut anything short."""

    def __init__(self, seconds: float | None = None, within: "Deadline | None" = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._within = within
        self.cut_short = False

    def _earliest_end(self) -> float:
        return min(self._end, self._within._earliest_end()) if self._within else self._end

    def remaining(self) -> float:
        """Several processes all get the least of their answers."""
        left = self._earliest_end() - time.monotonic()
        return float(hosts.gathered(left).min()) if math.isfinite(left) else left

    def share(self, fraction: float) -> "Deadline":
        """A limit for one part of the work, as a fraction of the time that is left."""
        return Deadline(fraction * self.remaining(), within=self)

    def passed(self) -> bool:
        """Ask only when there is work left that the answer would skip."""
        if self.remaining() > 0:
            return False
        self.record_cut()
        return True

    def record_cut(self) -> None:
        self.cut_short = True
        if self._within:
            self._within.record_cut()

    def expire(self) -> None:
        """Make everything that runs under this limit return soon, as after Ctrl-C."""
        self._end = -math.inf


@dataclass(frozen=True)
class EarlyStopping:
    """Stop after `patience` checks without a better validation loss.

    The first `burn_in` checks never count against patience, and losses are compared as their
    mean over the last `smoothing` checks.
    """

    patience: int = 20
    burn_in: int = 0
    smoothing: int = 1

    def score(self, losses: list) -> np.ndarray:
        """From losses by check and member, each member's smoothed latest loss."""
        return np.mean(losses[-self.smoothing :], axis=0)

    def exhausted(self, checks: int, best_check: int) -> bool:
        return checks - max(best_check, self.burn_in) >= self.patience
