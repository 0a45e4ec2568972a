"""The settings of each model."""

from dataclasses import dataclass
from typing import Literal

from emulax.errors import InputError, suggestion
from emulax.settings.base import Settings, setting

KERNEL_NAMES = ("rbf", "matern52", "matern32", "matern12", "linear", "periodic")


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    """What every model takes."""

    diverged: Literal["drop", "keep"] = setting(
        "drop", "What to do with runs that look diverged: drop or keep."
    )


@dataclass(frozen=True, kw_only=True)
class TableSettings(ModelSettings):
    transform: Literal["auto", "none", "sqrt", "log"] = setting(
        "auto", "Transform of the outputs: none, sqrt or log."
    )
    basis: int | None = setting(None, "Size of the outputs' reduced basis; 0 for none.")


@dataclass(frozen=True, kw_only=True)
class FieldSettings(ModelSettings):
    scaling: Literal["channel", "point"] = setting("channel", "Scale fields by channel or point.")
    periodic: bool | None = setting(None, "Whether the grid wraps around.")


@dataclass(frozen=True, kw_only=True)
class AutoSettings(TableSettings, FieldSettings):
    members: int | None = setting(None, "Networks in an ensemble.", least=1, most=256)


@dataclass(frozen=True, kw_only=True)
class LinearSettings(TableSettings):
    pass


@dataclass(frozen=True, kw_only=True)
class GPSettings(TableSettings):
    kernel: str | None = setting(None, f"Sums and products of {', '.join(KERNEL_NAMES)}.")
    warp: bool | None = setting(None, "Learn a warp of each input.")

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [name for term in self.terms for name in term]
        if len(names) > 16:
            raise InputError(f"A kernel can have 16 parts, and this one has {len(names)}.")
        for name in names:
            if name not in KERNEL_NAMES:
                raise InputError(f"There is no kernel {name!r}. {suggestion(name, KERNEL_NAMES)}")

    @property
    def terms(self) -> list[list[str]]:
        """The kernel as a sum of products."""
        text = "matern52" if self.kernel is None else self.kernel
        return [[name.strip() for name in term.split("*")] for term in text.split("+")]


@dataclass(frozen=True, kw_only=True)
class MLPSettings(TableSettings):
    members: int = setting(5, "Networks in the ensemble.", least=1, most=256)
    width: int = setting(64, "Units in each hidden layer.", least=1, most=4096)
    depth: int = setting(3, "Hidden layers.", least=1, most=32)
    steps: int | None = setting(None, "Optimiser steps; auto grows with the rows.", least=1)
    batch_size: int | None = setting(None, "Rows in a step; auto grows with the rows.", least=1)
    optimizer: Literal["adam", "sgd", "lbfgs"] = setting(
        "adam", "adam, sgd (with momentum) or lbfgs (on all rows at once)."
    )
    learning_rate: float = setting(0.02, "Peak learning rate of adam and sgd.", least=1e-12)
    weight_decay: float | None = setting(None, "Decoupled weight decay of adam.")
    cycles: int = setting(1, "Cosine cycles of the learning rate.", least=1)
    patience: int = setting(20, "Checks without progress before stopping.", least=1)
