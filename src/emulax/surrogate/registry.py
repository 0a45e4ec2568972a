"""The one place that knows the models by name. A family is imported when it is first used."""

import pkgutil
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from emulax.errors import InputError, suggestion
from emulax.settings.base import Settings
from emulax.settings.flows import FlowSettings
from emulax.settings.models import (
    AutoSettings,
    CNNSettings,
    CokrigingSettings,
    GPSettings,
    LinearSettings,
    MLPSettings,
    ModelSettings,
    NNGPSettings,
    SparseGPSettings,
)
from emulax.settings.operators import (
    DeepONetSettings,
    FourierSettings,
    KNOSettings,
    OperatorSettings,
)
from emulax.settings.solvers import PINNSettings

if TYPE_CHECKING:
    from emulax.models.family import AbstractFamily
    from emulax.models.fields import AbstractFieldFamily

_FAMILIES: dict[str, tuple[type[ModelSettings], str]] = {
    "linear": (LinearSettings, "emulax.models.linear:LinearFamily"),
    "gp": (GPSettings, "emulax.models.gp.family:GPFamily"),
    "sparse-gp": (SparseGPSettings, "emulax.models.gp.sparse_family:SparseFamily"),
    "nngp": (NNGPSettings, "emulax.models.gp.sparse_family:NNGPFamily"),
    "mlp": (MLPSettings, "emulax.models.network.family:MLPFamily"),
    "cokriging": (CokrigingSettings, "emulax.models.gp.cokriging:CokrigingFamily"),
}
_OPERATORS: dict[str, tuple[type[ModelSettings], str]] = {
    "kno": (KNOSettings, "emulax.models.operator.architectures:KNOFamily"),
    "fno": (FourierSettings, "emulax.models.operator.architectures:FNOFamily"),
    "afno": (FourierSettings, "emulax.models.operator.architectures:AFNOFamily"),
    "deeponet": (DeepONetSettings, "emulax.models.operator.architectures:DeepONetFamily"),
    "unet": (OperatorSettings, "emulax.models.operator.architectures:UNetFamily"),
    "dense-ed": (OperatorSettings, "emulax.models.operator.architectures:DenseEDFamily"),
}
_OTHERS: dict[str, type[ModelSettings]] = {"cnn": CNNSettings, "flow": FlowSettings}
"""Models with a kind of surrogate to themselves."""

FAMILY_NAMES = tuple(_FAMILIES)
OPERATOR_NAMES = tuple(_OPERATORS)
MODEL_NAMES = ("auto", *FAMILY_NAMES, *_OTHERS, *OPERATOR_NAMES)
STORED_NAMES = (*MODEL_NAMES[1:], "pinn")


def settings_class(model: str) -> type[ModelSettings]:
    model = model.strip().lower()
    if model not in MODEL_NAMES:
        raise InputError(f"There is no model {model!r}. {suggestion(model, MODEL_NAMES)}")
    return (_OTHERS | {"auto": AutoSettings}).get(model) or (_FAMILIES | _OPERATORS)[model][0]


def chosen_model(model: str | None, settings: Collection[str]) -> str | None:
    """Only one model learns from fidelities and gradients, so asking for those chooses it."""
    aided = not {"fidelity", "gradients"}.isdisjoint(settings)
    return "cokriging" if aided and (model or "auto").lower() in ("auto", "gp") else model


def stored_settings(model: str) -> type[Settings]:
    """Of any model that a file can hold."""
    return PINNSettings if model == "pinn" else settings_class(model)


def family(model: str) -> "AbstractFamily":
    return pkgutil.resolve_name(_FAMILIES[model][1])()


def field_family(model: str) -> "AbstractFieldFamily":
    """A family for tables serves too, through a reduced basis."""
    if model in _OPERATORS:
        return pkgutil.resolve_name(_OPERATORS[model][1])()
    return pkgutil.resolve_name("emulax.models.reduced:ReducedFamily")(family(model))


class Candidate(NamedTuple):
    """A family with every setting decided."""

    model: str
    variant: str
    settings: Any

    @property
    def family(self) -> "AbstractFamily":
        return family(self.model)

    @property
    def label(self) -> str:
        return f"{self.model} ({self.variant})" if self.variant else self.model
