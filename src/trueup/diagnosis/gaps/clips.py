"""Short clips of a robot doing its task, and the same clips as the model would log them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import make_replay_data
from trueup.logs.log import Log
from trueup.robot.robot import Robot
from trueup.signals.rotations import compose, inverse, rotate, to_rotation_vector, up_in_body
from trueup.signals.sampling import hold, runs, white_noise
from trueup.sim.clearance import reset_to_poses
from trueup.sim.hand_log import Poses, logged_poses
from trueup.sim.objects import GraspRegion
from trueup.sim.rollout import FALL_TILT, decimation
from trueup.sim.simulation import Simulation

_SETTLING, GUIDED, _HORIZON = 0.2, 0.1, 0.2
"""A clip has three phases [s]: the model settles, the objects are guided, and they move freely."""
_MAX_CLIPS, _MIN_CLIPS = 96, 8
_SHORTEST_PERIOD = 0.005


@dataclass(frozen=True, eq=False)
class Clips:
    """A batch of short clips of equal length, with rows `period` [s] apart."""

    period: float
    poses: Poses
    """The logged poses. Each array has shape (rows, clips, ...)."""
    commands: Floats
    """The commands, of shape (rows, clips, joints)."""
    logs: tuple[str, ...]

    def rows_in(self, seconds: float) -> int:
        """Return how many rows span a time, and at least one."""
        return max(round(seconds / self.period), 1)

    @property
    def settled(self) -> Poses:
        """The poses after the settling phase."""
        return self.poses[self.rows_in(_SETTLING) :]


def cut_clips(robot: Robot, logs: Sequence[Log], seed: int) -> Clips | None:
    """Cut clips from where the robot is upright and has its objects, or None if too few."""
    replays = [make_replay_data(robot, log) for log in logs]
    period = max(float(np.median([data.period for data in replays])), _SHORTEST_PERIOD)
    rows = sum(max(round(x / period), 1) for x in (_SETTLING, GUIDED, _HORIZON)) + 1
    clips: list[tuple[Poses, Floats]] = []
    for log, data in zip(logs, replays, strict=True):
        for segment in data.between_gaps():
            t = np.arange(segment.t[0], segment.t[-1], period)
            # Rows that are already evenly spaced stay as they are, with all their noise.
            t = segment.t if abs(segment.period / period - 1) < 0.02 else t
            poses = logged_poses(robot, log, t)
            assert poses is not None
            commands = hold(segment.command_t, segment.command, t + 1e-6)
            for first, last in runs(_is_on_task(robot, poses)):
                for start in range(first, last - 2 * rows, rows // 2):
                    clips.append((poses[start : start + rows], commands[start : start + rows]))
    if len(clips) < _MIN_CLIPS:
        return None
    chosen = [clips[at] for at in np.random.default_rng(seed).permutation(len(clips))[:_MAX_CLIPS]]
    commands = np.stack([each for _, each in chosen], axis=1)
    poses = _stacked([each for each, _ in chosen], axis=1)
    return Clips(period, poses, commands, tuple(log.name for log in logs))


def healthy_copy(robot: Robot, clips: Clips, seed: int) -> tuple[Poses, Floats | None]:
    """Simulate the model under the clips' commands, with the clips' own noise.

    Returns:
        The settled poses, and any pads' readings, of shape (rows, clips, pads).
    """
    poses, steps = clips.poses, 2 * decimation(robot, clips.period)
    count, rng = poses.q.shape[1], np.random.default_rng(seed)
    sim = Simulation(robot.with_objects(), count, timestep=clips.period / steps, seed=seed)
    sim.converge()
    reset_to_clips(sim, poses, clips.period)
    rows, pads = [], []
    for commands in clips.commands:
        read = sim.read()
        true = Poses(sim.q, sim.followers, sim.objects.positions(), sim.base.quaternion)
        noisy = {
            key: None if logged is None else _with_noise(getattr(true, key), logged, rng)
            for key, logged in vars(poses).items()
        }
        rows.append(Poses(**noisy))  # type: ignore[arg-type]
        pads.append(read.touch)
        sim.step(commands, steps)
    settled = slice(clips.rows_in(_SETTLING), None)
    return _stacked(rows[settled], axis=0), np.array(pads[settled]) if robot.config.touch else None


def reset_to_clips(sim: Simulation, poses: Poses, period: float) -> None:
    """Reset to the first row of poses (rows, simulations, ...), moving towards the second."""
    first, second, spin = poses[0], poses[1], None
    if first.quaternion is not None and second.quaternion is not None:
        turn = to_rotation_vector(compose(inverse(first.quaternion), second.quaternion))
        spin = rotate(first.quaternion, turn) / period
    reset_to_poses(sim, first, (second.q - first.q) / period, spin)
    if first.objects is not None and second.objects is not None:
        sim.objects.put(first.objects, (second.objects - first.objects) / period)


def _with_noise(true: Floats, logged: Floats, rng: np.random.Generator) -> Floats:
    """Add the noise of `logged`, of shape (rows, clips, ...), to one true row."""
    return np.asarray(true + rng.normal(size=true.shape) * np.median(white_noise(logged)))


def _is_on_task(robot: Robot, poses: Poses) -> Bools:
    if poses.objects is not None:
        return GraspRegion(robot).has(poses.objects) & poses.seen
    assert poses.quaternion is not None
    up = up_in_body(poses.quaternion)
    return np.logical_and.accumulate(up @ up[0] > np.cos(FALL_TILT / 2)) & poses.seen


def _stacked(poses: Sequence[Poses], axis: int) -> Poses:
    arrays = {key: [getattr(each, key) for each in poses] for key in vars(poses[0])}
    return Poses(
        **{  # type: ignore[arg-type]
            key: None if any(x is None for x in own) else np.stack(own, axis=axis)
            for key, own in arrays.items()
        }
    )
