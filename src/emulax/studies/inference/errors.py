"""The covariance of what separates readings from predictions: noise and discrepancy."""

import logging
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from emulax.data import names
from emulax.errors import InputError, listed
from emulax.settings.base import number_or_nan
from emulax.studies.inference.readings import Readings

logger = logging.getLogger(__name__)

Sizes: TypeAlias = Mapping[str, float | str] | float | str | None

_DISCREPANCY_LENGTH = 0.3
"""As a share of the range of the readings' coordinates."""


class Unknown(NamedTuple):
    """A size to estimate, whose square scales this covariance of these readings."""

    name: str
    rows: np.ndarray
    shape: np.ndarray


class Errors(NamedTuple):
    covariance: np.ndarray
    """Of the stated noise and discrepancy."""
    unknowns: list[Unknown]


def stated(
    readings: Readings, noise: Any, correlation: Any, discrepancy: Sizes, *, estimate: bool
) -> Errors:
    """With `estimate`, a noise that is not stated is unknown; else it is zero."""
    count, groups = len(readings.values), readings.group
    alike, smooth = _correlation(readings, groups, correlation), _smooth(readings, groups)
    misfits = _sizes(readings, discrepancy, "discrepancy", np.zeros(count))
    if isinstance(noise, np.ndarray | list):
        covariance, stds = _checked(np.asarray(noise, float), count), np.zeros(count)
    else:
        stds = _sizes(readings, noise, "noise", np.full(count, np.nan if estimate else 0.0))
        stds = np.where(np.isnan(readings.stds), stds, readings.stds)
        covariance = np.nan_to_num(np.outer(stds, stds)) * alike
    if np.any(both := np.isnan(stds) & np.isnan(misfits)):
        raise InputError(
            f"Give the noise or the discrepancy of {groups[both][0]!r}: one can be unknown."
        )
    unknowns = [
        Unknown(f"{group}_{kind}", rows, shape[np.ix_(rows, rows)])
        for kind, sizes, shape in (("noise", stds, alike), ("discrepancy", misfits, smooth))
        for group in dict.fromkeys(groups[np.isnan(sizes)])
        for rows in [np.flatnonzero(np.isnan(sizes) & (groups == group))]
    ]
    if unknowns:
        logger.info(f"Estimated with the inputs: {listed(each.name for each in unknowns)}.")
    return Errors(covariance + np.nan_to_num(np.outer(misfits, misfits)) * smooth, unknowns)


def _sizes(readings: Readings, given: Sizes, what: str, sizes: np.ndarray) -> np.ndarray:
    """For each reading; NaN where it is to be estimated."""
    groups = readings.group
    entries = given if isinstance(given, Mapping) else {} if given is None else {"*": given}
    for pattern, size in entries.items():
        known = dict.fromkeys([*readings.output, *groups])
        chosen = names.select(str(pattern), known, f"For the {what}: the table of measurements")
        rows, text = np.isin(readings.output, chosen) | np.isin(groups, chosen), str(size).strip()
        if text.lower() in ("?", "unknown"):
            sizes[rows] = np.nan
            continue
        value = number_or_nan(text.removesuffix("%"))
        if not 0 <= value < math.inf:
            raise InputError(
                f"The {what} of {pattern!r} must be like 0.1, 5% or unknown, not {text!r}."
            )
        sizes[rows] = value * (np.abs(readings.values[rows]) / 100 if text.endswith("%") else 1)
    return sizes


def _checked(matrix: np.ndarray, count: int) -> np.ndarray:
    if matrix.shape != (count, count) or not np.allclose(matrix, matrix.T, atol=0):
        raise InputError(f"A covariance of the noise must be symmetric, and {count} by {count}.")
    if np.linalg.eigvalsh(matrix)[0] < -1e-12 * matrix.max():
        raise InputError("The covariance of the noise has a negative variance in some direction.")
    return matrix


def _correlation(readings: Readings, groups: np.ndarray, given: Any) -> np.ndarray:
    """A number holds for all readings of an output; lengths make it fall off exponentially."""
    same = groups[:, None] == groups
    if not isinstance(given, Mapping):
        if not 0 <= (value := number_or_nan(str(given or 0))) < 1:
            raise InputError(f"A correlation lies from 0 up to 1, unlike {given!r}.")
        return value * same + (1 - value) * np.eye(len(groups))
    gaps = np.zeros(same.shape)
    for name, length in given.items():
        along = readings.coordinates[names.one_of(name, readings.coordinates, "coordinate")]
        if not 0 < (size := number_or_nan(str(length))) < math.inf:
            raise InputError(
                f"The correlation length in {name!r} must be positive, not {length!r}."
            )
        gaps += np.abs(along[:, None] - along) / size
    others = [
        v for k, v in readings.coordinates.items() if not any(names.find(n, [k]) for n in given)
    ]
    for along in others:  # another setting is another series
        same &= along[:, None] == along
    return 0.999 * same * np.exp(-gaps) + 0.001 * np.eye(len(groups))


def _smooth(readings: Readings, groups: np.ndarray) -> np.ndarray:
    """A Gaussian process over the conditions and positions (Kennedy and O'Hagan 2001)."""
    squares = sum(
        ((along[:, None] - along) / (_DISCREPANCY_LENGTH * (np.ptp(along) or 1))) ** 2
        for along in readings.coordinates.values()
    )
    return (groups[:, None] == groups) * np.exp(-0.5 * squares)
