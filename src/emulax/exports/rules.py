"""Each JAX primitive that moves or sums numbers, as ONNX operations with rows in front."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from emulax.exports.graph import Graph, Tensor, Unsupported, Value


def _long(shape: Sequence[int], *also: int) -> list[int]:
    """The axes that are worth holding."""
    return [axis for axis, size in enumerate(shape) if size > 1 or axis in also]


def _picked(values: Sequence[int], axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(values[axis] for axis in axes)


def cast(graph: Graph, value: Tensor, dtype: Any) -> Tensor:
    dtype = np.dtype(dtype)
    return (
        value if value.dtype == dtype else graph.elementwise("Cast", value, dtype=dtype, to=dtype)
    )


def _reshape(graph: Graph, out: Any, value: Tensor, dimensions: Any = None, **_: Any) -> Tensor:
    if _picked(value.shape, _long(value.shape)) == _picked(out.shape, _long(out.shape)):
        own = iter(_picked(value.dims, _long(value.shape)))
        dims = tuple(next(own) if size > 1 else 1 for size in out.shape)
        return value._replace(dims=dims, shape=out.shape)
    if value.dims == value.shape:
        return value._replace(dims=out.shape, shape=out.shape)
    return Tensor.of(graph.whole(value, out.shape), out.shape, out.shape, out.dtype)


def _broadcast(
    graph: Graph, out: Any, value: Tensor, broadcast_dimensions: Any, **_: Any
) -> Tensor:
    dims = dict(zip(broadcast_dimensions, value.dims, strict=True))
    return value._replace(dims=tuple(dims.get(a, 1) for a in range(out.ndim)), shape=out.shape)


def _transposed(graph: Graph, value: Value, permutation: Sequence[int]) -> Any:
    if isinstance(value, np.ndarray):
        return value.transpose(permutation)
    axes, dims = _long(value.dims), _picked(value.dims, permutation)
    order = [axes.index(axis) + 1 for axis in permutation if axis in axes]
    if order != sorted(order):
        name = graph.reshaped(value.name, value.held, _picked(value.dims, axes))
        name = graph.add("Transpose", name, perm=(0, *order))
        value = value._replace(name=name, held=_picked(dims, _long(dims)))
    return value._replace(dims=dims, shape=_picked(value.shape, permutation))


def _slice(
    graph: Graph, out: Any, value: Tensor, start_indices: Any, limit_indices: Any, strides: Any
) -> Tensor:
    axes = _long(value.dims)
    dims = tuple(map(min, out.shape, value.dims))
    if not (cut := [axis for axis in axes if dims[axis] < value.dims[axis]]):
        return value._replace(shape=out.shape)
    name = graph.reshaped(value.name, value.held, _picked(value.dims, axes))
    places = [axes.index(axis) + 1 for axis in cut]
    if _picked(dims, cut) == (1,):  # which drops the axis too
        name = graph.add("Gather", name, np.array(start_indices[cut[0]], np.int64), axis=places[0])
        return Tensor(name, _picked(dims, _long(dims)), dims, out.shape, out.dtype)
    ends = _picked(start_indices, cut), _picked(limit_indices, cut)
    name = graph.add("Slice", name, *ends, places, _picked(strides or [1] * out.ndim, cut))
    return Tensor(name, _picked(dims, axes), dims, out.shape, out.dtype)


def _concatenate(graph: Graph, out: Any, *values: Value, dimension: int) -> Value:
    values, axes = tuple(each for each in values if all(each.shape)), _long(out.shape, dimension)
    if len(values) == 1:
        return values[0]
    numbers = [each.name for each in values if isinstance(each, Tensor) and not each.held]
    if len(numbers) == len(values) == math.prod(out.shape) > 3:  # columns, with fewer operations
        name = graph.add("Reshape", graph.add("Concat", *numbers, axis=0), [len(numbers), -1])
        name = graph.add("Transpose", name, perm=(1, 0))
        return Tensor.of(name, [len(numbers)], out.shape, out.dtype)
    names = [graph.whole(each, _picked(each.shape, axes)) for each in values]
    name = graph.add("Concat", *names, axis=axes.index(dimension) + 1)
    return Tensor.of(name, _picked(out.shape, axes), out.shape, out.dtype)


def _pad(graph: Graph, out: Any, value: Value, filling: Value, padding_config: Any) -> Value:
    plain = np.min(padding_config) >= 0 and not any(each[2] for each in padding_config)
    if not (plain and isinstance(filling, np.ndarray)):
        pad = functools.partial(jax.lax.pad, padding_config=padding_config)
        return rearranged(graph, out, lambda *own: np.asarray(pad(*own)), value, filling)
    for axis, (before, after, _) in enumerate(padding_config):
        shapes = [(*value.shape[:axis], size, *value.shape[axis + 1 :]) for size in (before, after)]
        first, last = (np.broadcast_to(filling, shape) for shape in shapes)
        grown = out.update(shape=(*out.shape[: axis + 1], *value.shape[axis + 1 :]))
        value = _concatenate(graph, grown, first, value, last, dimension=axis)
    return value


def _reduce(op: str, graph: Graph, out: Any, value: Tensor, axes: Any, **_: Any) -> Tensor:
    kept = _long(value.shape)
    if not (places := [kept.index(axis) + 1 for axis in axes if axis in kept]):
        return _reshape(graph, out, value)
    own = cast(graph, value, np.int32) if value.dtype == bool else value
    name = graph.add(op, graph.whole(own, _picked(value.shape, kept)), places, keepdims=0)
    found = Tensor.of(name, _picked(out.shape, _long(out.shape)), out.shape, own.dtype)
    return cast(graph, found, out.dtype)


def _extreme(op: str, graph: Graph, out: Any, value: Tensor, axes: Any, **_: Any) -> Tensor:
    name = graph.add(op, graph.whole(value, value.shape), axis=axes[0] + 1, keepdims=0)
    return cast(graph, Tensor.of(name, out.shape, out.shape, np.int64), out.dtype)


def _dot(
    graph: Graph, out: Any, left: Value, right: Value, dimension_numbers: Any, **_: Any
) -> Value:
    summed, shared = dimension_numbers
    sides = [
        cast(graph, each, out.dtype) if isinstance(each, Tensor) else each.astype(out.dtype)
        for each in (left, right)
    ]
    free = [
        [axis for axis in range(len(each.shape)) if axis not in (*summed[i], *shared[i])]
        for i, each in enumerate(sides)
    ]
    # The rows should join the free axes of the first factor, so a constant comes second.
    a, b = (1, 0) if isinstance(left, np.ndarray) else (0, 1)
    first = _transposed(graph, sides[a], [*shared[a], *free[a], *summed[a]])
    second = _transposed(graph, sides[b], [*shared[b], *summed[b], *free[b]])
    blocks = _picked(sides[a].shape, shared[a]), *(_picked(sides[i].shape, free[i]) for i in (a, b))
    (batch, tall, wide), inner = map(math.prod, blocks), math.prod(_picked(left.shape, summed[0]))
    if isinstance(second, Tensor):
        factors = (
            graph.whole(first, (batch, tall, inner)),
            graph.whole(second, (batch, inner, wide)),
        )
        name, held = graph.add("MatMul", *factors), (batch, tall, wide)
    elif batch == 1:
        lead = (tall,) * (tall > 1)
        name = graph.add("MatMul", graph.whole(first, (*lead, inner)), second.reshape(inner, wide))
        held = (*lead, wide)
    else:
        name, held = graph.whole(first, (batch, tall, inner)), (batch, tall, wide)
        weights = second.reshape(batch, inner, wide)
        if tall > 1 or inner * wide <= 2**14:
            name = graph.add("MatMul", name, weights)
        else:  # a large matrix is read once for all rows
            name = graph.add("Transpose", name, perm=(2, 1, 0, 3))
            name = graph.add("Transpose", graph.add("MatMul", name, weights), perm=(2, 1, 0, 3))
    found = Tensor.of(name, held, itertools.chain(*blocks), out.dtype)
    ends = np.cumsum([0, *map(len, blocks)])
    order = [axis for i in (0, 1 + a, 1 + b) for axis in range(ends[i], ends[i + 1])]
    return _transposed(graph, found, order)


def _convolve(graph: Graph, out: Any, images: Tensor, kernel: Value, **options: Any) -> Tensor:
    """In float32, as runtimes have no other."""
    numbers, dilated = options["dimension_numbers"], max(options["lhs_dilation"], default=1) > 1
    if not isinstance(kernel, np.ndarray) or dilated or options["batch_group_count"] > 1:
        raise Unsupported
    images = _transposed(graph, cast(graph, images, np.float32), numbers.lhs_spec)
    name = graph.add(
        "Conv",
        graph.add("Reshape", graph.whole(images, images.shape), [-1, *images.shape[1:]]),
        kernel.transpose(numbers.rhs_spec).astype(np.float32),
        strides=options["window_strides"],
        dilations=options["rhs_dilation"],
        pads=tuple(np.transpose(options["padding"]).ravel().tolist()),
        group=options["feature_group_count"],
    )
    shape = _picked(out.shape, numbers.out_spec)
    found = Tensor.of(graph.add("Reshape", name, [-1, *shape]), shape, shape, np.float32)
    return cast(graph, _transposed(graph, found, np.argsort(numbers.out_spec).tolist()), out.dtype)


def rearranged(graph: Graph, out: Any, move: Callable[..., np.ndarray], *values: Value) -> Tensor:
    """Any fixed choice of elements: `move` does it to their numbers, to show what goes where."""
    sizes = [math.prod(each.shape) for each in values]
    numbers = np.split(
        np.arange(sum(sizes), dtype=out.dtype if out.dtype.kind == "f" else int),
        np.cumsum(sizes)[:-1],
    )
    places = move(*(own.reshape(each.shape) for own, each in zip(numbers, values, strict=True)))
    if not np.all((places >= 0) & (places < min(sum(sizes), 2**24))):
        raise Unsupported
    if len(values) == 1 and np.array_equal(places.ravel(), numbers[0]):
        return _reshape(graph, out, *values)  # ty: ignore[invalid-argument-type]
    flat = [graph.whole(each, [size]) for each, size in zip(values, sizes, strict=True)]
    name = flat[0] if len(flat) == 1 else graph.add("Concat", *flat, axis=1)
    held = _picked(out.shape, _long(out.shape))
    name = graph.add("Gather", name, places.reshape(held).astype(np.int32), axis=1)
    return Tensor.of(name, held, out.shape, out.dtype)


_REDUCTIONS = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min", "or": "Max", "and": "Min"}

RULES: dict[str, Callable[..., Value]] = {
    "reshape": _reshape,
    "squeeze": _reshape,
    "broadcast_in_dim": _broadcast,
    "transpose": lambda graph, out, value, permutation: _transposed(graph, value, permutation),
    "convert_element_type": lambda graph, out, value, **_: cast(graph, value, out.dtype),
    "slice": _slice,
    "concatenate": _concatenate,
    "pad": _pad,
    "dot_general": _dot,
    "conv_general_dilated": _convolve,
    "argmax": functools.partial(_extreme, "ArgMax"),
    "argmin": functools.partial(_extreme, "ArgMin"),
    **dict.fromkeys(("copy", "copy_p", "stop_gradient"), lambda graph, out, value: value),
    **{f"reduce_{k}": functools.partial(_reduce, f"Reduce{v}") for k, v in _REDUCTIONS.items()},
}
