"""Tests a fast log of one joint for a resonance, then for backlash, and then for jitter."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.identification.estimators.joint_effects import (
    BacklashEstimate,
    JitterEstimate,
    ResonanceEstimate,
    estimate_backlash,
    estimate_jitter,
    estimate_resonance,
)
from trueup.identification.estimators.single_joint import PERIOD, SingleJointModel, fit_single_joint
from trueup.robot.robot import Robot
from trueup.signals.compare import power_spectrum
from trueup.signals.sampling import interpolate

_MIN_ROWS = 400
_MIN_SPEED_FRACTION = 0.8
"""The fraction of the power of all joint speeds that the moving joint must have."""
_MIN_EXPLAINED, _MIN_EXPLAINED_GYRO = 0.05, 0.3
"""The fraction of the residual power that an effect must explain."""
_MIN_SPRUNG_FRACTION = 0.02
"""The fraction of the joint's inertia that a resonance must involve."""
_MIN_FRAME_SPEED = 0.02
"""The root mean square angular velocity that the frame must have, in [rad/s]."""
_DEADBANDS = (0.001, 0.002, 0.004, 0.008)
"""The servo deadbands that are tried in place of backlash, in [rad]."""


@dataclass(frozen=True, eq=False, kw_only=True)
class JointAnalysis:
    """The effects that were found in the motion of one joint. Each is None if it is absent."""

    joint: int
    rigid: SingleJointModel
    """The model without any of the effects."""
    resonance: ResonanceEstimate | None
    gyro: tuple[int, Floats] | None
    """If only the IMU showed the resonance: its axis, and the rate in [rad/s] at `rigid.t`."""
    backlash: BacklashEstimate | None
    jitter: JitterEstimate

    @property
    def is_broadband(self) -> bool:
        """Whether the commands excite every octave from 2.5 to 20 Hz, so a resonance would show."""
        hertz, density = power_spectrum(self.rigid.drive[:, None], self.rigid.period)
        octaves = [density[(hertz >= low) & (hertz < 2 * low)].mean() for low in (2.5, 5, 10)]
        return bool(min(octaves) > 1e-3 * density.mean())


def single_moving_joint(trajectory: Trajectory) -> int | None:
    """Return the index of the one joint that moves, or None if the log does not suit the analysis.

    The log must be fast, on a fixed base, and driven by commands that ignore the joint's state.
    """
    robot, q = trajectory.robot, trajectory.q
    # Under a policy a residual changes the commands, and would be taken to be caused by them.
    if robot is None or robot.floating or q is None or trajectory.action is not None:
        return None
    if _commands(trajectory) is None or len(q) < _MIN_ROWS or trajectory.period > 2.1 * PERIOD:
        return None
    powers = np.square(np.diff(q[:: trajectory.rows_in(0.02)], axis=0)).sum(axis=0)
    return int(powers.argmax()) if powers.max() > _MIN_SPEED_FRACTION * powers.sum() else None


def analyse_joint(trajectory: Trajectory, excluded: Bools) -> JointAnalysis | None:
    """Estimate the effects in turn, each from the residuals that the earlier ones leave.

    Args:
        trajectory: A log of a robot on a fixed base.
        excluded: True for the rows to leave out, of shape (rows,).

    Returns:
        None if the log has no single moving joint, or too few usable rows.
    """
    robot, q, commands = trajectory.robot, trajectory.q, _commands(trajectory)
    if (joint := single_moving_joint(trajectory)) is None:
        return None
    assert robot is not None and q is not None and commands is not None
    model = fit_single_joint(trajectory, commands, joint, excluded)
    if np.count_nonzero(model.weights) < _MIN_ROWS:
        return None
    model = rigid = estimate_jitter(model).model.denoised()
    gyro = None
    if resonance := _resonance_in_joint(rigid):
        model = rigid.with_terms(resonance.terms)
    else:
        resonance, gyro = _resonance_in_gyro(trajectory, rigid)
    model = estimate_jitter(model.denoised()).model
    found = estimate_backlash(model, robot, np.median(q, axis=0), joint)
    backlash, is_deadband = found if found.explained > _MIN_EXPLAINED else None, False
    if backlash:
        # A servo's deadband mimics backlash, so the two compete.
        errors = model.commands[:, :3] - model.q[:, None]
        loose = np.column_stack([np.roll(backlash.term, rows) for rows in (-1, 0, 1)])
        best = max([loose, *(errors.clip(-x, x) for x in _DEADBANDS)], key=model.explained_by)
        model, is_deadband = model.with_terms(best), best is not loose
    return JointAnalysis(
        joint=joint,
        rigid=rigid,
        resonance=resonance,
        gyro=gyro,
        backlash=None if is_deadband else backlash,
        jitter=estimate_jitter(estimate_jitter(model, backlash).model, backlash),
    )


def _commands(trajectory: Trajectory) -> Floats | None:
    robot = trajectory.robot
    return trajectory.torque if robot and robot.law == "torque" else trajectory.sent


def _resonance_in_joint(model: SingleJointModel) -> ResonanceEstimate | None:
    mode = estimate_resonance(model, model.acceleration)
    sprung = mode.gain.real > max(_MIN_SPRUNG_FRACTION, abs(mode.gain.imag))
    return mode if sprung and mode.explained > _MIN_EXPLAINED and mode.is_underdamped else None


def _resonance_in_gyro(
    trajectory: Trajectory, model: SingleJointModel
) -> tuple[ResonanceEstimate, tuple[int, Floats]] | tuple[None, None]:
    assert trajectory.robot is not None
    if trajectory.gyro_body is None or not _imu_is_on_base(trajectory.robot):
        return None, None
    gyro = interpolate(trajectory.t, trajectory.gyro_body, model.t)
    gyro = gyro[:, (axis := int(gyro.std(axis=0).argmax()))]
    mode = estimate_resonance(model, np.gradient(gyro, model.period))
    moves = gyro.std() > _MIN_FRAME_SPEED
    if moves and mode.explained > _MIN_EXPLAINED_GYRO and mode.is_underdamped:
        return mode, (axis, gyro)
    return None, None


def _imu_is_on_base(robot: Robot) -> bool:
    model, site = robot.model.compiled, robot.config.imu.site
    if site is None:
        return False
    driven = {model.joint(name).bodyid[0] for name in robot.joints}
    body = model.site(site).bodyid[0]
    while body and body not in driven:
        body = model.body_parentid[body]
    return not body
