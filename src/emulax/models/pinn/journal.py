"""What each round's steps came to, so that a solve can go on after a crash.

A resumed solve runs from its start. The steps are nearly all of a round's work, and it takes their
results from here. The rest follows from the seed.
"""

from collections.abc import Callable

import numpy as np

from emulax.training import Checkpoints

_NAME = "solve"


class Journal:
    def __init__(self, checkpoints: Checkpoints | None) -> None:
        found = checkpoints.load(_NAME) if checkpoints else None
        self._checkpoints, self._results, self.rounds = checkpoints, found[1] if found else [], 0
        self._kept = len(self._results)

    @property
    def replaying(self) -> bool:
        return self.rounds <= self._kept

    def result(self, work: Callable[[], np.ndarray]) -> np.ndarray:
        """Of the next round."""
        self.rounds += 1
        if self.rounds > len(self._results):
            self._results.append(work())
            if self._checkpoints and self._checkpoints.is_due(_NAME):
                self._checkpoints.save(_NAME, {"done": self.rounds}, self._results)
        return self._results[self.rounds - 1]
