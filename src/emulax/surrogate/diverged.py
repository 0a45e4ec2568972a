"""Find runs whose output is finite but wild, before they can set the scale of everything."""

import equinox as eqx
import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler, one_hot
from emulax.data.splits import sample
from emulax.models.gp import condition
from emulax.models.gp.family import pilot
from emulax.settings.models import ModelSettings
from emulax.surrogate.encoding import MOST_SEPARATE_OUTPUTS, encode
from emulax.uncertainty.model import moments


def diverged_runs(data: Dataset, accepted: tuple[float, ...] = ()) -> np.ndarray:
    """A mask by row and output."""
    found = np.zeros(data.y.shape, bool)
    for column, observed in enumerate(data.observed.T):
        rows = np.flatnonzero(observed)
        found[rows[_beyond_a_gap(data.y[rows, column])], column] = True
    found &= ~np.isin(data.y, accepted)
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
    encoding, known = encode(data.take(calm), ModelSettings(), data.y.min(axis=0) > 0)
    best = pilot(known)
    x = encoding.inputs.encode(data.x)
    expected = moments(condition([best.kernel], [best.noise], known.x, known.y), x[suspect])
    # The same power, but carried on up to the suspects.
    reaching = Scaler.fit(data.y, encoding.outputs.power)
    y = eqx.tree_at(lambda each: (each.centre, each.scale), reaching, (0, 1)).encode(data.y)
    error = np.abs(y[suspect] - y[calm].mean() - y[calm].std() * expected.mean)
    allowed = np.maximum(8 * y[calm].std() * np.sqrt(expected.variance), np.ptp(y[calm]))
    wild = np.zeros(len(data), bool)
    wild[suspect] = (error > allowed)[:, 0]
    return wild & ~_borne_out(one_hot(x, data.levels), data.y[:, 0], suspect)


def _borne_out(x: np.ndarray, y: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Suspects on a peak that nearby runs climb, or on a plateau of runs that lie together."""
    excursion, real = y - np.median(y), np.zeros(len(y), bool)
    flank = np.quantile(np.abs(excursion[~suspect]), 1 - 2 / np.sum(~suspect))
    for row in np.flatnonzero(suspect)[: 10**8 // x.size]:
        share = excursion / excursion[row]
        alike = (share > 0.5) & (share < 2)
        distances = np.sum((x - x[row]) ** 2, axis=1)
        distances[row] = np.inf
        near = np.argpartition(distances, 4)[:4]
        climbing = (np.abs(excursion[near]) >= flank) & (share[near] > 0.02) & (share[near] < 2)
        inside, outside = x[alike], x[~alike]
        apart = (inside.min(axis=0) > outside.max(axis=0)) | (
            inside.max(axis=0) < outside.min(axis=0)
        )
        if climbing.sum() >= 2 or (alike.sum() >= 2 and apart.any()):
            real |= alike
    return real
