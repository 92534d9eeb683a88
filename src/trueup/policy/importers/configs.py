"""Recognising training and deployment configs, and letting them fill each other's gaps."""

from collections.abc import Sequence
from pathlib import Path

from trueup.errors import TrueupError, listing
from trueup.policy.importers import deploy, descriptors, env_yaml
from trueup.policy.importers.config_node import ConfigNode, Names
from trueup.policy.importers.imported_config import ImportedConfig
from trueup.policy.importers.joint_names import match_joints
from trueup.policy.importers.yaml_file import read_yaml
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.robot.mjcf.actuators import scalar_joints
from trueup.robot.robot import Robot


def read_configs(
    paths: Sequence[Path], robot: Robot, policy: Policy | None
) -> list[ImportedConfig]:
    """Read each config, in the order given. Its content tells which format it is in."""
    files = [read_yaml(Path(path)) for path in paths]
    kinds = [_kind(file) for file in files]
    first = dict(zip(kinds[::-1], files[::-1], strict=True))
    sdk_names = env_yaml.robot_entry(first["env"])["joint_sdk_names"] if "env" in first else None
    resolved = _exported_order(policy, robot)
    if "descriptors" in first:
        resolved = descriptors.joint_order(first["descriptors"], robot) or resolved
    if resolved is None and "env" in first:
        resolved = env_yaml.joint_order(first["env"], robot)
    if resolved is None and "deploy" in first:
        resolved = deploy.joint_order(first["deploy"], sdk_names, robot)
    names = [Path(path).name for path in paths]
    configs = []
    for path, name, file, kind in zip(paths, names, files, kinds, strict=True):
        source = name if names.count(name) == 1 else str(path)
        if kind == "env":
            configs.append(env_yaml.read_env(file, source, resolved, robot, policy))
        elif kind == "descriptors":
            configs.append(descriptors.read_descriptors(file, source, robot, policy))
        else:
            # Its own map comes first, so that a wrong one shows against the other files.
            order = deploy.joint_order(file, sdk_names, robot) or resolved
            configs.append(deploy.read_deploy(file, source, order, robot, policy))
    return configs


def _kind(file: ConfigNode) -> str:
    if "joint_ids_map" in file or "step_dt" in file:
        return "deploy"
    if "actions" in file and file["actions"].is_list:
        return "descriptors"
    if "scene" in file and "observations" in file:
        return "env"
    if "observation_space" in file:
        raise TrueupError(
            f"{file.file}: has no `observations`: a direct task of Isaac Lab builds them in "
            "Python. Leave this file out, and list the terms under [policy]."
        )
    keys = f" Its keys are {listing(key[:40] for key in file.value)}." if file.is_table else ""
    raise TrueupError(
        f"{file.file}: not a config that trueup reads: an env.yaml of Isaac Lab or mjlab (with "
        "`scene` and `observations`), IO descriptors (a list of `actions`) or a deploy.yaml of "
        f"Unitree's trainers (`joint_ids_map`).{keys}"
    )


def _exported_order(policy: Policy | None, robot: Robot) -> Names | None:
    """Read the joint order in the ONNX metadata, where whole_body_tracking puts Isaac Lab's."""
    if policy is None or not policy.metadata.get("joint_names"):
        return None
    names = [name.strip() for name in policy.metadata["joint_names"].split(",", 1000)]
    bound = match_joints(names, scalar_joints(robot.model.compiled))
    return bound if len(bound) == len(names) else None
