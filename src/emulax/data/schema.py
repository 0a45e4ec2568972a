"""What a model's inputs and outputs are called, and what they hold."""

from dataclasses import dataclass
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Literal["number", "integer", "category", "field"] = "number"
    unit: str = ""
    labels: tuple[str, ...] = ()
    """A category's labels; arrays hold positions in this tuple."""
    channels: int = 0
    """The length of a field's last axis; 0 if it has no axis of channels."""


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    missing: tuple[float, ...] = ()
    """Numbers that stand for no value."""

    @property
    def levels(self) -> tuple[int, ...]:
        """The number of labels of each input; 0 for a number. Fields are not counted."""
        return tuple(len(each.labels) for each in self.inputs if each.kind != "field")

    @property
    def scalars(self) -> "Schema":
        """The same without its fields."""
        roles = ([v for v in role if v.kind != "field"] for role in (self.inputs, self.outputs))
        return Schema(*map(tuple, roles), missing=self.missing)

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Self:
        def variables(role: str) -> tuple[Variable, ...]:
            return tuple(
                Variable(**each | {"labels": tuple(each["labels"])}) for each in entry[role]
            )

        return cls(variables("inputs"), variables("outputs"), tuple(entry["missing"]))
