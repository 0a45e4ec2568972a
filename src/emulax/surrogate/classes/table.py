"""A classifier of a table's rows: any family's regression on class indicators, calibrated."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.dataset import Dataset
from emulax.data.encoders import Scaler
from emulax.data.schema import Schema
from emulax.data.values import Values, namespace
from emulax.models.family import Job
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import named
from emulax.surrogate.classes.scores import class_scores, judge
from emulax.surrogate.classes.surrogate import AbstractClassifier
from emulax.surrogate.function import too_fine
from emulax.surrogate.record import Record
from emulax.surrogate.tables import file
from emulax.surrogate.tables.assembly import compare, refit
from emulax.surrogate.tables.encoding import Encoding, encode_inputs
from emulax.surrogate.tables.entrance import Entrance
from emulax.surrogate.tables.recording import Task, record_of
from emulax.training.cores import one_blas_thread
from emulax.uncertainty import classes
from emulax.uncertainty.blend import Blend, blend_weights
from emulax.uncertainty.model import Chunked


def _completed(scores: Values) -> Values:
    """Of two classes, only the second is modelled."""
    return namespace(scores).hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


class Chances(eqx.Module):
    entrance: Entrance
    model: Blend
    outputs: Scaler
    slopes: Values

    def __call__(self, raw: Array) -> tuple[Array, Array]:
        x, complete, in_range = self.entrance(raw)
        return jnp.where(complete, self.of_scores(self.model.predict(x).mean), jnp.nan), in_range

    def of_scores(self, scores: Values) -> Values:
        return classes.probabilities(_completed(self.outputs.decode(scores)), self.slopes)


@dataclass(frozen=True, repr=False, eq=False)
class TableClassifier(AbstractClassifier):
    pipeline: Chances

    kind = "classes"

    @functools.cached_property
    def _chances(self) -> Chunked:
        return Chunked(Chances.__call__, self.pipeline)

    def chances(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._chances(x)

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """The probabilities, with the labels as a last axis."""
        return self._function(too_fine(self.pipeline.entrance.inputs, self.schema.inputs))

    def means(self, x: Array) -> Array:
        return self.pure_chances(x)[0][:, None]

    def pure_chances(self, x: Array) -> tuple[Array, Array]:
        return jax.tree.map(jnp.asarray, self.pipeline)(x)

    def parameters(self) -> Arrays:
        return file.model_arrays(self.pipeline.model, self.record.parts)

    def _arrays(self) -> Arrays:
        own = named(self.pipeline.entrance) | prefixed("outputs", named(self.pipeline.outputs))
        return own | {"slopes": self.pipeline.slopes}

    @classmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self:
        entrance = Entrance.restored(schema, record, arrays)
        outputs = Scaler.restored(section("outputs", arrays))
        model = file.restored_model(schema, record, arrays)
        return cls(schema, record, Chances(entrance, model, outputs, arrays["slopes"]))


@one_blas_thread
def fit_classes(task: Task, seconds: float, job: Job) -> TableClassifier:
    [output], known = task.schema.outputs, task.runs.usable.y[:, 0]
    indicators = np.eye(len(output.labels))[known.astype(int), int(len(output.labels) == 2) :]

    def encode(data: Dataset) -> tuple[Encoding, Dataset]:
        """All classes share a scale, which a fold without one of them keeps."""
        inputs, data = encode_inputs(data, task.settings)
        outputs = Scaler.linear(data.y.mean(axis=0), 0.5)
        return Encoding(inputs, outputs, None), replace(data, y=outputs.encode(data.y))

    data, rng = replace(task.runs.usable, y=indicators), np.random.default_rng(job.seed)
    compared = compare(data, encode, task.model, task.settings, seconds, job, rng)
    held, actual = compared.held, known[compared.held.rows]
    errors = np.array([each.mean - held.y for each in held.moments])
    weights = blend_weights(errors.reshape(len(errors), -1, 1))
    scores = _completed(indicators[held.rows] + 0.5 * np.tensordot(weights[:, 0], errors, 1))
    chances = classes.cross_fitted(scores, actual.astype(int))
    blend, parts = refit(compared, weights * np.ones(data.shape.outputs), job)
    entrance = Entrance.fit(data, task.runs.every, compared.encoding.inputs, task.settings, rng)
    slopes = classes.fitted_slopes(scores, actual.astype(int))

    validation = class_scores(chances, actual, output.labels)
    record = record_of(
        task,
        parts,
        job,
        validation=[validation],
        verdict=[judge(validation, output, known)],
        candidates=[c | {"rmse": [np.mean(np.square(c["rmse"])) ** 0.5]} for c in held.comparison],
        held_out={"x": data.x[held.rows], "actual": actual, "probabilities": chances},
    )
    pipeline = Chances(entrance, blend, compared.encoding.outputs, slopes)
    return TableClassifier(task.schema, record, pipeline)
