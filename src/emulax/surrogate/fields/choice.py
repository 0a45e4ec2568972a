"""Choose a model of fields within a budget, and predict runs that it did not see.

Each candidate first gets a small share of the work. The best network then gets the rest, unless
the reduced-basis GP is far ahead. Shares are counted in planned work, never by the clock.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emulax.data.fields.coder import Coder, Examples
from emulax.data.fields.domains import Grid
from emulax.data.fields.runs import CHUNK_VALUES
from emulax.data.fields.training import TrainingRuns
from emulax.data.splits import folds
from emulax.models.family import Job
from emulax.models.fields import Plan
from emulax.settings.models import ModelSettings
from emulax.surrogate import registry
from emulax.surrogate.fields.forecast import Answer, Field, Forecaster, known_results
from emulax.surrogate.order import Order
from emulax.surrogate.registry import Candidate

USUAL_SECONDS = 120.0
_COMPILING = 6.0
"""Seconds that each network costs before its first step."""
_ENOUGH_HELD_OUT = 60


class Trial(NamedTuple):
    name: str
    plan: Plan
    forecaster: Forecaster
    answers: list[Answer]
    actual: list[Field]

    @property
    def rmse(self) -> list[float]:
        return [
            _rms(each.mean - actual) for each, actual in zip(self.answers, self.actual, strict=True)
        ]

    @property
    def unexplained(self) -> float:
        """The error as a share of how much the runs differ."""
        spreads = (
            _rms(each.typical - actual)
            for each, actual in zip(self.answers, self.actual, strict=True)
        )
        return float(
            np.mean(
                [
                    error / spread if spread else 0
                    for error, spread in zip(self.rmse, spreads, strict=True)
                ]
            )
        )


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.nansum(values**2) / max(np.count_nonzero(~np.isnan(values)), 1)))


class Choice(NamedTuple):
    part: Candidate
    forecaster: Forecaster
    held_out: list[Trial]
    """One for each fold."""
    compared: list[Trial]


def split(runs: TrainingRuns, seed: int) -> list[np.ndarray]:
    """The folds. Of many runs a tenth is held out, but no more than calibration needs."""
    most = int(np.clip(CHUNK_VALUES // runs.data.values_each, 20, 200))
    count = 5 if len(runs.rows) < 100 else max(10, len(runs.rows) // most)
    fold = folds(runs.groups, count, np.random.default_rng(seed))
    return [runs.rows[fold == number] for number in range(fold.max() + 1)]


class Contest:
    def __init__(
        self,
        runs: TrainingRuns,
        held: list[np.ndarray],
        coder: Coder,
        typical: np.ndarray,
        order: Order,
    ) -> None:
        self._runs, self._held, self._coder, self._typical = runs, held, coder, typical
        self._order, self._read = order, {}
        self._epochs = 100 if order.time_limit is None else 2000

    def _examples(self, name: str, settings: ModelSettings, fold: int | None) -> Examples:
        reach, runs = registry.field_family(name).reach(settings), self._runs
        key = reach.senses, reach.at_home and self._coder.moving, reach.float64
        if key not in self._read:
            kind = np.float64 if reach.float64 else np.float32
            options = {"senses": reach.senses, "at_home": reach.at_home, "kind": kind}
            self._read = {
                key: self._coder.examples(runs.data, runs.rows, runs.schema.levels, **options)
            }
        held = np.isin(runs.rows, [] if fold is None else self._held[fold])
        examples = self._read[key]
        return examples._replace(rows=examples.rows[~np.repeat(held, max(runs.data.steps, 1))])

    def _plan(
        self,
        name: str,
        settings: ModelSettings,
        seconds: float,
        epochs: float,
        fold: int | None = 0,
    ) -> Plan:
        examples = self._examples(name, settings, fold)
        return registry.field_family(name).plan(examples, settings, seconds, epochs)

    def _fitted(self, name: str, plan: Plan, job: Job) -> Forecaster:
        family = registry.field_family(name)
        model = family.fit(plan, job)
        return Forecaster(
            self._runs.schema.outputs,
            self._coder,
            model,
            family.reach(plan.settings),
            self._typical,
        )

    def _trial(self, name: str, plan: Plan, job: Job, fold: int = 0) -> Trial:
        forecaster, data = self._fitted(name, plan, job), self._runs.data
        cases = data.cases(self._held[fold])
        return Trial(
            name,
            plan,
            forecaster,
            forecaster(cases, data.steps),
            known_results(cases, forecaster.outputs),
        )

    def run(self, seconds: float, job: Job) -> Choice:
        name, settings = self._order.model, self._order.settings
        if name == "auto":
            return self._race(seconds, job)
        if name in registry.OPERATOR_NAMES:
            plan = self._plan(name, settings, 0.8 * seconds - _COMPILING, self._epochs)
            return _chosen(self._trial(name, plan, _within(job, 0.95)), [])
        most = seconds if self._order.time_limit else np.inf
        first = self._trial(name, self._plan(name, settings, most / 3, 1), _within(job, 0.45))
        return self._refitted(first, most - first.plan.seconds, job, [])

    def _race(self, seconds: float, job: Job) -> Choice:
        def own(name: str, **changes: object) -> ModelSettings:
            return replace(registry.settings_class(name).sharing(self._order.settings), **changes)

        reduced = self._trial(
            "gp", self._plan("gp", own("gp"), 0.04 * seconds, 1), _within(job, 0.4)
        )
        left, trials = 0.85 * seconds - reduced.plan.seconds, []
        if isinstance(self._coder.home, Grid):
            networks = {"fno": own("fno"), "kno": own("kno", width=32, kernel="spectral")}
        else:
            networks = {"kno": own("kno", width=32), "deeponet": own("deeponet", basis=0)}
        for name, settings in networks.items():
            worth = left > (6 if trials else 2) * _COMPILING and reduced.unexplained > 0.003
            if not worth or job.deadline.passed():
                break
            plan = self._plan(name, settings, 0.04 * seconds, self._epochs / 10)
            trials.append(self._trial(name, plan, _within(job, 0.4)))
            left -= plan.seconds + _COMPILING
        compared = [reduced, *trials]
        best = min(trials, key=lambda trial: trial.unexplained, default=reduced)
        if best is not reduced and best.unexplained < 8 * reduced.unexplained:
            # If the GP may still win, time is kept for its other folds.
            share = 1.0 if best.unexplained < reduced.unexplained else 0.6
            plan = self._plan(best.name, networks[best.name], share * left, self._epochs)
            start = registry.field_family(best.name).state(best.forecaster.model)
            longer = self._trial(
                best.name, plan, _within(job, 0.95 * share)._replace(earlier=[start])
            )
            left -= plan.seconds
            compared = [longer if each is best else each for each in compared]
            best = min(longer, best, key=lambda trial: trial.unexplained)
        if best.unexplained < reduced.unexplained:
            return _chosen(best, compared)
        return self._refitted(reduced, left, job, compared)

    def _refitted(self, first: Trial, seconds: float, job: Job, compared: list[Trial]) -> Choice:
        """A quick model is held out on further folds, and then fitted to all runs."""
        name, settings, trials = first.name, first.plan.settings, [first]
        last = self._plan(name, settings, seconds / 2, 1, None)

        def plan(fold: int) -> Plan:
            return self._plan(name, settings, last.seconds, 1, fold)

        if len(plan(0).examples.rows) > len(first.plan.examples.rows) and not job.deadline.passed():
            trials = [self._trial(name, plan(0), _within(job, 0.5))]
            seconds -= last.seconds
        for fold in range(1, len(self._held)):
            enough = sum(len(each.actual[0]) for each in trials) >= _ENOUGH_HELD_OUT
            if enough or (fold + 1) * last.seconds > seconds or job.deadline.passed():
                break
            trials.append(self._trial(name, plan(fold), _within(job, 0.5), fold))
        forecaster = (
            trials[0].forecaster if job.deadline.passed() else self._fitted(name, last, job)
        )
        return Choice(
            Candidate(name, "reduced basis", last.settings),
            forecaster,
            trials,
            compared or trials[:1],
        )


def _within(job: Job, share: float) -> Job:
    return job._replace(deadline=job.deadline.share(share))


def _chosen(trial: Trial, compared: list[Trial]) -> Choice:
    return Choice(
        Candidate(trial.name, "", trial.plan.settings),
        trial.forecaster,
        [trial],
        compared or [trial],
    )
