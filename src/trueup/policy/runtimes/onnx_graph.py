"""Opening and inspecting an ONNX graph, and editing copies of it."""

from collections.abc import Iterator, Mapping
from typing import Any

import onnx
import onnxruntime
from onnx import helper, numpy_helper

# For builds that ignore the variable which `trueup` sets, or that were imported before it.
onnxruntime.disable_telemetry_events()

_PASS_THROUGH = ("Identity", "Cast", "Flatten", "Reshape", "Squeeze", "Unsqueeze")


def open_session(model: onnx.ModelProto) -> Any:
    """Prepare a model to run on the CPU."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # More threads would take cores from the physics, and the network is small.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def reason(error: Exception) -> str:
    """Return the part of an error of onnx or onnxruntime that a user can read."""
    return " ".join(str(error).rpartition(" : ")[2].split())[:400]


def with_free_batch(
    model: onnx.ModelProto, axes: Mapping[str, int | None]
) -> Iterator[onnx.ModelProto]:
    """Yield copies that may take any batch size along each input's axis. The caller tests them."""
    free = onnx.ModelProto()
    free.CopyFrom(model)
    del free.graph.value_info[:]
    for tensor in free.graph.input:
        if (axis := axes.get(tensor.name)) is not None:
            tensor.type.tensor_type.shape.dim[axis].dim_param = "batch"
    for tensor in free.graph.output:
        tensor.type.tensor_type.ClearField("shape")
    yield free
    # Exporters fold a batch of 1 into the shapes that Reshape is given.
    constants = {tensor.name: tensor for tensor in free.graph.initializer} | {
        node.output[0]: node.attribute[0].t
        for node in free.graph.node
        if node.op_type == "Constant"
    }
    for index, node in enumerate(free.graph.node):
        if (
            node.op_type == "Reshape"
            and node.input[1] in constants
            and constants[node.input[1]].dims
        ):
            shape = numpy_helper.to_array(constants[node.input[1]]).copy()
            if len(shape) > 1 and shape[0] == 1:
                axis = int(len(shape) == 3 and shape[1] == 1)
                shape[axis] = 0 if -1 in shape else -1
                node.input[1] = f"trueup_shape_{index}"
                free.graph.initializer.append(numpy_helper.from_array(shape, node.input[1]))
    yield free


def normaliser(model: onnx.ModelProto, input: str) -> onnx.ModelProto | None:
    """Extract the graph up to the end of a leading `(input - mean) / deviation`, if it has one."""
    nodes = list(model.graph.node)
    tensor = input
    steps: list[str] = []
    while len(steps) < 2:
        users = [node for node in nodes if tensor in node.input and node.op_type != "Shape"]
        if len(users) != 1 or users[0].op_type not in (*_PASS_THROUGH, "Sub", "Add", "Div", "Mul"):
            return None
        tensor = users[0].output[0]
        steps += [] if users[0].op_type in _PASS_THROUGH else [users[0].op_type]
    if sorted(step in ("Sub", "Add") for step in steps) != [False, True]:
        return None
    needed, kept = {tensor}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    source = next(each for each in model.graph.input if each.name == input)
    weights = [each for each in model.graph.initializer if each.name in needed]
    head = helper.make_graph(
        kept[::-1], "normaliser", [source], [helper.make_empty_tensor_value_info(tensor)], weights
    )
    return helper.make_model(head, opset_imports=model.opset_import, ir_version=model.ir_version)
