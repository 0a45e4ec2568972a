"""The settings of each neural operator. docs/operators.md has what `auto` comes to."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from emulax.settings.base import setting
from emulax.settings.models import BayesianSettings, FieldSettings


@dataclass(frozen=True, kw_only=True)
class OperatorSettings(FieldSettings, BayesianSettings):
    usual_search: ClassVar = {"learning_rate": "0.001..0.02", "width": "8..48", "depth": "2..5"}

    members: int = setting(1, "Networks in the ensemble.", least=1, most=64)
    width: int | None = setting(
        None, "Channels, or units in each hidden layer.", least=1, most=1024
    )
    depth: int | None = setting(None, "Layers.", least=1, most=32)
    steps: int | None = setting(None, "Optimiser steps; auto fits them to the time.", least=1)
    batch_size: int | None = setting(None, "Runs in a step.", least=1)
    optimizer: Literal["soap", "adam"] = setting("soap", "soap or adam.")
    learning_rate: float | None = setting(None, "Peak learning rate.", least=1e-12)
    weight_decay: float | None = setting(None, "Decoupled weight decay.")
    cycles: int = setting(1, "Cosine cycles of the learning rate.", least=1)


@dataclass(frozen=True, kw_only=True)
class FourierSettings(OperatorSettings):
    modes: int = setting(12, "Fourier modes along each axis.", least=1, most=1024)
    padding: float = setting(0.125, "Padding of an axis that does not wrap, as a share.", most=4)


@dataclass(frozen=True, kw_only=True)
class KNOSettings(OperatorSettings):
    kernel: Literal["gaussian", "anisotropic", "gibbs", "spectral", "nonstationary"] = setting(
        "nonstationary", "gaussian, anisotropic, gibbs, spectral or nonstationary."
    )
    components: int = setting(2, "Components of a spectral mixture.", least=1, most=16)
    skew: bool = setting(True, "Let spectral mixtures be unsymmetric, as derivatives are.")
    nodes: int = setting(128, "Quadrature nodes on a mesh.", least=1, most=2048)


@dataclass(frozen=True, kw_only=True)
class DeepONetSettings(OperatorSettings):
    basis: int = setting(0, "Principal components to use in place of the trunk.", most=1024)
