"""A surrogate of fields."""

import logging
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Array

from emulax.data.arrays import is_array
from emulax.data.cells import as_codes
from emulax.data.fields.bundle import Bundle, Layout, Mesh, coordinate_names
from emulax.data.fields.coordinates import locate
from emulax.data.fields.domains import Domain, Grid, Points, coincide
from emulax.data.fields.frame import Frame
from emulax.data.fields.queries import failed_runs, query_runs
from emulax.data.fields.runs import Cases, FieldRuns, chunks
from emulax.data.fields.sources import Source
from emulax.data.names import ByName
from emulax.data.schema import Schema
from emulax.data.values import Values, namespace
from emulax.errors import InputError, listed
from emulax.storage.arrays import Arrays, prefixed
from emulax.surrogate import registry
from emulax.surrogate.fields import file
from emulax.surrogate.fields.bands import Bands
from emulax.surrogate.fields.forecast import Answer, Forecaster, known_results
from emulax.surrogate.fields.function import as_function
from emulax.surrogate.fields.novelty import Novelty
from emulax.surrogate.fields.prediction import SUFFIXES, FieldPrediction, Predicted, coordinates_of
from emulax.surrogate.fields.scores import scores_of, sums_of
from emulax.surrogate.record import Record
from emulax.surrogate.region import Region
from emulax.surrogate.scores import Scores, check_level
from emulax.surrogate.surrogate import Surrogate
from emulax.training.cores import one_blas_thread

logger = logging.getLogger(__name__)

