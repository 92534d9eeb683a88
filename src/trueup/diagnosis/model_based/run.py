"""The checks of how the joints follow their commands: wiring, dead servos, then physics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from trueup.dataset.consistency.angles import out_of_range
from trueup.dataset.consistency.targets import copied_targets, shifted_targets
from trueup.dataset.selection import holds_objects
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.physics import check_physics
from trueup.diagnosis.model_based.wiring_selection import imu_hypotheses, joint_hypotheses
from trueup.diagnosis.result import Latency
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis
from trueup.diagnosis.signal_checks.run import CheckedLog
from trueup.diagnosis.signal_checks.tracking_checks import check_tracking
from trueup.errors import TrueupError
from trueup.identification.problem.usable_segments import UsableSegments
from trueup.progress import Progress
from trueup.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class ModelChecks:
    """What the comparison with a model showed."""

    output: CheckOutput
    logs: list[CheckedLog]
    """The logs with their wiring corrected, and with the rows of dead or stalled servos masked."""
    replayed: bool = False
    """Whether physical causes were tried."""
    latency: Latency | None = None
    fitted: Mapping[str, float] = field(default_factory=dict)
    """The parameter values that fit the logs best."""


def check_against_model(
    robot: Robot | None, checked: Sequence[CheckedLog], quick: bool, seed: int, progress: Progress
) -> ModelChecks:
    """Compare logs with a model. With `quick` or without one, only their signals are used."""
    output, logs = CheckOutput(), []
    for each in checked:
        output.logs = (each.trajectory.log.name,)
        excluded = np.ones(len(each.trajectory.t), dtype=bool)
        excluded[: len(each.standing.t)] = check_tracking(output, each.standing)
        logs.append(replace(each, excluded=excluded))
    output.logs = tuple(each.trajectory.log.name for each in checked)
    if robot is None or not logs:
        return ModelChecks(output, logs)
    if quick:
        output.replay_needs = "a run without --quick"
        return ModelChecks(output, logs)
    latency = _check_by_replay(output, robot, logs, seed, progress)
    return ModelChecks(output, logs, output.replayed, latency)


def _check_by_replay(
    output: CheckOutput, robot: Robot, checked: Sequence[CheckedLog], seed: int, progress: Progress
) -> Latency | None:
    usable = [each for each in checked if not replay_needs(robot, each.trajectory)]
    if not usable:
        output.replay_needs = replay_needs(robot, checked[0].trajectory)
        return None
    try:
        segments = UsableSegments(robot, usable)
    except TrueupError as error:
        output.warnings.append(f"Physical causes were not tried. {error}")
        return None
    if not segments.segments:
        output.replay_needs = "a segment in which the robot is upright and every joint follows"
        return None
    hypotheses = list(joint_hypotheses(robot, usable[0].standing))
    if robot.floating:
        assumed = usable[0].mounting
        hypotheses += imu_hypotheses(
            MountingHypothesis(assumed.axes.T).undone(usable[0].trajectory), assumed
        )
    scale_is_open = all(
        each.trajectory.target is None and each.trajectory.intended is not None for each in usable
    )
    output.replayed = True
    return check_physics(output, segments, hypotheses, scale_is_open, seed, progress)


def replay_needs(robot: Robot, trajectory: Trajectory) -> str | None:
    """Return what a log lacks to be replayed, or None if it lacks nothing."""
    if trajectory.q is None or not is_driven(robot, trajectory):
        return "q0, ... and target0, ...; or a0, ... and `action_scale` in robot.toml"
    if holds_objects(robot, trajectory.log):
        return "a log with the hand empty, as from `trueup record --motion policy`"
    if robot.floating and trajectory.quaternion is None:
        return 'imu_qw to imu_qz; or base = "fixed" in robot.toml, if it hung on a stand'
    if any(copied_targets(trajectory)) or any(shifted_targets(trajectory)):
        return "the targets as they were sent, and when"
    return "angles in radians, within the model's ranges" if any(out_of_range(trajectory)) else None


def is_driven(robot: Robot, trajectory: Trajectory) -> bool:
    by_torque = robot.law == "torque" and trajectory.torque is not None
    return trajectory.sent is not None or trajectory.intended is not None or by_torque
