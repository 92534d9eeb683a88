"""How to edit a real log, or its model, as a fault would have.

The robot's true motion stays as it was recorded. What changes is what the software would have
logged of that motion, or what the model says of the robot. Joints are chosen from the log and the
stock model alone.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

import mujoco
import numpy as np
from injections import FACTORS, GAINS, usual_size
from scipy.spatial.transform import Rotation
from scoring import Truth

from trueup import Log, Robot
from trueup.dataset.replay_data import make_replay_data
from trueup.dataset.stated import as_deployed
from trueup.dataset.trajectory import read_table, with_columns
from trueup.logs.log import JOINT_QUANTITIES, VECTORS, Channel, quantity_of
from trueup.sim.rollout import standing_height
from trueup.sim.statics import gravity_torques, posed_scenes

MOVING = 0.05
"""The least standard deviation of a joint that moves, or of the gap between two joints [rad]."""
LOADED = 0.25
"""The least RMS torque of a loaded joint in a walk, as a fraction of the largest joint's."""
GRAVITY_SHOWS = 0.05
"""The least RMS change of a gravity torque on a fixed base, as a fraction of the largest one."""
MOST_REMOVED = 0.7
"""The largest fraction of a body's mass that a model may lack."""
READINGS = ("q", "dq", "tau", "current", "temp")
COMMANDS = ("target", "a", "dtarget", "feedforward", "kp", "kd", "enabled")
_SIGNED = ("q", "dq", "tau", "current", "target", "a", "dtarget", "feedforward")
_SIDES = {"left": "right", "Left": "Right", "FL": "FR", "RL": "RR", "HL": "HR"}

Change = Callable[[np.ndarray], np.ndarray]
Planted = tuple[Robot, Log, Truth]


@dataclass(frozen=True)
class Subject:
    """A log to plant faults in."""

    stock: Robot
    log: Log
    model: Callable[[], Robot]
    """Gives the model to diagnose against."""
    twin: Callable[[], Robot]

    @cached_property
    def q(self) -> np.ndarray:
        return make_replay_data(self.stock, self.log).q

    @cached_property
    def moving(self) -> list[int]:
        return np.flatnonzero(self.q.std(axis=0) >= MOVING).tolist()

    @cached_property
    def loaded(self) -> np.ndarray:
        data = make_replay_data(self.stock, self.log)
        torque = rms(self.stock.stiffness() * (data.command_at_rows() - data.q))
        return torque >= LOADED * torque.max()

    def names(self, indices: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.stock.joints[index] for index in indices)

    def differ(self, first: int, second: int) -> bool:
        return bool(np.std(self.q[:, first] - self.q[:, second]) >= MOVING)

    def physics_shows(self, angles: Change, torques: Change) -> bool:
        """Check whether the loads betray a change that angles and commands share."""
        if self.stock.floating:
            return True
        poses = self.q[np.linspace(0, len(self.q) - 1, 97).astype(int)]
        true, seeming = (gravity_torques(self.stock, x) for x in (poses, angles(poses)))
        return bool(rms(seeming - torques(true)).max() >= GRAVITY_SHOWS * rms(true).max())

    def edited(self, changes: dict[str, Change]) -> Log:
        """Change joint quantities, of shape (rows, joints). Actions change as their targets do."""
        log, joints = self.log, self.stock.joints
        for quantity, change in changes.items():
            if quantity == "a":
                log = self._with_actions(log, change)
            elif columns := log.joint_columns(quantity, joints):
                log = changed(log, columns, change)
        return log

    def _with_actions(self, log: Log, change: Change) -> Log:
        robot, actions = as_deployed(self.stock)
        if actions is None or not (columns := log.joint_columns("a", self.names(actions.order))):
            return log

        def through_targets(x: np.ndarray) -> np.ndarray:
            targets = np.tile(robot.home, (len(x), 1))
            targets[:, actions.order] = actions.offset + actions.scale * x
            return (change(targets)[:, actions.order] - actions.offset) / actions.scale

        return changed(log, columns, through_targets)


