"""The one training loop, with its schedules and stopping rules."""

from emulax.data.batches import Batches
from emulax.data.stacks import member, stack
from emulax.training.checkpoints import Checkpoints
from emulax.training.course import Check
from emulax.training.loop import Trained, train
from emulax.training.schedules import Cosine
from emulax.training.shards import Split
from emulax.training.soap import soap
from emulax.training.stopping import Deadline, EarlyStopping

__all__ = [
    "Batches",
    "Check",
    "Checkpoints",
    "Cosine",
    "Deadline",
    "EarlyStopping",
    "Split",
    "Trained",
    "member",
    "soap",
    "stack",
    "train",
]
