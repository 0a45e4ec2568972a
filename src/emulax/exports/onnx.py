"""Write and run ONNX."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from emulax import __version__
from emulax.errors import InputError
from emulax.exports.graph import Graph, Node, Tensor
from emulax.exports.summaries import Signature
from emulax.exports.translation import translated

try:
    import onnxruntime
    from onnx import helper, numpy_helper
except ImportError as error:
    raise InputError("Exporting to ONNX needs an extra: pip install 'emulax[onnx]'") from error

MOST_BYTES = 2 * 10**9
"""Of a protocol buffer."""
_ML = "ai.onnx.ml"


def _kind(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _attributes(node: Node) -> dict[str, Any]:
    return {k: _kind(v) if isinstance(v, np.dtype) else v for k, v in node.attributes}


def written(signature: Signature, labels: dict[str, tuple[str, ...]], facts: dict) -> bytes:
    """`labels` are those of the class outputs, and `facts` become the file's metadata."""
    graph, inputs, given = Graph(next(iter(signature.inputs)).name), [], []
    for variable, shape in signature.inputs.items():
        name, dtype = variable.name, object if variable.labels else float
        inputs.append(helper.make_tensor_value_info(name, _kind(dtype), ["rows", *shape]))
        if variable.labels:
            codes = {"values_floats": tuple(map(float, range(len(variable.labels))))}
            name = graph.add(
                "LabelEncoder", name, keys_strings=variable.labels, **codes, default_float=np.nan
            )
            name = graph.add("Cast", name, to=np.dtype(float))
        given.append(Tensor.of(name, shape, shape, float))
    outputs, sources = [], {}
    for name, value in translated(signature.function, graph, *given).items():
        sources[name], dtype = graph.whole(value, value.shape), value.dtype
        if name in labels:
            texts, dtype = np.array([*labels[name], ""], object), object
            sources[name] = graph.add("Gather", texts, sources[name])
        outputs.append(helper.make_tensor_value_info(name, _kind(dtype), ["rows", *value.shape]))
    nodes, constants = graph.needed(sources.values())
    if (size := sum(each.nbytes for each in constants.values())) > MOST_BYTES:
        raise InputError(
            f"It would take {size / 1e9:.1f} GB, and an ONNX file holds 2. Fit a sparse-gp."
        )
    operations = [
        helper.make_node(
            node.op,
            node.inputs,
            [name],
            domain=_ML if node.op == "LabelEncoder" else "",
            **_attributes(node),
        )
        for name, node in nodes.items()
    ]
    operations += [helper.make_node("Identity", [own], [name]) for name, own in sources.items()]
    arrays = [numpy_helper.from_array(each, name) for name, each in constants.items()]
    model = helper.make_model(
        helper.make_graph(operations, "emulax", inputs, outputs, arrays),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_ML, 2)],
        ir_version=8,
        producer_name="emulax",
        producer_version=__version__,
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return model.SerializeToString()


def opened(content: bytes) -> Callable[[dict[str, np.ndarray]], dict[str, Any]]:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))
