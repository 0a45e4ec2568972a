"""The settings of a normalizing flow."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from emulax.errors import InputError
from emulax.settings.base import setting
from emulax.settings.models import TableSettings


@dataclass(frozen=True, kw_only=True)
class FlowSettings(TableSettings):
    usual_search: ClassVar = {
        "learning_rate": "0.001..0.02",
        "width": "16..128",
        "layers": "1..6",
        "bins": "4..16",
    }

    bounds: str | None = setting(None, "Limits of outputs, such as a: 0..100; b: 1..; c: ..")
    architecture: Literal["autoregressive", "coupling"] | None = setting(
        None, "autoregressive or coupling; auto is the first up to 8 dimensions."
    )
    bijection: Literal["spline", "affine"] = setting("spline", "spline or affine.")
    conditioner: Literal["mlp", "transformer"] = setting("mlp", "mlp or transformer.")
    keep: int | None = setting(None, "Dimensions that a funnel keeps; 0 for no funnel.")
    layers: int | None = setting(None, "Bijections in the chain.", least=1, most=32)
    bins: int = setting(10, "Bins of each spline.", least=2, most=128)
    width: int | None = setting(None, "Units in a conditioner's layers.", least=4, most=4096)
    depth: int = setting(2, "Hidden layers of a conditioner.", least=1, most=32)
    members: int | None = setting(None, "Flows in the mixture.", least=1, most=256)
    steps: int | None = setting(None, "Optimiser steps; auto grows with the rows.", least=1)
    batch_size: int | None = setting(None, "Rows in a step; auto grows with the rows.", least=1)
    learning_rate: float = setting(0.005, "Peak learning rate of Adam.", least=1e-12)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.transform != "auto" or self.basis is not None:
            raise InputError("A flow takes no transform or basis. See its bounds and keep.")
        if self.conditioner == "transformer" and (self.width or 0) % 4:
            raise InputError("A transformer's width must be a multiple of its 4 heads.")
