"""Find runs whose output is finite but wild, before they can set the scale of everything."""

from dataclasses import replace

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.encoders import one_hot
from emulax.data.splits import sample
from emulax.models.gp import condition
from emulax.models.gp.family import pilot
from emulax.settings.models import ModelSettings
from emulax.surrogate.encoding import MOST_SEPARATE_OUTPUTS, encode
from emulax.uncertainty.model import moments


def diverged_runs(data: Dataset) -> np.ndarray:
    """A mask by row and output."""
    found = np.zeros(data.y.shape, bool)
    for column, observed in enumerate(data.observed.T):
        rows = np.flatnonzero(observed)
        found[rows[_beyond_a_gap(data.y[rows, column])], column] = True
    if data.shape.outputs > MOST_SEPARATE_OUTPUTS:
        # Of a curve, single points may well be extreme. A diverged run spoils most of it.
        return (found.mean(axis=1, keepdims=True) > 0.5) & data.observed
    for column in np.flatnonzero(found.any(axis=0)):
        rows = data.observed[:, column]
        found[rows, column] = _unexplained(data.output(column), found[rows, column])
    return found


def _beyond_a_gap(y: np.ndarray) -> np.ndarray:
    """The rows, a tenth at most on each side, that a gap wider than twice the rest sets apart."""
    if len(y) < 12:
        return np.zeros(0, int)
    order, edge = np.argsort(y), max(len(y) // 10, 1)
    rows = []
    for ranked in (order, order[::-1]):
        reach = np.abs(y[ranked[edge:]] - y[ranked[edge]])
        last, wide = reach[-edge - 1 : -1], np.diff(reach[-edge - 1 :])
        if np.any(gaps := (wide > 2 * last) & (last > 0)):
            rows.append(ranked[len(y) - edge + gaps.argmax() :])
    return np.concatenate([np.zeros(0, int), *rows])


def _unexplained(data: Dataset, suspect: np.ndarray) -> np.ndarray:
    """Spare suspects that a model of the other runs foresees, or that their neighbours bear out."""
    calm = np.flatnonzero(~suspect)
    calm = calm[sample(len(calm), 384, np.random.default_rng(0))]
    encoding, known = encode(data.take(calm), ModelSettings(), (data.y[calm] > 0).all(axis=0))
    best = pilot(known)
    model = condition([best.kernel], [best.noise], known.x, known.y)
    scaled = replace(data, x=encoding.inputs.encode(data.x))
    expected = moments(model, scaled.x[suspect])
    error = np.abs(encoding.outputs.encode(data.y[suspect]) - expected.mean)
    wild = np.zeros(len(data), bool)
    wild[suspect] = (error > np.maximum(8 * np.sqrt(expected.variance), np.ptp(known.y)))[:, 0]
    excursion = data.y[:, 0] - np.median(data.y)
    points = one_hot(scaled.x, data.levels)
    flank = np.quantile(np.abs(excursion[~suspect]), 1 - 2 / np.sum(~suspect))
    for row in np.flatnonzero(wild)[: 10**8 // points.size]:
        distances = np.sum((points - points[row]) ** 2, axis=1)
        distances[row] = np.inf
        beside = excursion[np.argpartition(distances, 4)[:4]] * np.sign(excursion[row])
        share = beside / abs(excursion[row])
        plateau = np.sum((share > 0.5) & (share < 2)) >= 2
        peak = np.sum((beside >= flank) & (share > 0.02) & (share < 2)) >= 2
        wild[row] = not (plateau or peak)
    return wild