@dataclass(frozen=True)
class Draw:
    """The random choices of one case."""

    rng: np.random.Generator
    against: bool
    """Whether there is an old log. The fault then has a third of its size, and edits no model."""

    def size(self, code: str) -> float:
        size, part = usual_size(code, self.rng), 1 / 3 if self.against else 1
        return size**part if code in FACTORS else size * part

    def sign(self) -> int:
        return int(self.rng.choice([-1, 1]))

    def shuffled(self, items: Sequence) -> list:
        return [items[index] for index in self.rng.permutation(len(items))]


def rms(x: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(x**2, axis=0))


def changed(log: Log, columns: Sequence[str], change: Change) -> Log:
    """Pass some columns, of shape (rows, columns), through a function, if the log has them."""
    if not set(columns) <= log.channels.keys():
        return log
    t = log.channels[columns[0]].t
    return with_columns(log, columns, t, change(read_table(log, columns, t)))


def rewired(
    subject: Subject, order: np.ndarray, signs: np.ndarray, commands_too: bool, truth: Truth
) -> Iterator[Planted]:
    """Make column i hold `signs[i]` times joint `order[i]`, if anything could show that."""

    def moved(x: np.ndarray) -> np.ndarray:
        return x[:, order]

    def signed(x: np.ndarray) -> np.ndarray:
        return signs * x[:, order]

    if not commands_too or subject.physics_shows(signed, signed):
        quantities = READINGS + COMMANDS * commands_too
        log = subject.edited({x: signed if x in _SIGNED else moved for x in quantities})
        yield subject.model(), log, truth


def exchanged(
    subject: Subject, pairs: Sequence[tuple[int, int]], commands_too: bool
) -> Iterator[Planted]:
    order = np.arange(len(subject.stock.joints))
    for first, second in pairs:
        order[[first, second]] = second, first
    if seen := [index for pair in pairs if subject.differ(*pair) for index in pair]:
        truth = Truth("joint.order", subject.names(seen), within=subject.names(np.ravel(pairs)))
        yield from rewired(subject, order, np.ones(len(order)), commands_too, truth)


def swap(subject: Subject, draw: Draw, commands_too: bool) -> Iterator[Planted]:
    for pair in draw.shuffled(list(combinations(subject.moving, 2))):
        yield from exchanged(subject, [pair], commands_too)


def mirror(subject: Subject, _: Draw, commands_too: bool) -> Iterator[Planted]:
    joints = subject.stock.joints
    others = [re.sub("|".join(_SIDES), lambda side: _SIDES[side[0]], name) for name in joints]
    pairs = [
        (at, joints.index(x)) for at, x in enumerate(others) if x != joints[at] and x in joints
    ]
    return exchanged(subject, pairs, commands_too)


def reverse(subject: Subject, draw: Draw, commands_too: bool) -> Iterator[Planted]:
    order = np.arange(len(subject.stock.joints))
    for index in draw.shuffled(subject.moving):
        joint = subject.names([index])
        truth = Truth("joint.sign", joint, within=joint)
        yield from rewired(subject, order, np.where(order == index, -1, 1), commands_too, truth)


def offset(subject: Subject, draw: Draw) -> Iterator[Planted]:
    size, robot = draw.sign() * draw.size("joint.offset"), subject.stock
    for index in draw.shuffled(subject.moving):
        shift = size * np.eye(len(robot.joints))[index]
        full = partial(np.add, shift * (3 if draw.against else 1))
        if subject.loaded[index] if robot.floating else subject.physics_shows(full, np.copy):
            log = subject.edited(dict.fromkeys(("q", "target", "a"), partial(np.add, shift)))
            joint = subject.names([index])
            yield subject.model(), log, Truth("joint.offset", joint, size, within=joint)


