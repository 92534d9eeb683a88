"""A grid search for what gradient steps cannot find: wrong wiring, and large delays or gains."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.dataset.consistency.imu import QUATERNION_CONVENTIONS
from trueup.dataset.consistency.wiring import likely_reversals, likely_swaps
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.contract_corrections import joint_orders
from trueup.diagnosis.model_based.deviations import Deviation, apply_deviations
from trueup.diagnosis.model_based.model_selection import Cause
from trueup.diagnosis.model_based.replay_plots import improvement
from trueup.diagnosis.plots import Plot
from trueup.diagnosis.signal_checks.mounting import (
    MountingHypothesis,
    level_mountings,
    starts_level,
)
from trueup.errors import listing
from trueup.identification.problem.likelihood import (
    COMPLEXITY_PENALTY,
    channel_sample_sizes,
    negative_log_likelihood,
)
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.robot.robot import Robot
from trueup.sim.fault_injection import crossed_joints

_ROUNDS, _MAX_SWAPS = 4, 4
_MIN_GAIN = 0.15
"""By how much a change of wiring must lower the mean log error of the channels."""
_MIN_HEADING_GAIN = 0.55
"""The same for an IMU that seems level, since any heading nearly fits if the robot barely tilts."""


@dataclass(frozen=True, eq=False)
class WiringHypothesis:
    """Another way to read the logs, and how to report it. Only one of a family is chosen."""

    family: str
    transform: Callable[[ReplayData], ReplayData]
    report: Callable[[CheckOutput, str, Plot], None]
    min_gain: float = _MIN_GAIN


def select_wiring(
    output: CheckOutput,
    predictor: OneStepPredictor,
    causes: Sequence[Cause],
    hypotheses: list[WiringHypothesis],
) -> tuple[Candidate, dict[Deviation, float]]:
    """Greedily choose wiring hypotheses and grid points, and report the chosen wiring.

    Returns:
        The candidate that corrects the wiring, and the start value of each deviation with a grid.
    """
    deviations = [each for cause in causes for each in cause.deviations if each.start_grid]
    base = Candidate()
    start = np.array(
        [deviation.start_grid[0] * (at == 0) for at, deviation in enumerate(deviations)]
    )
    samples = float(channel_sample_sizes(predictor).sum())
    for _ in range(_ROUNDS):
        moves = [
            np.where(np.arange(len(deviations)) == at, x, start)
            for at, k in enumerate(deviations)
            for x in (0, *k.start_grid)
            if x != start[at]
        ]
        current = base | apply_deviations(predictor, deviations, start)
        candidates = [current, *(base | apply_deviations(predictor, deviations, x) for x in moves)]
        candidates += [Candidate(transforms=(each.transform,)) | current for each in hypotheses]
        innovations = predictor.innovations(candidates)
        costs = np.array(
            [negative_log_likelihood(predictor, each[predictor.scored]) for each in innovations]
        )
        gains, rewired = costs[0] - costs, slice(len(moves) + 1, None)
        # One window that starts badly can favour any change; a wrong wire shows in most of them.
        gains[rewired] = np.minimum(gains, 1.5 * _median_gains(predictor, innovations))[rewired]
        gains -= np.r_[
            0,
            np.full(len(moves), COMPLEXITY_PENALTY),
            [each.min_gain * samples for each in hypotheses],
        ]
        best = int(gains.argmax())
        if best > len(moves):
            chosen = hypotheses[best - len(moves) - 1]
            chosen.report(output, *improvement(predictor, innovations[0], innovations[best]))
            base = base | Candidate(transforms=(chosen.transform,))
            hypotheses = [each for each in hypotheses if each.family != chosen.family]
        elif best:
            start = moves[best - 1]
            hypotheses = [
                each
                for each, gain in zip(hypotheses, gains[rewired], strict=True)
                if gain > -1.5 * each.min_gain * samples
            ]
        if gains[best] < _MIN_GAIN * samples / 2:
            break
    return base, dict(zip(deviations, start.tolist(), strict=True))


def _median_gains(predictor: OneStepPredictor, innovations: Floats) -> Floats:
    """Return each candidate's gain in log-likelihood over the first, in the median window."""
    windows = [(at, rows) for at, rows in enumerate(predictor.scored.T) if rows.any()]
    costs = np.array(
        [
            [negative_log_likelihood(predictor, x[rows, at]) for at, rows in windows]
            for x in innovations
        ]
    )
    return np.asarray(np.median(costs[0] - costs, axis=1))


