"""Error bands for one output, learned from held-out runs whatever the model.

The variance is a mix of signs of error, such as where errors usually lie and how steep the
prediction is, scaled for each time step. Its quantiles are then matched to the errors'.
"""

import math
from collections.abc import Iterator
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Float

from emulax.data.encoders import Scaler
from emulax.data.splits import sample
from emulax.data.values import namespace
from emulax.surrogate.fields.forecast import Answer, Field
from emulax.uncertainty.predictive import KNOTS, Predictive, fitted_slopes, stretched

_FITTED_VALUES = 20_000
_KEPT_VALUES = 500_000


def _mean(values: np.ndarray, axis: int | tuple[int, ...], otherwise: float = 0.0) -> np.ndarray:
    xp = namespace(values)
    count = xp.count_nonzero(~xp.isnan(values), axis=axis, keepdims=True)
    return xp.where(count, xp.nansum(values, axis, keepdims=True) / xp.maximum(count, 1), otherwise)


def _signs(answer: Answer, pattern: np.ndarray, unit: np.ndarray) -> Iterator[np.ndarray]:
    anomaly = ((answer.mean - answer.typical) / unit) ** 2
    yield from (np.ones(len(unit)), pattern, pattern * _mean(anomaly, 2), anomaly)
    yield from (answer.variance / unit**2, answer.steepness / unit**2)


