"""An image model whose members are all networks, as one ONNX file from pixels to probabilities."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from classline.features.tables import TableFeatures
from classline.models.neural.network import Network
from classline.models.saved.decision import EVIDENCE_FLOOR
from classline.models.saved.trained import Member, TrainedModel

OPSET = 20
IR_VERSION = 10
# The smallest probability whose logarithm a float32 can take.
SMALLEST = 1e-37


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a value, or a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"v{len(self.nodes)}"], **attributes))
        return f"v{len(self.nodes) - 1}"

    def include(self, network: bytes, inputs: list[str]) -> list[str]:
        """Returns the network's first output for each input. Its weights are stored once."""
        model = onnx.version_converter.convert_version(onnx.load_from_string(network), OPSET)
        graph = onnx.compose.add_prefix(model, f"n{len(self.nodes)}/").graph
        self.weights += graph.initializer
        outputs = []
        for given in inputs:
            names = {
                name: f"{name}/{len(self.nodes)}" for node in graph.node for name in node.output
            }
            names[graph.input[0].name] = given
            for node in graph.node:
                takes = [names.get(name, name) for name in node.input]
                gives = [names[name] for name in node.output]
                copy = helper.make_node(node.op_type, takes, gives)
                copy.attribute.extend(node.attribute)
                self.nodes.append(copy)
            outputs.append(names[graph.output[0].name])
        return outputs

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(array, f"c{len(self.weights)}"))
        return self.weights[-1].name


def input_shape(model: TrainedModel) -> list[int | str] | None:
    """Returns None if the model cannot be one file. With a backbone, it takes a single photo."""
    manifest = model.manifest
    members = [member for fits in model.members for member in fits]
    on_backbone = {isinstance(member.features, TableFeatures) for member in members}
    are_networks = all(isinstance(member.predictor, Network) for member in members)
    if not (manifest.input_schema.is_all_images and are_networks and len(on_backbone) == 1):
        return None
    if manifest.backbone:
        return [manifest.backbone.backbone.side, manifest.backbone.backbone.side, 3]
    return ["images", *(manifest.input_schema.image_shape or ())]


def single_onnx(model: TrainedModel, backbone: Path) -> bytes:
    graph = Graph()
    manifest = model.manifest
    node = graph.node
    if manifest.backbone:
        inputs = node("Unsqueeze", graph.include(backbone.read_bytes(), ["pixels"])[0], [0])
    else:
        inputs = node("Cast", "pixels", to=TensorProto.FLOAT)
    votes = []
    for single, members in zip(manifest.votes, model.members, strict=True):
        each = [node("Softmax", _logits(graph, member, inputs)) for member in members]
        logits = node("Log", node("Max", node("Mean", *each), SMALLEST))
        if single.model != manifest.model:
            shares = node("Softmax", node("Div", logits, single.temperature))
            logits = node("Mul", node("Log", node("Add", shares, EVIDENCE_FLOOR)), single.weight)
        votes.append(logits)
    last = node("Softmax", node("Div", node("Sum", *votes), manifest.decision.temperature))
    graph.nodes.append(helper.make_node("Identity", [last], ["probabilities"]))

    describe = helper.make_tensor_value_info
    takes = describe("pixels", TensorProto.UINT8, input_shape(model))
    gives = describe("probabilities", TensorProto.FLOAT, ["images", len(manifest.classes)])
    whole = helper.make_model(
        helper.make_graph(graph.nodes, manifest.model, [takes], [gives], graph.weights),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    facts = {"classes": manifest.classes}
    facts |= manifest.decision.model_dump(include={"threshold", "weights", "sure_from"})
    helper.set_model_props(whole, {key: json.dumps(value) for key, value in facts.items()})
    return whole.SerializeToString(deterministic=True)


def _logits(graph: Graph, member: Member, inputs: str) -> str:
    network = member.predictor
    node = graph.node
    assert isinstance(network, Network)
    if isinstance(member.features, TableFeatures):
        (scaler,) = member.features.embedding_scalers.by_column.values()
        inputs = node("Div", node("Sub", inputs, scaler.centres), scaler.widths)

    def moved(images: str, by: int) -> str:
        padded = node("Pad", images, [0, 1, 1, 0] * 2, mode="edge")
        return node("Slice", padded, [1 - by] * 2, [-2 if by > 0 else 2**31] * 2, [1, 2])

    views = [inputs]
    if network.mirror:
        views.append(node("Slice", inputs, [-1], [-(2**31)], [2], [-1]))
    if network.shift:
        views += [moved(inputs, 1), moved(views[-1], -1)]
    return node("Mean", *graph.include(network.onnx, views))
