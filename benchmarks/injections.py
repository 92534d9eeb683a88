"""How to inject each cause that `diagnose` names, at several sizes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np

from trueup.logs.log import Channel, Log
from trueup.policy.contract import Contract
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot
from trueup.signals.axes import SIGNED_AXES, TURNS, matrix_quaternion
from trueup.signals.rotations import to_rotation_vector
from trueup.sim import fault_injection
from trueup.sim.fault_injection import FaultInjection, changed_reading
from trueup.sim.rollout import standing_height

USUAL_SIZES = {
    "timing.latency": (0.035, 0.05),
    "joint.offset": (0.15, 0.25),
    "imu.bias": (0.1, 0.15),
    "imu.tilt": (0.1, 0.15),
    "action.scale": (0.5, 0.65),
    "servo.weak": (0.45, 0.6),
    "servo.gain": (0.45, 0.6),
    "servo.backlash": (0.06, 0.09),
    "body.mass": (0.2, 0.27),
    "body.com": (0.22, 0.28),
}
"""The range of each fault's size, about as in the data folder's faults/.

A mass is a fraction of the robot's or the limb's, and a centre of mass of the standing height.
"""
FACTORS = ("action.scale", "servo.weak", "servo.gain")
NOISE = {"encoder.noise": 5e-4, "encoder.speed_noise": 0.03, "imu.noise": 0.01}
GAINS = {"pd": "kp", "dc_motor": "firmware_kp", "torque": "strength"}


def usual_size(code: str, rng: np.random.Generator) -> float:
    return round(float(rng.uniform(*USUAL_SIZES[code])), 4)


@dataclass(frozen=True)
class Injected:
    injection: FaultInjection = field(default_factory=FaultInjection)
    joints: tuple[str, ...] = ()
    """Those that the finding must name."""
    value: float | None = None
    """The size that it must give."""
    edit: Callable[[Log], Log] = lambda log: log
    rate: float = 1.0
    """A factor on the policy's."""


@dataclass(frozen=True)
class Site:
    """Where a cause is injected."""

    contract: Contract
    index: int
    rng: np.random.Generator

    @property
    def joint(self) -> str:
        return self.contract.robot.joints[self.index]

    @property
    def only(self) -> np.ndarray:
        return np.arange(len(self.contract.robot.joints)) == self.index

    @property
    def base(self) -> str:
        robot = self.contract.robot
        return f"body.{robot.model.compiled.body(robot.root_body).name}"

    def servo(self, quantity: str, value: float, told: float | None = None) -> Injected:
        injection = FaultInjection(values={f"servo.{self.joint}.{quantity}": value})
        return Injected(injection, (self.joint,), value if told is None else told)

    def scaled(self, quantity: str, factor: float) -> FaultInjection:
        robot = self.contract.robot
        names = (f"servo.{joint}.{quantity}" for joint in robot.joints)
        return FaultInjection(values={name: robot[name] * factor for name in names})

    def vector(self, prefix: str, size: float, axes: str) -> Injected:
        return Injected(
            FaultInjection(values={prefix + self.rng.choice(list(axes)): size}), value=size
        )


def values(value: float | None = None, **names: float) -> Injected:
    """Double underscores stand for dots, and `all` for a star."""
    named = {n.replace("__all__", ".*.").replace("__", "."): x for n, x in names.items()}
    return Injected(FaultInjection(values=named), value=value)


def columns(prefix: str, change: Callable[[Channel], Channel]) -> Injected:
    def edit(log: Log) -> Log:
        changed = {n: change(c) for n, c in log.channels.items() if n.startswith(prefix)}
        return replace(log, channels={**log.channels, **changed})

    return Injected(edit=edit)


def swapped(site: Site, _: float) -> Injected:
    joints = site.contract.robot.joints
    order, other = np.arange(len(joints)), (site.index + 3) % len(joints)
    order[[site.index, other]] = other, site.index
    injection = fault_injection.crossed_joints(order, np.ones(len(joints)), commands_too=False)
    return Injected(injection, (site.joint, joints[other]))


def reversed_joint(site: Site, commands_too: float) -> Injected:
    signs = np.where(site.only, -1.0, 1.0)
    injection = fault_injection.crossed_joints(
        np.arange(len(signs)), signs, commands_too=bool(commands_too)
    )
    return Injected(injection, (site.joint,))


def imu_axes(site: Site, whole_imu: float) -> Injected:
    if not whole_imu:
        axes = SIGNED_AXES[site.rng.integers(1, 48)]
        return Injected(changed_reading("gyro_body", lambda x: x @ axes.T))
    turn = to_rotation_vector(matrix_quaternion(TURNS[site.rng.integers(1, 24)]))
    names = ("imu.tilt_x", "imu.tilt_y", "imu.tilt_z")
    return Injected(FaultInjection(values=dict(zip(names, turn.clip(-np.pi, np.pi), strict=True))))


def term_scale(site: Site, factor: float) -> Injected:
    factors = np.ones(site.contract.inputs)
    factors[site.contract.terms[site.rng.integers(5)].inputs] = factor
    return Injected(FaultInjection(on_observations=lambda x: x * factors), value=factor)


