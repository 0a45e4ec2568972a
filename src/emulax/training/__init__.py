"""The one training loop, with its schedules and stopping rules."""

from emulax.data.batches import Batches
from emulax.training.loop import Check, Trained, train
from emulax.training.members import member, stack
from emulax.training.schedules import Cosine
from emulax.training.stopping import Deadline, EarlyStopping

__all__ = [
    "Batches",
    "Check",
    "Cosine",
    "Deadline",
    "EarlyStopping",
    "Trained",
    "member",
    "stack",
    "train",
]
