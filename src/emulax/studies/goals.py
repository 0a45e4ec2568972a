"""What to minimise or maximise, and what the runs must meet."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from emulax.data import names
from emulax.equations.inequalities import Inequality
from emulax.errors import InputError, listed
from emulax.studies.arguments import texts
from emulax.studies.response import AbstractResponse

Texts: TypeAlias = str | Iterable[str] | None


class Goals(NamedTuple):
    columns: list[int]
    signs: np.ndarray
    """1 to maximise, and -1 to minimise."""
    conditions: list[Inequality]

    @classmethod
    def of(
        cls, response: AbstractResponse, least: Texts, most: Texts, subject_to: Texts
    ) -> "Goals":
        scalars = response.scalars
        if (least or most) and not scalars:
            raise InputError(
                f"Only single numbers have an optimum, unlike {listed(response.shapes)}."
            )
        down, up = (
            names.select(texts(each), scalars, "Among its single numbers, the model")
            for each in (least, most)
        )
        if both := set(down) & set(up):
            raise InputError(f"{listed(map(repr, both))} cannot be both minimised and maximised.")
        conditions = [Inequality.parse(text, response.variables) for text in texts(subject_to)]
        signs = np.repeat([-1.0, 1.0], [len(down), len(up)])
        return cls([scalars[name] for name in down + up], signs, conditions)

    def gains(self, y: np.ndarray) -> np.ndarray:
        return y[..., self.columns] * self.signs

    def violation(self, columns: dict[str, np.ndarray]) -> np.ndarray | float:
        return sum(np.maximum(-each.margin(columns), 0) for each in self.conditions)
