"""The effects that a fit tries, in order, and the values that they start from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.errors import TrueupError, listing
from trueup.identification.problem.open_loop import joints_moved_by
from trueup.identification.problem.variables import make_variables, untied, widened
from trueup.optim.variables import Variable
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot
from trueup.sim.scene import compile_scene

MIN_GAIN = 0.005
"""The fraction by which an effect must lower the error to be kept."""
_MIMIC_GAIN = 0.03
"""The same for an effect that can mimic a simpler one, as smoothing mimics a delay.

Limits are among them, since one that the robot lacks ruins the replay of every faster motion.
"""
_LIMIT_STARTS = (0.3, 0.5, 0.75, 1.25)
"""The last one lifts a limit that the model has and the robot lacks, which a descent finds late."""


@dataclass(frozen=True, eq=False)
class Stage:
    """Parameters that join the fit together, and are kept only if they lower the error."""

    name: str
    patterns: tuple[str, ...]
    starts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """Values to try by quantity, for an effect that has no gradient while it is absent.

    The n-th values are tried together. Those of a limit are factors on what the motion asks for.
    """
    tied: bool = True
    reach: float = 4.0
    """How far the fit may move from the model's value, in standard deviations of the prior."""
    min_gain: float = MIN_GAIN


@dataclass(frozen=True, kw_only=True)
class EffectGain:
    """The change that one effect made to the error on windows that it was not fitted on."""

    name: str
    kept: bool
    before: float
    """The geometric mean of MAE and RMSE without the effect, in [rad]."""
    after: float


def _servo(*quantities: str) -> tuple[str, ...]:
    return tuple(f"servo.*.{quantity}" for quantity in quantities)


def _started(name: str, min_gain: float = MIN_GAIN, **starts: tuple[float, ...]) -> Stage:
    return Stage(name, _servo(*starts), starts, min_gain=min_gain)


CORE = Stage(
    "Servo dynamics",
    _servo("kp", "kd", "kt", "resistance", "armature", "damping", "friction", "delay")
    + _servo("strength"),
    reach=8.0,
)
MASSES = Stage("Link masses", ("body.*.mass",), reach=2.5)
OFFSETS = Stage("Encoder offsets", _servo("offset"), tied=False, reach=3.0)
TILT = Stage("Base tilt", ("base.tilt_x", "base.tilt_y"), tied=False)
NARROW = (MASSES, TILT, OFFSETS)
OBSTACLE = Stage(
    "Contact with a plane",
    (
        "obstacle.distance",
        "obstacle.tilt_x",
        "obstacle.tilt_y",
        "obstacle.friction",
        "obstacle.softness",
    ),
    tied=False,
)
SPRINGS = Stage("Springs that the model has", ("spring.*.stiffness", "spring.*.rest"), tied=False)
CENTRES = Stage("Centres of mass", ("body.*.com_?",), tied=False, min_gain=_MIMIC_GAIN)
FADE = Stage("Thermal fade", _servo("fade"), reach=8.0)
GROUND_FRICTION = Stage("Ground friction", ("ground.friction",), reach=8.0)
BACKLASH = _started("Backlash", backlash=(0.004, 0.015, 0.05))
STAGES = (
    Stage("Ratio of the logged gains", _servo("kd_factor"), reach=8.0),
    Stage("Load-dependent friction", _servo("friction_motor", "friction_load")),
    _started("Torque limit", _MIMIC_GAIN, max_torque=_LIMIT_STARTS, max_current=_LIMIT_STARTS),
    SPRINGS,
    Stage("Coupled joints", ("tendon.*",), tied=False),
    Stage("Firmware gain", _servo("pwm_gain"), reach=30.0),
    MASSES,
    TILT,
    OFFSETS,
    CENTRES,
    Stage(
        "Stribeck friction",
        _servo("stribeck", "stribeck_motor", "stribeck_load", "stribeck_speed", "stribeck_shape"),
    ),
    _started(
        "Derivative term", _MIMIC_GAIN, firmware_damping=(0.003, 0.02), feedforward=(0.3, 1.0)
    ),
    _started("Speed limit", _MIMIC_GAIN, max_speed=(0.9, 1.05, 1.4)),
    _started("Acceleration limit", _MIMIC_GAIN, max_acceleration=(7.0, 17.0, 40.0, 100.0)),
    _started("Target smoothing", _MIMIC_GAIN, smoothing=(0.005, 0.02)),
    Stage("Deadband", _servo("deadband", "pwm_offset")),
    Stage("Loop lag", _servo("loop_lag")),
    Stage("Supply sag", ("supply.resistance",)),
    Stage("Braking with torque off", _servo("brake")),
    Stage("Quadratic friction", _servo("stribeck_motor_quad", "stribeck_load_quad")),
    Stage("Friction ripple", _servo("ripple_cos", "ripple_sin")),
    BACKLASH,
    Stage("Gyro bias", ("imu.bias_?",), tied=False),
    Stage("Ground restitution", ("ground.restitution",), {"restitution": (0.25, 0.5)}),
)
ON_REQUEST = {
    "gear": Stage("Gear ratios", _servo("gear"), tied=False, reach=8.0),
    "spring": Stage("Joint springs", SPRINGS.patterns, tied=False),
    "length": Stage("Link lengths", ("body.*.link_length",), tied=False, reach=8.0),
    "com": replace(CENTRES, min_gain=MIN_GAIN),
    "inertia": Stage("Link inertias", ("body.*.spread_?", "body.*.lean_??"), tied=False),
}
"""The stages of `--also`. They add many variables, which few logs determine."""
LIMITS = ("max_speed", "max_acceleration", "max_torque", "max_current")
"""Parameters whose 0 means no limit. They have no gradient until the motion reaches them."""
PER_PART = (
    "kp",
    "kt",
    "strength",
    "armature",
    "damping",
    "friction",
    "friction_motor",
    "friction_load",
    "backlash",
    "mass",
)
"""Parameters that may differ between parts of one type."""
NARROW_PRIORS = (".mass", ".offset", ".strength", "base.tilt_x", "base.tilt_y")
"""Parameters that a model usually has nearly right, and whose priors are therefore narrow."""

