"""Find runs whose output is finite but wild, before they can set the scale of everything."""

import equinox as eqx
import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.data.splits import sample
from emulax.data.values import one_hot
from emulax.models.gp import condition
from emulax.models.gp.family import pilot
from emulax.settings.models import TableSettings
from emulax.surrogate.tables.encoding import MOST_SEPARATE_OUTPUTS, encode
from emulax.uncertainty.model import moments


def diverged_runs(
    data: Dataset, accepted: tuple[float, ...] = (), *, stochastic: bool = False
) -> np.ndarray:
    """A mask by row and output. A `stochastic` output may have a rare mode far from the rest."""
    far, absurd = np.zeros((2, *data.y.shape), bool)
    for column, observed in enumerate(data.observed.T):
        rows = np.flatnonzero(observed & ~np.isin(data.y[:, column], accepted))
        y = data.y[rows, column]
        if len(y) >= 12:
            far[rows, column] = _beyond_a_gap(y, 2, len(y) // 10)
        if len(y) >= 5:
            # A response that grows by decades is not absurd, but one that skips many is.
            in_logs = y.min() <= 0 or _beyond_a_gap(np.log(y), 2, len(y) // 3)
            absurd[rows, column] = _beyond_a_gap(y, 1000, len(y) // 3) & in_logs
    if stochastic:
        return absurd
    if data.shape.outputs > MOST_SEPARATE_OUTPUTS:
        # Single points of a curve may well be extreme, though not beside every curve's peak.
        sizes = np.abs(np.nan_to_num(data.y))
        absurd &= sizes > 1000 * np.median(sizes.max(axis=1))
        spoiled = (far.mean(axis=1) > 0.5) | (absurd.sum(axis=1) > 0)
        return spoiled[:, None] & data.observed
    found = far | absurd
    for column in np.flatnonzero(found.any(axis=0)):
        rows = data.observed[:, column]
        found[rows, column] = _unexplained(data.output(column), found[rows, column])
    return found


def _beyond_a_gap(y: np.ndarray, factor: float, most: int) -> np.ndarray:
    """Mark up to `most` values on each side, past a gap of `factor` times the range of the rest."""
    marked, order = np.zeros(len(y), bool), np.argsort(y)
    for ranked in (order, order[::-1]):
        reach = np.abs(y[ranked[-most - 1 :]] - y[ranked[most]])
        if np.any(gaps := (np.diff(reach) > factor * reach[:-1]) & (reach[:-1] > 0)):
            marked[ranked[len(y) - most + gaps.argmax() :]] = True
    return marked


def _unexplained(data: Dataset, suspect: np.ndarray) -> np.ndarray:
    """Spare suspects that a model of the other runs foresees, or that their neighbours bear out."""
    calm = np.flatnonzero(~suspect)
    if len(calm) < 3:
        return np.zeros_like(suspect)
    calm = calm[sample(len(calm), 384, np.random.default_rng(0))]
    encoding, known = encode(data.take(calm), TableSettings(), data.y.min(axis=0) > 0)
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
