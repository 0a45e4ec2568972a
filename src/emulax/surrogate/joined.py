"""Surrogates of different outputs from the same inputs, such as numbers and classes, as one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Array

from emulax.data.names import ByName
from emulax.data.schema import Schema
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.surrogate import file
from emulax.surrogate.prediction import ByOutput, Interval
from emulax.surrogate.record import Record
from emulax.surrogate.rows import Query, RowPrediction, RowSurrogate
from emulax.surrogate.scores import Scores


def _merged(parts: Iterable[Mapping[str, Any]]) -> ByName:
    return ByName({name: value for part in parts for name, value in part.items()})


@dataclass(frozen=True, repr=False, eq=False)
class JoinedPrediction(RowPrediction):
    _members: list[RowPrediction]

    @property
    def mean(self) -> ByOutput:
        return _merged(each.mean for each in self._members)

    @property
    def std(self) -> ByOutput:
        return _merged(each.std for each in self._members)

    @property
    def model_std(self) -> ByOutput:
        return _merged(getattr(each, "model_std", {}) for each in self._members)

    @property
    def noise_std(self) -> ByOutput:
        return _merged(getattr(each, "noise_std", {}) for each in self._members)

    @property
    def classes(self) -> ByOutput:
        return _merged(each.classes for each in self._members)

    @property
    def probabilities(self) -> dict[str, ByOutput]:
        return _merged(each.probabilities for each in self._members)

    @property
    def in_range(self) -> np.ndarray:
        return np.all([each.in_range for each in self._members], axis=0)

    def calibrated(self, level: float = 0.9) -> dict[str, bool]:
        return _merged(each.calibrated(level) for each in self._members)

    def interval(self, level: float = 0.9) -> Interval:
        ends = zip(*(each.interval(level) for each in self._members), strict=True)
        return Interval(*map(_merged, ends))

    def sample(self, count: int, *, seed: int = 0) -> ByOutput:
        """Classes are drawn independently of the numbers."""
        seeds = np.random.default_rng(seed).integers(2**32, size=len(self._members)).tolist()
        return _merged(a.sample(count, seed=b) for a, b in zip(self._members, seeds, strict=True))

    def columns(self, level: float) -> ByOutput:
        return _merged(each.columns(level) for each in self._members)


@dataclass(frozen=True, repr=False, eq=False)
class Joined(RowSurrogate):
    members: Sequence[RowSurrogate]

    kind = "joined"

    @classmethod
    def of(cls, members: Sequence[RowSurrogate]) -> Self:
        records = [each.record for each in members]
        by_output = ("failed", "validation", "verdict")
        record = replace(
            records[0],
            parts=[part for each in records for part in each.parts],
            stopped_by_time=any(each.stopped_by_time for each in records),
            rows=max(each.rows for each in records),
            candidates=[candidate for each in records for candidate in each.candidates],
            samples={},
            **{key: dict(_merged(getattr(each, key) for each in records)) for key in by_output},
        )
        outputs = tuple(output for each in members for output in each.schema.outputs)
        return cls(replace(members[0].schema, outputs=outputs), record, members)

    def answer(self, query: Query) -> JoinedPrediction:
        return JoinedPrediction(self.outputs, query, [each.answer(query) for each in self.members])

    def scores(self, x: np.ndarray, actual: np.ndarray, level: float) -> dict[str, Scores]:
        return _merged(
            each.scores(x, actual[:, [self.outputs.index(name) for name in each.outputs]], level)
            for each in self.members
        )

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        functions = [each.as_function() for each in self.members]
        return lambda inputs: dict(_merged(function(inputs) for function in functions))

    def _by_member(self, arrays: Callable[[RowSurrogate], Arrays]) -> Arrays:
        return _merged(
            prefixed(f"members.{i}", arrays(each)) for i, each in enumerate(self.members)
        )

    def parameters(self) -> Arrays:
        return self._by_member(lambda each: each.parameters())

    def _arrays(self) -> Arrays:
        return self._by_member(lambda each: each.contents()[1])

    def _entries(self) -> dict[str, Any]:
        return {"members": [each.contents()[0] for each in self.members]}

    @classmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self:
        members = [
            file.restored(each, section(f"members.{place}", arrays), None)
            for place, each in enumerate(entries["members"])
        ]
        return cls(schema, record, members)
