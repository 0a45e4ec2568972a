"""Between fields in raw units, on any points, and the numbers of order one that models see."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float

from emulax.data.batches import taken
from emulax.data.encoders import Scaler, input_scaler
from emulax.data.fields.domains import Domain, Points, coincide
from emulax.data.fields.runs import Cases, FieldRuns, chunks
from emulax.data.fields.transfer import carry
from emulax.data.splits import sample
from emulax.data.values import Values, namespace

MOST_SENSORS = 2048
_SAMPLE_VALUES = 16_000_000
_KEPT_VALUES = 64_000_000
_FARTHEST = 1e3


class Inputs(NamedTuple):
    scalars: Float[Values, "runs scalars"]
    fields: Float[Values, "runs points channels"]
    """At the points where the model works, or at the sensors."""
    points: Points | None
    """If each run has its own."""


class Example(NamedTuple):
    inputs: Inputs
    fields: Float[Values, "runs points channels"]
    emphasis: Float[Values, "runs points channels"]
    """Turns an error into a share of the run's size in raw units. Zero where nothing is known."""
    numbers: Float[Values, "runs numbers"]


class Examples(NamedTuple):
    """What a model of fields learns from."""

    read: Callable[[np.ndarray], Example]
    rows: np.ndarray
    home: Domain
    levels: tuple[int, ...]

    def sample(self, most: int) -> Example:
        """Up to so many, and no more than fit in a bounded memory."""
        each = sum(leaf.size for leaf in jax.tree.leaves(self.read(self.rows[:1])))
        count = min(most, max(2 * _SAMPLE_VALUES // each, 8))
        return self.read(self.rows[sample(len(self.rows), count, np.random.default_rng(0))])


class Profile(eqx.Module):
    """The mean and deviation at each training point, after scaling by channel."""

    centre: Float[np.ndarray, "points channels"]
    scale: Float[np.ndarray, "points channels"]

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        known = np.ma.masked_invalid(values)
        # A wall has no deviation at all, and its neighbours on a finer grid have some.
        scale = known.std(axis=0).filled(1)
        return cls(
            known.mean(axis=0).filled(0), np.maximum(scale, 0.05 * scale.mean(axis=0) + 1e-6)
        )

    def on(self, home: Domain, where: Domain) -> tuple[np.ndarray, np.ndarray]:
        return carry(self.centre[None], home, where), carry(
            self.scale[None], home, where, smooth=False
        )


class Coder(eqx.Module):
    home: Domain
    """The training points, in the unit cube; the first run's, if each has its own."""
    hole: np.ndarray
    sensors: np.ndarray
    scalars: Scaler
    fields: Scaler
    targets: Scaler
    """Of the output fields; for trajectories, of their change in one step."""
    numbers: Scaler
    size: np.ndarray
    """Each output channel's usual root mean square, in raw units."""
    profiles: tuple[Profile, Profile] | None
    """Of inputs and targets, when scaling point by point."""
    stepping: bool = eqx.field(static=True)
    moving: bool = eqx.field(static=True)

    @classmethod
    def fit(
        cls,
        data: FieldRuns,
        runs: np.ndarray,
        home: Domain,
        hole: np.ndarray,
        levels: tuple[int, ...],
        *,
        by_point: bool,
    ) -> Self:
        rng, examples = np.random.default_rng(0), data.examples(runs)
        most = max(_SAMPLE_VALUES * max(data.steps, 1) // data.values_each, 8)
        cases = data.example_cases(examples[sample(len(examples), most, rng)])
        targets = _targets(cases, bool(data.states))

        def columns(values: np.ndarray) -> np.ndarray:
            flat = values.reshape(np.prod(values.shape[:-1]), values.shape[-1])
            return flat[sample(len(flat), 500_000, rng)]

        def plain(values: np.ndarray) -> Scaler:
            return Scaler.fit(values, np.ones(values.shape[1]))

        known = columns(cases.fields)
        known = known[~np.isnan(known).any(axis=1)]
        fields, results = input_scaler(known, (0,) * known.shape[1]), plain(columns(targets))
        raw, profiles = plain(columns(cases.results)), None
        if by_point:
            encoded = fields.encode(cases.fields), results.encode(targets)
            first, second = (Profile.fit(carry(each, cases.domain, home)) for each in encoded)
            profiles = first, second
        sensors = np.flatnonzero(~hole)[sample(int(np.sum(~hole)), MOST_SENSORS, rng)]
        scalars, size = input_scaler(data.x[runs], levels), np.hypot(raw.centre, raw.scale)
        flags = bool(data.states), not data.domain.shared
        return cls(
            home,
            hole,
            sensors,
            scalars,
            fields,
            results,
            plain(data.y[runs]),
            size,
            profiles,
            *flags,
        )

    def holes(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        """By run and point, where the domain has a hole; and which runs have all their inputs."""
        unknown, domain = np.asarray(np.isnan(cases.fields).any(axis=2)), cases.domain
        complete = np.asarray(~np.isnan(cases.x).any(axis=1))
        if isinstance(domain, Points):
            unknown, complete = unknown & domain.real, complete & domain.real.any(axis=-1)
        hole, misplaced = np.zeros_like(unknown), unknown
        if self.hole.any():
            share = carry(1.0 * self.hole[None, :, None], self.home, domain, smooth=False)[..., 0]
            # On other points, a run's own NaN trace the hole better than the training points do.
            own = unknown.any(axis=1, keepdims=True) & (not coincide(domain, self.home))
            hole, misplaced = np.where(own, unknown, share > 0.501), unknown & (share < 1e-9)
        return hole, complete & ~misplaced.any(axis=1)

    def sensed(self, fields: Values, domain: Domain) -> Values:
        """The fields at the sensors; for a moving geometry, also the way to its nearest point."""
        if not self.moving:
            return carry(fields, domain, self.home)[:, self.sensors]
        sensors = Points(self.home.points[self.sensors])
        points = np.broadcast_to(domain.points, (len(fields), *domain.points.shape[-2:]))
        nearest = carry(points, domain, sensors, smooth=False)
        return np.concatenate([carry(fields, domain, sensors), 10 * (nearest - sensors.points)], -1)

    def traces(self, fields: Values, domain: Domain) -> Values:
        """What the range check sees of the input fields."""
        sensed = self.sensed(self.fields.encode(fields), domain)
        return namespace(sensed).nan_to_num(sensed).clip(-1e6, 1e6)

    def inputs(
        self, x: Values, fields: Values, where: Domain, hole: np.ndarray, *, senses: bool
    ) -> Inputs:
        """From raw scalars and fields, which lie on `where`."""
        xp, fields = namespace(x, fields), self.fields.encode(fields)
        if self.profiles:
            centre, scale = self.profiles[0].on(self.home, where)
            fields = (fields - centre) / scale
        if senses:
            fields = self.sensed(fields, where)
        elif self.hole.any():
            mask = np.broadcast_to(hole[..., None], (*fields.shape[:2], 1))
            fields = xp.concatenate([fields, mask], axis=-1)
        points = None if where.shared else Points(where.points, where.weights)
        return Inputs(_bounded(self.scalars.encode(x), xp), _bounded(fields, xp), points)

    def decoded(self, mean: Values, variance: Values, where: Domain) -> tuple[Values, Values]:
        """The targets in raw units, with their variance as a share of each channel's."""
        if self.profiles:
            centre, scale = self.profiles[1].on(self.home, where)
            mean, variance = centre + scale * mean, scale**2 * variance
        return self.targets.decode(mean), variance

    def _example(self, cases: Cases, senses: bool, at_home: bool) -> Example:
        inputs = self.inputs(cases.x, cases.fields, cases.domain, self.hole[None], senses=senses)
        targets = self.targets.encode(_targets(cases, self.stepping))
        where, scale = cases.domain, 1.0
        if at_home:
            targets, where = carry(targets, where, self.home), self.home
            inputs = inputs._replace(points=None)
        if self.profiles:
            centre, scale = self.profiles[1].on(self.home, where)
            targets = (targets - centre) / scale
        relative = cases.results[:, 0] / self.size
        size = np.sqrt(
            np.nansum(relative**2, axis=1) / np.maximum((~np.isnan(relative)).sum(axis=1), 1)
        )
        emphasis = np.where(np.isnan(targets), 0, scale / np.maximum(size, 0.1)[:, None])
        return Example(inputs, _bounded(targets), emphasis, _bounded(self.numbers.encode(cases.y)))

    def examples(
        self,
        data: FieldRuns,
        runs: np.ndarray,
        levels: tuple[int, ...],
        *,
        senses: bool,
        at_home: bool,
        kind: Any,
    ) -> Examples:
        """Encoded once if they fit in memory, or else whenever they are read."""

        def read(rows: np.ndarray) -> Example:
            example = self._example(data.example_cases(rows), senses, at_home)
            return jax.tree.map(lambda array: array.astype(kind), example)

        rows = data.examples(runs)
        if len(runs) * data.values_each > _KEPT_VALUES / 2:
            return Examples(read, rows, self.home, levels)
        parts = map(read, chunks(rows, data.values_each // max(data.steps, 1)))
        whole = jax.tree.map(lambda *each: np.concatenate(each), *parts)
        return Examples(functools.partial(taken, whole), np.arange(len(rows)), self.home, levels)


def _bounded(values: Values, xp: Any = np) -> Values:
    return xp.nan_to_num(values).clip(-_FARTHEST, _FARTHEST)


def _targets(cases: Cases, stepping: bool) -> np.ndarray:
    results = cases.results[:, 0]
    return results - cases.fields[..., -results.shape[-1] :] if stepping else results
