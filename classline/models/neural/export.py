"""A Keras network as ONNX, with the same bytes every time."""

import copy
import logging
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from classline.models.neural.runtime import KerasModel, Tensor, start_keras
from classline.models.saved.archives import reproducible_zip

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto


def as_keras_file(model: KerasModel) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "network.keras"
        model.save(path)
        return reproducible_zip(path.read_bytes())


def onnx_of_file(path: Path) -> bytes:
    """Converts a .keras file."""
    model = start_keras().saving.load_model(path, compile=False)
    return with_weights(onnx_graph(model), model)


def onnx_graph(model: KerasModel) -> "ModelProto":
    """Converts the network without its weights, so that the folds can share the result."""
    keras = start_keras()
    if keras.backend.backend() != "tensorflow":
        return _graph_from_another_process(model)
    import tensorflow as tf
    import tf2onnx

    def forward(inputs: Tensor, *values: Tensor) -> Tensor:
        with keras.StatelessScope(zip(model.weights, values, strict=True)):
            return model(inputs)

    signature = [tf.TensorSpec(model.input_shape, name="inputs")]
    for number, weight in enumerate(model.weights):
        signature.append(tf.TensorSpec(weight.shape, name=f"weights{number}"))
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    function = tf.function(forward, autograph=False)
    with warnings.catch_warnings(action="ignore"):
        converted, _ = tf2onnx.convert.from_function(function, signature)
    return _in_fixed_order(converted)


def with_weights(graph: "ModelProto", model: KerasModel) -> bytes:
    """Returns the ONNX file of a graph from `onnx_graph` and the model's present weights."""
    from onnx.numpy_helper import from_array

    whole = copy.deepcopy(graph)
    for number, values in enumerate(model.get_weights()):
        whole.graph.initializer.append(from_array(values, f"weights{number}"))
    return whole.SerializeToString(deterministic=True)


def _graph_from_another_process(model: KerasModel) -> "ModelProto":
    """Runs this file, since the converter needs TensorFlow and a process keeps its backend."""
    import onnx

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "network.keras"
        model.save(path)
        subprocess.run([sys.executable, "-m", __name__, path], check=True)
        return onnx.load(path.with_suffix(".onnx"))


def _in_fixed_order(model: "ModelProto") -> "ModelProto":
    """Renames and reorders the nodes and constants, by a walk back from the output.

    The converter's names and order follow Python's string hashes, which differ by process.
    """
    from onnx import helper

    graph = model.graph
    producers = {}
    for node in graph.node:
        producers.update(dict.fromkeys(node.output, node))
    constants = {tensor.name: tensor for tensor in graph.initializer}
    new_names = {value.name: value.name for value in graph.input}
    new_names[""] = ""  # an optional input that is left out
    nodes: list[NodeProto] = []
    tensors: list[TensorProto] = []

    def visit(name: str) -> str:
        """Lists what produces this value, after all that it needs, and returns the new name."""
        if name in new_names:
            return new_names[name]
        if name in constants:
            tensors.append(constants[name])
            new_names[name] = f"constant{len(tensors)}"
            constants[name].name = new_names[name]
            return new_names[name]
        node = producers[name]
        node.input[:] = [visit(source) for source in node.input]
        if not node.domain:  # the converter writes the empty default only in some processes
            node.ClearField("domain")
        nodes.append(node)
        node.name = f"{node.op_type}{len(nodes)}"
        for number, output in enumerate(node.output):
            new_names[output] = f"{node.name}:{number}"
        node.output[:] = [new_names[output] for output in node.output]
        return new_names[name]

    last_value = visit(graph.output[0].name)
    nodes.append(helper.make_node("Identity", [last_value], ["logits"]))
    inputs = _of_any_row_count("inputs", graph.input[0])
    logits = _of_any_row_count("logits", graph.output[0])
    return helper.make_model(
        helper.make_graph(nodes, "network", [inputs], [logits], tensors),
        opset_imports=sorted(model.opset_import, key=lambda opset: opset.domain),
        ir_version=model.ir_version,
    )


def _of_any_row_count(name: str, value: "ValueInfoProto") -> "ValueInfoProto":
    """Declares a value like this one, under a new name and with its first axis left open."""
    from onnx import helper

    tensor_type = value.type.tensor_type
    sides = [side.dim_value for side in tensor_type.shape.dim[1:]]
    return helper.make_tensor_value_info(name, tensor_type.elem_type, ["rows", *sides])


if __name__ == "__main__":
    keras_file = Path(sys.argv[1])
    network = start_keras().saving.load_model(keras_file, compile=False)
    keras_file.with_suffix(".onnx").write_bytes(onnx_graph(network).SerializeToString())