def joint_hypotheses(robot: Robot, trajectory: Trajectory) -> Iterator[WiringHypothesis]:
    """Yield the swaps and reversals of joints that only a replay can show."""
    count, suspected = len(robot.joints), likely_reversals(trajectory)
    for pair in likely_swaps(trajectory, _MAX_SWAPS):
        swapped, (a, b) = np.arange(count), trajectory.names(list(pair))
        swapped[list(pair)] = pair[::-1]
        claim = f"The readings of {a} and {b} are swapped"
        fix = "Correct their order in the driver's readings or its commands."
        yield _joint_hypothesis(
            "swap", "joint.order", swapped, np.ones(count), [a, b], claim, fix, commands_too=False
        )
    for at, joint in enumerate(robot.joints):
        signs = np.where(np.arange(count) == at, -1.0, 1.0)
        claim = f"{joint} turns the other way than in the model"
        fix = f"Reverse the sign of {joint} in the driver, for readings and commands alike."
        yield _joint_hypothesis(joint, "joint.sign", np.arange(count), signs, [joint], claim, fix)
        if at in suspected:
            claim = f"The reading of {joint} is reversed, and its command is not"
            fix = f"Reverse the sign of {joint}'s reading in the driver."
            yield _joint_hypothesis(
                joint, "joint.sign", np.arange(count), signs, [joint], claim, fix, False
            )
    for change, order in joint_orders(robot, list(robot.joints)).items():
        indices = np.array([robot.joints.index(name) for name in order])
        moved = [new for old, new in zip(robot.joints, order, strict=True) if old != new]
        claim = "The log seems to have " + change.replace("the policy's joints", "its joints")
        fix = (
            f"Its columns are {listing(order, len(order))}. Correct the driver's map, or else"
            " `joints` in robot.toml."
        )
        yield _joint_hypothesis("order", "joint.order", indices, np.ones(count), moved, claim, fix)


def _joint_hypothesis(
    family: str,
    code: str,
    order: Ints,
    signs: Floats,
    joints: list[str],
    claim: str,
    fix: str,
    commands_too: bool = True,
) -> WiringHypothesis:
    def transform(data: ReplayData) -> ReplayData:
        back, keys = np.argsort(order), ("q", "start_dq", *["command"] * commands_too)
        return replace(data, **{key: (signs * getattr(data, key))[..., back] for key in keys})

    def report(output: CheckOutput, evidence: str, plot: Plot) -> None:
        injection = crossed_joints(order, signs, commands_too=commands_too)
        # Beside another joint's command, a reading may well seem not to follow.
        output.withdraw("servo.dead", joints)
        output.withdraw("servo.stall", joints)
        output.report(
            code, f"{claim}. {evidence}", plot, fix=fix, joints=joints, injection=injection
        )

    return WiringHypothesis(family, transform, report)


def imu_hypotheses(logged: Trajectory, assumed: MountingHypothesis) -> Iterator[WiringHypothesis]:
    """Yield each other mounting of the IMU under which the log starts upright."""
    options = [
        each for each in level_mountings(logged) if not np.array_equal(each.axes, assumed.axes)
    ]
    if not starts_level(logged):
        options.append(MountingHypothesis(np.eye(3)))
    if logged.gyro_body is None:
        misread = (
            MountingHypothesis(np.eye(3), misreading) for misreading in QUATERNION_CONVENTIONS
        )
        options += [each for each in misread if starts_level(each.undone(logged))]
    return (_remounted(assumed, option) for option in options)


def _remounted(assumed: MountingHypothesis, mounting: MountingHypothesis) -> WiringHypothesis:
    def report(output: CheckOutput, evidence: str, plot: Plot) -> None:
        if np.trace(assumed.axes) < 3:
            output.withdraw("imu.axes")
        if mounting.misreading or np.trace(mounting.axes) < 3:
            mounting.report(output, evidence, plot)

    def transform(data: ReplayData) -> ReplayData:
        return mounting.undone(MountingHypothesis(assumed.axes.T).undone(data))

    return WiringHypothesis(
        "imu", transform, report, _MIN_GAIN if np.trace(assumed.axes) < 3 else _MIN_HEADING_GAIN
    )
