"""The Exam: what a policy is asked in a batch of episodes, and how each is marked."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.sim.rollout import Episodes

COMMAND_SECONDS = 4.0


@dataclass(frozen=True, eq=False)
class Exam(ABC):
    rate: float
    """Hz."""
    ranges: Floats
    """Low and high of vx, vy and wz, (3, 2)."""
    height: float
    """The base's when standing, or else the size of what the robot handles, m."""

    def commands(
        self, seconds: float, count: int, rng: np.random.Generator, hold: float = COMMAND_SECONDS
    ) -> Floats:
        """Drawn evenly from the ranges, and again every `hold` seconds, (ticks, count, 3)."""
        spell = (np.arange(max(round(seconds * self.rate), 1)) / (hold * self.rate)).astype(int)
        return rng.uniform(self.ranges[:, 0], self.ranges[:, 1], (spell[-1] + 1, count, 3))[spell]

    @abstractmethod
    def task_error(self, episodes: Episodes) -> Floats:
        """How much of its task each episode leaves undone, (count,): 0 is none, 1 is all.

        Time after a fall or a drop counts as doing nothing.
        """

    def failures(self, episodes: Episodes, usual: float) -> Bools:
        """Which episodes fall, or are halfway from the `usual` disobedience to doing nothing."""
        return ~episodes.standing[-1] | (
            self.task_error(episodes) > usual + max((1 - usual) / 2, 0.35)
        )
