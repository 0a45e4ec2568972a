"""The settings of each model."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from emulax.errors import InputError, suggestion
from emulax.settings.base import Settings, setting

KERNEL_NAMES = ("rbf", "matern52", "matern32", "matern12", "linear", "periodic", "nngp", "ntk")


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    """What every model takes."""

    usual_search: ClassVar[dict[str, str]] = {}
    """What `tune` tries unless it is told otherwise."""

    diverged: Literal["drop", "keep"] = setting(
        "drop", "What to do with runs that look diverged: drop or keep."
    )


@dataclass(frozen=True, kw_only=True)
class TableSettings(ModelSettings):
    transform: Literal["auto", "none", "sqrt", "log"] = setting(
        "auto", "Transform of the outputs: none, sqrt or log."
    )
    basis: int | None = setting(None, "Size of the outputs' reduced basis; 0 for none.")
    symmetry: str | None = setting(None, "Such as flip(a); swap(b, c); period(d, 360).")


@dataclass(frozen=True, kw_only=True)
class FieldSettings(ModelSettings):
    scaling: Literal["channel", "point"] = setting("channel", "Scale fields by channel or point.")
    periodic: bool | None = setting(None, "Whether the grid wraps around.")


@dataclass(frozen=True, kw_only=True)
class BayesianSettings(ModelSettings):
    bayesian: Literal["none", "variational", "stein"] = setting(
        "none", "none, variational or stein."
    )
    temperature: float | None = setting(
        None, "Weight of the prior; 1 is Bayes' rule.", least=1e-9, most=100
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bayesian == "stein" and getattr(self, "members", 0) < 2:
            raise InputError("Stein's method needs two or more --members.")
        if self.bayesian != "none" and getattr(self, "optimizer", "") == "lbfgs":
            raise InputError("A Bayesian network cannot be trained by lbfgs.")

    def decay(self, usual: float) -> float:
        """A prior takes the place of weight decay."""
        return usual if self.bayesian == "none" else 0.0


@dataclass(frozen=True, kw_only=True)
class ImageSettings(ModelSettings):
    augment: str | None = setting(None, "Changes of an image to average over: shift(2)+rotate.")


@dataclass(frozen=True, kw_only=True)
class AutoSettings(TableSettings, FieldSettings, ImageSettings):
    members: int | None = setting(None, "Networks in an ensemble.", least=1, most=256)


@dataclass(frozen=True, kw_only=True)
class LinearSettings(TableSettings):
    pass


@dataclass(frozen=True, kw_only=True)
class GPSettings(TableSettings, ImageSettings):
    usual_search: ClassVar = {
        "kernel": "rbf,matern52,matern32,matern52+matern12,nngp",
        "warp": "true,false",
    }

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
        text = "matern52" if self.kernel is None else self.kernel.lower()
        return [[name.strip() for name in term.split("*")] for term in text.split("+")]


@dataclass(frozen=True, kw_only=True)
class CokrigingSettings(GPSettings):
    usual_search: ClassVar = {}

    fidelity: str = setting("", "The column of each run's fidelity, or COLUMN=BEST.")
    gradients: bool = setting(False, "Learn from columns of derivatives, such as dy_dx.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.symmetry or self.basis:
            raise InputError("Fidelities and gradients take no symmetry and no basis.")
        rough = {"matern12", "nngp", "ntk"}.intersection(name for t in self.terms for name in t)
        if self.gradients and rough:
            raise InputError(f"The kernel {min(rough)} is too rough to have gradients.")

    @property
    def fidelity_column(self) -> str:
        return self.fidelity.partition("=")[0]

    @property
    def fidelities(self) -> list[str]:
        """Best first."""
        return [label for label in self.fidelity.partition("=")[2].split(",") if label]


@dataclass(frozen=True, kw_only=True)
class SparseGPSettings(GPSettings):
    inducing: int | None = setting(None, "Number of inducing points.", least=1, most=16_384)
    most_inducing: int | None = setting(
        None, "Where auto stops adding them: 1024, or 4096 for images.", least=1, most=16_384
    )
    selection: Literal["greedy", "random", "first"] = setting(
        "greedy", "How they are chosen from the runs: greedy, random or first."
    )


@dataclass(frozen=True, kw_only=True)
class NNGPSettings(SparseGPSettings):
    usual_search: ClassVar = {"depth": "1..8", "activation": "relu,erf,gelu", "kernel": "nngp,ntk"}

    sparse: bool | None = setting(None, "Use inducing points; auto does above 12,000 runs.")
    architecture: Literal["dense", "cnn", "resnet"] = setting("dense", "dense, cnn or resnet.")
    depth: int = setting(3, "Hidden layers, or residual blocks.", least=1, most=100)
    activation: Literal["relu", "erf", "gelu"] | None = setting(None, "relu, erf or gelu.")
    pool: bool = setting(False, "End a cnn or resnet with global pooling, which is slow.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pool and self.architecture == "dense":
            raise InputError("pool is for the architectures cnn and resnet.")
        if self.sparse is False and self.inducing:
            raise InputError("Only a sparse process has inducing points.")

    @property
    def activations(self) -> list[Self]:
        """The settings with each activation that is worth trying."""
        names = [self.activation] if self.activation else ["relu", "gelu"]
        return [replace(self, activation=name) for name in names]

    def decided(self, many_rows: bool) -> Self:
        sparse = bool(many_rows or self.inducing) if self.sparse is None else self.sparse
        return replace(self, sparse=sparse, kernel=self.kernel or "nngp")


@dataclass(frozen=True, kw_only=True)
class MLPSettings(TableSettings, BayesianSettings):
    usual_search: ClassVar = {
        "learning_rate": "0.001..0.04",
        "width": "16..128",
        "depth": "1..4",
        "weight_decay": "0.001..0.3",
    }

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


@dataclass(frozen=True, kw_only=True)
class CNNSettings(ImageSettings, BayesianSettings):
    usual_search: ClassVar = {"learning_rate": "0.001..0.02", "width": "8..32"}

    members: int = setting(4, "Networks in the ensemble.", least=1, most=256)
    width: int = setting(16, "Channels of the first convolution.", least=1, most=512)
    depth: int | None = setting(None, "Convolutions; auto halves to 8 pixels.", least=1, most=10)
    steps: int | None = setting(None, "Optimiser steps; auto grows with the rows.", least=1)
    batch_size: int = setting(64, "Images in a step.", least=1)
    learning_rate: float = setting(0.006, "Peak learning rate of Adam.", least=1e-12)
    joint: bool = setting(False, "Train the members' mean logits under one loss.")
    member_dropout: float = setting(0.5, "Chance that a joint member sits an image out.", most=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.joint and self.bayesian != "none":
            raise InputError("Members are trained either jointly or as a Bayesian network.")