def latency(subject: Subject, draw: Draw) -> Iterator[Planted]:
    """Log each command a whole number of rows earlier, and drop the rows that then lack one."""
    channels = dict(subject.log.channels)
    names = [name for name in channels if quantity_of(name) in COMMANDS]
    t = channels[names[0]].t
    period = float(np.median(np.diff(t)))
    rows = max(round(draw.size("timing.latency") / period), 1)
    for name in names:
        channels[name] = Channel(channels[name].t, np.roll(channels[name].values, -rows))
    log = replace(subject.log, channels=channels).between(-np.inf, t[-rows - 1])
    # A finding gives the whole delay, and only the twin knows the robot's own part of it.
    own = float(subject.twin().servo_values("delay").mean())
    yield subject.model(), log, Truth("timing.latency", value=own + rows * period, normal=own)


def bias(subject: Subject, draw: Draw) -> Iterator[Planted]:
    if subject.stock.floating and "gyro_x" in subject.log.channels:
        size, axis = draw.size("imu.bias"), draw.sign() * draw.rng.choice(np.eye(3))
        log = changed(subject.log, VECTORS["gyro"], partial(np.add, size * axis))
        yield subject.model(), log, Truth("imu.bias", value=size)


def tilt(subject: Subject, draw: Draw) -> Iterator[Planted]:
    if not subject.stock.floating:
        return
    size, heading = draw.size("imu.tilt"), draw.rng.uniform(0, 2 * np.pi)
    mount = Rotation.from_rotvec([size * np.cos(heading), size * np.sin(heading), 0])

    def turned(wxyz: np.ndarray) -> np.ndarray:
        return (Rotation.from_quat(wxyz, scalar_first=True) * mount).as_quat(scalar_first=True)

    log = changed(subject.log, VECTORS["imu_q"], turned)
    for vector in ("gyro", "acc", "vel", "projected_gravity"):
        log = changed(log, VECTORS[vector], mount.inv().apply)
    yield subject.model(), log, Truth("imu.tilt", value=size)


def action_scale(subject: Subject, draw: Draw) -> Iterator[Planted]:
    """Log the actions that would have given the same targets at the wrong scale."""
    if columns := [name for name in subject.log.channels if quantity_of(name) == "a"]:
        factor = draw.size("action.scale") ** draw.sign()
        log = changed(subject.log, columns, lambda x: x / factor)
        yield subject.model(), log, Truth("action.scale", value=factor, normal=1)


def overstated(
    subject: Subject, draw: Draw, truth: Truth, logged: Sequence[str], modelled: str
) -> Iterator[Planted]:
    """Overstate the gains of the truth's joints, or of all: in the log if it states them."""
    joints = truth.joints or subject.stock.joints
    factors = np.where(np.isin(subject.stock.joints, joints), 1 / truth.value, 1)
    if subject.log.has_quantity("kp"):
        log = subject.edited(dict.fromkeys(logged, partial(np.multiply, factors)))
        yield subject.model(), log, truth
    elif not draw.against:
        model = subject.model()
        names = [f"servo.{joint}.{modelled or GAINS[model.law]}" for joint in joints]
        yield model.with_values({x: model[x] / truth.value for x in names}), subject.log, truth


def weak(subject: Subject, draw: Draw) -> Iterator[Planted]:
    for index in draw.shuffled(subject.moving):
        joint = subject.names([index])
        truth = Truth("servo.weak", joint, draw.size("servo.weak"), 1, joint)
        yield from overstated(subject, draw, truth, ("kp", "kd"), "strength")


def gain(subject: Subject, draw: Draw) -> Iterator[Planted]:
    truth = Truth("servo.gain", value=draw.size("servo.gain"), normal=1)
    return overstated(subject, draw, truth, ("kp",), "")


