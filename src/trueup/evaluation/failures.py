"""When an episode, and when a policy, counts as failing."""

from trueup.arrays import Bools, Floats
from trueup.sim.rollout import Episodes

FAILING = 0.25
"""The fraction of failed episodes at which a policy counts as failing."""


def failed_episodes(episodes: Episodes, errors: Floats, typical: float) -> Bools:
    """Return which episodes fall, or have a task error halfway from `typical` to doing nothing.

    Args:
        episodes: A batch of rollouts.
        errors: Their task errors, of shape (count,).
        typical: The median task error on the unchanged robot.
    """
    return ~episodes.standing[-1] | (errors > typical + max((1 - typical) / 2, 0.35))
