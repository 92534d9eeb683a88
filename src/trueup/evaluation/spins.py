"""Baoding's metrics. Simulated episodes and hardware logs go through the same definitions."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.selection import object_columns
from trueup.errors import TrueupError
from trueup.evaluation.gait import Figures, Metric
from trueup.logs.log import Log
from trueup.policy.contract import Contract
from trueup.robot.robot import Robot
from trueup.signals.statistics import median, proportion
from trueup.sim.hand_log import LONGEST_HOLE, logged_objects
from trueup.sim.objects import GraspRegion
from trueup.sim.rollout import Episodes, Scenario
from trueup.sim.shared_rollout import run_episodes
from trueup.tasks.baoding import episode_turns, in_play, require_balls, turns

SECONDS = 60.0
_TRACKED = "the balls' positions"
METRICS = {
    "rotations": Metric("", "Median of the full turns before a drop, or before the end", _TRACKED),
    "rotations_per_10s": Metric("", "Median of those turns in 10 s of play", _TRACKED),
    "drop_rate": Metric("", "Share of episodes that end in a drop", _TRACKED),
    "seconds_held": Metric("s", "Median time until a drop, or until the end", _TRACKED),
}


def spin(
    contract: Contract,
    count: int,
    seed: int,
    *,
    seconds: float = SECONDS,
    values: dict[str, Floats] | None = None,
    finer: bool = False,
) -> tuple[Figures, Episodes]:
    require_balls(contract.robot)
    commands = np.zeros((round(seconds * contract.rate), count, 3))
    script = Scenario(commands=commands, values=values or {})
    episodes = run_episodes(contract, script, seed, finer=finer, until_fall=True)
    turned, held = episode_turns(contract.robot, episodes)
    return _figures(turned, held, held < (len(commands) - 0.5) / contract.rate), episodes


def logged_spins(robot: Robot, logs: list[Log]) -> Figures:
    require_balls(robot)
    outcomes = [_logged_spin(robot, log) for log in logs]
    return _figures(*map(np.array, zip(*outcomes, strict=True)))


def _logged_spin(robot: Robot, log: Log) -> tuple[float, float, bool]:
    """Turns, seconds and whether it ends in a drop, from when the balls are first in play."""
    column = object_columns(robot)[0]
    t = log.channels[column].t if column in log.channels else log.clock
    if (positions := logged_objects(robot, log, t)) is None:
        raise TrueupError(
            f"{log.label}: turns are counted from {_TRACKED}, {column} and on, which it lacks."
        )
    played = in_play(GraspRegion(robot), positions)
    rows = slice(played.argmax(), None)
    t, positions, played = t[rows], positions[rows], played[rows]
    turned, playing = turns(robot, positions)
    last, seen = max(playing.sum() - 1, 0), np.asarray(np.isfinite(positions).all(axis=(1, 2)))
    found_again = last + 1 + np.flatnonzero(seen[last + 1 :])[:1]
    if played[found_again].any():
        raise TrueupError(
            f"{log.label}: the balls are out of sight from {t[last]:.2f} to "
            f"{t[found_again[0]]:.2f} s, so their turns cannot be counted. Holes of up to "
            f"{LONGEST_HOLE:g} s are bridged; cut the log at this one."
        )
    return float(turned[-1]), float(t[last] - t[0]), not playing[-1]


def _figures(turned: Floats, held: Floats, dropped: Bools) -> Figures:
    return {
        "rotations": median(turned),
        "rotations_per_10s": median(10 * turned / np.maximum(held, 1.0)),
        "drop_rate": proportion(dropped),
        "seconds_held": median(held),
    }
