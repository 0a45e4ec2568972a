"""A classifier of images, whose scores are averaged over an image's copies."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.data import cells
from emulax.data.arrays import as_table
from emulax.data.augmentation import Moves
from emulax.data.images import Images, Shape, copies_from, copies_in, image_source, query_images
from emulax.data.queries import query
from emulax.data.schema import Schema
from emulax.data.values import Values
from emulax.errors import InputError
from emulax.kernels.invariant import Stored
from emulax.models.gp.building import image_kernel
from emulax.models.network.images import network
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import filled, named, rebuilt
from emulax.surrogate.classes.pixels import Familiar, Pixels
from emulax.surrogate.classes.scorers import Blocks, Process, Voters
from emulax.surrogate.classes.scores import held_out_scores
from emulax.surrogate.classes.surrogate import AbstractClassifier, ClassPrediction
from emulax.surrogate.function import arguments
from emulax.surrogate.record import Record
from emulax.surrogate.region import Region
from emulax.surrogate.rows import Query, reported
from emulax.surrogate.scores import Scores, check_level
from emulax.uncertainty.classes import probabilities
from emulax.uncertainty.model import Chunked
from emulax.uncertainty.precision import for_any_caller


@dataclass(frozen=True)
class Form:
    """How an image and its copies come."""

    shape: Shape
    moves: str | None = None
    supplied: int = 0
    """The copies of each image that come from a file or from the user's function."""
    rounds: bool | None = None
    """The order of that file; None for a function."""

    @functools.cached_property
    def augment(self) -> Moves | Stored:
        return Moves.parse(self.moves, self.shape) if self.moves else Stored(1 + self.supplied)


class _Ready(eqx.Module):
    pixels: Pixels
    familiar: Familiar
    slopes: Values
    scorer: Blocks | Voters
    form: Form = eqx.field(static=True)

    def __call__(self, raw: Float[Array, "rows values"]) -> tuple[Array, Array]:
        size = math.prod(self.form.shape)
        encoded = self.pixels.encode(raw.reshape(len(raw), -1, size)).astype(raw.dtype)
        copies = self.form.augment(encoded.reshape(len(raw), -1))
        scores = self.scorer(jnp.nan_to_num(copies.reshape(-1, size)))
        scores = scores.reshape(*copies.shape[:2], -1).mean(axis=1)
        complete = ~jnp.isnan(raw).any(axis=1, keepdims=True)
        in_range = complete[:, 0] & self.familiar.contains(self.pixels.scaled(raw[:, :size]))
        return jnp.where(complete, probabilities(scores, self.slopes), jnp.nan), in_range


class Parts(NamedTuple):
    pixels: Pixels
    familiar: Familiar
    slopes: np.ndarray


def with_copies(images: Images, copies: np.ndarray | None) -> np.ndarray:
    """A row for each image: itself, then its copies."""
    flat = images.pixels.reshape(len(images.pixels), -1)
    return flat if copies is None else np.hstack([flat, copies.reshape(len(flat), -1)])


