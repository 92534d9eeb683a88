"""Guided replay: short windows in which the simulation is pulled towards each measurement.

A walking robot cannot be replayed open loop, since it would soon fall, and its log holds neither
its height nor its velocity. Here only what was measured is corrected, as in an observer. Height,
velocity, contacts and backlash follow from the physics, and settle within a fraction of a second.
What is left to explain are the surprises: each measurement minus its prediction.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Bools, Floats, Ints
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.windows import LEAD_SECONDS, make_windows
from trueup.parallel.broadcast import Broadcast
from trueup.parallel.pools import chunks, pool
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.robot.robot import Robot
from trueup.signals.rotations import (
    body_rates,
    compose,
    from_rotation_vector,
    inverse,
    rotate,
    to_rotation_vector,
)
from trueup.sim.hook import hang, with_hook
from trueup.sim.simulation import MAX_BATCH, Simulation

ROW_PERIOD = 0.018
"""Rows closer than this, s, are thinned."""
_OBSERVER_GAIN, _SPEED_OBSERVER_GAIN = 0.5, 0.1
"""The share of a surprise that is added to an angle, and to a speed over one row."""
_SETTLING_SECONDS = 0.3
DIVERGED = 1.0
"""The surprise of a simulation that blew up, rad."""
_CHANCE = ("encoder.*noise", "encoder.*chance", "encoder.resolution", "imu.noise")
_SLOW = (".backlash", "structure.frequency")


@dataclass(frozen=True, eq=False)
class Candidate:
    """One account of the logs."""

    values: Mapping[str, ArrayLike] = field(default_factory=dict)
    """By parameter name: one value, or one a window. They win over what a log states."""
    transforms: tuple[Callable[[ReplayData], ReplayData], ...] = ()
    """Each changes what a window is taken to hold, as by reversing a joint."""

    def __or__(self, other: "Candidate") -> "Candidate":
        return Candidate({**self.values, **other.values}, self.transforms + other.transforms)


@dataclass(frozen=True, eq=False)
class _Tracks:
    """Arrays are (steps or rows, windows, ...)."""

    earlier: Floats
    command: Floats
    powered: Floats
    start_speeds: Floats
    """(1, windows, joints + 3): the joints', and the IMU's in its own frame."""
    q: Floats
    quaternion: Floats
    gyro_body: Floats
    hook: Floats
    """(1, windows, 3); NaN for a robot that does not hang."""


class OneStepPredictor(Broadcast):
    """Surprises are (candidates, rows, windows, channels), and 0 in rows that are not `scored`.

    The channels are the joints' angles; on a free base, then the attitude about the IMU's axes,
    and then the gyro if every window has one. `later`, s, is added to every servo's delay.
    """

    def __init__(
        self, robot: Robot, windows: Sequence[ReplayData], timestep: float, later: float = 0.0
    ) -> None:
        self._later = {f"servo.{joint}.delay": later for joint in robot.joints if later}
        robot = with_hook(robot) if any(window.hook is not None for window in windows) else robot
        quiet = [n for n in robot.parameters if any(fnmatchcase(n, each) for each in _CHANCE)]
        self.robot, self.timestep = robot.with_values(dict.fromkeys(quiet, 0.0)), timestep
        self.windows = [_thinned(window) for window in windows]
        self.has_gyro = robot.floating and all(p.gyro_body is not None for p in windows)
        self.channels = len(robot.joints) + 3 * (robot.floating + self.has_gyro)
        self._tracks = self._lay_out(self.windows)
        self.times = _padded([window.t for window in self.windows])
        """Of each row, on its log's clock, (rows, windows)."""
        elapsed = self.times - self.times[0]
        self._step = np.round(elapsed / timestep).astype(np.intp)
        self._late = elapsed - self._step * timestep
        real = np.arange(len(elapsed))[:, None] < [len(window.t) for window in self.windows]
        self._step[~real] = -1
        settling = np.minimum(_SETTLING_SECONDS, elapsed[-1] / 4)
        self.scored: Bools = real & (elapsed > settling)
        self.seconds = float((np.diff(self.times, axis=0) * self.scored[1:]).sum())
        """How long the scored rows last."""

    def value(self, name: str) -> Floats:
        """A parameter's value in each window, as the robot or the log has it."""
        return np.array([window.conditions.get(name, self.robot[name]) for window in self.windows])

    def innovations(self, candidates: Sequence[Candidate]) -> Floats:
        """Measured minus predicted, rad and rad/s."""
        result = np.empty((len(candidates), *self.scored.shape, self.channels))
        groups: dict[object, list[int]] = {}
        for index, candidate in enumerate(candidates):
            # Some effects slow every simulation of their batch, so they get a batch of their own.
            slow = [
                any(n.endswith(end) and np.any(x) for n, x in candidate.values.items())
                for end in _SLOW
            ]
            groups.setdefault(tuple(slow), []).append(index)
        most = MAX_BATCH // len(self.windows)
        batches = [group[part] for group in groups.values() for part in chunks(len(group), most)]
        found = pool().each(self._run, [[candidates[at] for at in batch] for batch in batches])
        for batch, innovations in zip(batches, found, strict=True):
            result[batch] = innovations
        return result * self.scored[..., None]

    def _lay_out(self, windows: Sequence[ReplayData]) -> _Tracks:
        stacked = make_windows(windows, self.timestep, self.robot.law == "torque")
        level = [np.tile([1.0, 0, 0, 0], (len(window.t), 1)) for window in windows]
        attitudes = [
            x if p.quaternion is None else p.quaternion for p, x in zip(windows, level, strict=True)
        ]
        spins = [body_rates(p.t[:2], x[:2])[0] for p, x in zip(windows, attitudes, strict=True)]
        gyros = [np.zeros((len(p.t), 3)) if p.gyro_body is None else p.gyro_body for p in windows]
        return _Tracks(
            earlier=stacked.earlier,
            command=stacked.command,
            powered=np.ones_like(stacked.command) if stacked.powered is None else stacked.powered,
            start_speeds=np.hstack([stacked.start_dq, spins])[None],
            q=_padded([window.q for window in windows]),
            quaternion=_padded(attitudes),
            gyro_body=_padded(gyros),
            hook=np.array([[np.full(3, np.nan) if p.hook is None else p.hook for p in windows]]),
        )

    def _transformed(self, candidate: Candidate) -> _Tracks:
        windows = self.windows
        for transform in candidate.transforms:
            windows = [transform(window) for window in windows]
        return self._lay_out(windows) if candidate.transforms else self._tracks

    def _run(self, candidates: Sequence[Candidate]) -> Floats:
        count, joints = len(self.windows), len(self.robot.joints)
        distinct = {candidate.transforms: candidate for candidate in candidates}
        laid_out = {key: vars(self._transformed(candidate)) for key, candidate in distinct.items()}
        each = [laid_out[candidate.transforms] for candidate in candidates]
        tracks = _Tracks(**{key: np.concatenate([x[key] for x in each], 1) for key in each[0]})
        names = {
            name
            for x in (*(c.values for c in candidates), *(p.conditions for p in self.windows))
            for name in x
        }
        values = {}
        for name in names | self._later.keys():
            usual = self.value(name)
            given = [np.broadcast_to(c.values.get(name, usual), count) for c in candidates]
            parameter = self.robot.parameters[name]
            value = np.concatenate(given) + self._later.get(name, 0.0)
            values[name] = value.clip(parameter.low, parameter.high)
        sim = Simulation(self.robot, count * len(candidates), values, timestep=self.timestep)
        sim.converge()
        switched = any(window.powered is not None for window in self.windows)
        step_of, late = (np.tile(x, len(candidates)) for x in (self._step, self._late))
        innovations = np.zeros((len(step_of), sim.count, joints + 6))
        everyone, row = np.arange(sim.count), np.ones(sim.count, dtype=np.intp)
        with quiet_mujoco(), np.errstate(all="ignore"):
            _start(sim, tracks)
            for step in range(1, self._step.max() + 1):
                sim.advance(
                    tracks.command[step - 1], tracks.powered[step - 1] if switched else None
                )
                at = np.minimum(row, len(step_of) - 1)
                if (due := step_of[at, everyone] == step).any():
                    found = _guide(sim, tracks, at, late[at, everyone], due)
                    innovations[at[due], due] = found[due]
                    row += due
        innovations[:, sim.diverged] = DIVERGED
        shaped = innovations.reshape(len(step_of), len(candidates), count, -1).swapaxes(0, 1)
        return shaped[..., : self.channels]


