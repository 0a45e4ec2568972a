"""Run a model of fields on any points, and through time, in raw units."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, Int

from emulax.data.fields.coder import Coder, Inputs
from emulax.data.fields.domains import Domain, Grid, Points, coincide
from emulax.data.fields.runs import Cases
from emulax.data.fields.transfer import carry, interpolation_doubt, nearest
from emulax.data.schema import Variable
from emulax.data.values import Values, namespace
from emulax.models.fields import AbstractFieldModel, Outputs, Reach
from emulax.surrogate.fields.extent import Extent
from emulax.uncertainty.model import Chunked

Field = Float[np.ndarray, "runs frames points channels"]
"""A scalar output is a field of one frame, point and channel."""

_POINTS_AT_ONCE = 8192


class Answer(NamedTuple):
    """One output's prediction, with the signs of how far off it may be."""

    mean: Values
    typical: Field
    """The training runs' average."""
    variance: Field
    """The model's own, if it has one."""
    steepness: Field
    gap: Field
    """The squared error that other points than the training ones may add."""
    nearest: Int[np.ndarray, "runs points"]
    """The closest training point."""


def channels_of(outputs: tuple[Variable, ...]) -> Iterator[tuple[Variable, slice]]:
    """Each output's place among the fields' channels, or among the numbers."""
    ends = {True: 0, False: 0}
    for each in outputs:
        start = ends[each.kind == "field"]
        ends[each.kind == "field"] += max(each.channels, 1)
        yield each, slice(start, ends[each.kind == "field"])


def known_results(cases: Cases, outputs: tuple[Variable, ...]) -> list[Field]:
    numbers = cases.y[:, None, None]
    return [
        (cases.results if each.kind == "field" else numbers)[..., own]
        for each, own in channels_of(outputs)
    ]


@eqx.filter_jit
def _prepared(model: AbstractFieldModel, domain: Domain) -> Any:
    return model.prepare(domain)


def _predicted(parts: tuple, inputs: Inputs) -> Outputs:
    model, prepared, domain = parts
    return model.predict(prepared, inputs, domain)