def mass(subject: Subject, draw: Draw) -> Iterator[Planted]:
    """Leave a payload out of a walker's model, or give a fixed limb's model one that it lacks.

    The last link of a limb is too light to take a payload from.
    """
    if draw.against:
        return
    robot, share = subject.model(), draw.size("body.mass")
    model, count = robot.model.compiled, len(robot.joints)
    links = [int(model.joint(joint).bodyid[0]) for joint in robot.joints]

    def joints_above(body: int) -> list[int]:
        own = [at for at in range(count) if links[at] == body]
        return joints_above(model.body_parentid[body]) + own if body else []

    if robot.floating:
        own = np.flatnonzero(model.body_rootid == robot.root_body)
        body = max((x for x in own if not joints_above(x)), key=lambda x: model.body_mass[x])
        carried, limb = model.body_subtreemass[robot.root_body], None
    else:
        chains = (joints_above(links[index]) for index in draw.shuffled(subject.moving))
        chain = max(chains, key=len)
        body, limb = links[chain[-1]], subject.names(chain)
        carried = model.body_subtreemass[links[chain[min(1, len(chain) - 1)]]]
    name = f"body.{model.body(body).name}"
    true = robot[f"{name}.mass"]
    added = min(share * carried, MOST_REMOVED * true) if robot.floating else -share * carried
    # A body's inertia scales with its mass, which a point mass must not make it do.
    inertia = robot[f"{name}.inertia"] * true / (true - added)
    robot = robot.with_values({f"{name}.mass": true - added, f"{name}.inertia": inertia})
    yield robot, subject.log, Truth("body.mass", value=float(added), within=limb)


def centre_height(robot: Robot) -> float:
    """Measure the standing robot's centre of mass above the ground [m].

    The base's own height will not do, since some models have its origin at the soles.
    """
    model, data = next(posed_scenes(robot, robot.home[None]))
    mujoco.mj_comPos(model, data)
    base = model.body(robot.model.compiled.body(robot.root_body).name).id
    return standing_height(robot) + float(data.subtree_com[base, 2] - data.xpos[base, 2])


def centre_of_mass(subject: Subject, draw: Draw) -> Iterator[Planted]:
    if subject.stock.floating and not draw.against:
        robot = subject.model()
        shift = draw.sign() * draw.size("body.com") * centre_height(subject.stock)
        base = robot.model.compiled.body(robot.root_body).name
        name = f"body.{base}.com_{draw.rng.choice(['x', 'y'])}"
        robot = robot.with_values({name: robot[name] - shift})
        yield robot, subject.log, Truth("body.com", value=shift)


def known_columns(log: Log) -> Log:
    """Drop the other columns, which may hold copies of a signal that an edit would miss."""
    known = {*JOINT_QUANTITIES, *VECTORS, "vbat"} - {"rpy"}
    return replace(log, channels={n: c for n, c in log.channels.items() if quantity_of(n) in known})


PLANTINGS: dict[str, tuple[str, Callable[[Subject, Draw], Iterator[Planted]]]] = {
    "swap": ("joint.order", partial(swap, commands_too=True)),
    "swap-readings": ("joint.order", partial(swap, commands_too=False)),
    "mirror": ("joint.order", partial(mirror, commands_too=True)),
    "mirror-readings": ("joint.order", partial(mirror, commands_too=False)),
    "reverse": ("joint.sign", partial(reverse, commands_too=True)),
    "reverse-reading": ("joint.sign", partial(reverse, commands_too=False)),
    "latency": ("timing.latency", latency),
    "offset": ("joint.offset", offset),
    "bias": ("imu.bias", bias),
    "tilt": ("imu.tilt", tilt),
    "action-scale": ("action.scale", action_scale),
    "weak": ("servo.weak", weak),
    "gain": ("servo.gain", gain),
    "mass": ("body.mass", mass),
    "com": ("body.com", centre_of_mass),
}
"""The code of each kind of edit, and what yields its possible cases, of which the first is used."""
