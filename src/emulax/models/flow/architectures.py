"""Usual chains of layers, from settings and the shape of the data."""

from dataclasses import replace

import numpy as np

from emulax.errors import InputError
from emulax.models.flow.bijections import (
    Autoregressive,
    Coupling,
    Permutation,
    Whitening,
    alternating,
)
from emulax.models.flow.layer import AbstractLayer
from emulax.models.flow.surjections import slice_funnel
from emulax.models.flow.transformed import Flow
from emulax.models.flow.transforms import Affine, Spline
from emulax.nn import Transformer
from emulax.settings.flows import FlowSettings

FEW = 8
"""Up to so many dimensions keep their own axes, and are sampled one after another."""


def principal(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The axes of standardised rows, and the spread along each, largest first."""
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    return axes.T[::-1], np.sqrt(variances[::-1].clip(1e-12))


def decided(settings: FlowSettings, spreads: np.ndarray, rows: int) -> FlowSettings:
    """With nothing left `auto`. A funnel is used where a few axes carry most of the variance."""
    size, keep = len(spreads), settings.keep
    if keep is None:
        enough = int(np.searchsorted(np.cumsum(spreads**2), 0.9 * np.sum(spreads**2))) + 1
        # A manifold's last axis shows as the steepest fall from there on.
        falls = (spreads[:-1] / spreads[1:])[enough - 1 : min(2 * enough, size // 2)]
        keep = enough + int(falls.argmax()) if size > FEW and len(falls) else 0
    if keep >= size:
        raise InputError(f"keep must be less than the {size} outputs that vary, not {keep}.")
    inner, batch = keep or size, settings.batch_size or (64 if rows < 1500 else 256)
    return replace(
        settings,
        keep=keep,
        architecture=settings.architecture or ("autoregressive" if inner <= FEW else "coupling"),
        layers=settings.layers or (2 if inner == 1 else 4),
        width=settings.width
        or (32 if rows < 1500 or settings.conditioner == "transformer" else 64),
        members=settings.members or (4 if rows < 3000 else 2),
        batch_size=min(batch, rows),
        steps=settings.steps or int(np.clip(round(0.4 * rows, -2), 1000, 20_000)),
    )


def build(
    settings: FlowSettings, axes: np.ndarray, spreads: np.ndarray, conditions: int, seed: int
) -> Flow:
    rng, size = np.random.default_rng(seed), len(spreads)
    width, depth = settings.width or 64, settings.depth
    transform = Spline(settings.bins) if settings.bijection == "spline" else Affine()
    layers: list[AbstractLayer] = []
    if size > FEW or settings.keep:
        # The least spreads are underestimated, the more so the fewer the rows.
        scales = np.maximum(spreads, max(np.median(spreads), 1e-4))
        layers.append(Whitening(axes.astype(np.float32), scales.astype(np.float32)))
    if keep := settings.keep:
        layers.append(slice_funnel(size, keep, conditions, width=2 * width, depth=depth, seed=rng))
        size = keep

    def options(inputs: int, changed: int, ordered: int) -> dict:
        own: dict = {"width": width, "depth": depth, "seed": rng}
        if settings.conditioner == "transformer":
            shape = inputs + conditions, changed * transform.size
            return {"network": Transformer(*shape, ordered=ordered, **own)}
        return own

    if conditions:  # the splines then work on what is left after a regression
        layers.append(
            Coupling([True] * size, Affine(), conditions, width=width, depth=depth, seed=rng)
        )
    for turn in range(settings.layers or 1):
        if settings.architecture == "autoregressive" and size > 1:
            layers.append(Autoregressive(size, transform, conditions, **options(size, size, size)))
            layers.append(Permutation(range(size)[::-1]))
        else:
            mask = alternating(size, turn)
            layers.append(
                Coupling(mask, transform, conditions, **options(size - mask.sum(), mask.sum(), 0))
            )
            layers += [Permutation(np.random.default_rng(turn).permutation(size))] * (turn % 2)
    return Flow(layers)
