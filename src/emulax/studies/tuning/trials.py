"""Run trials in an Optuna study, which a file can keep."""

import itertools
import logging
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from emulax.errors import FitError, InputError, listed
from emulax.storage.atomic import check_writable
from emulax.studies.tuning.spaces import combinations

logger = logging.getLogger(__name__)


def searched(
    objective: Callable, path: Any, facts: dict[str, str], trials: float, seed: int, space: dict
) -> Any:
    storage = None
    if path is not None:
        check_writable(Path(path))
        if Path(path).suffix != ".study":
            raise InputError(f"A study is added to, so its name must end in .study, unlike {path}.")
        journal = optuna.storages.journal
        storage = journal.JournalStorage(journal.JournalFileBackend(os.fspath(path)))
    pruner = optuna.pruners.MedianPruner(n_startup_trials=3)
    study = optuna.create_study(
        storage=storage, pruner=pruner, study_name="emulax", load_if_exists=True
    )
    if changed := [key for key, old in study.user_attrs.items() if old != facts.get(key)]:
        raise InputError(
            f"{path} was made with other values of {listed(changed)}. Delete it first."
        )
    for key, value in facts.items():
        study.set_user_attr(key, value)

    def ended() -> int:
        return sum(each.state.is_finished() for each in study.trials)

    while (number := ended()) < trials:
        # Seeded by the trial's number, so that a resumed search does not repeat its first trials.
        study.sampler = optuna.samplers.TPESampler(seed=seed + number, n_startup_trials=5)
        if math.isfinite(combinations(space)):
            grid = list(itertools.product(*(axis.values for axis in space.values())))
            place = np.random.default_rng(seed).permutation(len(grid))[number]
            study.enqueue_trial(dict(zip(space, grid[place], strict=True)))
        trial = study.ask()
        try:
            study.tell(trial, outcome := objective(trial))
        except optuna.TrialPruned:
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            outcome = "pruned"
        except FitError:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            outcome = "failed"
        shown = ", ".join(
            f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in trial.params.items()
        )
        result = outcome if isinstance(outcome, str) else f"{outcome:.4g}"
        logger.info(f"Trial {number + 1} of {trials}: {shown}: {result}")
    return study
