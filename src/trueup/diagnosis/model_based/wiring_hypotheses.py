"""The ways in which a robot's joints or its IMU can be wired otherwise than in the model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.dataset.consistency.imu import QUATERNION_CONVENTIONS
from trueup.dataset.consistency.wiring import likely_reversals, likely_swaps
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.trajectory import PER_JOINT, Trajectory, with_columns
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.contract_corrections import joint_orders
from trueup.diagnosis.plots import Plot
from trueup.diagnosis.signal_checks.mounting import (
    MountingHypothesis,
    level_mountings,
    starts_level,
)
from trueup.errors import listing
from trueup.robot.robot import Robot
from trueup.sim.fault_injection import FaultInjection, changed_reading, crossed_joints

_MAX_SWAPS = 4
_UNSIGNED = ("kp", "kd", "enabled", "temp")


@dataclass(frozen=True, eq=False, kw_only=True)
class JointHypothesis:
    """That column i of a log holds `signs[i]` times joint `order[i]`, plus `shifts[i]` [rad]."""

    code: str
    claim: str
    fix: str
    joints: list[str]
    order: Ints
    signs: Floats
    shifts: Floats
    commands_too: bool = True
    """Whether the commands are wired as the readings are, and not as in the model."""

    def undone(self, data: ReplayData, torque_law: bool) -> ReplayData:
        """Return a window as the model's wiring would have logged it."""
        data = replace(data, q=self._undo("q", data.q), start_dq=self._undo("dq", data.start_dq))
        if not self.commands_too:
            return data
        return replace(data, command=self._undo("tau" if torque_law else "target", data.command))

    def corrected(self, trajectory: Trajectory) -> Trajectory:
        """Correct a trajectory and its log. The actions stay as the policy gave them."""
        log, quantities = trajectory.log, ["q", "dq"]
        if self.commands_too:
            quantities += ["target", "dtarget", "tau", "feedforward", "current", *_UNSIGNED]
            if trajectory.target is None and (sent := trajectory.sent) is not None:
                columns = [f"target.{joint}" for joint in trajectory.joints]
                log = with_columns(log, columns, trajectory.t + trajectory.start, sent)
                trajectory = replace(trajectory, target=sent)
        channels = dict(log.channels)
        for quantity in quantities:
            names = log.joint_columns(quantity, trajectory.joints) or []
            for at, name in enumerate(names):
                old, (sign, shift) = log.channels[name], self._line(quantity)
                new = replace(old, values=sign[at] * (old.values - shift[at]))
                channels[names[self.order[at]]] = new
        signals = {
            name: self._undo(quantity, trajectory.signals[name])
            for name, quantity in PER_JOINT.items()
            if quantity in quantities and name in trajectory.signals
        }
        return replace(trajectory, log=replace(log, channels=channels)).with_signals(signals)

    def report(self, output: CheckOutput, evidence: str, plot: Plot) -> None:
        """Report this hypothesis as a finding."""
        injection = crossed_joints(self.order, self.signs, commands_too=self.commands_too)
        injection |= changed_reading("q", lambda q: q + self.shifts)
        if self.commands_too:
            injection |= FaultInjection(on_targets=lambda targets: targets - self.shifts)
        evidence = f"{self.claim}. {evidence}"
        output.report(
            self.code, evidence, plot, fix=self.fix, joints=self.joints, injection=injection
        )

    def _line(self, quantity: str) -> tuple[Floats, Floats]:
        signs = np.abs(self.signs) if quantity in _UNSIGNED else self.signs
        return signs, self.shifts * (quantity in ("q", "target"))

    def _undo(self, quantity: str, values: Floats) -> Floats:
        signs, shifts = self._line(quantity)
        return (signs * (values - shifts))[..., np.argsort(self.order)]


def joint_hypotheses(robot: Robot, trajectory: Trajectory) -> Iterator[JointHypothesis]:
    """Yield the swaps and reversals of joints that only a replay can show."""
    count, suspected = len(robot.joints), likely_reversals(trajectory)
    same = JointHypothesis(
        code="joint.order",
        claim="",
        fix="",
        joints=[],
        order=np.arange(count),
        signs=np.ones(count),
        shifts=np.zeros(count),
    )
    for pair in likely_swaps(trajectory, _MAX_SWAPS):
        order, (a, b) = np.arange(count), trajectory.names(list(pair))
        order[list(pair)] = pair[::-1]
        claim = f"The readings of {a} and {b} are swapped"
        fix = "Correct their order in the driver's readings or its commands."
        yield replace(same, claim=claim, fix=fix, joints=[a, b], order=order, commands_too=False)
    for at, joint in enumerate(robot.joints):
        signs = np.where(np.arange(count) == at, -1.0, 1.0)
        reversal = replace(same, code="joint.sign", joints=[joint], signs=signs)
        claim = f"{joint} turns the other way than in the model"
        fix = f"Reverse the sign of {joint} in the driver, for readings and commands alike."
        yield replace(reversal, claim=claim, fix=fix)
        if at in suspected:
            claim = f"The reading of {joint} is reversed, and its command is not"
            fix = f"Reverse the sign of {joint}'s reading in the driver."
            yield replace(reversal, claim=claim, fix=fix, commands_too=False)
    for change, names in joint_orders(robot, list(robot.joints)).items():
        yield replace(
            same,
            claim="The log seems to have " + change.replace("the policy's joints", "its joints"),
            fix=f"Its columns are {listing(names, count)}. Correct the driver's map, or else"
            " `joints` in robot.toml.",
            joints=[new for old, new in zip(robot.joints, names, strict=True) if old != new],
            order=np.array([robot.joints.index(name) for name in names]),
        )


def other_mountings(logged: Trajectory, presumed: MountingHypothesis) -> list[MountingHypothesis]:
    """Return the other mountings of the IMU under which the log starts upright."""
    options = [x for x in level_mountings(logged) if not np.array_equal(x.axes, presumed.axes)]
    if not starts_level(logged):
        options.append(MountingHypothesis(np.eye(3)))
    if logged.gyro_body is None:
        misread = (MountingHypothesis(np.eye(3), each) for each in QUATERNION_CONVENTIONS)
        options += [each for each in misread if starts_level(each.undone(logged))]
    return options
