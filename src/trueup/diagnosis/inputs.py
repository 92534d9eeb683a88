"""The robot and the policy that logs are diagnosed against."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from trueup.errors import TrueupError
from trueup.policy.actions import ActionProcessor
from trueup.policy.contract import Contract, load_action_processor, load_contract
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.robot import Robot


class DiagnosisInput(NamedTuple):
    """As much as is known of the robot and its policy. The rate is the policy's [Hz]."""

    robot: Robot | None
    actions: ActionProcessor | None
    contract: Contract | None
    rate: float | None


def load_inputs(
    robot: RobotSource | None, values: Mapping[str, float] | None
) -> tuple[DiagnosisInput, list[str]]:
    """Load a robot with known parameter values, and its policy. Also return the warnings."""
    warnings: list[str] = []
    if robot is None:
        if values:
            raise TrueupError("--set changes a robot's parameters, and no ROBOT was given.")
        return DiagnosisInput(None, None, None, None), warnings
    robot, contract, actions = _with_policy(load_robot(robot, values), warnings)
    rate = contract.rate if contract else robot.config.policy.rate
    return DiagnosisInput(robot, actions, contract, rate), warnings


def _with_policy(
    robot: Robot, warnings: list[str]
) -> tuple[Robot, Contract | None, ActionProcessor | None]:
    """Load as much of the policy as exists. A missing file skips only the checks that need it."""
    config = robot.config.policy
    if config.file is not None and (robot.folder / config.file).exists():
        contract = load_contract(robot)
        warnings += contract.warnings
        return contract.robot, contract, contract.actions
    if config.file is not None:
        warnings.append(f"{robot.folder / config.file}: no such file, so the policy is not run.")
        without = config.model_copy(update={"file": None})
        robot = replace(robot, config=robot.config.model_copy(update={"policy": without}))
    return robot, None, None if config.action_scale is None else load_action_processor(robot)[0]
