"""The `[[filters]]` of robot.toml, which act on a robot's readings and on its targets."""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.errors import TrueupError
from trueup.policy.readings import Readings
from trueup.robot.config.runtime_config import FilterConfig
from trueup.robot.robot import Robot
from trueup.signals.filters import Deadband, Filter, Median, butterworth, notch

if TYPE_CHECKING:
    from trueup.signals.kalman import JointFilter

Memory = dict[str, Floats]
"""Each filter's state, with one row per robot. A step replaces the array and never edits it."""
_READINGS = {"q": "q", "dq": "dq", "gyro": "gyro_body", "velocity": "velocity_body"}
_KEYS = {
    "low_pass": ({"on", "hertz"}, {"order"}),
    "notch": ({"on", "hertz"}, {"width"}),
    "median": ({"on"}, set[str]()),
    "deadband": ({"on", "width"}, set[str]()),
    "kalman": (set[str](), {"angle_noise", "speed_noise", "agility"}),
}
"""The required and the optional keys of each kind of filter."""


@dataclass(frozen=True, eq=False)
class _BoundFilter:
    """A filter with its key in `Memory` and its input. `on` is None for the Kalman filter."""

    name: str
    on: str | None
    columns: Ints | slice
    filter: Filter | JointFilter


class Filters:
    """A robot's filters, which run at `rate` in [Hz], in the order that robot.toml lists them.

    With `targets_only`, those on the readings are left out, so that numba is not needed.
    """

    def __init__(self, robot: Robot, rate: float, *, targets_only: bool = False) -> None:
        bound = []
        for index, config in enumerate(robot.config.filters):
            if targets_only and config.on != "target":
                continue
            try:
                bound.append(_bind(robot, config, rate, f"filter {index}"))
            except TrueupError as error:
                raise TrueupError(f"`filters.{index}` ({config.kind}): {error}") from error
        self._on_readings = [each for each in bound if each.on != "target"]
        self._on_targets = [each for each in bound if each.on == "target"]

    def readings(self, memory: Memory, readings: Readings, sent: Floats, first: Bools) -> Readings:
        """Filter one tick's readings.

        Args:
            memory: The state, which is updated.
            readings: The readings of a batch of robots.
            sent: The last commands in [rad] or [N m], of shape (count, joints).
            first: Which robots have just been reset, of shape (count,).
        """
        for each in self._on_readings:
            if each.on is None:
                readings = _step_kalman(each, memory, readings, sent, first)
            elif (x := getattr(readings, name := _READINGS[str(each.on)])) is not None:
                readings = replace(readings, **{name: _step_filter(each, memory, x, x, first)})
        return readings

    def targets(self, memory: Memory, targets: Floats, sent: Floats, first: Bools) -> Floats:
        """Filter one tick's targets in [rad] or [N m], of shape (count, joints).

        The other arguments are those of `readings`. After a reset, each filter starts in its
        steady state at `sent`, so that the targets do not jump.
        """
        for each in self._on_targets:
            targets = _step_filter(each, memory, targets, sent, first)
        return targets


def _step_filter(
    bound: _BoundFilter, memory: Memory, x: Floats, start: Floats, first: Bools
) -> Floats:
    assert isinstance(bound.filter, Filter)
    state = memory.get(bound.name)
    if state is None or first.any():
        state = _reset_where(state, bound.filter.settled(start[:, bound.columns]), first)
    output = np.array(x, dtype=float)
    memory[bound.name], output[:, bound.columns] = bound.filter.step(state, x[:, bound.columns])
    return output


def _step_kalman(
    bound: _BoundFilter, memory: Memory, readings: Readings, sent: Floats, first: Bools
) -> Readings:
    assert not isinstance(bound.filter, Filter)
    at, state = bound.columns, memory.get(bound.name)
    q, dq = readings.q[:, at], None if readings.dq is None else readings.dq[:, at]
    # A NaN must reach the Controller, which stops that robot, but must not stay in the memory.
    invalid = ~np.isfinite(q if dq is None else q + dq)
    q, dq = np.where(invalid, 0.0, q), None if dq is None else np.where(invalid, 0.0, dq)
    estimate = None if state is None else bound.filter.step(state, q, dq, sent[:, at])
    if estimate is None or first.any():
        estimate = _reset_where(estimate, bound.filter.settled(q, dq), first)
    memory[bound.name] = estimate
    # Column 0 of the estimate is the mean, which starts with the angle and the speed.
    angles = np.array(readings.q, dtype=float)
    speeds = np.zeros_like(angles) if readings.dq is None else np.array(readings.dq, dtype=float)
    angles[:, at], speeds[:, at] = np.where(
        invalid, np.nan, [estimate[..., 0, 0], estimate[..., 1, 0]]
    )
    return replace(readings, q=angles, dq=speeds)


def _reset_where(state: Floats | None, settled: Floats, first: Bools) -> Floats:
    return settled if state is None else np.where(first, settled.T, state.T).T


def _bind(robot: Robot, config: FilterConfig, rate: float, name: str) -> _BoundFilter:
    needed, optional = _KEYS[config.kind]
    acts_on_joints = config.on not in ("gyro", "velocity")
    given = config.model_fields_set - {"kind", *(["joints"] if acts_on_joints else [])}
    if missing := needed - given:
        raise TrueupError(f"it needs `{min(missing)}`.")
    if unknown := given - needed - optional:
        raise TrueupError(f"it takes no `{min(unknown)}`.")
    hertz = config.hertz or 0.0
    width = config.width or hertz / 2
    if config.hertz and not rate / 1000 <= min(hertz, width) <= max(hertz, width) < rate / 2:
        raise TrueupError(
            f"at {rate:g} ticks a second, its frequencies must be from {rate / 1000:g} Hz to "
            f"below {rate / 2:g}."
        )
    columns = robot.joint_indices(config.joints, "joints") if config.joints else slice(None)
    built: Filter | JointFilter
    match config.kind:
        case "low_pass":
            built = butterworth(hertz, config.order, rate)
        case "notch":
            built = notch(hertz, width, rate)
        case "median":
            built = Median()
        case "deadband":
            built = Deadband(width)
        case "kalman":
            built = _kalman_filter(robot, config, rate, columns)
    return _BoundFilter(name, config.on, columns, built)


def _kalman_filter(
    robot: Robot, config: FilterConfig, rate: float, at: Ints | slice
) -> JointFilter:
    if not find_spec("numba"):
        raise TrueupError("it needs the numba extra. In trueup's clone: pip install '.[numba]'")
    from trueup.signals.kalman import JointFilter

    servo, inertia = robot.servo_values, robot.inertias()
    gain = servo("strength") if robot.law == "torque" else robot.stiffness()
    return JointFilter(
        period=1 / rate,
        gain=(gain / inertia)[at],
        follows_angle=robot.law != "torque",
        most=(robot.peak_torque() / inertia)[at],
        damping=((servo("damping") + robot.servo_damping()) / inertia)[at],
        friction=(servo("friction") / inertia)[at],
        angle_noise=config.angle_noise,
        speed_noise=config.speed_noise,
        agility=config.agility,
    )
