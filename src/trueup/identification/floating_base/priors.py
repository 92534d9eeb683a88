"""The variables and the priors of a floating-base fit, sized to the robot."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.floating_base.deviations import Deviation
from trueup.identification.problem.stages import ON_REQUEST
from trueup.robot.mass import body_masses, total_mass
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot

_FIT_MASS, _FIT_CENTRE, _FIT_INERTIA = 0.02, 0.06, 0.2
"""The fractions of the total mass above which a body's mass, centre and inertia are fitted."""
_MAX_MASSES, _MAX_CENTRES = 12, 5
_CAD_MASS, _CAD_CENTRE = 0.05, 0.1
"""The usual errors of CAD, as fractions of the mass and of the radius of gyration."""


@dataclass(frozen=True, eq=False)
class PriorGroup:
    """Deviations that share a heavy-tailed prior, so that they tend to be large together."""

    deviations: tuple[Deviation, ...]
    main: bool = False
    """Whether it is fitted from the start, and not only at the end."""
    optional: bool = False
    """Whether it is reset to zero unless it exceeds three standard deviations."""
    dof: float = 2.0
    """The degrees of freedom of its Student's t prior."""


def prior_groups(
    robot: Robot, segments: Sequence[ReplayData], also: Collection[str] = ()
) -> list[PriorGroup]:
    """Return all groups but the ground's, without parameters that are pinned or logged."""
    fixed = robot.pinned.union(*(segment.conditions for segment in segments))
    groups = [*_servos(robot, fixed), *_bodies(robot), *_imu()]
    groups += _requested(
        robot, also, {n for group in groups for k in group.deviations for n in k.sizes}
    )
    if any(segment.hook is not None for segment in segments):
        groups.append(_hook(robot))
    return _without(groups, fixed)


def ground_groups(robot: Robot) -> dict[str, PriorGroup]:
    """Return the ground's groups by name. They have no gradient until a foot slips or bounces."""
    friction = _scale(["ground.friction"], 0.3, np.log([0.15, 0.25, 0.4, 0.65, 1.6]))
    bounce = Deviation(
        sizes={"ground.restitution": 1.0},
        prior_std=0.3,
        difference_step=0.03,
        bounds=(-robot["ground.restitution"], 0.9 - min(robot["ground.restitution"], 0.89)),
        start_grid=(0.25, 0.4, 0.6),
    )
    deviations = {
        "Ground friction": replace(friction, difference_step=0.08),
        "Ground restitution": bounce,
    }
    return {
        name: PriorGroup((d,), main=True)
        for name, d in deviations.items()
        if robot.pinned.isdisjoint(d.sizes)
    }


def _without(groups: Sequence[PriorGroup], fixed: Collection[str]) -> list[PriorGroup]:
    kept = []
    for group in groups:
        deviations = [
            replace(d, sizes={n: size for n, size in d.sizes.items() if n not in fixed})
            for d in group.deviations
        ]
        kept.append(
            replace(group, deviations=tuple(k for k in deviations if k.sizes or k.transform))
        )
    return [group for group in kept if group.deviations]


def _scale(
    names: Sequence[str], prior_std: float, start_grid: Sequence[float] | Floats = ()
) -> Deviation:
    return Deviation(
        sizes=dict.fromkeys(names, 1.0),
        mode="scale",
        prior_std=prior_std,
        difference_step=prior_std,
        bounds=(min([-3, *start_grid]) - 1, 3),
        start_grid=tuple(start_grid),
    )


def _add(sizes: Mapping[str, float], prior_std: float, low: float, high: float) -> Deviation:
    return Deviation(
        sizes=sizes, prior_std=prior_std, difference_step=prior_std, bounds=(low, high)
    )


def _servos(robot: Robot, fixed: Collection[str]) -> Iterator[PriorGroup]:
    def each(quantity: str) -> list[str]:
        return [f"servo.{joint}.{quantity}" for joint in robot.joints]

    delays = robot.servo_values("delay")
    delay = _add(dict.fromkeys(each("delay"), 1.0), 0.02, -delays.min(), 0.25 - delays.max())
    deviations = [
        replace(
            delay, difference_step=0.001, start_grid=(0.005, 0.012, 0.022, 0.035, 0.05, 0.075, 0.11)
        )
    ]
    gain = {"pd": "kp", "dc_motor": "kt", "torque": "strength"}[robot.law]
    gain = "strength" if any(name in fixed for name in each(gain)) else gain
    start_grid = np.log([0.004, 0.015, 0.05, 0.15, 0.35, 0.65, 1.6, 3])
    deviations.append(_scale(each(gain), 0.05, start_grid))
    torques, inertias, _ = joint_sizes(robot.model.compiled, robot.joints)
    least = {"armature": 0.1 * inertias, "damping": 0.02 * torques, "friction": 0.02 * torques}
    for quantity, small in least.items():
        values = robot.servo_values(quantity)
        sizes = np.maximum(values, small)
        low = -float((values / sizes).max())
        deviation = _add(dict(zip(each(quantity), sizes.tolist(), strict=True)), 0.3, low, 30)
        deviations.append(replace(deviation, difference_step=0.15))
    # Terms that the robot's files leave at 0 stay there; a stand shows them far better.
    for prior_std, quantities in (
        (0.1, ["resistance"]),
        (0.2, ["kd"]),
        (0.2, ["friction_motor", "friction_load"]),
        (0.3, ["stribeck", "stribeck_motor", "stribeck_load"]),
    ):
        names = [n for q in quantities for n in each(q) if n in robot.parameters and robot[n]]
        deviations.append(_scale(names, prior_std))
    yield from (PriorGroup((d,), main=True) for d in deviations)
    for strength, offset in zip(each(gain), each("offset"), strict=True):
        yield PriorGroup((_scale([strength], 0.03),))
        yield PriorGroup((_add({offset: 1.0}, 0.005, -0.4, 0.4),), optional=True)