REGRESSED = "Start from the logged torques"
NO_CONTACT = "No contact between the model's shapes"
FAR = "Values far from the model's"
REFIT = "Refitting on all the data"
UNTIED = "Each joint its own values"

_BENCH_ZERO = 0.15
"""The prior standard deviation of a test rig's uncalibrated zero, in [rad]."""


def stages_with(also: Collection[str]) -> tuple[Stage, ...]:
    """Return the usual stages, preceded by those that the user asked for."""
    for word in also:
        if word not in ON_REQUEST:
            raise TrueupError(f"A fit cannot also try '{word}'. It can try {listing(ON_REQUEST)}.")
    asked = {stage.name: stage for word, stage in ON_REQUEST.items() if word in also}
    return (*asked.values(), *(stage for stage in STAGES if stage.name not in asked))


def core_variables(robot: Robot, segments: Sequence[ReplayData]) -> list[Variable]:
    """Return the variables of every fit, which include any speed limit that the robot has."""
    speeds = stage_variables(robot, Stage("", _servo("max_speed", "max_acceleration")), segments)
    return stage_variables(robot, CORE, segments) + [v for v in speeds if robot[v.names[0]]]


def stage_variables(robot: Robot, stage: Stage, segments: Sequence[ReplayData]) -> list[Variable]:
    """Return the stage's variables that the robot has, that are free, and that the logs show."""
    stated = set.intersection(*(set(segment.conditions) for segment in segments))
    scene = compile_scene(robot, [], float(robot.model.compiled.opt.timestep))
    names = [
        name
        for pattern in stage.patterns
        for name in robot.parameters
        if fnmatchcase(name, pattern)
        and name not in robot.pinned | stated
        and joints_moved_by(robot, scene, name).any()
        and _is_observable(robot, name, segments, stated)
    ]
    if stage is SPRINGS:
        names = [name for name in names if robot[f"{name.rpartition('.')[0]}.stiffness"]]
    variables = make_variables(robot, names, stage.reach, tied=stage.tied)
    if robot.config.bench and stage is OFFSETS:
        return [widened(v, _BENCH_ZERO / v.scale / v.prior_std) for v in variables]
    return variables