def _on_home(values: np.ndarray, nearest: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each run, the sum and count of the values nearest to each training point."""
    if nearest.shape == (1, size) and np.array_equal(nearest[0], np.arange(size)):
        return np.nan_to_num(values), 1.0 * ~np.isnan(values)
    sums = np.zeros((2, len(values), size, values.shape[1], values.shape[3]))
    for total, part in zip(sums, (np.nan_to_num(values), ~np.isnan(values)), strict=True):
        np.add.at(total, (np.arange(len(values))[:, None], nearest), part.swapaxes(1, 2))
    return sums[0].swapaxes(1, 2), sums[1].swapaxes(1, 2)


def _at(values: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, nearest[:, None, :, None], axis=2)


class Bands(eqx.Module):
    growth: Float[np.ndarray, "frames channels"]
    """The root mean square error."""
    pattern: Float[np.ndarray, "home channels"]
    mix: Float[np.ndarray, "signs channels"]
    slopes: Float[np.ndarray, "frames channels knots"]
    peaks: Float[np.ndarray, "runs frames"]
    """Each held-out run's largest error, in spreads; sorted."""
    errors: Float[np.ndarray, "kept frames home channels"]
    """A few runs' errors, in spreads, from which samples take their correlations."""

    @classmethod
    def fit(cls, answer: Answer, actual: Field, home: int) -> Self:
        errors = actual - answer.mean
        floor = 1e-12 * _mean(np.abs(answer.mean), (0, 1, 2)) + 1e-140
        growth = np.maximum(np.sqrt(_mean(errors**2, (0, 2))), floor)
        errors = errors / growth
        pattern, of_others = _patterns(errors, answer.nearest, home)
        signs = list(_signs(answer, of_others, growth.mean(axis=(0, 1, 2))))
        # A wall that is always met exactly says nothing about the other points.
        exact = (_at(pattern[None, None], answer.nearest) < 1e-12) & (home > 1)
        sizes = np.where(exact, np.nan, np.abs(errors))
        mix = np.column_stack([_mix(signs, sizes, channel) for channel in range(sizes.shape[3])])
        spread = np.sqrt(1e-12 + sum(w * each for w, each in zip(mix, signs, strict=True)))
        scores = errors / spread
        peaks = np.sort(np.nan_to_num(np.abs(scores)).max(axis=(2, 3)), axis=0)
        kept = slice(int(np.clip(_KEPT_VALUES // (growth.size * home), 2, 32)))
        sums, counts = _on_home(scores[kept], answer.nearest[kept], home)
        examples = (sums / np.maximum(counts, 1)).astype(np.float32)
        return cls(growth[0, :, 0], pattern, mix, _fitted(sizes / spread), peaks, examples)

    def _frames(self, count: int) -> np.ndarray:
        """Beyond the calibrated steps, the last one serves."""
        return np.minimum(np.arange(count), len(self.growth) - 1)

    def spread(self, answer: Answer) -> Field:
        count = answer.mean.shape[1]
        beyond = np.maximum((1 + np.arange(count)) / len(self.growth), 1)
        growth = (self.growth[self._frames(count)] * beyond[:, None])[:, None]
        pattern = _at(self.pattern[None, None], answer.nearest)
        signs = zip(self.mix, _signs(answer, pattern, self.growth.mean(axis=0)), strict=True)
        spread = growth * (1e-12 + sum(weight * each for weight, each in signs)) ** 0.5
        return (
            np.hypot(spread, np.sqrt(answer.gap) / self.deviation(count))
            if answer.gap.any()
            else spread
        )

    def _slopes(self, frames: int) -> np.ndarray:
        return self.slopes[self._frames(frames)][:, None]

    def stretched(self, normal: np.ndarray | float, frames: int) -> np.ndarray:
        """The error, in spreads, that lies at this score of a normal distribution."""
        return stretched(np.asarray(normal), self._slopes(frames))

    def deviation(self, frames: int) -> np.ndarray:
        """The standard deviation, in spreads."""
        slopes = self._slopes(frames)
        ones = np.ones((1, slopes.size // len(KNOTS)))
        return _predictive(0 * ones, ones, slopes).mean_and_std()[1].reshape(slopes.shape[:-1])

    def peak(self, level: float, frames: int) -> np.ndarray:
        """The half width, in spreads, that holds all points of a frame at once."""
        rank = min(math.ceil((len(self.peaks) + 1) * level - 1e-9), len(self.peaks))
        return self.peaks[rank - 1, self._frames(frames), None, None]

    def log_prob(self, mean: Field, spread: Field, actual: Field) -> Field:
        mean, spread, actual = (each.swapaxes(1, 2) for each in (mean, spread, actual))
        flat = [each.reshape(-1, mean.shape[2] * mean.shape[3]) for each in (mean, spread, actual)]
        density = _predictive(flat[0], flat[1], self._slopes(mean.shape[2])).log_prob(flat[2])
        return density.reshape(mean.shape).swapaxes(1, 2)

    def normals(
        self, shares: np.ndarray, nearest: np.ndarray, frames: int, rng: np.random.Generator
    ) -> Field:
        """Standard normal fields that are correlated as errors were. `shares` is runs by kept."""
        errors, shares = self.errors[:, self._frames(frames)], shares[:, : len(self.errors)]
        mixed = _at(np.tensordot(shares, errors, 1), nearest)
        size = _at(np.sum(errors**2, axis=0)[None], nearest)
        return (mixed + 1e-3 * rng.normal(size=mixed.shape)) / np.sqrt(size + 1e-6)


def _predictive(mean: np.ndarray, spread: np.ndarray, slopes: np.ndarray) -> Predictive:
    ones = np.ones(mean.shape[1])
    unchanged = Scaler(ones, ones, ones, 0 * ones, ones, bends=False)
    return Predictive(mean, spread, slopes.reshape(-1, len(KNOTS)), unchanged)


def _patterns(errors: Field, nearest: np.ndarray, home: int) -> tuple[np.ndarray, Field]:
    """Where errors lie, at the training points; and for each run, where those of the others do."""
    shapes = _mean(errors**2, 1, np.nan) / (_mean(errors**2, (1, 2)) + 1e-30)
    sums, counts = _on_home(shapes, nearest, home)
    total, count = sums.sum(axis=0), counts.sum(axis=0)
    pattern = total / np.maximum(count, 1)
    worst = np.maximum(pattern.max(axis=1, keepdims=True), 1)  # for points that no run reached
    of_others = np.where(count > counts, (total - sums) / np.maximum(count - counts, 1), worst)
    return np.where(count, pattern, worst)[0], _at(of_others, nearest)


def _known(sizes: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """The places of some of the values that are not NaN."""
    places = np.flatnonzero(~np.isnan(sizes))
    return np.unravel_index(
        places[sample(len(places), most, np.random.default_rng(0))], sizes.shape
    )


def _fitted(sizes: Field) -> np.ndarray:
    """The slopes that match these errors' quantiles, by frame and channel."""
    runs, frames, points, channels = sizes.shape
    slopes = np.empty((frames, channels, len(KNOTS)))
    for frame, channel in np.ndindex(frames, channels):
        own = sizes[:, frame, :, channel]
        slopes[frame, channel] = fitted_slopes(own[_known(own, 5 * _FITTED_VALUES)])
    if points > 1:  # a run's points err together, so few runs leave the scale in doubt
        levels = np.log(_mean(sizes, (1, 2), 1) + 1e-3)[:, 0, 0]
        doubt = np.sqrt(np.sum((levels - levels.mean(axis=0)) ** 2, axis=0) + 0.25) / runs
        slopes *= np.exp(0.6 * doubt)[:, None]
    return slopes


def _mix(fields: list[np.ndarray], errors: Field, channel: int) -> np.ndarray:
    """Positive weights, by multiplicative steps on a Laplace likelihood. Few runs get few steps,
    which leaves the weights even."""
    at = (*_known(errors[..., channel], _FITTED_VALUES), channel)
    if not len(sizes := errors[at]):
        return np.ones(len(fields))
    signs = np.column_stack([np.broadcast_to(each, errors.shape)[at] for each in fields])
    steps = min(len(errors) * min(errors.shape[2], 10) // 3, 30)
    usual = signs.mean(axis=0)
    weights = np.where(usual > 1e-100, 1 / np.maximum(usual, 1e-100), 0) / np.count_nonzero(usual)
    for _ in range(steps):
        variance = signs @ weights + 1e-12
        wanted = (1.25 * sizes / variance**1.5) @ signs
        weights *= (wanted + 1e-200) / ((1 / variance) @ signs + 1e-200)
    return weights
