"""The dynamics gap: whether objects, or a walker's own base, respond alike to the same motion.

The joints are forced through their measured angles, so that no error of a servo enters it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from trueup.arrays import Floats
from trueup.diagnosis.gaps.clips import GUIDED, Clips, healthy_copy, reset_to_clips
from trueup.diagnosis.gaps.result import OVER_FLOOR, Gap, GapPart, Values, rms
from trueup.optim.grid_search import grid_search
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.robot.robot import Robot
from trueup.signals.rotations import compose, inverse, to_rotation_vector
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.hand_log import Poses
from trueup.sim.rollout import decimation, standing_height
from trueup.sim.simulation import Simulation

_INERTIA_FACTOR = 1e4
"""The inertia that is added to each forced joint, over the greatest that any joint has."""
_MIN_FLOOR = {"m": 1e-4, "rad": 1e-3}
_AXES = ("roll", "pitch", "yaw")


def measure_dynamics(robot: Robot, clips: Clips, seed: int) -> Gap:
    """Measure the error of each object's position [m], or of the base's attitude [rad]."""
    poses, healthy = clips.settled, healthy_copy(robot, clips, seed)[0]
    names, unit = (_AXES, "rad") if poses.objects is None else (robot.config.objects, "m")
    figures = _final_errors(robot, poses, clips, [{}])[0]
    floors = np.maximum(_final_errors(robot, healthy, clips, [{}])[0], _MIN_FLOOR[unit])
    parts = [
        GapPart(name=name, figure=x, floor=floor, wrong=wrong, entered=wrong or None)
        for name, x, floor in zip(names, figures.tolist(), floors.tolist(), strict=True)
        for wrong in [x > OVER_FLOOR * floor]
    ]
    gap = Gap.of("dynamics", unit, parts, clips.logs)
    if not gap.open:
        return gap

    def errors(candidates: Sequence[Values]) -> Floats:
        return np.array([rms(each) for each in _final_errors(robot, poses, clips, candidates)])

    changes = _changes(robot, poses.objects is not None)
    start: Values = {}
    values = grid_search(errors, start, lambda now: [now | x for x in changes], gap.min_gain)
    explained = gap.fraction_explained(errors([values])[0])
    return replace(
        gap, looks_like=values, explained=explained, injection=FaultInjection(values=values)
    )


def _final_errors(robot: Robot, poses: Poses, clips: Clips, candidates: Sequence[Values]) -> Floats:
    """Return the median error at the end of the clips, of shape (candidates, parts)."""
    rows, count = poses.q.shape[:2]
    values = {
        name: np.repeat([each.get(name, robot[name]) for each in candidates], count)
        for name in {name for each in candidates for name in each}
    }
    poses = poses[:, np.tile(np.arange(count), len(candidates))]
    steps = decimation(robot, clips.period)
    sim = Simulation(robot.with_objects(), poses.q.shape[1], values, timestep=clips.period / steps)
    sim.converge()
    reset_to_clips(sim, poses, clips.period)
    _drive_joints(
        sim, poses, np.arange((rows - 1) * steps + 1) / steps, clips.rows_in(GUIDED) * steps
    )
    if poses.objects is not None:
        errors = np.linalg.norm(sim.objects.positions() - poses.objects[-1], axis=-1)
    else:
        assert poses.quaternion is not None
        errors = np.abs(
            to_rotation_vector(compose(inverse(poses.quaternion[-1]), sim.base.quaternion))
        )
    errors[sim.diverged] = np.inf
    return np.asarray(np.median(errors.reshape(len(candidates), count, -1), axis=1))


def _drive_joints(sim: Simulation, poses: Poses, rows: Floats, guided: int) -> None:
    """Step through fractional `rows`, keeping objects on their track for `guided` steps.

    Friction then gives the objects the spin that no tracker shows.
    """
    robot, batch, step = sim.robot, sim.batch, sim.timestep
    joints, angles = list(robot.joints), poses.q / robot.servo_values("gear")
    if poses.followers is not None:
        joints += [each.follower for each in robot.couplings]
        angles = np.dstack([angles, poses.followers])

    def spline(values: Floats) -> Floats:
        return np.asarray(CubicSpline(np.arange(len(values)), values)(rows))

    dofs = [sim.model.joint(j).dofadr[0] for j in joints]
    inertia = _INERTIA_FACTOR * robot.inertias().max()
    batch.expand("dof_armature")[:, dofs] = inertia
    qvel, applied = batch.bind("qvel"), batch.bind("qfrc_applied")
    track = None if poses.objects is None else spline(poses.objects)
    with quiet_mujoco():
        for at, speeds in enumerate(np.diff(spline(angles), axis=0) / step):
            if track is not None and at < guided:
                sim.objects.steer((track[at + 1] - sim.objects.positions()) / step)
            applied[:, dofs] = inertia * (speeds - qvel[:, dofs]) / step
            sim.coast()


def _changes(robot: Robot, of_objects: bool) -> list[Values]:
    grids: dict[tuple[str, ...], Floats]
    if of_objects:
        grids = {
            tuple(f"object.{name}.{quantity}" for name in robot.config.objects): np.array(factors)
            * robot[f"object.{robot.config.objects[0]}.{quantity}"]
            for quantity, factors in (
                ("size", (0.8, 0.85, 0.9, 0.95, 1.05, 1.1, 1.15, 1.2, 1.3)),
                ("friction", (0.1, 0.25, 0.5, 1.7, 3.0)),
            )
        }
    else:
        base = robot.model.compiled.body(robot.root_body).name
        shifts = standing_height(robot) * np.array([-0.6, -0.3, -0.15, 0.15, 0.3, 0.6])
        grids = {(n,): robot[n] + shifts for n in (f"body.{base}.com_{x}" for x in "xy")}
        grids["ground.friction",] = robot["ground.friction"] * np.array([0.05, 0.1, 0.2, 0.4, 2])
    return [
        dict.fromkeys(names, value)
        for names, grid in grids.items()
        if not robot.pinned & set(names)
        for value in grid.tolist()
    ]
