"""A list of ONNX operations on any number of rows. Only the first axis is of unknown length."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int, ...]


class Unsupported(Exception):
    """Its text names an operation that has no translation."""


class Tensor(NamedTuple):
    """One row's array. Reshaping and broadcasting only change this record, until they must."""

    name: str
    held: Shape
    """Its shape in the graph, after the rows."""
    dims: Shape
    """The same numbers, with an axis for each of `shape`: of length 1 where they repeat."""
    shape: Shape
    dtype: np.dtype

    @classmethod
    def of(cls, name: str, held: Iterable[int], shape: Iterable[int], dtype: Any) -> "Tensor":
        shape = tuple(shape)
        return cls(name, tuple(held), shape, shape, np.dtype(dtype))


Value: TypeAlias = Tensor | np.ndarray


class Node(NamedTuple):
    op: str
    inputs: tuple[str, ...]
    attributes: tuple[tuple[str, Any], ...]


def compact(array: np.ndarray) -> np.ndarray:
    """With length 1 along each axis in which it only repeats."""
    for axis in range(array.ndim):
        first = array.take([0], axis) if array.shape[axis] > 1 else None
        if first is not None and (array == first).all():
            array = first
    return array


class Graph:
    def __init__(self, first_input: str) -> None:
        self.nodes: dict[Node, str] = {}
        self.constants: dict[str, np.ndarray] = {}
        self._known: dict[tuple, str] = {}
        self._first_input = first_input

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        key = array.dtype, array.shape, array.tobytes()
        name = self._known.setdefault(key, f"/constant/{len(self._known)}")
        self.constants[name] = array
        return name

    def add(self, op: str, *inputs: str | Sequence[int] | np.ndarray, **attributes: Any) -> str:
        """What is not a name is a constant. Equal operations are done once."""

        def name(each: Any) -> str:
            if isinstance(each, str):
                return each
            return self.constant(each if isinstance(each, np.ndarray) else np.array(each, np.int64))

        node = Node(op, tuple(map(name, inputs)), tuple(attributes.items()))
        return self.nodes.setdefault(node, f"/{op}/{len(self.nodes)}")

    def reshaped(self, name: str, held: Shape, wanted: Shape) -> str:
        return name if held == wanted else self.add("Reshape", name, [0, *wanted])

    def whole(self, value: Value, wanted: Iterable[int]) -> str:
        """With every repeat written out, in a shape of the same size."""
        if isinstance(value, np.ndarray):
            rows = self.add("Shape", self._first_input, end=1)
            wanted = tuple(wanted)
            shape = self.add("Concat", rows, wanted, axis=0) if wanted else rows
            return self.add("Expand", compact(value.reshape(1, *wanted)), shape)
        name, held = value.name, value.held
        if value.dims != value.shape:
            axes = [axis for axis, size in enumerate(value.shape) if size > 1]
            name = self.reshaped(name, held, tuple(value.dims[axis] for axis in axes))
            held = tuple(value.shape[axis] for axis in axes)
            name = self.add("Expand", name, [1, *held])
        return self.reshaped(name, held, tuple(wanted))

    def elementwise(self, op: str, *values: Value, dtype: Any, **attributes: Any) -> Tensor:
        shape = np.broadcast_shapes(*(each.shape for each in values))
        values = tuple(compact(v) if isinstance(v, np.ndarray) else v for v in values)
        own = [v.shape if isinstance(v, np.ndarray) else v.dims for v in values]
        own = [each or (1,) * len(shape) for each in own]
        dims = np.broadcast_shapes(*own)

        def kept(sizes: Shape) -> Shape:
            return tuple(size for size, whole in zip(sizes, dims, strict=True) if whole > 1)

        held, views = kept(dims), list(map(kept, own))
        tensors = [each for each in values if isinstance(each, Tensor)]
        if all(
            each == dims or (isinstance(v, np.ndarray) and v.size == 1)
            for v, each in zip(values, own, strict=True)
        ):
            held = tensors[0].held  # nothing is broadcast, so any shape will do
            views = [held if math.prod(each) == math.prod(held) else () for each in own]
        inputs = [
            v.reshape(view) if isinstance(v, np.ndarray) else self.reshaped(v.name, v.held, view)
            for v, view in zip(values, views, strict=True)
        ]
        return Tensor(self.add(op, *inputs, **attributes), held, dims, shape, np.dtype(dtype))

    def needed(self, outputs: Iterable[str]) -> tuple[dict[str, Node], dict[str, np.ndarray]]:
        """The operations, in order, and the constants that lead to these outputs."""
        wanted, nodes = set(outputs), {}
        for node, name in reversed(self.nodes.items()):
            if name in wanted:
                if node.op == "unsupported":
                    raise Unsupported(dict(node.attributes)["primitive"])
                nodes[name] = node
                wanted.update(node.inputs)
        return dict(reversed(nodes.items())), {
            k: v for k, v in self.constants.items() if k in wanted
        }
