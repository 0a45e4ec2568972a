"""The one place that knows the models by name. A family is imported when it is first used."""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

from emulax.errors import InputError, suggestion
from emulax.settings.models import (
    AutoSettings,
    GPSettings,
    LinearSettings,
    MLPSettings,
    ModelSettings,
)

if TYPE_CHECKING:
    from emulax.models.family import AbstractFamily

_FAMILIES: dict[str, tuple[type[ModelSettings], str]] = {
    "linear": (LinearSettings, "emulax.models.linear:LinearFamily"),
    "gp": (GPSettings, "emulax.models.gp.family:GPFamily"),
    "mlp": (MLPSettings, "emulax.models.network.family:MLPFamily"),
}

FAMILY_NAMES = tuple(_FAMILIES)
MODEL_NAMES = ("auto", *FAMILY_NAMES)


def settings_class(model: str) -> type[ModelSettings]:
    model = model.strip().lower()
    if model not in MODEL_NAMES:
        raise InputError(f"There is no model {model!r}. {suggestion(model, MODEL_NAMES)}")
    return AutoSettings if model == "auto" else _FAMILIES[model][0]


def family(model: str) -> "AbstractFamily":
    return pkgutil.resolve_name(_FAMILIES[model][1])()


class Candidate(NamedTuple):
    """A family with every setting decided."""

    model: str
    variant: str
    settings: ModelSettings

    @property
    def family(self) -> "AbstractFamily":
        return family(self.model)

    @property
    def label(self) -> str:
        return f"{self.model} ({self.variant})" if self.variant else self.model
