"""The ways in which a robot's joints or its IMU can be wired otherwise than in the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import mujoco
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
from trueup.findings import Alternative
from trueup.robot.robot import Robot
from trueup.sim.fault_injection import FaultInjection, changed_reading, crossed_joints

_MAX_READING_SWAPS, _MAX_SWAPS = 4, 100
_MIN_HOME = 0.1
"""The least home angle [rad] about which a reversal differs from one about zero."""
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
        data = replace(data, q=self.undo("q", data.q), start_dq=self.undo("dq", data.start_dq))
        if not self.commands_too:
            return data
        return replace(data, command=self.undo("tau" if torque_law else "target", data.command))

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
            name: self.undo(quantity, trajectory.signals[name])
            for name, quantity in PER_JOINT.items()
            if quantity in quantities and name in trajectory.signals
        }
        return replace(trajectory, log=replace(log, channels=channels)).with_signals(signals)

    def report(
        self, output: CheckOutput, evidence: str, plot: Plot, alternatives: Sequence[Alternative]
    ) -> None:
        """Report this hypothesis as a finding."""
        injection = crossed_joints(self.order, self.signs, commands_too=self.commands_too)
        injection |= changed_reading("q", lambda q: q + self.shifts)
        if self.commands_too:
            injection |= FaultInjection(on_targets=lambda targets: targets - self.shifts)
        evidence = f"{self.claim}. {evidence}"
        output.report(
            self.code,
            evidence,
            plot,
            fix=self.fix,
            joints=self.joints,
            alternatives=alternatives,
            injection=injection,
        )

    def _line(self, quantity: str) -> tuple[Floats, Floats]:
        signs = np.abs(self.signs) if quantity in _UNSIGNED else self.signs
        return signs, self.shifts * (quantity in ("q", "target"))

    def undo(self, quantity: str, values: Floats) -> Floats:
        """Correct values of shape (..., joints) of a quantity that is named as in a log."""
        signs, shifts = self._line(quantity)
        return (signs * (values - shifts))[..., np.argsort(self.order)]


def joint_hypotheses(robot: Robot, trajectory: Trajectory) -> Iterator[JointHypothesis]:
    """Yield the reversals and swaps of joints that only a replay can show."""
    suspected = likely_reversals(trajectory)
    for at, home in enumerate(robot.home.tolist()):
        for pivot in (0.0, home)[: 1 + (abs(home) > _MIN_HOME)]:
            for commands_too in (True, False)[: 1 + (at in suspected)]:
                yield _reversal(robot, at, pivot, commands_too)
    limbs = _limbs(robot)
    groups = [pair for pair in combinations(limbs, 2) if len(pair[0]) == len(pair[1])]
    alike = {pair for a, b in groups for pair in zip(a, b, strict=True)}
    for a, b in sorted({*likely_swaps(trajectory, _MAX_READING_SWAPS), *alike}):
        claim = f"The readings of {robot.joints[a]} and {robot.joints[b]} are swapped"
        yield replace(
            _reordering(robot, _swapped(robot, [a], [b]), claim),
            fix="Correct their order in the driver's readings or its commands.",
            commands_too=False,
        )
    orders: dict[tuple[int, ...], str] = {}
    for change, names in joint_orders(robot, list(robot.joints)).items():
        claim = "The log seems to have " + change.replace("the policy's joints", "its joints")
        orders[tuple(map(robot.joints.index, names))] = claim
    # Where there are too many pairs, neighbours and the like joints of two limbs are kept.
    pairs = sorted(
        combinations(range(len(robot.joints)), 2), key=lambda x: (x not in alike) * (x[1] - x[0])
    )
    for first, second in [*groups, *(([a], [b]) for a, b in pairs)][:_MAX_SWAPS]:
        names = [listing(trajectory.names(each), len(each)) for each in (first, second)]
        claim = f"{names[0]} {'are' if first[1:] else 'is'} swapped with {names[1]}"
        orders.setdefault(
            _swapped(robot, first, second), f"{claim}, in readings and commands alike"
        )
    for order, claim in orders.items():
        yield (hypothesis := _reordering(robot, order, claim))
        signs = _mirror_signs(robot, hypothesis.order)
        if claim.startswith("The log seems to have left and right") and (signs < 0).any():
            names = trajectory.names(signs < 0)
            yield replace(
                hypothesis,
                claim="The log seems to be the robot's mirror image, with left and right swapped",
                fix=f"{hypothesis.fix} Also reverse the sign of {listing(names, len(names))}.",
                joints=trajectory.names((signs < 0) | (hypothesis.order != np.arange(len(order)))),
                signs=signs,
            )


def _reversal(robot: Robot, at: int, pivot: float, commands_too: bool) -> JointHypothesis:
    joint, chosen = robot.joints[at], np.arange(len(robot.joints)) == at
    about = f" about its home angle of {pivot:.2f} rad" if pivot else ""
    claim = f"The reading of {joint} is reversed{about}, and its command is not"
    fix = f"Reverse the sign of {joint}'s reading{about} in the driver."
    if commands_too:
        claim = f"{joint} turns the other way{about} than in the model"
        fix = f"Reverse the sign of {joint}{about} in the driver, for readings and commands alike."
    return JointHypothesis(
        code="joint.sign",
        claim=claim,
        fix=fix,
        joints=[joint],
        order=np.arange(len(chosen)),
        signs=np.where(chosen, -1.0, 1.0),
        shifts=2 * pivot * chosen,
        commands_too=commands_too,
    )


def _reordering(robot: Robot, order: Sequence[int], claim: str) -> JointHypothesis:
    names = [robot.joints[at] for at in order]
    return JointHypothesis(
        code="joint.order",
        claim=claim,
        fix=f"The log's columns are {listing(names, len(names))}. Correct the driver's map, or"
        " else `joints` in robot.toml.",
        joints=[old for old, new in zip(robot.joints, names, strict=True) if old != new],
        order=np.array(order),
        signs=np.ones(len(order)),
        shifts=np.zeros(len(order)),
    )


def _swapped(robot: Robot, first: list[int], second: list[int]) -> tuple[int, ...]:
    order = np.arange(len(robot.joints))
    order[first + second] = second + first
    return tuple(order.tolist())


def _limbs(robot: Robot) -> list[list[int]]:
    """Return the indices of the joints of each chain that does not branch, from its base on."""
    model = robot.model.compiled
    bodies = [int(model.joint(joint).bodyid[0]) for joint in robot.joints]
    limbs: dict[int, list[int]] = {}
    for at in np.argsort(bodies, kind="stable").tolist():
        top = bodies[at]
        while top and np.sum(model.body_parentid[1:] == model.body_parentid[top]) == 1:
            top = int(model.body_parentid[top])
        limbs.setdefault(top, []).append(at)
    return list(limbs.values())


def _mirror_signs(robot: Robot, order: Ints) -> Floats:
    """Return -1 for each joint whose mirror image turns against the joint `order` pairs it with."""
    data = mujoco.MjData(model := robot.model.compiled)
    mujoco.mj_kinematics(model, data)
    axes = np.array([data.joint(joint).xaxis for joint in robot.joints])
    return np.where(np.sum(axes * [-1, 1, -1] * axes[order], axis=1) < 0, -1.0, 1.0)


def other_mountings(
    corrected: Trajectory, presumed: MountingHypothesis
) -> list[MountingHypothesis]:
    """Return the other mountings of the IMU under which the log starts upright."""
    logged = presumed.inverse.undone(corrected)
    options = [x for x in level_mountings(logged) if not np.array_equal(x.axes, presumed.axes)]
    if not presumed.is_as_modelled:
        options.append(MountingHypothesis(np.eye(3)))
    if logged.gyro_body is None:
        misread = (MountingHypothesis(np.eye(3), each) for each in QUATERNION_CONVENTIONS)
        options += [each for each in misread if starts_level(each.undone(logged))]
    return options
