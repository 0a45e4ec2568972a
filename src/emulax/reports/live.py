"""What the page's sliders need: the surrogate's own graph, for a small interpreter to run."""

import base64
import gzip
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.values import Values
from emulax.exports.graph import Graph, Tensor, Unsupported
from emulax.exports.translation import translated
from emulax.reports.sections import shown, titled
from emulax.studies.kinds import response_of
from emulax.studies.spaces.marginals import Range
from emulax.surrogate.tables.pipeline import Pipeline
from emulax.uncertainty.model import Moments, moments

MOST_BYTES = 2_400_000
MOST_INPUTS = 64
ANCHORS = 1024
OPERATIONS = frozenset(
    """Abs Add And Atan Cast Ceil Concat Cos Div Equal Exp Expand Floor Gather Greater
    GreaterOrEqual Less LessOrEqual Log MatMul Max Min Mul Neg Not Or Pow ReduceMax ReduceMin
    ReduceProd ReduceSum Reshape Shape Sigmoid Sign Sin Slice Sqrt Sub Tanh Transpose Where
    """.split()  # noqa: SIM905
)
"""Those that assets/runtime.js knows."""


def sliders(model: Any) -> dict[str, Any] | None:
    """None if the model does not fit into a page."""
    if model.kind != "table" or len(model.inputs) > MOST_INPUTS:
        return None
    space, pipeline, outputs = response_of(model).space, model.pipeline, shown(model)
    small = sum(each.nbytes for each in jax.tree.leaves(pipeline.model)) < 2 * MOST_BYTES
    for exact in (True, False)[not small :]:
        spread = None if exact else _interpolated_spread(model)
        if program := _program(pipeline, list(outputs), len(model.inputs), spread):
            break
    else:
        return None
    runs = model.record.samples["training.x"]
    embedded = space.embedded(runs) if space.free else runs
    start = runs[np.abs(embedded - np.median(embedded, axis=0)).sum(axis=1).argmin()]
    inputs = [
        {"name": titled(variable), "labels": variable.labels, "start": float(value)}
        | (vars(marginal) if isinstance(marginal, Range) else {})
        for variable, marginal, value in zip(space.variables, space.marginals, start, strict=True)
    ]
    return {
        "inputs": inputs,
        "outputs": list(map(titled, outputs.values())),
        "exact": exact,
        **program,
    }


def _program(
    pipeline: Pipeline, columns: list[int], size: int, spread: Callable | None
) -> dict | None:
    def function(row: Array) -> tuple[Array, Array]:
        own = jax.tree.map(jnp.asarray, pipeline)
        answer = own.answer(row[None])
        width = (
            spread(own.entrance.encoded(row[None]), answer.location) if spread else answer.spread
        )
        predictive = own.predictive(answer.location, width)
        parts = predictive.mean_and_std()[0], *predictive.interval(0.9)
        return jnp.vstack(parts)[:, np.array(columns)].T, answer.in_range[0]

    graph = Graph("x")
    found = translated(function, graph, Tensor.of("x", [size], [size], float))
    results = [graph.whole(each, each.shape) for each in found]
    try:
        nodes, constants = graph.needed(results)
    except Unsupported:
        return None
    numbers = np.concatenate([each.ravel() for each in constants.values()], dtype="<f8")
    if numbers.nbytes > 4 * MOST_BYTES or not {each.op for each in nodes.values()} <= OPERATIONS:
        return None
    if len(packed := gzip.compress(numbers.tobytes(), 1, mtime=0)) > MOST_BYTES:
        return None
    return {
        "nodes": [
            [name, op, inputs, {k: v.name if isinstance(v, np.dtype) else v for k, v in options}]
            for name, (op, inputs, options) in nodes.items()
        ],
        "constants": [[name, each.shape] for name, each in constants.items()],
        "numbers": base64.b64encode(packed).decode(),
        "results": results,
    }


def _interpolated_spread(model: Any) -> Callable[[Array, Array], Array]:
    """A large process's variance takes megabytes. Its values at some points stand in for it.

    They are scaled so that, at other such points, the band holds as much as the true one does.
    """
    runs, rng = model.record.samples["training.x"], np.random.default_rng(0)
    near, first, second = runs[rng.integers(len(runs), size=(3, 2 * ANCHORS))]
    moved = (near + 0.15 * (first - second)).clip(runs.min(axis=0), runs.max(axis=0))
    response = response_of(model)
    anywhere = response.space.at(rng.random((2 * ANCHORS, len(response.space.free))))
    x = np.where(model.schema.levels, near, moved)
    x = np.where(response.in_range(anywhere)[:, None], anywhere, x)
    points = model.pipeline.entrance.encoded(x)
    anchors, others = np.split(points, 2)
    logs, true = np.split(np.log(moments(model.pipeline.model, points).variance), 2)
    logs = np.maximum(logs, np.quantile(logs, 0.1, axis=0))  # some lie all but on a run

    def guess(point: Values) -> Values:
        weights = 1 / (((point - anchors) ** 2).sum(axis=1) + 0.01) ** 4
        return weights @ logs / weights.sum()

    squares = np.exp(true - list(map(guess, others))) * rng.normal(size=(16, len(true), 1)) ** 2
    factor = np.quantile(squares, 0.9, axis=(0, 1)) / NormalDist().inv_cdf(0.95) ** 2

    def spread(encoded: Array, location: Array) -> Array:
        calibration = jax.tree.map(jnp.asarray, model.pipeline.calibration)
        variance = factor * jnp.exp(guess(encoded))[None]
        return calibration.spread(encoded, Moments(location, variance, 0))

    return spread
