"""Search a model's settings, and score the winner on runs that the search never saw."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from emulax.data import cells
from emulax.data.fields.sources import Source
from emulax.data.roles import Names, Request
from emulax.data.splits import folds
from emulax.errors import FitError, InputError
from emulax.studies.quiet import quietly
from emulax.studies.tuning.dividing import divisible
from emulax.studies.tuning.spaces import combinations, space_of
from emulax.surrogate.fit import fit
from emulax.surrogate.scores import Scores
from emulax.surrogate.surrogate import Surrogate
from emulax.surrogate.tracking import digest

_PARTS = 15
_TEST, _SEARCH, _PILOT = range(3), range(3, 15), range(3, 7)
_FEWEST_GROUPS = 30
_LOSSES = ("relative_l2", "log_loss", "joint_nll", "nll")


class Tuned(NamedTuple):
    surrogate: Surrogate
    """With the best settings, fitted to all runs."""
    settings: dict[str, Any]
    test: dict[str, Scores]
    """Of those settings, fitted to the search's runs and scored on the fifth that it never saw."""
    trials: list[dict[str, Any]]


def _loss(validation: Mapping[str, Scores]) -> float:
    """Logarithms, so that outputs in any units add up."""

    def of_output(scores: Scores) -> float:
        name = next(each for each in _LOSSES if each in scores)
        value = math.inf if scores[name] is None else scores[name]
        return math.log(value + 1e-300) if name == "relative_l2" else value

    varying = [each for each in validation.values() if each.get("r2", 0) is not None]
    return float(np.mean([of_output(each) for each in varying] or 0))


def tune(
    data: Any,
    *,
    outputs: Names,
    model: str,
    search: Mapping[str, Any] | None = None,
    trials: int = 20,
    study: str | os.PathLike[str] | None = None,
    seed: int = 0,
    **options: Any,
) -> Tuned:
    """Search with Optuna. A trial first fits a third of the runs, and goes on if above average.

    Args:
        data: As for `fit`, whose other options and fixed settings are taken too.
        outputs: As for `fit`.
        model: Whose settings to search.
        search: By setting, a range as a tuple or choices as a list. Each model has usual ones.
        trials: In all, those already in the study included.
        study: A file that keeps the trials. If it exists, the search goes on from it.
        seed: Of the split, the search and every fit.
    """
    try:
        import optuna

        from emulax.studies.tuning.trials import searched
    except ImportError as error:
        raise InputError("Tuning needs Optuna: pip install 'emulax[tune]'.") from error

    source = Source(data, options.pop("sheet", None), options.pop("decimal", None))
    roles = {key: options[key] for key in vars(Request()) if key in options}
    fixed = {k: v for k, v in options.items() if k not in (*roles, "time_limit", "progress", "log")}
    if roles.get("along") or roles.get("copies") is not None:
        raise InputError("Tuning takes a plain table or arrays, without --along or --copies.")
    if not outputs:
        raise InputError("Name what to predict with --outputs.")
    space = space_of(model.strip().lower(), search or {}, fixed)
    request = replace(Request(outputs, **roles), missing=cells.as_codes(roles.get("missing", ())))
    groups, taken, decided = divisible(source, request)
    if len(np.unique(groups)) < _FEWEST_GROUPS or trials < 1:
        raise InputError(f"Tuning needs a trial or more, and {_FEWEST_GROUPS} different runs.")
    part = folds(groups, _PARTS, np.random.default_rng(seed))

    def fitted(parts: range, settings: Mapping[str, Any]) -> Surrogate:
        own = taken(np.flatnonzero(np.isin(part, parts)))
        return fit(
            own, outputs=outputs, model=model, seed=seed, **options | decided | dict(settings)
        )

    def objective(trial: Any) -> float:
        settings = {name: axis.suggested(trial, name) for name, axis in space.items()}
        if len(np.unique(groups)) >= 5 * _FEWEST_GROUPS:
            trial.report(_loss(fitted(_PILOT, settings).validation), 0)
            if trial.should_prune():
                raise optuna.TrialPruned
        return _loss(fitted(_SEARCH, settings).validation)

    facts: dict[str, Any] = {
        "the data": digest(taken(np.arange(len(part)))),
        "the model": model,
        "the seed": seed,
    }
    facts |= {"the outputs": outputs, "the search": space, "the options": options}
    with quietly("optuna"):
        found = searched(
            objective,
            study,
            {k: repr(v) for k, v in facts.items()},
            min(trials, combinations(space)),
            seed,
            space,
        )
        complete = [each for each in found.trials if each.state.name == "COMPLETE"]
        if not complete:
            raise FitError("Every trial failed. Search lower learning rates.")
        winner = fitted(_SEARCH, found.best_params)
    scoring = {key: options[key] for key in ("missing", "accept") if key in options}
    test = winner.evaluate(taken(np.flatnonzero(np.isin(part, _TEST))), **scoring)
    history = [
        {
            "settings": each.params,
            "state": each.state.name.lower(),
            "loss": each.value if each in complete and math.isfinite(each.value) else None,
        }
        for each in found.trials
    ]
    return Tuned(fitted(range(_PARTS), found.best_params), found.best_params, test, history)
