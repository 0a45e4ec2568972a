import logging
import numbers
from typing import Any, NamedTuple

from emulax.errors import InputError
from emulax.models.family import Job
from emulax.surrogate.record import Record
from emulax.training import Deadline

logger = logging.getLogger(__name__)


class Order(NamedTuple):
    """The fit that the user asked for."""

    model: str
    settings: Any
    seed: int
    time_limit: float | None
    progress: bool
    extras: dict[str, Any] | None = None
    """Further fields of its job."""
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
        return seconds, Job(self.seed, deadline, progress=self.progress, **self.extras or {})


def report_cut(record: Record) -> None:
    if record.stopped_by_time:
        logger.warning(
            "The time limit cut the fit short, so the same seed may give another result. A higher "
            "--time-limit may give a better one."
        )
