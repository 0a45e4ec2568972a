"""What a family of models supplies in order to be fitted, chosen, saved and loaded."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from emulax.data.dataset import Dataset, Shape
from emulax.storage.arrays import Arrays
from emulax.storage.trees import named
from emulax.training import Checkpoints, Deadline
from emulax.uncertainty.model import AbstractModel


class Job(NamedTuple):
    seed: int
    deadline: Deadline
    earlier: Sequence[Arrays] = ()
    """The states of the same model fitted to some of the rows, as places to start."""
    progress: bool = False
    checkpoints: Checkpoints | None = None
    callbacks: Sequence[Callable] = ()
    start: Arrays | None = None
    """The state of an older model, which may have seen any of the rows."""

    def training(self) -> dict[str, Any]:
        """What it passes on to `train`."""
        return {
            key: getattr(self, key) for key in ("deadline", "progress", "checkpoints", "callbacks")
        }


class AbstractFamily(abc.ABC):
    """`settings` is always of the class that the registry pairs with the family."""

    @abc.abstractmethod
    def fit(self, data: Dataset, settings: Any, job: Job) -> AbstractModel: ...

    @abc.abstractmethod
    def restore(self, state: Arrays, settings: Any, levels: tuple[int, ...]) -> AbstractModel: ...

    @abc.abstractmethod
    def cost(self, settings: Any, shape: Shape) -> float:
        """Roughly the seconds of one fit on one core. Plans follow this, never the clock."""

    def state(self, model: Any) -> Arrays:
        return named(model)

    def variants(self, settings: Any, shape: Shape) -> dict[str, Any]:
        """The settings, with nothing left `auto`, in each way worth trying; best guess first.

        Keys are short descriptions. Raises InputError if the data is too much for the family.
        """
        return {"": settings}

    def notes(self, model: Any) -> list[str]:
        """What a user should know of the finished model."""
        return []

    def suits(self, shape: Shape) -> bool:
        """Whether `auto` should try the family."""
        return True
