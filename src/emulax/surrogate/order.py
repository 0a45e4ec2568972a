"""What a fit is asked to do."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from emulax.errors import InputError
from emulax.models.family import Job
from emulax.storage.arrays import Arrays
from emulax.training import Checkpoints, Deadline


class Order(NamedTuple):
    """The fit that the user asked for."""

    model: str
    settings: Any
    seed: int
    time_limit: float | None
    progress: bool
    checkpoints: Checkpoints | None = None
    callbacks: Sequence[Callable] = ()
    start: Arrays | None = None
    old: Any = None
    """A surrogate of fields or images, to train further."""

    def checked(self) -> "Order":
        seed, time_limit = self.seed, self.time_limit
        if not (isinstance(seed, numbers.Integral) and seed >= 0):
            raise InputError(f"The seed must be a whole number of at least 0, not {seed!r}.")
        if time_limit is not None and not time_limit > 0:
            raise InputError(
                f"The time limit must be a positive number of seconds, not {time_limit}."
            )
        return self._replace(seed=int(seed))

    def started(self, usual_seconds: float) -> tuple[float, Job]:
        """The seconds to plan for, and a job whose clock runs. Only `auto` always has a limit."""
        seconds = self.time_limit or usual_seconds
        deadline = Deadline(seconds if self.model == "auto" else self.time_limit)
        passed = self.progress, self.checkpoints, self.callbacks, self.start
        return seconds, Job(self.seed, deadline, (), *passed)
