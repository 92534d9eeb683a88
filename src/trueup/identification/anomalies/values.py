"""Converts the values of the joint fit to what a simulation takes. Some are no parameters."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.problem.one_step import Candidate
from trueup.optim.variables import Variable
from trueup.robot.mass import body_masses
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot

ACTION_SCALE = "action.scale"
"""The log of a factor on the actions."""
FADING = "torque.fading"
"""Minus the log of the factor on the torque of the hottest servo."""
Heat = Callable[[Sequence[ReplayData]], Floats | None]
"""Gives how far each servo has warmed in each window, from 0 to 1, (windows, joints)."""
_IDLE_BACKLASH = 1e-5
_EXTENSIVE = ("mass", "kp", "strength", "damping", "friction", "armature")


class ValueMapping:
    """Applies values to a robot.

    Besides parameters and the two above, there are `servo.NAME.blind_backlash`, which the encoder
    sees and the servo's loop does not, and the keys of `limits`. The value of a limit is minus the
    log of its ratio to what the commands in `segments` ask for.
    """

    def __init__(self, robot: Robot, segments: Sequence[ReplayData]) -> None:
        self.robot, self.limits = robot, _most_asked(robot, segments)
        # Candidates that share a transform share its work, so one value must give one function.
        self._rescaler = lru_cache(8)(lambda x: partial(with_scaled_actions, robot, np.exp(x)))

    def parameters(self, values: Mapping[str, float]) -> dict[str, float]:
        """Convert values to those of the robot's parameters."""
        found = {name: x for name, x in values.items() if name in self.robot.parameters}
        for name, x in values.items():
            if name in self.limits and x > 0:
                for each in servo_names(self.robot.joints, name):
                    found[each] = min(self.limits[name] * np.exp(-x), self.robot[each] or np.inf)
            elif name.endswith(".blind_backlash"):
                servo = name.rpartition(".")[0]
                seen = found.get(f"{servo}.backlash", self.robot[f"{servo}.backlash"])
                blind = self.robot[f"{servo}.blind_play"] * seen + x
                found[f"{servo}.backlash"] = seen + x
                found[f"{servo}.blind_play"] = blind / max(seen + x, _IDLE_BACKLASH)
        return found

    def scaled(self, values: Mapping[str, float], factor: float) -> dict[str, float]:
        """Multiply all masses and torques among some values by one factor."""
        robot, scaled = self.robot, dict(values)
        root = f"body.{robot.model.compiled.body(robot.root_body).name}"
        for name, x in values.items():
            family, owner, quantity = split_name(name)
            # A servo's strength multiplies its kd already.
            is_own = quantity == "kd" and f"servo.{owner}.strength" not in values
            if family != "ground" and (quantity in _EXTENSIVE or is_own):
                scaled[name] = factor * x
        # The base keeps the model's mass, so its payload and its factor of inertia stand in for it.
        if "payload.mass" in values:
            scaled["payload.mass"] += (factor - 1) * body_masses(robot)[robot.root_body]
        if (name := f"{root}.inertia") in values:
            scaled[name] *= factor
        return scaled

    def baseline(self, variable: Variable, values: Mapping[str, float]) -> dict[str, float]:
        """Return the values against which a probe is compared. Backlash changes the model."""
        name = f"servo.{self.robot.joints[0]}.backlash"
        is_backlash = variable.names[0].endswith("backlash")
        return (
            {name: self.robot[name] + _IDLE_BACKLASH} | dict(values)
            if is_backlash
            else dict(values)
        )

    def extras(
        self, heat: Heat, values: Mapping[str, float], windows: Sequence[ReplayData]
    ) -> Candidate:
        """Simulate the scale of the actions, and the torque that fades with `heat`."""
        scale, fading = values.get(ACTION_SCALE), values.get(FADING)
        strengths = {}
        if fading and (warmed := heat(windows)) is not None:
            for name, own in zip(servo_names(self.robot.joints, "strength"), warmed.T, strict=True):
                strengths[name] = values.get(name, self.robot[name]) * np.exp(-fading * own)
        return Candidate(strengths, (self._rescaler(scale),) if scale else ())


def servo_names(joints: Collection[str], quantity: str) -> list[str]:
    return [f"servo.{joint}.{quantity}" for joint in joints]


def _most_asked(robot: Robot, segments: Sequence[ReplayData]) -> dict[str, float]:
    """Return the speed [rad/s] and the torque [N m] that the commands seldom exceed."""
    if robot.law == "torque":
        return {}
    commands = [segment.command_at_rows() for segment in segments]
    pairs = list(zip(commands, segments, strict=True))
    speeds = np.concatenate([np.abs(np.diff(x, axis=0)) / each.period for x, each in pairs])
    asked = {"max_speed": np.quantile(speeds, 0.995)}
    if robot.law == "pd":
        stated = robot.with_values(segments[0].conditions)
        torques = stated.stiffness() * np.concatenate([np.abs(x - each.q) for x, each in pairs])
        asked["max_torque"] = np.quantile(
            np.minimum(torques, robot.peak_torque()).max(axis=1), 0.98
        )
    return {quantity: float(most) for quantity, most in asked.items() if most > 0}


def with_scaled_actions(robot: Robot, factor: float, data: ReplayData) -> ReplayData:
    """Scale the commands about the home pose, or about 0 if they are torques."""
    resting = robot.home * (robot.law != "torque")
    return replace(data, command=resting + factor * (data.command - resting))
