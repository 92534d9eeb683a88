"""The checks that need no physics, in the order in which each can build on the last."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trueup.dataset.trajectory import Trajectory, read_trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.signal_checks.action_checks import check_action_scale
from trueup.diagnosis.signal_checks.clock_checks import check_timing, repair_clock
from trueup.diagnosis.signal_checks.imu_checks import check_imu
from trueup.diagnosis.signal_checks.missing import check_missing
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis, check_upright
from trueup.diagnosis.signal_checks.observation_checks import check_observations
from trueup.diagnosis.signal_checks.sensor_checks import check_sensors
from trueup.diagnosis.signal_checks.symptoms import fall_time, find_symptoms
from trueup.diagnosis.signal_checks.tracking_checks import check_following
from trueup.diagnosis.signal_checks.unit_checks import check_consistency, check_ranges
from trueup.diagnosis.signal_checks.velocity_checks import check_velocity_frame
from trueup.diagnosis.signal_checks.wiring_checks import check_wiring
from trueup.findings import Symptom
from trueup.identification.problem.usable_segments import MaskedTrajectory
from trueup.logs.log import Log
from trueup.policy.actions import ActionProcessor
from trueup.policy.contract import Contract
from trueup.robot.robot import Robot

_TOPPLING_SECONDS = 0.1


class DiagnosisInput(NamedTuple):
    """As much as is known of the robot and its policy."""

    robot: Robot | None
    path: ActionProcessor | None
    contract: Contract | None
    rate: float | None
    gains_are_guessed: bool = False
    """Whether nothing states the servos' gains, so that no others can be a fault."""


@dataclass(frozen=True, eq=False)
class CheckedLog(MaskedTrajectory):
    """One log, with the mistakes that were found in it undone."""

    standing: Trajectory
    """Up to its fall, or all of it."""
    mounting: MountingHypothesis
    """The one that was undone."""
    symptoms: list[Symptom]


def run_signal_checks(case: CheckOutput, log: Log, subject: DiagnosisInput) -> CheckedLog:
    robot, path, contract, rate, _ = subject
    case.logs = (log.name,)
    recording = repair_clock(case, read_trajectory(check_missing(case, log), robot, path), rate)
    recording, as_fed = check_consistency(case, recording, contract, rate)
    check_timing(case, recording, rate)
    check_action_scale(case, recording)
    recording = check_ranges(case, check_wiring(case, recording))
    recording, mounting = check_upright(case, check_imu(case, recording))
    fell = fall_time(recording)
    standing = recording if fell is None else recording.until(fell - _TOPPLING_SECONDS)
    check_velocity_frame(case, standing)
    excluded = np.ones(len(recording.t), dtype=bool)
    excluded[: len(standing.t)] = check_following(case, standing)
    check_sensors(case, standing)
    if contract is not None:
        check_observations(case, as_fed.until(as_fed.t[len(standing.t) - 1]), contract)
    return CheckedLog(recording, excluded, standing, mounting, find_symptoms(recording))
