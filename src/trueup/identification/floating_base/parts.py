"""What a fit of a free base may change, as knobs that are sized to the robot."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.floating_base.knobs import Knob
from trueup.identification.problem.stages import ON_REQUEST
from trueup.robot.mass import body_masses, total_mass
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot

_WEIGHED, _PLACED, _MAIN = 0.02, 0.06, 0.2
"""The shares of the total mass from which a body's mass is fitted, its centre, and its inertia."""
_MOST_WEIGHED, _MOST_PLACED = 12, 5
_CAD_MASS, _CAD_CENTRE = 0.05, 0.1
"""How far CAD usually is off: as a share of the mass, and of the radius of gyration."""


@dataclass(frozen=True, eq=False)
class PriorGroup:
    """Knobs that are usually all near 0, and otherwise all in doubt, as a loaded trunk's are."""

    knobs: tuple[Knob, ...]
    main: bool = False
    """Whether it is fitted from the start, and not only at the end."""
    optional: bool = False
    """Whether it stays at 0 unless the logs insist."""
    tails: float = 2.0
    """The degrees of freedom of its Student prior."""


def find_parts(
    robot: Robot, trials: Sequence[ReplayData], also: Collection[str] = ()
) -> list[PriorGroup]:
    """Every part but the ground, without what is pinned or what the logs state."""
    fixed = robot.pinned.union(*(trial.conditions for trial in trials))
    parts = [*_servos(robot, fixed), *_bodies(robot), *_imu()]
    parts += _requested(robot, also, {n for part in parts for k in part.knobs for n in k.sizes})
    if any(trial.hook is not None for trial in trials):
        parts.append(_hook(robot))
    return _without(parts, fixed)


def ground_parts(robot: Robot) -> dict[str, PriorGroup]:
    """By the effect's name. Neither has a slope until a foot slips or bounces."""
    friction = _scale(["ground.friction"], 0.3, np.log([0.15, 0.25, 0.4, 0.65, 1.6]))
    bounce = Knob(
        sizes={"ground.restitution": 1.0},
        usual=0.3,
        probe=0.03,
        bounds=(-robot["ground.restitution"], 0.9 - min(robot["ground.restitution"], 0.89)),
        ladder=(0.25, 0.4, 0.6),
    )
    knobs = {"Ground friction": replace(friction, probe=0.08), "Ground restitution": bounce}
    return {
        name: PriorGroup((knob,), main=True)
        for name, knob in knobs.items()
        if robot.pinned.isdisjoint(knob.sizes)
    }


def _without(parts: Sequence[PriorGroup], fixed: Collection[str]) -> list[PriorGroup]:
    kept = []
    for part in parts:
        knobs = [
            replace(knob, sizes={n: size for n, size in knob.sizes.items() if n not in fixed})
            for knob in part.knobs
        ]
        kept.append(replace(part, knobs=tuple(k for k in knobs if k.sizes or k.reread)))
    return [part for part in kept if part.knobs]


def _scale(names: Sequence[str], usual: float, ladder: Sequence[float] | Floats = ()) -> Knob:
    return Knob(
        sizes=dict.fromkeys(names, 1.0),
        how="scale",
        usual=usual,
        probe=usual,
        bounds=(min([-3, *ladder]) - 1, 3),
        ladder=tuple(ladder),
    )


def _add(sizes: Mapping[str, float], usual: float, low: float, high: float) -> Knob:
    return Knob(sizes=sizes, usual=usual, probe=usual, bounds=(low, high))


def _servos(robot: Robot, fixed: Collection[str]) -> Iterator[PriorGroup]:
    def each(quantity: str) -> list[str]:
        return [f"servo.{joint}.{quantity}" for joint in robot.joints]

    delays = robot.servo_values("delay")
    delay = _add(dict.fromkeys(each("delay"), 1.0), 0.02, -delays.min(), 0.25 - delays.max())
    knobs = [replace(delay, probe=0.001, ladder=(0.005, 0.012, 0.022, 0.035, 0.05, 0.075, 0.11))]
    gain = {"pd": "kp", "dc_motor": "kt", "torque": "strength"}[robot.law]
    gain = "strength" if any(name in fixed for name in each(gain)) else gain
    ladder = np.log([0.004, 0.015, 0.05, 0.15, 0.35, 0.65, 1.6, 3])
    knobs.append(_scale(each(gain), 0.05, ladder))
    torques, inertias, _ = joint_sizes(robot.model.compiled, robot.joints)
    least = {"armature": 0.1 * inertias, "damping": 0.02 * torques, "friction": 0.02 * torques}
    for quantity, small in least.items():
        values = robot.servo_values(quantity)
        sizes = np.maximum(values, small)
        low = -float((values / sizes).max())
        knob = _add(dict(zip(each(quantity), sizes.tolist(), strict=True)), 0.3, low, 30)
        knobs.append(replace(knob, probe=0.15))
    # Terms that the robot's files leave at 0 stay there; a stand shows them far better.
    for usual, quantities in (
        (0.1, ["resistance"]),
        (0.2, ["kd"]),
        (0.2, ["friction_motor", "friction_load"]),
        (0.3, ["stribeck", "stribeck_motor", "stribeck_load"]),
    ):
        names = [n for q in quantities for n in each(q) if n in robot.parameters and robot[n]]
        knobs.append(_scale(names, usual))
    yield from (PriorGroup((knob,), main=True) for knob in knobs)
    for strength, offset in zip(each(gain), each("offset"), strict=True):
        yield PriorGroup((_scale([strength], 0.03),))
        yield PriorGroup((_add({offset: 1.0}, 0.005, -0.4, 0.4),), optional=True)


