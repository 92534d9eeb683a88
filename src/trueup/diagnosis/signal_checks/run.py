"""The checks that need no simulation, ordered so that each builds on those before it."""

from dataclasses import dataclass

import numpy as np

from trueup.dataset.trajectory import Trajectory, read_trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.inputs import DiagnosisInput
from trueup.diagnosis.signal_checks.action_checks import check_action_scale
from trueup.diagnosis.signal_checks.clock_checks import check_timing, repair_clock
from trueup.diagnosis.signal_checks.imu_checks import check_imu
from trueup.diagnosis.signal_checks.missing_checks import check_missing
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis, presume_mounting
from trueup.diagnosis.signal_checks.observation_checks import check_observations
from trueup.diagnosis.signal_checks.sensor_checks import check_sensors
from trueup.diagnosis.signal_checks.symptoms import fall_time, find_symptoms
from trueup.diagnosis.signal_checks.unit_checks import check_consistency, check_ranges
from trueup.diagnosis.signal_checks.velocity_checks import check_velocity_frame
from trueup.diagnosis.signal_checks.wiring_checks import check_wiring
from trueup.findings import Symptom
from trueup.identification.problem.usable_segments import MaskedTrajectory
from trueup.logs.log import Log

_TOPPLING_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class CheckedLog(MaskedTrajectory):
    """One log, with the mistakes that were found in it corrected."""

    standing: Trajectory
    """The part before the robot falls, or all of it."""
    mounting: MountingHypothesis
    """The IMU mounting that was presumed and corrected, and that is yet to be reported."""
    symptoms: list[Symptom]


def run_signal_checks(output: CheckOutput, log: Log, inputs: DiagnosisInput) -> CheckedLog:
    """Report what one log's signals show, and return the log with its mistakes corrected."""
    robot, actions, contract, rate, _ = inputs
    output.logs = (log.name,)
    trajectory = repair_clock(
        output, read_trajectory(check_missing(output, log), robot, actions), rate
    )
    trajectory, as_observed = check_consistency(output, trajectory, contract, rate)
    check_timing(output, trajectory, rate)
    check_action_scale(output, trajectory)
    wiring, trajectory = check_wiring(trajectory)
    output.update(wiring)
    trajectory = check_ranges(output, trajectory)
    trajectory, mounting = presume_mounting(check_imu(output, trajectory))
    fell = fall_time(trajectory)
    standing = trajectory if fell is None else trajectory.until(fell - _TOPPLING_SECONDS)
    check_velocity_frame(output, standing)
    excluded = np.arange(len(trajectory.t)) >= len(standing.t)
    check_sensors(output, standing)
    if contract is not None:
        check_observations(output, as_observed.until(as_observed.t[len(standing.t) - 1]), contract)
    return CheckedLog(trajectory, excluded, standing, mounting, find_symptoms(trajectory))
