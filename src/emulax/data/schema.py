"""What a model's inputs and outputs are called, and what they hold."""

from dataclasses import dataclass
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Literal["number", "integer", "category"] = "number"
    unit: str = ""
    labels: tuple[str, ...] = ()
    """A category's labels; arrays hold positions in this tuple."""


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    missing: tuple[float, ...] = ()
    """Numbers that stand for no value."""

    @property
    def levels(self) -> tuple[int, ...]:
        """The number of labels of each input; 0 for a number."""
        return tuple(len(variable.labels) for variable in self.inputs)

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Self:
        def variables(role: str) -> tuple[Variable, ...]:
            return tuple(
                Variable(each["name"], each["kind"], each["unit"], tuple(each["labels"]))
                for each in entry[role]
            )

        return cls(variables("inputs"), variables("outputs"), tuple(entry["missing"]))
