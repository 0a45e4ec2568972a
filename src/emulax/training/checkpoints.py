"""Keep the state of long trainings in a folder, so that a fit can go on after a crash.

A resumed fit runs from its start, and each of its trainings skips what was already done.
"""

import functools
import hashlib
import json
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np

from emulax.errors import InputError, listed
from emulax.storage import arrays as container
from emulax.training import hosts

logger = logging.getLogger(__name__)

KEPT = 3
_SUFFIX = ".checkpoint"


def _leaves(tree: Any) -> list[np.ndarray]:
    return list(map(np.asarray, jax.tree.leaves(eqx.filter(tree, eqx.is_array))))


def identity(*parts: Any) -> str:
    """Tells the trainings of one fit apart, by the arrays that they start from."""
    digest = hashlib.sha256()
    for leaf in _leaves(parts):
        digest.update(f"{leaf.shape}".encode() + leaf.tobytes())
    return digest.hexdigest()[:16]


class Checkpoints:
    """Nothing is written in the first `seconds`, so a short fit leaves no trace.

    `facts` names what the result depends on. Checkpoints of other facts are refused.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        seconds: float = 60.0,
        resume: bool = False,
        facts: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        self.folder, self._seconds = Path(folder), seconds
        self._facts = functools.cache(lambda: json.loads(json.dumps(facts(), default=list)))
        self._started, self._written = time.monotonic(), dict[str, float]()
        found = self._files("*")
        if found and not resume:
            raise InputError(
                f"{folder} holds an earlier fit's progress. Go on with --resume, or delete it."
            )
        if resume and not found:
            logger.warning(f"There is no checkpoint in {folder}, so the fit starts afresh.")
        if newest := self._newest(found):
            old, new = newest[0]["facts"], self._facts()
            if changed := [key for key in old | new if old.get(key) != new.get(key)]:
                texts = (
                    f"{key} has changed"
                    if str(old.get(key)).startswith("sha256:")
                    else f"{key} was {old.get(key)} and is {new.get(key)}"
                    for key in changed
                )
                raise InputError(
                    f"Cannot resume, as {listed(texts)}. Change that back, or delete {folder}."
                )
            logger.info(f"Resuming from {folder}.")

    def _files(self, training: str) -> list[Path]:
        return sorted(self.folder.glob(f"{training}-*{_SUFFIX}"), reverse=True)

    def _newest(self, files: list[Path]) -> tuple[dict, dict] | None:
        for path in files:
            try:
                return container.read(path)
            except InputError:
                logger.warning(f"{path} is damaged, and is passed over.")
        return None

    def load(self, training: str) -> tuple[dict[str, Any], list[np.ndarray]] | None:
        """The last progress, and the arrays of the state in their order."""
        found = self._newest(self._files(training))
        if np.ptp(hosts.gathered(found[0]["progress"]["done"] if found else -1)):
            raise InputError(f"To resume, every process must see the same folder {self.folder}.")
        return found and (found[0]["progress"], [found[1][str(i)] for i in range(len(found[1]))])

    def is_due(self, training: str, *, finished: bool = False) -> bool:
        since = self._started if finished else self._written.get(training, self._started)
        return bool(hosts.gathered(time.monotonic() - since)[0] >= self._seconds)

    def save(self, training: str, progress: dict[str, Any], state: Any) -> None:
        """Older ones go only once this one is whole."""
        if hosts.is_first():
            header = {"facts": self._facts(), "progress": progress}
            path = self.folder / f"{training}-{progress['done']:012}{_SUFFIX}"
            container.write(path, header, {str(i): leaf for i, leaf in enumerate(_leaves(state))})
            for old in self._files(training)[KEPT:]:
                old.unlink()
        if not self._written:
            logger.info(f"Keeping checkpoints in {self.folder}. After a stop, go on with --resume.")
        self._written[training] = time.monotonic()


def discard(folder: Path | None) -> None:
    """Once the model is saved. Anything else in the folder stays."""
    if folder and hosts.is_first() and folder.is_dir():
        for path in [*folder.glob(f"*{_SUFFIX}"), *folder.glob(".emulax-*.part")]:
            path.unlink()
        if not any(folder.iterdir()):
            folder.rmdir()
