"""Fit the encoders to training rows: scaling, a power of each output, and a reduced basis."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emulax.data.basis import Basis
from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.data.splits import sample
from emulax.data.symmetry import Symmetry
from emulax.models import linear
from emulax.models.gp.family import pilot
from emulax.settings.models import LinearSettings, TableSettings
from emulax.uncertainty.model import AbstractModel
from emulax.uncertainty.reduced import Reduced

MOST_SEPARATE_OUTPUTS = 16
_PILOT_ROWS = 256
_NAMED_POWERS = {"auto": 1.0, "none": 1.0, "sqrt": 0.5, "log": 0.0}


class Encoding(NamedTuple):
    inputs: Scaler
    outputs: Scaler
    basis: Basis | None

    def of_outputs(self, model: AbstractModel) -> AbstractModel:
        """A model of the encoded data, as a model of the scaled outputs."""
        return model if self.basis is None else Reduced(model, self.basis)


def _snapped(values: np.ndarray) -> np.ndarray:
    """Round off the last bits, in which a change of units shows and which a fit would magnify."""
    return np.round(values * 2.0**32) / 2.0**32


def encode_inputs(data: Dataset, settings: TableSettings) -> tuple[Scaler, Dataset]:
    scaler = Symmetry.by_position(settings.symmetry, data.shape.inputs).scaler(data.x, data.levels)
    return scaler, replace(data, x=_snapped(scaler.encode(data.x)))


def encode(
    data: Dataset, settings: TableSettings, positive: np.ndarray
) -> tuple[Encoding, Dataset]:
    """`positive` marks the outputs that may take a power."""
    raw, (inputs, data) = data, encode_inputs(data, settings)
    aided = data.fidelity is not None or data.slopes is not None
    many = data.shape.outputs > MOST_SEPARATE_OUTPUTS and not aided
    powers = np.where(positive, _NAMED_POWERS[settings.transform], 1.0)
    if settings.transform == "auto" and not many and data.fidelity is None:
        for column in np.flatnonzero(positive):
            powers[column] = _best_power(data.output(column), isinstance(settings, LinearSettings))
    outputs = Scaler.fit(data.y, np.where(data.observed.any(axis=0), powers, 1.0))
    y, basis = _snapped(outputs.encode(data.y)), None
    if settings.basis or (settings.basis is None and many):
        reduced, coefficients = Basis.fit(y, settings.basis)
        # A few outputs that share little are better off apart.
        if settings.basis or y.shape[1] > 1.5 * len(reduced.modes):
            y, basis = coefficients, reduced
    if raw.slopes is not None:  # the chain rule
        stretch = outputs.log_det(raw.y)[:, None] - inputs.log_det(raw.x)[..., None]
        data = replace(data, slopes=_snapped(raw.slopes * np.exp(stretch + 0 * raw.y[:, None])))
    return Encoding(inputs, outputs, basis), replace(data, y=y)


def _best_power(data: Dataset, straight: bool) -> float:
    """Lower the power while a quick model's likelihood of the raw values clearly rises."""
    if len(data) < 10 or data.y.max() < 1.5 * data.y.min():
        return 1.0
    data = data.take(sample(len(data), _PILOT_ROWS, np.random.default_rng(0)))
    scores, start = {}, None
    for power in (1.0, 0.5, 0.25, 0.0):
        scaler = Scaler.fit(data.y, np.array([power]))
        scaled = replace(data, y=_snapped(scaler.encode(data.y)))
        if straight:
            evidence = linear.evidence(scaled)
        else:
            start = pilot(scaled, start)
            evidence = -start.loss
        scores[power] = evidence + scaler.log_det(data.y).sum()
        if scores[power] < max(scores.values()) - 3:
            break
    scores[1.0] += 3  # a transform must earn its place
    return max(scores, key=scores.__getitem__)
