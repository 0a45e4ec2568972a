"""The predicted table's columns, as a pure function of one run's inputs."""

import functools
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from emulax.data.schema import Variable
from emulax.errors import InputError
from emulax.surrogate.fields import function as fields
from emulax.surrogate.flows.scores import Summary, draws_for
from emulax.surrogate.flows.surrogate import features

Columns = dict[str, Array]


class Signature(NamedTuple):
    inputs: dict[Variable, tuple[int, ...]]
    """With the shape that each has in one run."""
    function: Callable[..., Columns]
    """A category is the position of its label, and so is a predicted class."""


def signature(model: Any, level: float) -> Signature:
    if not model.inputs:
        raise InputError("A flow without inputs is no function, and cannot be exported.")
    if model.kind == "fields":
        return _of_fields(model, level)
    inputs: dict = dict.fromkeys(model.schema.inputs, ())
    if model.kind == "images":
        if model.form.supplied:
            raise InputError("A classifier of your own copies of each image cannot be exported.")
        inputs = dict.fromkeys(inputs, model.form.shape[: 2 + (model.form.shape[2] > 1)])

    def function(*columns: Array) -> Columns:
        x = jnp.concatenate([each.reshape(1, -1) for each in columns], axis=1)
        return {name: each[0] for name, each in _of_rows(model, x, level).items()}

    return Signature(inputs, function)


def _named(outputs: tuple[str, ...], *parts: Array) -> Columns:
    pairs = list(zip(("mean", "std", "lower", "upper"), parts, strict=True))
    return {f"{name}_{kind}": own[:, i] for i, name in enumerate(outputs) for kind, own in pairs}


def _of_rows(model: Any, x: Array, level: float) -> Columns:
    if model.kind == "joined":
        each = [_of_rows(member, x, level) for member in model.members]
        in_range = functools.reduce(jnp.logical_and, [own.pop("in_range") for own in each])
        return {k: v for own in each for k, v in own.items()} | {"in_range": in_range}
    if model.kind == "table":
        pipeline = jax.tree.map(jnp.asarray, model.pipeline)
        answer = pipeline.answer(x)
        ends = pipeline.predictive(answer.location, answer.spread).interval(level)
        found, in_range = _named(model.outputs, answer.mean, answer.std, *ends), answer.in_range
    elif model.kind == "solution":
        mean, std = model.means(x), model.stds(x)
        ends = (mean + sign * NormalDist().inv_cdf(0.5 + level / 2) * std for sign in (-1, 1))
        found, in_range = _named(model.outputs, mean, std + 0 * mean, *ends), ~jnp.isnan(mean[:, 0])
    elif model.kind == "flow":
        encoded, in_range = features(jax.tree.map(jnp.asarray, model.entrance), x)

        def summary(level: float) -> Summary:
            drawn = model.mixture.even_draws(encoded, draws_for(level))[1]
            return Summary.of(jnp.sort(drawn.swapaxes(1, 2)), level)

        parts = jnp.stack([*summary(0.9)[:2], *summary(level)[2:]])
        found = _named(model.outputs, *jnp.where(jnp.isnan(x).any(), jnp.nan, parts))
    else:
        [output], (chances, in_range) = model.schema.outputs, model.pure_chances(x)
        likeliest = jnp.where(jnp.isnan(chances[:, 0]), -1, chances.argmax(axis=1))
        found = {f"{output.name}_class": likeliest}
        found |= {f"{output.name}_prob_{k}": chances[:, i] for i, k in enumerate(output.labels)}
    return found | {"in_range": in_range}


def _of_fields(model: Any, level: float) -> Signature:
    coder, scalars = model.forecaster.coder, model.schema.scalars.inputs
    if coder.moving:
        raise InputError(
            "A model whose geometry changes has no fixed points, and cannot be exported."
        )
    given = fields.given_fields(model.schema, coder.stepping)
    inputs = {each: fields.shape_of(each, coder.home) for each in (*scalars, *given)}

    def function(*arrays: Array) -> Columns:
        x = jnp.hstack([jnp.zeros(0), *arrays[: len(scalars)]])[None]
        values = [each.reshape(coder.home.size, -1) for each in arrays[len(scalars) :]]
        values = jnp.hstack([jnp.zeros((coder.home.size, 0)), *values])[None]
        complete = ~(jnp.isnan(x).any() | (jnp.isnan(values).any(axis=2) & ~coder.hole).any())
        single = not model.forecaster.reach.float64
        found, answers = {}, fields.answers(model.forecaster, x, values, single=single)
        for output, answer in zip(model.schema.outputs, answers, strict=True):
            bands, mean = model.bands[output.name], jnp.where(complete, answer.mean, jnp.nan)
            spread = bands.spread(answer._replace(mean=mean))
            half = spread * bands.stretched(NormalDist().inv_cdf(0.5 + level / 2), 1)
            parts = mean, spread * bands.deviation(1), mean - half, mean + half
            shape = fields.shape_of(output, coder.home)
            found |= _named((output.name,), *(each.reshape(1, 1, *shape) for each in parts))
        in_range = complete & model.covers(x, values, coder.home)
        return {name: each[0] for name, each in (found | {"in_range": in_range}).items()}

    return Signature(inputs, function)