def _requested(robot: Robot, also: Collection[str], taken: set[str]) -> list[PriorGroup]:
    """Centres only of bodies whose mass is fitted, and full inertias of those whose factor is."""
    needs = {"com": ".mass", "inertia": ".inertia"}
    parts = []
    for word in also:
        for name, each in robot.parameters.items():
            asked = any(fnmatchcase(name, pattern) for pattern in ON_REQUEST[word].patterns)
            shows = word not in needs or name.rpartition(".")[0] + needs[word] in taken
            if asked and shows and name not in taken:
                usual = each.spread * float(np.hypot(each.value, each.scale)) / 2
                low, high = np.clip(
                    [each.low - each.value, each.high - each.value], -20 * usual, 20 * usual
                ).tolist()
                knob = replace(_add({name: 1.0}, usual, low, high), probe=usual / 3)
                parts.append(PriorGroup((knob,), optional=True))
    return parts


def _imu() -> Iterator[PriorGroup]:
    yield PriorGroup(tuple(_add({f"imu.tilt_{a}": 1.0}, 0.01, -0.5, 0.5) for a in "xyz"), main=True)
    late = _add({"imu.delay": 1.0}, 0.005, 0, 0.1)
    yield PriorGroup((replace(late, probe=0.002),), main=True, optional=True)


def _hook(robot: Robot) -> PriorGroup:
    size = joint_sizes(robot.model.compiled, robot.joints)[2]

    def moved(axis: Floats, setting: float) -> Callable[[ReplayData], ReplayData]:
        return lambda t: t if t.hook is None else replace(t, hook=t.hook + setting * size * axis)

    knobs = (
        Knob(sizes={}, usual=0.2, probe=0.02, bounds=(-5, 5), reread=partial(moved, axis))
        for axis in np.eye(3)
    )
    return PriorGroup(tuple(knobs), main=True)


def _bodies(robot: Robot) -> Iterator[PriorGroup]:
    model, masses, total = robot.model.compiled, body_masses(robot), total_mass(robot)
    groups = sorted(_mirrored(robot), key=lambda group: -sum(masses[body] for body in group))
    for rank, group in enumerate(groups[:_MOST_WEIGHED]):
        first = model.body(next(iter(group)))
        share, is_root = masses[first.id] / total, first.id == robot.root_body
        if share * len(group) < _WEIGHED and not is_root:
            continue
        bodies = {body: f"body.{model.body(body).name}" for body in group}
        weights = {f"{name}.mass": masses[body] for body, name in bodies.items()}
        knobs = [_add(weights, _CAD_MASS, -0.9, 2 * total / masses[first.id])]
        if is_root:
            knobs = [replace(knobs[0], ladder=(-0.3, 0.2, 0.45, 0.8, 1.5))]
        if is_root or (share >= _PLACED and rank < _MOST_PLACED):
            gyration = float(np.sqrt(first.inertia.mean() / first.mass[0]))
            for axis in range(3):
                sizes = {
                    f"{bodies[body]}.com_{name}": float(size)
                    for body, turn in group.items()
                    for name, size in zip("xyz", turn[:, axis].round(3), strict=True)
                    if size
                }
                knobs.append(_add(sizes, _CAD_CENTRE * gyration, -3 * gyration, 3 * gyration))
        if main := is_root or share >= _MAIN:
            knobs.append(_scale([f"{name}.inertia" for name in bodies.values()], 0.15))
        yield PriorGroup(tuple(knobs), main=main)
        if len(group) == 2:
            sides = {
                name: sign * weights[name] for name, sign in zip(weights, (1, -1), strict=True)
            }
            yield PriorGroup((replace(_add(sides, 0.02, -0.6, 0.6), probe=0.05),), optional=True)


def _mirrored(robot: Robot) -> list[dict[int, Floats]]:
    """Bodies alone, or with their mirror image. Each has the matrix from the first one's frame."""
    model = robot.model.compiled
    data = mujoco.MjData(model)
    data.qpos = robot.rest_pose()
    mujoco.mj_kinematics(model, data)
    ids = [b for b in body_masses(robot) if f"body.{model.body(b).name}.mass" in robot.parameters]
    base = data.body(robot.root_body)
    centres, masses = data.xipos[ids] - base.xpos, model.body_mass[ids]
    alike = np.isclose(masses[:, None], masses, rtol=0.02, atol=0)
    slack = 0.1 * joint_sizes(model, robot.joints)[2]
    best: list[dict[int, Floats]] = [{body: np.eye(3)} for body in ids]
    # Sideways is mostly y. A quadruped may be alike front and back too, so y has the first try.
    for normal in base.xmat.reshape(3, 3).T[[1, 0, 2]] if ids else ():
        mirror = np.eye(3) - 2 * np.outer(normal, normal)
        gaps = np.linalg.norm((centres @ mirror)[:, None] - centres, axis=2)
        image = np.where(alike, gaps, np.inf).argmin(axis=1)
        groups = []
        for at, other in enumerate(image):
            paired = other != at and image[other] == at and gaps[at, other] < slack
            frames = data.xmat[[ids[at], ids[other]]].reshape(2, 3, 3)
            if not paired:
                groups.append({ids[at]: np.eye(3)})
            elif at < other:
                groups.append({ids[at]: np.eye(3), ids[other]: frames[1].T @ mirror @ frames[0]})
        best = min(best, groups, key=len)
    return best
