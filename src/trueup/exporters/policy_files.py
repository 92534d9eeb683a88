"""Writes a copy of the policy and its contract, in MicroDuck's format where that applies."""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from trueup.exporters.servos import joint_settings
from trueup.policy.conditioning import conditioning_tables
from trueup.policy.contract import Contract
from trueup.policy.importers.microduck import HOME
from trueup.robot.config.policy_config import NetworkConfig
from trueup.tasks.registry import task_of

POLICY_FILE = "policy.onnx"
_INPUTS, _RATE = 61, 50
_TERMS = {
    "base_ang_vel": ("base_ang_vel", 3),
    "projected_gravity": ("projected_gravity", 3),
    "joint_pos": ("joint_pos", 14),
    "joint_vel": ("joint_vel", 14),
    "actions": ("actions", 14),
    "command": ("command", 3),
    "head_command": ("constant", 4),
    "body_command": ("constant", 6),
}
"""The observation term and its width, by MicroDuck's name for it."""
_HOME_TOLERANCE = 6e-4
"""In [rad]. The metadata has three decimals."""
RUNTIME_NOTE = (
    "MicroDuck's runtime scales and filters actions, which this policy does not expect. Under "
    "[policy] in robotd.toml set action_scale, head_lowpass and legs_lowpass to 1.0, and switch "
    "voltage_adapt off."
)


def contract_data(contract: Contract) -> dict[str, Any]:
    """Describe a contract for JSON. Lists follow `joints`, the order of the policy's outputs."""
    actions = contract.actions
    wiring = {"file", "observations", "joints", "sources", "trained", "action_scale"}
    wiring |= NetworkConfig.model_fields.keys()
    return contract.config.model_dump(exclude=wiring, exclude_defaults=True) | {
        "rate": contract.rate,
        "joints": list(contract.joints),
        "home": contract.robot.home[actions.order].tolist(),
        "action_scale": actions.scale.tolist(),
        "action_offset": actions.offset.tolist(),
        "observations": [
            term.config.model_dump(exclude_defaults=True)
            | {"name": term.name, "size": term.inputs.shape[1], "history": len(term.inputs)}
            for term in contract.terms
        ],
    }


def is_duck_sized(contract: Contract) -> bool:
    """Return whether a policy has MicroDuck's joints and number of inputs."""
    return contract.inputs == _INPUTS and set(contract.joints) == set(HOME)


def duck_differences(contract: Contract) -> list[str]:
    """List how a contract of the right size differs from what MicroDuck's runtime does."""
    actions, terms, robot = contract.actions, contract.terms, contract.robot
    home = [HOME[joint] for joint in contract.joints]
    poses = np.array([robot.home[actions.order], actions.offset])
    of_joints = [term.joints for term in terms if term.kind.width == "joints"]
    limits = [*actions.clip.flat, *actions.low, *actions.high, *actions.largest_step]
    same = {
        "joint order": contract.joints == tuple(HOME)
        and all(np.array_equal(joints, actions.order) for joints in of_joints),
        "observation terms": [(t.config.term, *t.inputs.shape) for t in terms]
        == [(term, 1, width) for term, width in _TERMS.values()],
        "observation scales, clips or constants": all(
            np.all(np.equal(t.config.scale, 1))
            and not (t.config.clip or np.any(t.config.fixed_value))
            for t in terms
        ),
        "home pose": np.abs(poses - home).max() < _HOME_TOLERANCE,
        "action scale": (actions.scale == 1).all() and robot.law != "torque",
        "action limits or filters": np.isinf(limits).all() and (actions.low_pass == 1).all(),
        "[[filters]] or [limits]": not conditioning_tables(robot),
        "rate": contract.rate == _RATE,
        "input tensors": len(_graph_inputs(_load(contract))) == 1,
    }
    return [what for what, agrees in same.items() if not agrees]


def copy_policy(contract: Contract, folder: Path) -> None:
    """Write the policy as one ONNX file, whatever files it came in."""
    onnx.save(_load(contract), folder / POLICY_FILE)


def write_duck_policy(contract: Contract, folder: Path) -> None:
    """Write policy.onnx and manifest.json as MicroDuck's runtime loads them."""
    model, robot = _with_duck_tensors(_load(contract), contract), contract.robot
    gains = [joint_settings(robot)[joint] for joint in HOME]

    def numbers(values: Any) -> str:
        return ",".join(f"{value:z.3f}" for value in values)

    metadata = {
        "run_path": contract.policy.metadata.get("run_path", robot.name),
        "joint_names": ",".join(HOME),
        "joint_stiffness": numbers(each["kp"] for each in gains),
        "joint_damping": numbers(each["kd"] for each in gains),
        "default_joint_pos": numbers(HOME.values()),
        "command_names": "twist,head_pose,body_pose",
        "observation_names": ",".join(_TERMS),
        "action_scale": "1.0",
    }
    helper.set_model_props(model, {**contract.policy.metadata, **metadata})
    onnx.save(model, folder / POLICY_FILE)
    walks = task_of(robot.with_base("free")).tracks_velocity
    manifest = {
        "schema_version": 2,
        "model_api": 1,
        "name": robot.name,
        "description": "Needs action_scale, head_lowpass and legs_lowpass at 1.0 in robotd.toml.",
        "obs_len": _INPUTS,
        "action_len": len(HOME),
        "robot": {"model": "microduck", "hw_rev": 1, "servos": "xl330", "control_hz": _RATE},
        "kind": "perpetual",
        "slot": "walk" if walks else "stand",
        "mode": "walk",
        "action_scale": 1.0,
        "command": {"encoding": "constant", "idle": [0.0, 0.0, 0.0]},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def _load(contract: Contract) -> onnx.ModelProto:
    return copy.deepcopy(contract.policy.graph)


def _graph_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [tensor for tensor in model.graph.input if tensor.name not in weights]


def _with_duck_tensors(model: onnx.ModelProto, contract: Contract) -> onnx.ModelProto:
    """Make float32 `obs` (1, 61) the only input, and `actions` (1, 14) the only output."""
    policy = contract.policy
    (given,), made = (
        _graph_inputs(model),
        next(t for t in model.graph.output if t.name == policy.output),
    )
    kinds = [
        (t.name, t.type.tensor_type.elem_type, len(t.type.tensor_type.shape.dim))
        for t in (given, made)
    ]
    if kinds != [("obs", TensorProto.FLOAT, 2), ("actions", TensorProto.FLOAT, 2)]:
        model = compose.add_prefix(model, "net/")
        shapes = {"in": [1] * (kinds[0][2] - 1) + [_INPUTS], "out": [1, len(HOME)]}
        for name, shape in shapes.items():
            model.graph.initializer.append(
                numpy_helper.from_array(np.array(shape, np.int64), f"{name}_shape")
            )
        nodes = [
            helper.make_node("Reshape", ["obs", "in_shape"], ["shaped"]),
            helper.make_node("Cast", ["shaped"], [f"net/{policy.input}"], to=kinds[0][1]),
            *model.graph.node,
            helper.make_node("Cast", [f"net/{policy.output}"], ["cast"], to=TensorProto.FLOAT),
            helper.make_node("Reshape", ["cast", "out_shape"], ["actions"]),
        ]
        del model.graph.node[:]
        model.graph.node.extend(nodes)
    for tensors, name, width in (
        (model.graph.input, "obs", _INPUTS),
        (model.graph.output, "actions", len(HOME)),
    ):
        del tensors[:]
        tensors.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width]))
    # Before IR 4 the weights had to be listed among the inputs.
    model.ir_version = max(model.ir_version, 4)
    return model
