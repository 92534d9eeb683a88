"""The candidate physical faults, with deviations that are sized to the robot and to its logs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.diagnosis.model_based.deviations import Deviation
from trueup.diagnosis.model_based.model_selection import Cause
from trueup.faults import FAULTS
from trueup.identification.problem.one_step import OneStepPredictor
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot
from trueup.sim.rollout import standing_height

_MAX_BACKLASH_CAUSES = 32


def find_causes(
    predictor: OneStepPredictor, heat: Floats | None, scale_is_open: bool
) -> tuple[list[Cause], list[Deviation]]:
    """Return the candidate faults, and the nuisance deviations that are never reported.

    Args:
        predictor: The predictor, with the robot and its windows.
        heat: How far each servo has warmed, from 0 to 1, of shape (windows, joints).
        scale_is_open: Whether the commands come from actions, at a scale that nothing confirms.
    """
    robot = predictor.robot
    causes = [_latency(robot), *_servos(predictor), *_bodies(robot), *_limits(predictor)]
    if heat is not None:
        sizes = {
            f"servo.{joint}.strength": -x for joint, x in zip(robot.joints, heat.T, strict=True)
        }
        fade = Deviation(
            sizes=sizes, mode="scale", prior_std=0.008, difference_step=0.06, bounds=(0, 1.5)
        )
        causes.append(_cause("servo.thermal", (fade,)))
    if scale_is_open:
        start_grid = tuple(np.log([0.25, 0.5, 2, 4]))
        scale = Deviation(
            sizes={},
            prior_std=0.01,
            difference_step=0.06,
            bounds=(-3, 3),
            start_grid=start_grid,
            transform=_rescaler(robot),
        )
        causes.append(_cause("action.scale", (scale,)))
    tilts = (
        () if robot.floating else [_plain(f"base.tilt_{axis}", 0.02, 0.03, 0.5) for axis in "xy"]
    )
    pinned = [
        c
        for c in causes
        if any(n in robot.pinned for k in c.deviations for n in k.sizes) and not c.standing
    ]
    return [cause for cause in causes if cause not in pinned], list(tilts)


def _cause(
    code: str,
    deviations: tuple[Deviation, ...],
    joints: tuple[str, ...] = (),
    standing: bool = False,
) -> Cause:
    least = FAULTS[code].least_size
    return Cause(code=code, deviations=deviations, least=least, joints=joints, standing=standing)


def _plain(
    name: str, prior_std: float, difference_step: float, most: float, grid_step: float = 0.0
) -> Deviation:
    start_grid = (-grid_step, grid_step) if grid_step else ()
    return Deviation(
        sizes={name: 1.0},
        prior_std=prior_std,
        difference_step=difference_step,
        bounds=(-most, most),
        start_grid=start_grid,
    )


def _each(robot: Robot, quantity: str, sizes: Floats | float = 1.0) -> dict[str, float]:
    names = [f"servo.{joint}.{quantity}" for joint in robot.joints]
    return dict(zip(names, np.broadcast_to(sizes, len(names)).tolist(), strict=True))


def _latency(robot: Robot) -> Cause:
    known = robot.servo_values("delay")
    start_grid = (0.006, 0.013, 0.022, 0.034, 0.05, 0.075, 0.11, 0.16)
    deviation = Deviation(
        sizes=_each(robot, "delay"),
        prior_std=0.004,
        difference_step=0.002,
        bounds=(-known.min(), 0.25 - known.max()),
        start_grid=start_grid,
    )
    return _cause("timing.latency", (deviation,), standing=True)


def _servos(predictor: OneStepPredictor) -> Iterator[Cause]:
    robot = predictor.robot
    torques, inertias, _ = joint_sizes(robot.model.compiled, robot.joints)
    gain = {"pd": "kp", "dc_motor": "firmware_kp", "torque": "strength"}[robot.law]
    start_grid = tuple(np.log([0.004, 0.015, 0.05, 0.15, 0.4, 2.5]))
    deviation = Deviation(
        sizes=_each(robot, gain),
        mode="scale",
        prior_std=0.03,
        difference_step=-0.08,
        bounds=(-7, 3),
        start_grid=start_grid,
    )
    yield _cause("servo.gain", (deviation,))
    dampings = robot.servo_values("damping") + (
        robot.servo_values("kd") if robot.law == "pd" else 0
    )
    sizes = _each(robot, "damping", np.maximum(dampings, 0.05 * torques))
    deviation = Deviation(
        sizes=sizes, prior_std=0.08, difference_step=0.15, bounds=(-1, 20), start_grid=(1.5,)
    )
    yield _cause("servo.damping", (deviation,))
    sizes = _each(robot, "armature", np.maximum(robot.servo_values("armature"), 0.2 * inertias))
    deviation = Deviation(sizes=sizes, prior_std=0.12, difference_step=0.3, bounds=(-1, 50))
    yield Cause(code="body.inertia", deviations=(deviation,), least=0.8, joints=robot.joints)
    frictions = robot.servo_values("friction") + 0.1 * torques
    deviation = Deviation(
        sizes=_each(robot, "friction", frictions),
        prior_std=0.1,
        difference_step=0.25,
        bounds=(-1, 20),
    )
    yield _cause("servo.friction", (deviation,))
    sides = (
        (0.0, 1.0) if robot.law != "torque" and robot.config.servo.encoder == "output" else (None,)
    )
    for joint, friction in zip(robot.joints, frictions, strict=True):
        servo, alone = f"servo.{joint}", len(robot.joints) == 1
        deviation = Deviation(
            sizes={f"{servo}.strength": 1.0},
            mode="scale",
            prior_std=0.035,
            difference_step=-0.15,
            bounds=(-4, 1),
            start_grid=(-0.9,),
        )
        if not alone:
            yield _cause("servo.weak", (deviation,), joints=(joint,))
        deviation = Deviation(
            sizes={f"{servo}.friction": friction},
            prior_std=0.12,
            difference_step=0.5,
            bounds=(-1, 30),
        )
        if not alone:
            yield Cause(code="servo.friction", deviations=(deviation,), least=1.0, joints=(joint,))
        yield _cause(
            "joint.offset",
            (_plain(f"{servo}.offset", 0.005, 0.02, 1.6),),
            joints=(joint,),
        )
        for blind in sides[-max(_MAX_BACKLASH_CAUSES // len(robot.joints), 1) :]:
            side = None if blind is None else {f"{servo}.blind_play": blind}
            deviation = Deviation(
                sizes={f"{servo}.backlash": 1.0},
                prior_std=0.004,
                difference_step=0.04,
                bounds=(0, 0.4),
                along_with=side,
            )
            yield _cause("servo.backlash", (deviation,), joints=(joint,))
    if robot.law == "dc_motor":
        size = float(robot.servo_values("resistance").mean()) / len(robot.joints)
        deviation = Deviation(
            sizes={"supply.resistance": size}, prior_std=0.1, difference_step=0.3, bounds=(0, 10)
        )
        yield _cause("supply.sag", (deviation,))


def _bodies(robot: Robot) -> Iterator[Cause]:
    model = robot.model.compiled
    if not robot.floating:
        for joint in robot.joints:
            body = model.body(model.joint(joint).bodyid[0])
            if (name := f"body.{body.name}.mass") in robot.parameters:
                carried = float(model.body_subtreemass[body.id])
                deviation = Deviation(
                    sizes={name: carried},
                    prior_std=0.03,
                    difference_step=0.15,
                    bounds=(-0.9 * robot[name] / carried, 20),
                )
                yield Cause(code="body.mass", deviations=(deviation,), least=0.25, joints=(joint,))
        return
    mass, height = float(model.body_subtreemass[robot.root_body]), max(standing_height(robot), 0.02)
    deviation = Deviation(
        sizes={"payload.mass": mass}, prior_std=0.015, difference_step=0.04, bounds=(-0.5, 3)
    )
    yield _cause("body.mass", (deviation,))
    tilts = tuple(
        _plain(f"imu.tilt_{axis}", 0.005, 0.015, 0.8, 0.12 * (axis != "z")) for axis in "xyz"
    )
    yield _cause("imu.tilt", tilts)
    deviation = Deviation(
        sizes={"ground.friction": 1.0},
        mode="scale",
        prior_std=0.15,
        difference_step=-0.3,
        bounds=(-3.5, 1),
    )
    yield _cause("ground.friction", (deviation,))
    root = f"body.{model.body(robot.root_body).name}"
    if f"{root}.mass" in robot.parameters:
        centre = tuple(
            _plain(f"{root}.com_{a}", 0.012 * height, 0.03 * height, 1.5 * height, 0.25 * height)
            for a in "xy"
        )
        yield Cause(
            code="body.com", deviations=centre, least=FAULTS["body.com"].least_size * height
        )
        deviation = Deviation(
            sizes={f"{root}.inertia": 1.0},
            mode="scale",
            prior_std=0.08,
            difference_step=0.3,
            bounds=(-2, 3),
        )
        yield _cause("body.inertia", (deviation,))


def _limits(predictor: OneStepPredictor) -> Iterator[Cause]:
    """Yield a limit on torque and one on speed, each starting at the most that the logs ask."""
    robot = predictor.robot
    if robot.law == "torque":
        return
    errors = np.concatenate(
        [np.abs(piece.command_at_rows() - piece.q) for piece in predictor.windows]
    )
    speeds = np.concatenate(
        [np.abs(np.diff(p.command_at_rows(), axis=0)) / p.period for p in predictor.windows]
    )
    asked = {"max_speed": np.quantile(speeds, 0.995)}
    if robot.law == "pd":
        gains = [predictor.value(name).mean() for name in _each(robot, "kp")]
        limits = np.where(
            robot.servo_values("max_torque") > 0, robot.servo_values("max_torque"), np.inf
        )
        asked["max_torque"] = np.quantile(np.minimum(gains * errors, limits).max(axis=1), 0.98)
    for quantity, most in asked.items():
        deviation = Deviation(
            sizes=_each(robot, quantity, max(most, 1e-6)),
            mode="limit",
            prior_std=0.03,
            difference_step=0.4,
            bounds=(0, 4),
            start_grid=(0.7, 1.4),
        )
        yield _cause("servo.saturation", (deviation,))


def _rescaler(robot: Robot) -> Callable[[float], Callable[[ReplayData], ReplayData]]:
    resting = robot.home * (robot.law != "torque")

    # Candidates that share a transform share its work, so one value must give one function.
    @lru_cache(maxsize=8)
    def transform(setting: float) -> Callable[[ReplayData], ReplayData]:
        return lambda data: replace(
            data, command=resting + np.exp(setting) * (data.command - resting)
        )

    return transform