def term_swap(site: Site, _: float) -> Injected:
    order, (a, b) = np.arange(site.contract.inputs), site.contract.terms[:2]
    order[a.inputs], order[b.inputs] = b.inputs, a.inputs
    return Injected(FaultInjection(on_observations=lambda x: x[:, order]))


def noisy_inputs(site: Site, size: float) -> Injected:
    return Injected(FaultInjection(on_observations=lambda x: x + site.rng.normal(0, size, x.shape)))


def blocked(site: Site, _: float) -> Injected:
    ceiling = np.where(site.only, site.contract.robot.home - 0.05, np.inf)
    return Injected(
        FaultInjection(on_targets=lambda targets: np.minimum(targets, ceiling)), (site.joint,)
    )


def friction(site: Site, share: float) -> Injected:
    robot = site.contract.robot
    torque = joint_sizes(robot.model.compiled, robot.joints)[0][site.index]
    return site.servo(
        "friction", robot[f"servo.{site.joint}.friction"] * (1 + share) + 0.1 * share * torque
    )


def heavier(site: Site, share: float) -> Injected:
    robot = site.contract.robot
    model = robot.model.compiled
    if robot.floating:
        added = share * model.body_subtreemass[robot.root_body]
        return values(added, payload__mass=added)
    hand = model.body(model.joint(robot.joints[-1]).bodyid[0])
    added = share * model.body_subtreemass[model.joint(robot.joints[1]).bodyid[0]]
    return Injected(
        FaultInjection(values={f"body.{hand.name}.mass": hand.mass[0] + added}), value=added
    )


def gain(site: Site, factor: float) -> Injected:
    return Injected(site.scaled(GAINS[site.contract.robot.law], factor), value=factor)


def off_centre(site: Site, share_of_height: float) -> Injected:
    metres = share_of_height * standing_height(site.contract.robot)
    name = f"{site.base}.com_{site.rng.choice(['x', 'y'])}"
    return Injected(FaultInjection(values={name: site.contract.robot[name] + metres}), value=metres)


def inertia(site: Site, factor: float) -> Injected:
    if site.contract.robot.floating:
        return Injected(FaultInjection(values={f"{site.base}.inertia": factor}), value=factor)
    return Injected(site.scaled("armature", factor), value=factor)


def rough_differences(robot: Robot, rng: np.random.Generator) -> FaultInjection:
    """Draw a unit that differs from its model in everything, and has no fault."""
    found = {"servo.*.delay": rng.uniform(0.004, 0.01)}
    spreads = {"damping": (0.65, 1.4), "armature": (0.7, 2.5), "friction": (0.5, 1.8)}
    for quantity, (low, high) in (spreads | {GAINS[robot.law]: (0.87, 1.13)}).items():
        # The servos of one unit are of one make, so most of their difference is shared.
        shares = np.clip(rng.uniform() + rng.normal(0, 0.12, len(robot.joints)), 0, 1)
        for joint, share in zip(robot.joints, shares, strict=True):
            name = f"servo.{joint}.{quantity}"
            found[name] = robot[name] * low * (high / low) ** share
    found |= {f"servo.{joint}.offset": rng.uniform(-0.009, 0.009) for joint in robot.joints}
    masses = [name for name in robot.parameters if fnmatchcase(name, "body.*.mass")]
    found |= {name: robot[name] * rng.uniform(0.92, 1.08) for name in masses}
    if robot.floating:
        model = robot.model.compiled
        base = f"body.{model.body(robot.root_body).name}"
        added = rng.uniform(-0.06, 0.06) * model.body_subtreemass[robot.root_body]
        found[f"{base}.mass"] = robot[f"{base}.mass"] + added
        reach = 0.029 * standing_height(robot)  # That is 8 mm on a Go1.
        for name in (f"{base}.com_{axis}" for axis in "xyz"):
            found[name] = robot[name] + rng.uniform(-reach, reach)
        found["imu.delay"] = rng.uniform(0.001, 0.007)
        found["ground.friction"] = robot["ground.friction"] * rng.uniform(0.7, 1.2)
        found["ground.softness"] = robot["ground.softness"] * rng.uniform(0.7, 1.4)
    return FaultInjection(values=found | NOISE)


@dataclass(frozen=True)
class Recipe:
    sizes: tuple[float, ...]
    """From the smallest fault to the largest; or variants, for a cause without a size."""
    inject: Callable[[Site, float], Injected]
    robots: str = "go1 z1 so101 duck"
    minimal: bool = True
    """Whether the least columns can show it."""