def one_step_timestep(robot: Robot, period: float, coarsest: float = 0.004) -> float:
    """For rows that are `period` apart, s. Those that fall on whole steps are corrected at once."""
    native = float(robot.model.compiled.opt.timestep)
    row = period * np.ceil(ROW_PERIOD / period - 0.1)
    longest = np.clip(native, 0.002, coarsest) if native > 0.0005 else 2 * native
    return float(row / np.ceil(row / longest - 0.02))


def _start(sim: Simulation, tracks: _Tracks) -> None:
    joints, attitude = len(sim.robot.joints), None
    speeds, spin = np.split(tracks.start_speeds[0], [joints], axis=1)
    if sim.robot.floating:
        mounting = compose(inverse(sim.base.quaternion), _attitude(sim))
        attitude = compose(tracks.quaternion[0], inverse(mounting))
    spin = rotate(tracks.quaternion[0], spin)
    sim.reset(
        tracks.q[0], speeds, attitude=attitude, earlier_commands=tracks.earlier, spin_world=spin
    )
    if np.isfinite(tracks.hook).any():
        hang(sim, tracks.hook[0])


def _attitude(sim: Simulation) -> Floats:
    quaternion = sim.read().quaternion
    assert quaternion is not None
    return quaternion


def _guide(sim: Simulation, tracks: _Tracks, rows: Ints, late: Floats, due: Bools) -> Floats:
    """Compare with measurements from `late` s after this step, and pull where they are `due`."""
    at = (rows, np.arange(sim.count))
    innovation = np.zeros((sim.count, len(sim.robot.joints) + 6))
    innovation[:, :-6] = tracks.q[at] - sim.q - sim.dq * late[:, None]
    if sim.robot.floating:
        read = sim.read()
        assert read.quaternion is not None and read.gyro_body is not None
        expected = compose(read.quaternion, from_rotation_vector(read.gyro_body * late[:, None]))
        innovation[:, -6:-3] = to_rotation_vector(compose(inverse(expected), tracks.quaternion[at]))
        innovation[:, -3:] = tracks.gyro_body[at] - read.gyro_body
    innovation = (
        np.nan_to_num(innovation, nan=DIVERGED, posinf=DIVERGED, neginf=DIVERGED) * due[:, None]
    )
    angles, turn = innovation[:, :-6], rotate(tracks.quaternion[at], innovation[:, -6:-3])
    rate = _SPEED_OBSERVER_GAIN / ROW_PERIOD
    sim.nudge(_OBSERVER_GAIN * angles, rate * angles, _OBSERVER_GAIN * turn, rate * turn)
    return innovation


def _thinned(window: ReplayData) -> ReplayData:
    """Only fresh rows, well apart, and only the commands that reach them."""
    fresh = np.flatnonzero(window.fresh)
    stride = max(int(np.ceil(ROW_PERIOD / window.period - 0.1)), 1)
    marks = np.round((window.t[fresh] - window.t[fresh[0]]) / window.period) // stride
    rows = fresh[np.unique(marks, return_index=True)[1]]
    rows = rows[np.diff(window.t[rows], prepend=-np.inf) > ROW_PERIOD / 3]
    first, last = np.searchsorted(window.command_t, [window.t[0] - 2 * LEAD_SECONDS, window.t[-1]])
    sent = slice(max(first - 1, 0), last + 1)
    return replace(
        window.select(rows),
        command_t=window.command_t[sent],
        command=window.command[sent],
        powered=None if window.powered is None else window.powered[sent],
    )


def _padded(arrays: Sequence[Floats]) -> Floats:
    """(rows, windows, ...); a short window repeats its last row."""
    rows = np.arange(max(map(len, arrays)))
    return np.stack([array[np.minimum(rows, len(array) - 1)] for array in arrays], axis=1)
