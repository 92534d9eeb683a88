"""Gait metrics. Simulated episodes and hardware logs go through the same definitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.policy.contract import Contract
from trueup.signals.rotations import rotate
from trueup.signals.sampling import runs
from trueup.signals.statistics import Statistic, proportion, ratio
from trueup.sim.rollout import FALL_TILT, Episodes
from trueup.tasks.exam import COMMAND_SECONDS


@dataclass(frozen=True)
class Metric:
    unit: str
    meaning: str
    needs: str
    """The log columns that give it."""


METRICS = {
    "speed": Metric("m/s", "Mean planar speed", "vel_x to vel_z"),
    "speed_error": Metric(
        "m/s",
        "Mean distance between the commanded and the actual planar velocity",
        "vel_x to vel_z, and cmd_vx to cmd_wz",
    ),
    "turn_error": Metric(
        "rad",
        "Error of heading for each quarter turn that is commanded",
        "imu_qw to imu_qz, and cmd_vx to cmd_wz with a steady turn",
    ),
    "fall_rate": Metric("", "Share of episodes that fall", "imu_qw to imu_qz"),
    "standing_duration": Metric(
        "s",
        "How long it stands with no command, until it falls or the test ends",
        "imu_qw to imu_qz, and cmd_vx to cmd_wz at 0 for 2 s",
    ),
    "push_recovery": Metric(
        "m/s",
        "The push, as a change of velocity, that it survives half the time",
        "simulation: a log does not record pushes",
    ),
    "fall_recovery": Metric(
        "", "Share of falls that it gets up from", "a fall, and imu_qw to imu_qz for 3 s after it"
    ),
    "action_rate": Metric(
        "rad/s",
        "Mean change of a joint's target, before any filter; lower is smoother",
        "a0 and on",
    ),
    "power": Metric(
        "W",
        "Mean mechanical power, summed over the joints without regard to sign",
        "tau0 and on, and dq0 and on",
    ),
    "cost_of_transport": Metric(
        "", "That power, over weight times speed", "tau0 and on, dq0 and on, and vel_x to vel_z"
    ),
}
Figures = dict[str, Statistic | None]

RISING_SECONDS = 3.0
_STAYS_UP_SECONDS = 1.0
_LEAST_STAND_SECONDS = 2.0
_LEAST_TURN = 0.5
"""rad."""
_ENOUGH_EPISODES = 8
_PAUSE_SECONDS = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class Track:
    """One episode or log. Arrays have a row a tick; None where a log lacks the channel."""

    seconds: Floats
    """How long each tick lasts."""
    upright: np.ndarray | None
    quaternion: Floats | None
    command: Floats | None
    velocity_body: Floats | None
    scaled_action: Floats | None
    """rad."""
    power: Floats | None
    resumes: tuple[int, ...] = ()
    """The ticks that follow a pause in a log. Nothing is known of the time in between."""

    @property
    def fall(self) -> int:
        """The tick of the first fall, or the number of ticks."""
        if self.upright is None or self.upright.all():
            return len(self.seconds)
        return int(np.argmin(self.upright))


def simulated_tracks(contract: Contract, episodes: Episodes) -> list[Track]:
    # As in a log, a row's attitude is the one from before its command.
    quaternion = np.concatenate([episodes.quaternion[:1], episodes.quaternion[:-1]])
    return [
        Track(
            seconds=np.full(len(episodes.command), episodes.period),
            upright=episodes.upright[:, index],
            quaternion=quaternion[:, index],
            command=episodes.command[:, index],
            velocity_body=episodes.velocity_body[:, index],
            scaled_action=episodes.action[:, index] * contract.actions.scale,
            power=episodes.power[:, index],
        )
        for index in range(episodes.command.shape[1])
    ]


def logged_track(contract: Contract, ticks: Trajectory) -> Track:
    """A log has no height, so only the tilt tells of a fall."""
    signals, steps = ticks.signals, np.diff(ticks.t)
    quaternion, action = signals.get("quaternion"), signals.get("action")
    powered = "torque" in signals and "dq" in signals
    usual, paused = np.median(steps), steps > _PAUSE_SECONDS
    return Track(
        seconds=np.append(np.where(paused, usual, steps), usual),
        resumes=tuple((np.flatnonzero(paused) + 1).tolist()),
        upright=None
        if quaternion is None
        else rotate(quaternion, [0, 0, 1])[:, 2] > np.cos(FALL_TILT),
        quaternion=quaternion,
        command=signals.get("command"),
        velocity_body=signals.get("velocity_body"),
        scaled_action=None
        if action is None
        else contract.actions.clipped(action) * contract.actions.scale,
        power=np.abs(signals["torque"] * signals["dq"]).sum(axis=1) if powered else None,
    )


def log_warnings(ticks: Trajectory, track: Track) -> list[str]:
    """What makes a log say less than it seems to."""
    warnings = []
    if track.fall == 0:
        warnings.append(
            f"{ticks.log.label}: the robot is tilted by over 60° from the first row, which counts"
            " as a fall. Cut the log to where it stands, or check the order of imu_qw to imu_qz."
        )
    if track.resumes:
        warnings.append(
            f"{ticks.log.label}: pauses of over {_PAUSE_SECONDS:g} s are left out; the first is at"
            f" t = {ticks.t[track.resumes[0] - 1]:.6g} s."
        )
    return warnings


def walking_figures(tracks: Sequence[Track], mass: float) -> Figures:
    """Means leave out the time after a fall."""

    def mean(
        top: Callable[[Track], Floats | None], bottom: Callable[[Track], Floats | None]
    ) -> Statistic | None:
        sums: list[tuple[float, ...]] = []
        for track in tracks:
            tops, bottoms = top(track), bottom(track)
            if tops is not None and bottoms is not None:
                # A few long logs are cut into spells, which stand in for episodes.
                spells = (
                    np.cumsum(track.seconds) // COMMAND_SECONDS * (len(tracks) < _ENOUGH_EPISODES)
                )
                spell, seconds = spells.astype(int)[: track.fall], track.seconds[: track.fall]
                sums += zip(
                    *(np.bincount(spell, x[: track.fall] * seconds) for x in (tops, bottoms)),
                    strict=True,
                )
        return ratio(*np.reshape(sums, (-1, 2)).T)

    def in_time(values: Callable[[Track], Floats | None]) -> Statistic | None:
        return mean(values, lambda track: np.ones_like(track.seconds))

    def weight_times_speed(track: Track) -> Floats | None:
        speed = _speed(track)
        return None if speed is None else 9.81 * mass * speed

    turns = [_turns(track) for track in tracks]
    if len(tracks) >= _ENOUGH_EPISODES:
        turns = [each.sum(axis=0, keepdims=True) for each in turns]
    falls = [not track.upright.all() for track in tracks if track.upright is not None]
    return {
        "speed": in_time(_speed),
        "speed_error": in_time(_speed_error),
        "turn_error": ratio(*np.concatenate(turns).T),
        "fall_rate": proportion(falls) if falls else None,
        "action_rate": in_time(_action_rate),
        "power": in_time(lambda track: track.power),
        "cost_of_transport": mean(lambda track: track.power, weight_times_speed),
    }


def standing_duration(tracks: Sequence[Track]) -> Statistic | None:
    """The mean length of spells with no command. A short one counts only if it ends in a fall."""
    spells = []
    for track in tracks:
        if track.command is not None and track.upright is not None:
            for start, stop in runs(~track.command[: track.fall].astype(bool).max(axis=1)):
                seconds = track.seconds[start:stop].sum()
                if seconds >= _LEAST_STAND_SECONDS or stop == track.fall < len(track.seconds):
                    spells.append(seconds)
    return ratio(spells, np.ones(len(spells)))


def fall_recovery(tracks: Sequence[Track]) -> Statistic | None:
    """Of the tracks that go on for long enough after a fall, those that end upright."""
    outcomes = []
    for track in tracks:
        left = np.cumsum(track.seconds[::-1])[::-1]
        if (
            track.upright is not None
            and track.fall < len(left)
            and left[track.fall] >= RISING_SECONDS
        ):
            outcomes.append(track.upright[left <= max(_STAYS_UP_SECONDS, left[-1])].all())
    return proportion(outcomes) if outcomes else None


def _speed(track: Track) -> Floats | None:
    return None if track.velocity_body is None else np.hypot(*track.velocity_body[:, :2].T)


def _speed_error(track: Track) -> Floats | None:
    if track.velocity_body is None or track.command is None:
        return None
    return np.hypot(*(track.velocity_body - track.command)[:, :2].T)


def _action_rate(track: Track) -> Floats | None:
    if track.scaled_action is None:
        return None
    changes = np.diff(track.scaled_action, axis=0, prepend=track.scaled_action[:1])
    changes[list(track.resumes)] = 0
    return np.abs(changes).mean(axis=1) / track.seconds


def _turns(track: Track) -> Floats:
    """For each spell of turning one way: the heading's error, rad, and the quarter turns asked."""
    if track.quaternion is None or track.command is None:
        return np.zeros((0, 2))
    forward = rotate(track.quaternion, [1, 0, 0])
    heading = np.unwrap(np.arctan2(forward[:, 1], forward[:, 0]))
    spell = np.cumsum(track.seconds) // (COMMAND_SECONDS + 1e-6)
    rate = track.command[: track.fall, 2]
    changes = (
        np.flatnonzero(
            np.diff(np.sign(rate)).astype(bool) | np.diff(spell[: track.fall]).astype(bool)
        )
        + 1
    )
    turns = []
    resumes = [tick for tick in track.resumes if tick < len(rate)]
    for start, stop in pairwise(sorted({0, *changes, *resumes, len(rate)})):
        asked = float((rate * track.seconds[: track.fall])[start : stop - 1].sum())
        if abs(asked) >= _LEAST_TURN:
            turns.append(
                (abs(heading[stop - 1] - heading[start] - asked), abs(asked) / (np.pi / 2))
            )
    return np.reshape(turns, (-1, 2))