_ARMS, _LEGGED, _ONE = "z1 so101", "go1 duck", (1.0,)
RECIPES = {
    "sensor.nan": Recipe(
        _ONE, lambda *_: columns("dq1", lambda c: Channel(c.t, np.nan * c.values)), minimal=False
    ),
    "timing.clock": Recipe(
        (1.1, 1.5),
        lambda _, x: replace(columns("", lambda c: Channel(c.t / x, c.values)), value=x),
        _LEGGED,
        False,
    ),
    "timing.skew": Recipe(
        (2, 3),
        lambda _, x: columns("dq", lambda c: Channel(c.t, np.roll(c.values, int(x)))),
        minimal=False,
    ),
    "timing.rate": Recipe(
        (0.8, 0.6), lambda s, x: Injected(rate=x, value=x * s.contract.rate), _LEGGED
    ),
    "timing.jitter": Recipe((0.06, 0.15), lambda _, x: values(loop__overrun_chance=x)),
    "timing.stale": Recipe((0.15, 0.3), lambda _, x: values(x, encoder__stale_chance=x)),
    "timing.latency": Recipe((0.016, 0.025, 0.045), lambda _, x: values(x, servo__all__delay=x)),
    "joint.units": Recipe(
        (57.3,), lambda _, x: Injected(changed_reading("q", lambda q: x * q), value=x)
    ),
    "joint.order": Recipe((1, 2), swapped),
    "joint.sign": Recipe((0, 1), reversed_joint),
    "joint.offset": Recipe((0.06, 0.12, 0.25), lambda s, x: s.servo("offset", x)),
    "imu.quaternion_order": Recipe(
        _ONE,
        lambda *_: Injected(changed_reading("quaternion", lambda x: np.roll(x, -1, 1))),
        _LEGGED,
    ),
    "imu.units": Recipe(
        (57.3,),
        lambda _, x: Injected(changed_reading("gyro_body", lambda g: x * g), value=x),
        _LEGGED,
        False,
    ),
    "imu.frame": Recipe(
        _ONE, lambda *_: Injected(fault_injection.world_frame("gyro_body")), _LEGGED, False
    ),
    "imu.axes": Recipe((0, 1, 2, 3), imu_axes, _LEGGED, False),
    "imu.bias": Recipe((0.04, 0.15), lambda s, x: s.vector("imu.bias_", x, "xyz"), _LEGGED, False),
    "imu.tilt": Recipe((0.05, 0.1, 0.2), lambda s, x: s.vector("imu.tilt_", x, "xy"), _LEGGED),
    "velocity.frame": Recipe(
        _ONE, lambda *_: Injected(fault_injection.world_frame("velocity_body")), "go1", False
    ),
    "sensor.spikes": Recipe(
        (0.004, 0.02), lambda _, x: values(encoder__spike_chance=x), minimal=False
    ),
    "sensor.quantisation": Recipe(
        (1.5,),
        lambda _, x: Injected(changed_reading("dq", lambda v: x * np.round(v / x)), value=x),
        minimal=False,
    ),
    "action.scale": Recipe(
        (0.8, 0.5, 2),
        lambda s, x: Injected(fault_injection.scaled_actions(s.contract.robot.home, x), value=x),
        _LEGGED,
    ),
    "action.rough": Recipe((1.5,), noisy_inputs, _ARMS, False),
    "observation.layout": Recipe(_ONE, term_swap, _LEGGED, False),
    "observation.scale": Recipe((0.7, 0.25), term_scale, _LEGGED, False),
    "observation.mismatch": Recipe((0.2,), noisy_inputs, _LEGGED, False),
    "servo.dead": Recipe(
        (1, 2), lambda s, _: Injected(fault_injection.limp_joints(s.only, 5.0), (s.joint,))
    ),
    "servo.stall": Recipe(_ONE, blocked, _ARMS),
    "servo.limit_cycle": Recipe(
        (0.05,),
        lambda s, x: Injected(
            s.servo("loop_lag", x).injection | s.servo("firmware_kp", 64).injection, (s.joint,)
        ),
        "so101",
    ),
    "servo.weak": Recipe((0.75, 0.6, 0.4), lambda s, x: s.servo("strength", x)),
    "servo.gain": Recipe((0.75, 0.5), gain),
    "servo.backlash": Recipe(
        (0.03, 0.06, 0.12),
        lambda s, x: replace(
            p := s.servo("backlash", x), injection=p.injection | s.servo("blind_play", 1).injection
        ),
    ),
    "servo.friction": Recipe((1.5, 4), friction),
    "servo.damping": Recipe(
        (2,),
        lambda s, x: Injected(s.scaled("damping" if s.contract.robot.floating else "kd", x)),
        "go1 z1 duck",
    ),
    "servo.saturation": Recipe((10, 7), lambda _, x: values(servo__all__max_torque=x), "go1"),
    "servo.thermal": Recipe(
        (0.08, 0.2),
        lambda _, x: Injected(FaultInjection(strength=lambda t: 1 - x * t / 20), value=x),
    ),
    "supply.sag": Recipe((1, 3), lambda _, x: values(supply__resistance=x), "so101 duck"),
    "structure.resonance": Recipe(
        (18, 12), lambda _, x: values(x, structure__frequency=x, structure__damping=0.1), _LEGGED
    ),
    "body.mass": Recipe((0.1, 0.25), heavier),
    "body.com": Recipe((0.1, 0.24), off_centre, _LEGGED),
    "body.inertia": Recipe((2, 4), inertia),
    "ground.friction": Recipe((0.25, 0.15), lambda _, x: values(x, ground__friction=x), _LEGGED),
}