def _is_observable(
    robot: Robot, name: str, segments: Sequence[ReplayData], stated: set[str]
) -> bool:
    servo, _, quantity = name.rpartition(".")
    if name.startswith("imu.bias"):
        return robot.floating and all(segment.gyro_body is not None for segment in segments)
    if servo in ("imu", "ground"):
        grounded = servo == "imu" or any(segment.hook is None for segment in segments)
        return robot.floating and grounded
    if quantity == "fade":
        # On a stand, `fit_heat` fits it with the heating.
        return robot.floating and any(segment.temperature is not None for segment in segments)
    if servo == "base":
        return not (robot.floating or robot.config.bench)
    if quantity == "strength":
        # Otherwise it would only repeat a gain that is being fitted.
        return robot.law == "torque" or f"{servo}.kp" in robot.pinned | stated
    if quantity == "kd_factor":
        # Where no log states kd, it is fitted itself.
        return f"{servo}.kd" in stated and any(x.conditions[f"{servo}.kd"] for x in segments)
    if quantity == "brake":
        return any(segment.powered is not None for segment in segments)
    if quantity.startswith("ripple"):
        # Over less than most of its period, a ripple would only absorb other errors.
        angles = np.concatenate(
            [t.q[:, robot.joints.index(servo[len("servo.") :])] for t in segments]
        )
        return bool(np.ptp(angles) > 0.75 * np.pi)
    if quantity.endswith("_quad"):
        return robot.law == "dc_motor"
    # The compiled pendulum has neither backlash nor a tilt, which its offset replaces.
    return not (
        robot.config.bench
        and (quantity in ("backlash", "gear") or not name.startswith(("servo.", "supply.")))
    )


def per_part(variable: Variable) -> list[Variable]:
    """Split a variable into one for each part, if parts of one type may differ in it."""
    return untied(variable) if variable.names[0].endswith(PER_PART) else [variable]


def carries_load(twin: Robot, variable: Variable, loads: Floats) -> bool:
    """Return False for load-dependent friction on joints that carry too little to show it.

    Such a term would absorb other errors, and then lock a leg as soon as it stands on the ground.
    `loads` is each joint's largest gravity torque in the logs, in [N m].
    """
    if not variable.names[0].endswith(("_load", "_load_quad")) or twin.config.bench:
        return True
    joints = _joints_of(twin, variable)
    return bool(np.any(loads[joints] > 2 * twin.servo_values("friction")[joints]))


def _joints_of(robot: Robot, variable: Variable) -> list[int]:
    return [robot.joints.index(split_name(name)[1]) for name in variable.names]


def start_values(
    robot: Robot, stage: Stage, variable: Variable, segments: Sequence[ReplayData]
) -> list[float]:
    """Return the values to try for a variable of a stage that has `starts`."""
    quantity = variable.names[0].rpartition(".")[2]
    unit = _most_asked(robot, variable, segments) if quantity in LIMITS else 1.0
    return [unit * start for start in stage.starts[quantity]]


def started(variable: Variable, start: float) -> Variable:
    """Centre the prior of a limit on its start value, since the model's may mean no limit."""
    if not variable.names[0].endswith(LIMITS):
        return variable
    means = np.arcsinh(start / np.array(variable.scales))
    return replace(variable, means=tuple(means.tolist()))


def _most_asked(robot: Robot, variable: Variable, segments: Sequence[ReplayData]) -> float:
    """Return the peak torque or current of the logged motion, or for other limits its speed."""
    joints = _joints_of(robot, variable)
    servo, _, quantity = variable.names[0].rpartition(".")
    speeds, errors = [], []
    for segment in segments:
        reach = max(int(0.04 / segment.period), 1)
        spans = np.maximum(segment.t[reach:] - segment.t[:-reach], segment.period)[:, None]
        speeds.append(np.abs(segment.q[reach:] - segment.q[:-reach])[:, joints] / spans)
        errors.append(np.abs(segment.command_at_rows() - segment.q)[:, joints])
    speed, error = (
        max(float(np.quantile(np.concatenate(x), 0.998)), 1e-3) for x in (speeds, errors)
    )
    if quantity == "max_current":
        return robot["supply.voltage"] / robot[f"{servo}.resistance"]
    if quantity != "max_torque":
        return speed
    if robot.law == "pd":
        return segments[0].conditions.get(f"{servo}.kp", robot[f"{servo}.kp"]) * error
    return max(float(np.abs(segment.command[:, joints]).max()) for segment in segments) + 1e-6