def _requested(robot: Robot, also: Collection[str], taken: set[str]) -> list[PriorGroup]:
    """Return the groups of `--also`. A body's centre or shape needs its mass or inertia fitted."""
    needs = {"com": ".mass", "inertia": ".inertia"}
    groups = []
    for word in also:
        for name, each in robot.parameters.items():
            asked = any(fnmatchcase(name, pattern) for pattern in ON_REQUEST[word].patterns)
            shows = word not in needs or name.rpartition(".")[0] + needs[word] in taken
            if asked and shows and name not in taken:
                prior_std = each.spread * float(np.hypot(each.value, each.scale)) / 2
                low, high = np.clip(
                    [each.low - each.value, each.high - each.value], -20 * prior_std, 20 * prior_std
                ).tolist()
                deviation = replace(
                    _add({name: 1.0}, prior_std, low, high), difference_step=prior_std / 3
                )
                groups.append(PriorGroup((deviation,), optional=True))
    return groups


def _imu() -> Iterator[PriorGroup]:
    yield PriorGroup(tuple(_add({f"imu.tilt_{a}": 1.0}, 0.01, -0.5, 0.5) for a in "xyz"), main=True)
    late = _add({"imu.delay": 1.0}, 0.005, 0, 0.1)
    yield PriorGroup((replace(late, difference_step=0.002),), main=True, optional=True)


def _hook(robot: Robot) -> PriorGroup:
    size = joint_sizes(robot.model.compiled, robot.joints)[2]

    def moved(axis: Floats, amount: float) -> Callable[[ReplayData], ReplayData]:
        return lambda t: t if t.hook is None else replace(t, hook=t.hook + amount * size * axis)

    deviations = (
        Deviation(
            sizes={},
            prior_std=0.2,
            difference_step=0.02,
            bounds=(-5, 5),
            transform=partial(moved, axis),
        )
        for axis in np.eye(3)
    )
    return PriorGroup(tuple(deviations), main=True)


def _bodies(robot: Robot) -> Iterator[PriorGroup]:
    model, masses, total = robot.model.compiled, body_masses(robot), total_mass(robot)
    pairs = sorted(_mirrored(robot), key=lambda pair: -sum(masses[body] for body in pair))
    for rank, pair in enumerate(pairs[:_MAX_MASSES]):
        first = model.body(next(iter(pair)))
        fraction, is_root = masses[first.id] / total, first.id == robot.root_body
        if fraction * len(pair) < _FIT_MASS and not is_root:
            continue
        bodies = {body: f"body.{model.body(body).name}" for body in pair}
        weights = {f"{name}.mass": masses[body] for body, name in bodies.items()}
        deviations = [_add(weights, _CAD_MASS, -0.9, 2 * total / masses[first.id])]
        if is_root:
            deviations = [replace(deviations[0], start_grid=(-0.3, 0.2, 0.45, 0.8, 1.5))]
        if is_root or (fraction >= _FIT_CENTRE and rank < _MAX_CENTRES):
            gyration = float(np.sqrt(first.inertia.mean() / first.mass[0]))
            for axis in range(3):
                sizes = {
                    f"{bodies[body]}.com_{name}": float(size)
                    for body, rotation in pair.items()
                    for name, size in zip("xyz", rotation[:, axis].round(3), strict=True)
                    if size
                }
                deviations.append(_add(sizes, _CAD_CENTRE * gyration, -3 * gyration, 3 * gyration))
        if main := is_root or fraction >= _FIT_INERTIA:
            deviations.append(_scale([f"{name}.inertia" for name in bodies.values()], 0.15))
        yield PriorGroup(tuple(deviations), main=main)
        if len(pair) == 2:
            sides = {
                name: sign * weights[name] for name, sign in zip(weights, (1, -1), strict=True)
            }
            yield PriorGroup(
                (replace(_add(sides, 0.02, -0.6, 0.6), difference_step=0.05),), optional=True
            )


def _mirrored(robot: Robot) -> list[dict[int, Floats]]:
    """Pair bodies with their mirror images. Each gets the matrix from the first one's frame."""
    model = robot.model.compiled
    data = mujoco.MjData(model)
    data.qpos = robot.rest_pose()
    mujoco.mj_kinematics(model, data)
    ids = [b for b in body_masses(robot) if f"body.{model.body(b).name}.mass" in robot.parameters]
    base = data.body(robot.root_body)
    centres, masses = data.xipos[ids] - base.xpos, model.body_mass[ids]
    alike = np.isclose(masses[:, None], masses, rtol=0.02, atol=0)
    tolerance = 0.1 * joint_sizes(model, robot.joints)[2]
    best: list[dict[int, Floats]] = [{body: np.eye(3)} for body in ids]
    # Sideways is mostly y. A quadruped may be alike front and back too, so y has the first try.
    for normal in base.xmat.reshape(3, 3).T[[1, 0, 2]] if ids else ():
        mirror = np.eye(3) - 2 * np.outer(normal, normal)
        gaps = np.linalg.norm((centres @ mirror)[:, None] - centres, axis=2)
        image = np.where(alike, gaps, np.inf).argmin(axis=1)
        pairs = []
        for at, other in enumerate(image):
            paired = other != at and image[other] == at and gaps[at, other] < tolerance
            frames = data.xmat[[ids[at], ids[other]]].reshape(2, 3, 3)
            if not paired:
                pairs.append({ids[at]: np.eye(3)})
            elif at < other:
                pairs.append({ids[at]: np.eye(3), ids[other]: frames[1].T @ mirror @ frames[0]})
        best = min(best, pairs, key=len)
    return best
