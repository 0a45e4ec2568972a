"""Say what the measurements leave open, and whether any input explains them."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtrc, ndtr, xlogy

from emulax.errors import listed
from emulax.studies.inference.errors import Errors
from emulax.studies.inference.likelihood import PRIOR_SHARE, Gaussian
from emulax.studies.inference.readings import Readings
from emulax.studies.spaces.space import Space, normals

_BINS = 10


def uninformed(space: Space, z: np.ndarray, prior: np.ndarray) -> list[str]:
    """The inputs whose posterior has gained under a tenth of a nat on their prior."""
    found = []
    for place in space.free:
        own, before = space.at_normal(z)[:, place], space.at_normal(prior)[:, place]
        edges = np.unique(np.quantile(before, np.arange(1, _BINS) / _BINS, method="lower"))
        p, q = (
            np.bincount(np.searchsorted(edges, each), minlength=len(edges) + 1) / len(each)
            for each in (own, before)
        )
        found += [space.names[place]] * bool(np.sum(xlogy(p, p / (q + 1e-9))) < 0.1)
    return found


def entangled(space: Space, z: np.ndarray, standardised: Callable) -> list[str]:
    """The inputs that would be known well, were the others; but not as it is."""
    size, step = len(space.free), 1e-4
    unit = ndtr(z[:: 1 + len(z) // 16])
    unit[:, :size] = unit[:, :size].clip(2 * step, 1 - 2 * step)
    moved = unit[:, None] + step * np.eye(size + 1, z.shape[1], -1)
    errors = standardised(normals(np.vstack(moved))).reshape(len(unit), size + 1, -1)
    slopes = np.nan_to_num(errors[:, 1:] - errors[:, :1]) / step / np.sqrt(12)  # the prior's std
    precision = np.eye(size) + slopes @ slopes.mT
    alone, given = (
        np.einsum("pii->pi", np.linalg.pinv(precision)),
        1 / np.einsum("pii->pi", precision),
    )
    tied = np.median(alone, axis=0) > np.maximum(0.1, 8 * np.median(given, axis=0))
    return [space.names[place] for place, flag in zip(space.free, tied, strict=True) if flag]


def unexplained(
    readings: Readings,
    errors: Errors,
    gaussian: Gaussian,
    predicted: np.ndarray,
    normal: np.ndarray,
) -> str | None:
    """Why even the best of these predictions does not fit, if it does not."""
    misfits = np.sum(gaussian.standardised(predicted, normal)[0] ** 2, axis=1)
    best, count = int(misfits.argmin()), len(readings.values)
    sizes = np.quantile(gaussian.sizes(normal), 0.05, axis=0)
    huge = [
        each
        for each, flag in zip(errors.unknowns, sizes > gaussian.typical / PRIOR_SHARE, strict=True)
        if flag
    ]
    if not huge and (chdtrc(count, misfits[best]) > 1e-4 or misfits[best] < 2 * count):
        return None
    scales = np.linalg.norm(np.linalg.inv(gaussian.whitener), axis=0)
    worst = int(np.argmax(np.abs(readings.values - predicted[best]) / scales))
    cause = (
        f"{listed(each.name for each in huge)} would have to exceed the output's whole spread"
        if huge
        else f"the best fit is off by {np.sqrt(misfits[best] / count):.3g} standard deviations"
    )
    return (
        f"No input in the space can explain the measurements: {cause}. The worst is "
        f"{readings.labels[worst]}, {readings.values[worst]:.5g} against "
        f"{predicted[best, worst]:.5g}. "
        "Check the units and the --noise, widen the --space, or allow a --discrepancy."
    )
