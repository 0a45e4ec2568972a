"""Normalizing flows, with layers that keep, drop or add dimensions."""

from emulax.models.flow.bijections import (
    Autoregressive,
    Coupling,
    LULinear,
    Permutation,
    Whitening,
    alternating,
)
from emulax.models.flow.distributions import AbstractDistribution, ConditionalNormal, Normal
from emulax.models.flow.layer import AbstractLayer
from emulax.models.flow.surjections import (
    GenerativeFunnel,
    InferenceFunnel,
    augment,
    autoregressive_funnel,
    coupling_funnel,
    generative_funnel,
    mlp_funnel,
    slice_funnel,
)
from emulax.models.flow.transformed import Flow
from emulax.models.flow.transforms import Affine, Spline

__all__ = [
    "AbstractDistribution",
    "AbstractLayer",
    "Affine",
    "Autoregressive",
    "ConditionalNormal",
    "Coupling",
    "Flow",
    "GenerativeFunnel",
    "InferenceFunnel",
    "LULinear",
    "Normal",
    "Permutation",
    "Spline",
    "Whitening",
    "alternating",
    "augment",
    "autoregressive_funnel",
    "coupling_funnel",
    "generative_funnel",
    "mlp_funnel",
    "slice_funnel",
]
