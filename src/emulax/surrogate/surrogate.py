"""A fitted model: named inputs in raw units in, a prediction with its uncertainty out."""

import abc
import functools
import html
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

from jaxtyping import Array

from emulax.data.names import ByName
from emulax.data.schema import Schema
from emulax.errors import listed
from emulax.storage import arrays as container
from emulax.storage.arrays import Arrays, prefixed
from emulax.surrogate import file, subsets
from emulax.surrogate.prediction import Prediction
from emulax.surrogate.record import Record
from emulax.surrogate.scores import Scores
from emulax.surrogate.verdict import ADVICE, Verdict


@dataclass(frozen=True, repr=False, eq=False)
class Surrogate(abc.ABC):
    """Made by `emulax.fit` or `emulax.load`."""

    schema: Schema
    record: Record

    kind: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    """Of the files that its predictions can be saved as."""

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.schema.inputs)

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.schema.outputs)

    @property
    def validation(self) -> dict[str, Scores]:
        """Each output's scores on runs that neither trained nor calibrated their model."""
        return ByName(self.record.validation)

    @property
    def verdict(self) -> dict[str, Verdict]:
        return ByName(self.record.verdict)

    def worst_first(self) -> list[str]:
        """The outputs, by their verdicts and then their R2."""

        def rank(name: str) -> tuple:
            trust = list(ADVICE).index(self.record.verdict[name].trust)
            return -trust, self.record.validation[name].get("r2") or 1

        return sorted(self.outputs, key=rank)

    def __repr__(self) -> str:
        parts = " + ".join(part.label for part in self.record.parts)
        return f"<Surrogate of {listed(self.outputs)} from {listed(self.inputs)}: {parts}>"

    def _repr_html_(self) -> str:
        """For notebooks."""
        rows = (
            f"<tr><th>{html.escape(name)}</th><th>{ADVICE[each.trust]}</th>"
            f'<td style="text-align: left">{html.escape(each.text)}</td></tr>'
            for name, each in list(self.verdict.items())[:12]
        )
        body = f"<p>{html.escape(repr(self)[1:-1])}</p><table>{''.join(rows)}</table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def __reduce__(self) -> tuple:
        """Copied, or sent to a worker process, as the contents of its file."""
        return file.restored, (*self.contents(), getattr(self, "function", None))

    @abc.abstractmethod
    def predict(
        self, data: Any, *, sheet: str | None = None, decimal: str | None = None
    ) -> Prediction: ...

    @abc.abstractmethod
    def evaluate(
        self,
        data: Any,
        y: Any = None,
        *,
        level: float = 0.9,
        missing: float | Iterable[float] = (),
        accept: float | Iterable[float] = (),
        sheet: str | None = None,
        decimal: str | None = None,
    ) -> dict[str, Scores]:
        """Each output's scores on runs whose results are known."""

    @abc.abstractmethod
    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """A dict of inputs in, a dict of means out: pure JAX, for `jit`, `grad` and `vmap`."""

    @abc.abstractmethod
    def parameters(self) -> Arrays:
        """The arrays of the model itself, under their names in the file."""

    @abc.abstractmethod
    def _arrays(self) -> Arrays:
        """All its other arrays."""

    def _entries(self) -> dict[str, Any]:
        """What its kind adds to the file's header."""
        return {}

    @classmethod
    @abc.abstractmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self: ...

    def describe(self) -> dict[str, Any]:
        """Everything that `emulax inspect --json` prints."""
        arrays = self.parameters()
        return (
            file.header(self.kind, self.schema, self.record)
            | self._entries()
            | {
                "parameters": {name: list(array.shape) for name, array in arrays.items()},
                "parameter_count": sum(array.size for array in arrays.values()),
            }
        )

    def contents(self) -> tuple[dict[str, Any], Arrays]:
        """The header and the arrays of its file."""
        header = file.header(self.kind, self.schema, self.record) | self._entries()
        return header, self.parameters() | self._arrays() | prefixed("samples", self.record.samples)

    def subset(self, members: Iterable[int]) -> Self:
        """Some members of an ensemble, counted from 0, as a model of their own."""
        return subsets.subset(*self.contents(), members, getattr(self, "function", None))

    def each_member(self) -> list[Self]:
        return [self.subset([place]) for place in range(subsets.member_count(self.contents()[0]))]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all. It holds training runs: see docs/model-file.md."""
        container.write(Path(path), *self.contents())


def load(path: str | os.PathLike[str], *, like: Any = None) -> Surrogate:
    """Open a model file. No code in it is run, so any code of your own comes as `like`."""
    return file.read(Path(path), like)


Model: TypeAlias = Surrogate | str | os.PathLike[str]


def as_surrogate(model: Model) -> Surrogate:
    return model if isinstance(model, Surrogate) else load(model)
