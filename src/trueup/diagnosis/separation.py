"""The motion or the measurement that tells a finding from the other causes that fit its logs."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.result import DiagnoseResult, named
from trueup.errors import listing, series
from trueup.faults import FAULTS
from trueup.findings import Alternative, Finding, Separation
from trueup.logs.phases import is_our_own
from trueup.robot.load import changed_values
from trueup.robot.mass import body_masses, total_mass
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.robot import Robot

_WIRING = ("joint.order", "joint.sign", "imu.axes")
_READINGS = {
    "imu.tilt": "With the torque off, prop the base level by a spirit level, and log it. Any tilt"
    " in the logged attitude is then the IMU's.",
    "joint.offset": "With the torque off, hold {joints} at a known angle, and log it. Any error in"
    " the logged angle is then the encoder's.",
}
"""How to read a sensor's error directly, with no dynamics and no model."""
_CONDITIONS = {
    "supply.sag": "Have the driver log the supply's voltage as vbat.",
    "servo.thermal": "Start with cold motors.",
}
"""What a recording on a stand needs besides its motion, for it to show these faults apart."""


@dataclass(frozen=True)
class _Rig:
    """The robot as its files give it, and what the logs showed of it."""

    robot: Robot
    floating: bool
    takes_torques: bool
    has_chirp: bool
    """Whether one of the logs is a chirp already."""

    def command(self, verb: str, *options: str) -> str:
        """Return a shell command for this robot, with the values that were set for it."""
        robot, source = self.robot, Path(self.robot.source)
        source = source.relative_to(Path.cwd()) if source.is_relative_to(Path.cwd()) else source
        known = {name: x for name, x in changed_values(robot).items() if name in robot.pinned}
        words = ["trueup", verb, "./" * str(source).startswith("-") + str(source)]
        words += ["--driver", "DRIVER", *options]
        for name, value in abbreviate(known, robot.joints).items():
            words += ["--set", f"{name}={value!r}"]
        return shlex.join(words + ["--trust-code"] * robot.trusts_code)


def with_separations(
    result: DiagnoseResult, robot: Robot | None, trajectories: Sequence[Trajectory]
) -> DiagnoseResult:
    """Give each finding that has alternatives the way to tell them apart.

    Args:
        result: The diagnosis.
        robot: The robot as the user gave it.
        trajectories: The logs, whose robot has the base and the servos that they showed.
    """
    if robot is None or (logged := trajectories[0].robot) is None:
        return result
    has_chirp = any(is_our_own(each.log) and "-chirp" in each.log.name for each in trajectories)
    rig = _Rig(robot, logged.floating, logged.law == "torque", has_chirp)
    findings = [
        replace(each, separation=_separation(each, rig)) if each.alternatives else each
        for each in result.findings
    ]
    return replace(result, findings=tuple(findings))


def _separation(finding: Finding, rig: _Rig) -> Separation:
    own = Alternative(code=finding.code, joints=finding.joints)
    measured = {other: _measurement(own, other, rig) for other in finding.alternatives}
    steps = list(dict.fromkeys(filter(None, measured.values())))
    if moved := [other for other, step in measured.items() if step is None]:
        steps.append(_motion([own, *moved], rig))
    # The command belongs to the last sentences, and the other steps can do without theirs.
    steps.sort(key=lambda step: step.command is not None)
    return Separation(advice=" ".join(step.advice for step in steps), command=steps[-1].command)


def _measurement(first: Alternative, second: Alternative, rig: _Rig) -> Separation | None:
    """Return the direct check that parts two causes, or None if a motion on a stand does."""
    causes = {each.code: each for each in (second, first)}
    if not causes.keys().isdisjoint(_WIRING):
        return Separation(
            advice="Let bring-up check the IMU's axes, and move each joint alone at low torque.",
            command=rig.command("bringup", "--tier", "joints"),
        )
    for code, advice in _READINGS.items():
        if code in causes:
            joints = [x for each in (first, second) if each.code == code for x in each.joints]
            return Separation(
                advice=advice.format(joints=listing(joints, 4) or "each joint"),
                command=rig.command("record", "--seconds", "10"),
            )
    if rig.floating and any(FAULTS[code].origin == "servos" for code in causes):
        return None
    # A stand bears the base's weight, so it shows nothing of that. On a fixed base, more mass
    # moves a joint just as less torque does.
    if "body.mass" in causes:
        return _weighing(causes["body.mass"], rig)
    if "ground.friction" in causes:
        return Separation(advice="Record the same walk on a floor with more grip.")
    if "body.com" in causes:
        option = shlex.quote(f"body.{_body(causes['body.com'], rig.robot)}.com_x=METRES")
        return Separation(
            advice="Find the base's centre of mass by balancing it on an edge, and give it with"
            f" --set {option}, and likewise along y."
        )
    return None


def _weighing(cause: Alternative, rig: _Rig) -> Separation:
    body = _body(cause, rig.robot)
    name, what = f"body.{body}.mass", f"Weigh {body} with any load that is fixed to it"
    if rig.floating and not cause.joints:
        rest = total_mass(rig.robot) - max(body_masses(rig.robot).values())
        what = f"Weigh the robot, subtract {rest:.4g} kg for all but {body}"
    option = shlex.quote(f"{name}=KG")
    return Separation(advice=f"{what}, and diagnose again with --set {option}.")


def _body(cause: Alternative, robot: Robot) -> str:
    """Return the name of the link that a cause's joint moves, or else of the heaviest body."""
    model = robot.model.compiled
    if cause.joints:
        return str(model.body(model.joint(cause.joints[0]).bodyid[0]).name)
    masses = body_masses(robot)
    return str(model.body(max(masses, key=masses.__getitem__)).name)


def _motion(causes: Sequence[Alternative], rig: _Rig) -> Separation:
    """Return the open-loop motion, with the base held, that shows the servos' faults apart."""
    robot = rig.robot
    shown = [each for each in causes if FAULTS[each.code].origin == "servos" or not rig.floating]
    # A cause that all joints share also shows in those that another cause names.
    joints = [x for x in robot.joints if any(x in each.joints for each in shown)]
    if len(joints) == len(robot.joints) or (len(joints) == 1 and not all(x.joints for x in shown)):
        joints = []
    chosen = [word for joint in joints for word in ("--joint", joint)]
    kind = "steps" if rig.has_chirp else "chirp"
    command = rig.command("record", "--motion", kind, *chosen)
    sentences = [_CONDITIONS[code] for code in _CONDITIONS if any(x.code == code for x in causes)]
    if rig.takes_torques:
        kind, command = "motion", rig.command("record", "--motion", "torques.csv")
        if robot.config.servo.law is None:
            sentences.append('State law = "torque" under [servo] in robot.toml.')
        sentences.append("Write a chirp into torques.csv, with the columns t, tau0, ... in N m.")
    elif robot.law == "torque" or not robot.stiffness().all():
        sentences.append('State law = "pd", kp and kd under [servo] in robot.toml.')
    where = "Hang the robot up" if robot.floating else "Keep the robot"
    what = "these steps" if kind == "steps" else f"this {kind}"
    sentences.append(f"{where} clear of everything, record {what}, and diagnose that log alone.")
    if absent := [named(each) for each in causes if each not in shown]:
        sentences.append(f"Whatever it shows cannot be {series(absent, 'or')}.")
    return Separation(advice=" ".join(sentences), command=command)
