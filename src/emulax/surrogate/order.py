from typing import NamedTuple

from emulax.models.family import Job
from emulax.settings.models import ModelSettings
from emulax.training import Deadline


class Order(NamedTuple):
    """The fit that the user asked for."""

    model: str
    settings: ModelSettings
    seed: int
    time_limit: float | None
    progress: bool

    def started(self, usual_seconds: float) -> tuple[float, Job]:
        """The seconds to plan for, and a job whose clock runs. Only `auto` always has a limit."""
        seconds = self.time_limit or usual_seconds
        deadline = Deadline(seconds if self.model == "auto" else self.time_limit)
        return seconds, Job(self.seed, deadline, progress=self.progress)