@dataclass(frozen=True, repr=False, eq=False)
class ImageClassifier(AbstractClassifier):
    form: Form
    scorer: Process | Voters
    parts: Parts
    function: Callable | None = None
    """The user's own augmentation."""

    kind = "images"

    @functools.cached_property
    def _ready(self) -> _Ready:
        return _Ready(*self.parts, self.scorer.ready(self.form.augment), self.form)

    @functools.cached_property
    def _chances(self) -> Chunked:
        most = max(self.scorer.rows_at_once // self.form.augment.count, 1)
        return Chunked(_Ready.__call__, self._ready, (1, most))

    def chances(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._chances(x)

    def pure_chances(self, x: Array) -> tuple[Array, Array]:
        return jax.tree.map(jnp.asarray, self._ready)(x)

    def _read(self, data: Any, copies: Any) -> Query:
        source = image_source(data, self.inputs[0])
        images, form = query_images(source, self.inputs[0], self.form.shape), self.form
        top, trained = np.fmax.reduce(images.pixels, axis=None), self.parts.pixels
        if 0 < top <= 1 and trained.high > 50 and np.any(images.pixels % 1 > 0):
            raise InputError(
                f"The pixels of {source.name} end at {top:.3g}, and those of the fit at "
                f"{trained.high:g}. Scale them as the training images were."
            )
        if (copies is None) != (form.rounds is None):
            raise InputError(
                "This model averages over a file of copies. Give the query's too, with --copies."
                if copies is None
                else "This model was fitted without a file of copies, and takes none."
            )
        if self.function:
            copies = copies_from(self.function, images)
        elif copies is not None:
            given = image_source(copies, self.inputs[0])
            copies = copies_in(given, images, self.outputs[0], form.rounds)[0]
        if copies is not None and copies.shape[1] != form.supplied:
            raise InputError(
                f"The fit had {form.supplied} copies of each image, and this has {copies.shape[1]}."
            )
        x = with_copies(images, copies).astype(float)
        return Query(images.table, np.where(np.isinf(x), np.nan, x))

    def predict(
        self, data: Any, *, sheet: str | None = None, decimal: str | None = None, copies: Any = None
    ) -> ClassPrediction:
        """Predict a file or dict of arrays, an array of images, or one image."""
        return self.answer(self._read(data, copies))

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
        copies: Any = None,
    ) -> dict[str, Scores]:
        check_level(level)
        table, x, _ = self._read(data, copies)
        table = table if y is None else as_table(np.ravel(y), self.outputs)
        if y is not None and len(table) != len(x):
            raise InputError(f"There are {len(x):,} images and {len(table):,} labels.")
        actual = query(table, self.schema.outputs, self.schema.missing + cells.as_codes(missing))
        return reported(self.scores(x, actual, level), len(x), table.source)

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """The probabilities, with the labels as a last axis."""
        if self.form.supplied:
            raise InputError("A model of supplied copies has no pure function. Use predict.")
        ready, shape = self._ready, self.form.shape[: 2 + (self.form.shape[2] > 1)]

        def chances(x: Array) -> Array:
            return jax.tree.map(jnp.asarray, ready)(x)[0]

        of_rows = for_any_caller(chances)

        def function(inputs: Mapping[str, Any]) -> dict[str, Array]:
            [x] = arguments(inputs, self.schema.inputs)
            if x.shape[-len(shape) :] != shape:
                raise InputError(f"Images must end in the shape {shape}, and have {x.shape}.")
            y = of_rows(x.reshape(-1, math.prod(shape)))
            return {self.outputs[0]: y.reshape(*x.shape[: -len(shape)], -1)}

        return function

    def subset(self, members: Iterable[int]) -> Self:
        """Scored and calibrated anew, from each member's held-out scores."""
        own = super().subset(members)
        held = held_out_scores(own.record.samples, own.schema.outputs[0], own.record.parts[0].label)
        return replace(
            own, record=replace(own.record, **held[0]), parts=own.parts._replace(slopes=held[1])
        )

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"shape": list(self.form.shape[:2])}

    def parameters(self) -> Arrays:
        return prefixed("parts.0", named(self.scorer))

    def _arrays(self) -> Arrays:
        return named(self.parts)

    def _entries(self) -> dict[str, Any]:
        return {"form": asdict(self.form)}

    @classmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self:
        form = Form(**entries["form"] | {"shape": tuple(entries["form"]["shape"])})
        if (own := bool(form.supplied) and form.rounds is None) != callable(entries["like"]):
            raise InputError(
                "This model averages over a function of your own. Open it in Python, with like=."
                if own
                else "like= is only for a model with a function of your own."
            )
        [part] = record.parts
        if part.model == "cnn":
            skeleton = Voters(network(part.settings, form.shape, 1, 0))
        else:
            skeleton = Process(image_kernel(part.settings, form.shape), *np.zeros((4, 1)))
        levels = (0,) * (len(arrays["familiar.axes"]) + 1)
        region = rebuilt(Region, section("familiar.region", arrays), levels=levels)
        parts = Parts(
            rebuilt(Pixels, section("pixels", arrays)),
            rebuilt(Familiar, section("familiar", arrays), region=region),
            arrays["slopes"],
        )
        scorer = filled(skeleton, section("parts.0", arrays))
        return cls(schema, record, form, scorer, parts, entries["like"])