@dataclass(frozen=True)
class Forecaster:
    outputs: tuple[Variable, ...]
    coder: Coder
    model: AbstractFieldModel
    reach: Reach
    typical: Float[np.ndarray, "points channels"]
    extent: Extent | None = None
    _ready: list[tuple[Domain, Chunked]] = field(default_factory=list)
    """The last few domains, whose kernel matrices are built only once."""

    def __call__(self, cases: Cases, steps: int = 0) -> list[Answer]:
        coder, place = self.coder, self._place(cases)
        mean, variance, numbers, number_variance = self._rolled(cases, place, steps)
        steepness = carry(steepness_of(mean, place), place, cases.at, smooth=False)
        variance, gap = (
            carry(variance, place, cases.at, smooth=False),
            np.zeros((1, 1, 1, mean.shape[-1])),
        )
        if not coincide(place, cases.at):
            gap = interpolation_doubt(mean, place, cases.at) ** 2
        mean = carry(mean, place, cases.at)
        if not (coder.moving or coincide(cases.domain, coder.home)):
            # A second opinion: on the training points, from inputs that are interpolated plainly.
            fields = carry(cases.fields, cases.domain, coder.home, smooth=place is not coder.home)
            other = self._rolled(
                cases._replace(fields=fields, domain=coder.home), coder.home, steps
            )[0]
            gap = gap + np.nan_to_num(mean - carry(other, coder.home, cases.at)) ** 2
        return self.by_output(
            cases.x, mean, variance, steepness, gap, numbers, number_variance, cases.at
        )

    def by_output(
        self,
        x: Values,
        mean: Values,
        variance: Values,
        steepness: Values,
        gap: np.ndarray,
        numbers: Values,
        number_variance: Values,
        at: Domain,
    ) -> list[Answer]:
        coder, zero = self.coder, np.zeros(numbers.shape)
        if self.extent:
            beyond = self.extent.beyond(coder, x, at)[:, None, :, None]
            mean = namespace(mean).where(beyond, np.nan, mean)
        fields = mean, carry(self.typical[None, None], coder.home, at), variance, steepness, gap
        scalars = [
            each[:, None, None]
            for each in (numbers, zero + coder.numbers.centre, number_variance, zero, zero)
        ]
        closest = nearest(coder.home, at)
        return [
            Answer(*(array[..., own] for array in fields), closest)
            if each.kind == "field"
            else Answer(*(array[..., own] for array in scalars), np.zeros((1, 1), int))
            for each, own in channels_of(self.outputs)
        ]

    def _place(self, cases: Cases) -> Domain:
        """Where the inputs are given to the model: never on a coarser grid than it knows."""
        home, domain = self.coder.home, cases.domain
        if isinstance(home, Grid):
            finer = isinstance(domain, Grid) and np.all(np.array(domain.shape) >= home.shape)
            return domain if finer and not (self.reach.at_home or coincide(domain, home)) else home
        if self.reach.at_home:
            return domain if self.coder.moving else home
        place = home if coincide(domain, home) else domain
        if isinstance(place, Grid):
            place = Points(place.points, place.weights)
        if coincide(place, cases.at) or not (place.shared and cases.at.shared):
            return place
        # Points of weight zero are answered, and change no integral.
        weights = np.append(place.weights, np.zeros(cases.at.size))
        return Points(np.vstack([place.points, cases.at.points]), weights)

    def _rolled(self, cases: Cases, place: Domain, steps: int) -> tuple[np.ndarray, ...]:
        coder, where = self.coder, self.coder.home if self.reach.at_home else place
        fields = carry(cases.fields, cases.domain, place)
        hole = coder.holes(cases._replace(fields=fields, domain=place))[0]
        run, means, variances = self._runner(where), [], []
        for _ in range(max(steps, 1)):
            inputs = coder.inputs(cases.x, fields, place, hole, senses=self.reach.senses)
            outputs = run(inputs._replace(points=None) if where.shared else inputs)
            mean, variance = coder.decoded(
                outputs.fields.astype(float), outputs.field_variance, where
            )
            mean = np.where(hole[..., None], np.nan, carry(mean, where, place))
            if coder.stepping:
                fixed, state = np.split(fields, [-mean.shape[-1]], axis=-1)
                fields = np.concatenate([fixed, mean := state + mean], axis=-1)
            means.append(mean)
            variances.append(carry(variance * coder.targets.scale**2, where, place, smooth=False))
        numbers = coder.numbers.decode(outputs.numbers.astype(float))
        return (
            np.stack(means, 1),
            np.stack(variances, 1),
            numbers,
            outputs.number_variance * coder.numbers.scale**2,
        )

    def _runner(self, where: Domain) -> Chunked:
        for domain, runner in self._ready:
            if type(domain) is type(where) and coincide(domain, where):
                return runner
        size = int(np.clip(_POINTS_AT_ONCE // where.size, 1, 8))
        domain = where.take(np.zeros(1, int))  # each run brings its own points, if they differ
        with jax.enable_x64(self.reach.float64):
            parts = self.model, _prepared(self.model, domain), domain
        runner = Chunked(_predicted, parts, (size,), self.reach.float64)
        self._ready[:] = [(where, runner), *self._ready[:1]]
        return runner


def steepness_of(mean: Values, place: Domain) -> Values:
    """The squared gradient: a front that is slightly misplaced errs in proportion to it."""
    if not isinstance(place, Grid) or not mean.size:
        return np.zeros(mean.shape)
    xp, shaped = namespace(mean), mean.reshape(*mean.shape[:2], *place.shape, -1)
    slopes = (  # JAX would reuse any float32 form that it has made of the very same axis
        xp.gradient(shaped, x.copy(), axis=axis) ** 2
        for axis, x in enumerate(place.axes, 2)
        if len(x) > 2
    )
    return xp.nan_to_num(sum(slopes, xp.zeros_like(shaped))).reshape(mean.shape)