MOST_STEPS = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class FieldSurrogate(Surrogate):
    layout: Layout
    domain: Domain
    """The training points, in raw units."""
    mesh: Mesh | None
    frame: Frame
    forecaster: Forecaster
    bands: dict[str, Bands]
    region: Region | None
    novelty: Novelty | None

    kind = "fields"
    suffixes = SUFFIXES

    @property
    def coordinates(self) -> dict[str, np.ndarray]:
        """Of the training points."""
        return coordinates_of(self.domain)

    @one_blas_thread
    def predict(
        self,
        data: Any,
        *,
        at: Mapping[str, Any] | None = None,
        steps: int | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
    ) -> FieldPrediction:
        """Predict on the query's own points, or else on the training points.

        Args:
            data: Named arrays or a table, laid out as for fitting.
            at: Other coordinates to answer at, such as {"points": ...}.
            steps: How far to roll a trajectory out; by default as far as in training.
        """
        count = self._steps(steps)
        runs, query = query_runs(
            Source(data, sheet, decimal), self.schema, self.layout, self.domain, scored=False
        )
        if at is not None:
            query = self._moved(query, at)
        elif not query.meshes and self.mesh and coincide(query.domain, self.domain):
            query = replace(query, meshes=[self.mesh])
        runs, parts, flags = replace(runs, at=query.domain), [], []
        for cases, complete, answers in self._answers(runs, np.arange(query.count), count):
            pairs = zip(answers, self.bands.values(), strict=True)
            parts.append([(each.mean, bands.spread(each), each.nearest) for each, bands in pairs])
            flags.append((complete & self.covers(cases.x, cases.fields, cases.domain), complete))
        outputs = []
        for variable, own in zip(self.schema.outputs, zip(*parts, strict=True), strict=True):
            mean, spread, nearest = map(np.concatenate, zip(*own, strict=True))
            nearest = nearest if len(nearest) == len(mean) else nearest[:1]
            outputs.append(Predicted(variable, self.bands[variable.name], mean, spread, nearest))
        return FieldPrediction(
            outputs, query, self.layout, *map(np.concatenate, zip(*flags, strict=True))
        )

    @one_blas_thread
    def evaluate(
        self,
        data: Any,
        y: Any = None,
        *,
        level: float = 0.9,
        missing: float | Iterable[float] = (),
        accept: float | Iterable[float] = (),
        sheet: str | None = None,
        decimal: str | None = None,
    ) -> dict[str, Scores]:
        check_level(level)
        source = Source(data, sheet, decimal)
        if y is not None:
            given = (
                {self.inputs[0]: data}
                if is_array(data)
                else source.arrays() or source.table("x").columns
            )
            source = Source({**given, **(y if isinstance(y, Mapping) else {self.outputs[0]: y})})
        schema = replace(self.schema, missing=self.schema.missing + as_codes(missing))
        runs, query = query_runs(
            source, schema, self.layout, self.domain, scored=True, accept=as_codes(accept)
        )
        sums, rows = [], np.flatnonzero(~failed_runs(query, schema))
        for cases, _, answers in self._answers(runs, rows, self._steps(runs.steps or None)):
            known = zip(
                answers, known_results(cases, schema.outputs), self.bands.values(), strict=True
            )
            sums.append([sums_of(*each, level) for each in known])
        if not any(each.count.any() for part in sums for each in part):
            raise InputError(f"{query.table.source} has no run with all inputs and a result.")
        scores = {
            each.name: scores_of(list(own), each, level, runs.steps > 0)
            for each, own in zip(schema.outputs, zip(*sums, strict=True), strict=True)
        }
        if short := [
            f"{query.count - each['rows']:,} for {name!r}"
            for name, each in scores.items()
            if each["rows"] < query.count
        ]:
            logger.warning(f"Runs with no result or no input are not scored: {listed(short)}.")
        return ByName({name: each for name, each in scores.items() if each["rows"]})

    def _steps(self, steps: int | None) -> int:
        if steps is None:
            return self.layout.steps
        if not self.layout.steps:
            raise InputError("This model was not fitted to trajectories, so it takes no steps.")
        if not (isinstance(steps, numbers.Integral) and 1 <= steps <= MOST_STEPS):
            raise InputError(
                f"steps must be a whole number from 1 to {MOST_STEPS:,}, not {steps!r}."
            )
        if steps > self.layout.steps:
            logger.warning(
                f"The bands are calibrated for {self.layout.steps} steps, and extrapolated beyond."
            )
        return int(steps)

    def _moved(self, query: Bundle, at: Mapping[str, Any]) -> Bundle:
        domain, meshes, others = locate({key: np.asarray(value) for key, value in at.items()}, "at")
        if domain is None or others or domain.points.shape[-1] != len(self.frame.size):
            raise InputError(
                f"`at` takes only coordinates with {len(self.frame.size)} axes: points, or a grid."
            )
        if not domain.shared and len(domain.points) != query.count:
            raise InputError(f"`at` has points for {len(domain.points)} runs, not {query.count}.")
        return replace(
            query, domain=domain, meshes=meshes, along=coordinate_names(domain), long=None
        )

    def _answers(
        self, runs: FieldRuns, among: np.ndarray, steps: int
    ) -> Iterator[tuple[Cases, np.ndarray, list[Answer]]]:
        """A few runs at a time, with which of them have all their inputs."""
        runs, coder = self._in_frame(runs), self.forecaster.coder
        outside = np.zeros(1, bool) if coder.moving else self.frame.outside(runs.at, coder.home)
        if outside.any() and any(each.kind == "field" for each in self.schema.outputs):
            logger.warning(
                f"{outside.sum():,} points lie outside the domain, and have no prediction."
            )
        size = max(runs.values_each, runs.at.size * max(steps, 1) * len(coder.size))
        for rows in chunks(among, 4 * size):
            cases = runs.cases(rows)
            complete = coder.holes(cases)[1]
            answers = self.forecaster(cases, steps)
            unknown = outside[rows] if outside.ndim > 1 else outside[None]
            if isinstance(cases.at, Points):
                unknown = unknown | ~cases.at.real
            if cases.at is cases.domain:
                unknown = unknown | np.isnan(cases.fields).any(axis=2)
            for variable, answer in zip(self.schema.outputs, answers, strict=True):
                void = ~complete[:, None] | (unknown if variable.kind == "field" else False)
                np.copyto(answer.mean, np.nan, where=void[:, None, :, None])
            yield cases, complete, answers

    def _in_frame(self, runs: FieldRuns) -> FieldRuns:
        home, part = self.forecaster.coder.home, self.record.parts[0]

        def unit(domain: Domain) -> Domain:
            if type(domain) is type(home) and coincide(domain, self.domain):
                return home
            if self.forecaster.reach.fixed and isinstance(domain, Grid):
                raise InputError(
                    f"{part.model} holds only for the grid that it was fitted on, of {home.shape} "
                    f"points, and this has other coordinates, of {domain.shape}. For any grid, "
                    "use kno, fno or auto."
                )
            return self.frame.unit(domain)

        domain = unit(runs.domain)
        at = domain if runs.at is runs.domain else unit(runs.at)
        if domain is not home and not (self.layout.moving or self.frame.covered_by(domain, home)):
            ends = zip(self.frame.origin, self.frame.origin + self.frame.span, strict=True)
            raise InputError(
                "The input fields must cover the domain that the model was fitted on: "
                + " by ".join(f"{low:.6g} to {high:.6g}" for low, high in ends)
                + ". Check the coordinates."
            )
        if isinstance(domain, Points) and domain is not home:
            weighted = domain.weighted()
            domain, at = weighted, weighted if at is domain else at
        return replace(runs, domain=domain, at=at)

    def covers(self, x: Values, fields: Values, domain: Domain) -> Values:
        """Whether these runs are in range."""
        coder, inside = self.forecaster.coder, np.ones(len(x), bool)
        if self.region:
            encoded = namespace(x).nan_to_num(coder.scalars.encode(x))
            inside = inside & self.region.contains(encoded.clip(-1e12, 1e12))
        if self.novelty:
            inside = inside & self.novelty.contains(coder.traces(fields, domain))
        return inside

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """On the training points, for one run or a batch. A trajectory takes one step."""
        return as_function(self.forecaster, self.schema)

    def parameters(self) -> Arrays:
        family = registry.field_family(self.record.parts[0].model)
        return prefixed("parts.0", family.state(self.forecaster.model))

    def _arrays(self) -> Arrays:
        parts = self.domain, self.mesh, self.frame, self.forecaster, self.bands
        return file.arrays_of(*parts, self.region, self.novelty)

    def _entries(self) -> dict[str, Any]:
        return {"layout": asdict(self.layout), "shape": list(self.domain.shape)}

    @classmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self:
        layout = Layout.from_json(entries["layout"])
        return cls(schema, record, layout, *file.restored(schema, record.parts[0], layout, arrays))
