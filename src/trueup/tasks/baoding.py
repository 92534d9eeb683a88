"""Baoding: turning two balls about each other in the palm."""

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.errors import TrueupError
from trueup.policy.contract import Contract
from trueup.robot.robot import Robot
from trueup.sim.objects import GraspRegion
from trueup.sim.rollout import Episodes
from trueup.tasks.exam import Exam
from trueup.tasks.task import Task, World
from trueup.tasks.walking import roughness

_BRISK = 2 * np.pi * 0.8
"""rad/s. Turning faster earns little more."""
_DROP_COST = 100.0
_STACKED = 0.5
"""Diameters. Closer than this, seen from above, one ball is on the other and has no bearing."""


class Baoding(Task):
    """Anticlockwise, seen from above."""

    seconds = 10.0

    def __init__(self, world: World) -> None:
        super().__init__(world)
        require_balls(world.robot)
        self._hold, self._bearing = GraspRegion(world.robot), np.full(world.count, np.nan)

    def start(self, robots: Ints) -> tuple[Floats, Floats | None]:
        self._bearing[robots] = np.nan
        return super().start(robots)

    def rewards(self) -> dict[str, Floats]:
        world, now = self.world, bearing(self.world.object_position)
        speed = np.nan_to_num(_wrapped(now - self._bearing)) / (world.period * _BRISK)
        self._bearing = now
        away = self._hold.offsets(world.object_position)
        apart = np.linalg.norm(away[:, 0] - away[:, 1], axis=1)
        return {
            "turning": 5 * np.clip(speed, -3, 1.5),
            "together": 1 - np.clip(apart - 1.1, 0, 1),
            "smoothness": -2 * roughness(world),
            "drop": -_DROP_COST * self.failed(),
        }

    def failed(self) -> Bools:
        return ~in_play(self._hold, self.world.object_position)


class Spin(Exam):
    """Baoding, marked by the turns made at up to a brisk speed."""

    def __init__(self, contract: Contract) -> None:
        require_balls(contract.robot)
        self._robot = contract.robot
        super().__init__(contract.rate, np.zeros((3, 2)), GraspRegion(contract.robot).diameter)

    def task_error(self, episodes: Episodes) -> Floats:
        brisk = _BRISK / (2 * np.pi) * len(episodes.q) * episodes.period
        return 1 - np.clip(episode_turns(self._robot, episodes)[0] / brisk, -1, 1)


def turns_balls(robot: Robot) -> bool:
    return robot.config.task.name == "baoding"


def require_balls(robot: Robot) -> None:
    if len(robot.config.objects) != 2:
        raise TrueupError(
            f"Baoding needs two balls, and {robot.name}'s robot.toml lists "
            f"{len(robot.config.objects)} under `objects`."
        )


def bearing(positions: Floats) -> Floats:
    """Of the first ball from the second, about the vertical, rad. Takes (..., 2, 3)."""
    between = positions[..., 0, :] - positions[..., 1, :]
    return np.asarray(np.arctan2(between[..., 1], between[..., 0]))


def turns(robot: Robot, positions: Floats) -> tuple[Floats, Bools]:
    """Signed turns since the start, and whether play goes on, (ticks, ...). A drop stops both.

    Takes the balls' positions, (ticks, ..., 2, 3). Rocking to and fro adds nothing.
    """
    playing = np.logical_and.accumulate(in_play(GraspRegion(robot), positions), axis=0)
    angles = bearing(positions)
    steps = _wrapped(np.diff(angles, axis=0, prepend=angles[:1]))
    return np.cumsum(np.where(playing, steps, 0.0), axis=0) / (2 * np.pi), playing


def episode_turns(robot: Robot, episodes: Episodes) -> tuple[Floats, Floats]:
    """Each episode's turns before a drop, and the seconds until then, (count,)."""
    turned, playing = turns(
        robot, np.where(episodes.standing[..., None, None], episodes.objects, np.nan)
    )
    return turned[-1], playing.sum(axis=0) * episodes.period


def in_play(hold: GraspRegion, positions: Floats) -> Bools:
    across = np.linalg.norm(positions[..., 0, :2] - positions[..., 1, :2], axis=-1)
    return np.asarray(hold.has(positions) & (across > _STACKED * hold.diameter))


def _wrapped(angle: Floats) -> Floats:
    return (angle + np.pi) % (2 * np.pi) - np.pi
