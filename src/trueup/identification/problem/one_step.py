"""One-step prediction, in which an observer corrects the simulation at each measurement.

A walking robot cannot be replayed open loop, since it would soon fall, and its log holds neither
its height nor its velocity. Only what was measured is corrected. Height, velocity, contacts and
backlash follow from the physics, and settle within a fraction of a second. A model is judged by its
innovations, which are the measurements minus their predictions.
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
from trueup.parallel.pools import pool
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
from trueup.sim.replay import batches_of
from trueup.sim.simulation import MAX_BATCH, Simulation
from trueup.sim.welds import with_welded_locks

ROW_PERIOD = 0.018
"""The shortest time between the rows that are used, in [s]."""
OBSERVER_GAIN = 0.5
"""The fraction of an innovation that is added to an angle."""
_SPEED_GAIN = 0.2
"""The fraction of that correction, per row, that is added to the speed."""
SETTLING_SECONDS = 0.3
EXTRA_SIGNALS = ("gyro_body", "acc_body", "torque")
_NEVER = np.iinfo(np.intp).max
DIVERGED = 1.0
"""The innovation that is reported for a simulation that diverged, in [rad]."""
_RANDOM_PARAMETERS = ("encoder.*noise", "encoder.*chance", "encoder.resolution", "imu.noise")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A hypothesis to simulate: some parameter values, and corrections to the logs."""

    values: Mapping[str, ArrayLike] = field(default_factory=dict)
    """A scalar or one value per window, by parameter name. These override what a log states."""
    transforms: tuple[Callable[[ReplayData], ReplayData], ...] = ()
    """Functions that each correct a window's data, for example by reversing a joint."""

    def __or__(self, other: "Candidate") -> "Candidate":
        return Candidate({**self.values, **other.values}, self.transforms + other.transforms)


@dataclass(frozen=True, eq=False)
class _Inputs:
    """The windows' signals, stacked into arrays of shape (steps or rows, windows, ...)."""

    earlier: Floats
    command: Floats
    powered: Floats
    start_speeds: Floats
    """The joint speeds and the IMU's angular velocity in its own frame, (1, windows, joints + 3).
    """
    q: Floats
    quaternion: Floats
    extra: Floats
    """The gyro, the accelerometer and the torques side by side, as far as they are compared."""
    hook: Floats
    """The hook's position, of shape (1, windows, 3), or NaN for a robot that does not hang."""


class OneStepPredictor(Broadcast):
    """Predicts each sample of some windows from the state corrected at the previous sample.

    The channels are the joint angles. A floating base adds the attitude about the IMU's axes, and
    then the gyro, the accelerometer and the torques if every window has them. Only the rows marked
    in `scored` are compared.

    Args:
        robot: The model to simulate.
        windows: Short segments of logs.
        timestep: The physics step, in [s].
        extra_delay: A time that is added to every servo's delay, in [s].
        schedule: Maps the times of the rows (rows, windows) to the observer's gain at each. Where
            that is 0, the simulation runs on open loop.
        thin: Whether the windows have yet to be `thinned`.
    """

    def __init__(
        self,
        robot: Robot,
        windows: Sequence[ReplayData],
        timestep: float,
        extra_delay: float = 0.0,
        schedule: Callable[[Floats], Floats] | None = None,
        *,
        thin: bool = True,
    ) -> None:
        self._extra_delay = {
            f"servo.{joint}.delay": extra_delay for joint in robot.joints if extra_delay
        }
        robot = with_hook(robot) if any(window.hook is not None for window in windows) else robot
        quiet = [
            n for n in robot.parameters if any(fnmatchcase(n, each) for each in _RANDOM_PARAMETERS)
        ]
        self.robot, self.timestep = robot.with_values(dict.fromkeys(quiet, 0.0)), timestep
        self._simulated = with_welded_locks(self.robot)
        self.windows = [thinned(window) if thin else window for window in windows]
        self.has_gyro = robot.floating and all(p.gyro_body is not None for p in windows)
        self.signals = ["q", *["quaternion"] * robot.floating] + [
            key
            for key in EXTRA_SIGNALS
            if robot.floating and all(getattr(window, key) is not None for window in windows)
        ]
        """The fields of `ReplayData` that are compared, in the order of the channels."""
        widths = [len(robot.joints) if key in ("q", "torque") else 3 for key in self.signals]
        self.kinds = np.repeat(np.arange(len(widths)), widths)
        """The index into `signals` of each channel."""
        self.channels = len(self.kinds)
        self._inputs = self._stack(self.windows)
        self.times = _padded([window.t for window in self.windows])
        """The time of each row on its log's clock, in [s], of shape (rows, windows)."""
        self.gains = schedule(self.times) if schedule else np.full(self.times.shape, OBSERVER_GAIN)
        elapsed = self.times - self.times[0]
        self._step = np.round(elapsed / timestep).astype(np.intp)
        self._elapsed = elapsed
        real = np.arange(len(elapsed))[:, None] < [len(window.t) for window in self.windows]
        self._step[~real] = _NEVER
        settling = np.minimum(SETTLING_SECONDS, elapsed[-1] / 4)
        self.scored: Bools = real & (elapsed > settling)
        self.seconds = float((np.diff(self.times, axis=0) * self.scored[1:]).sum())
        """The total duration of the scored rows, in [s]."""

    def value(self, name: str) -> Floats:
        """Return a parameter's value in each window, as the log or else the robot states it."""
        return np.array([window.conditions.get(name, self.robot[name]) for window in self.windows])

    def innovations(self, candidates: Sequence[Candidate]) -> Floats:
        """Simulate every candidate on every window.

        Returns:
            The measurements minus their predictions in SI units, of shape (candidates,
            rows, windows, channels). Rows that are not scored hold zeros.
        """
        result = np.empty((len(candidates), *self.scored.shape, self.channels))
        batches = batches_of([each.values for each in candidates], MAX_BATCH // len(self.windows))
        found = pool().each(self._run, [[candidates[at] for at in batch] for batch in batches])
        for batch, innovations in zip(batches, found, strict=True):
            result[batch] = innovations
        return result * self.scored[..., None]

    def _stack(self, windows: Sequence[ReplayData]) -> _Inputs:
        stacked = make_windows(windows, self.timestep, self.robot.law == "torque")
        level = [np.tile([1.0, 0, 0, 0], (len(window.t), 1)) for window in windows]
        attitudes = [
            x if p.quaternion is None else p.quaternion for p, x in zip(windows, level, strict=True)
        ]
        spins = [body_rates(p.t[:2], x[:2])[0] for p, x in zip(windows, attitudes, strict=True)]
        extra = [
            np.hstack([p.q[:, :0], *(getattr(p, key) for key in self.signals[2:])]) for p in windows
        ]
        return _Inputs(
            earlier=stacked.earlier,
            command=stacked.command,
            powered=np.ones_like(stacked.command) if stacked.powered is None else stacked.powered,
            start_speeds=np.hstack([stacked.start_dq, spins])[None],
            q=_padded([window.q for window in windows]),
            quaternion=_padded(attitudes),
            extra=_padded(extra),
            hook=np.array([[np.full(3, np.nan) if p.hook is None else p.hook for p in windows]]),
        )

    def _transformed(self, candidate: Candidate) -> _Inputs:
        windows = self.windows
        for transform in candidate.transforms:
            windows = [transform(window) for window in windows]
        return self._stack(windows) if candidate.transforms else self._inputs

    def _run(self, candidates: Sequence[Candidate]) -> Floats:
        count = len(self.windows)
        distinct = {candidate.transforms: candidate for candidate in candidates}
        stacked = {key: vars(self._transformed(candidate)) for key, candidate in distinct.items()}
        each = [stacked[candidate.transforms] for candidate in candidates]
        inputs = _Inputs(**{key: np.concatenate([x[key] for x in each], 1) for key in each[0]})
        names = {
            name
            for x in (*(c.values for c in candidates), *(p.conditions for p in self.windows))
            for name in x
        }
        values = {}
        for name in names | self._extra_delay.keys():
            nominal = self.value(name)
            given = [np.broadcast_to(c.values.get(name, nominal), count) for c in candidates]
            parameter = self.robot.parameters[name]
            value = np.concatenate(given) + self._extra_delay.get(name, 0.0)
            values[name] = value.clip(parameter.low, parameter.high)
        sim = Simulation(self._simulated, count * len(candidates), values, timestep=self.timestep)
        sim.converge()
        switched = any(window.powered is not None for window in self.windows)
        step_of, elapsed, gains = (
            np.tile(x, len(candidates)) for x in (self._step, self._elapsed, self.gains)
        )
        innovations = np.zeros((len(step_of), sim.count, self.channels))
        everyone, row = np.arange(sim.count), np.ones(sim.count, dtype=np.intp)
        step_of = np.vstack([step_of, np.full(sim.count, _NEVER)])
        with quiet_mujoco(), np.errstate(all="ignore"):
            _start(sim, inputs)
            for step in range(1, self._step[self._step < _NEVER].max() + 1):
                due = step_of[row, everyone] <= step
                velocity = (
                    sim.imu_velocity_world() if "acc_body" in self.signals and due.any() else None
                )
                sim.advance(
                    inputs.command[step - 1], inputs.powered[step - 1] if switched else None
                )
                # A long timestep can span several rows.
                while due.any():
                    at = np.minimum(row, len(innovations) - 1)
                    late = (elapsed[at, everyone] - step * self.timestep) * due
                    found = self._compare(sim, inputs, at, late, velocity)
                    _correct(sim, inputs, at, found * (due * gains[at, everyone])[:, None])
                    innovations[at[due], due] = found[due]
                    row += due
                    due = step_of[row, everyone] <= step
        innovations[:, sim.diverged] = DIVERGED
        return innovations.reshape(len(elapsed), len(candidates), count, -1).swapaxes(0, 1)

    def _compare(
        self, sim: Simulation, inputs: _Inputs, rows: Ints, late: Floats, velocity: Floats | None
    ) -> Floats:
        """Compare each simulation, `late` seconds after this step, with one row of its window.

        `velocity` is the IMU's before this step, if there is an accelerometer.
        """
        at = (rows, np.arange(sim.count))
        parts = [inputs.q[at] - sim.q - sim.dq * late[:, None]]
        if sim.robot.floating:
            read = sim.read()
            assert read.quaternion is not None and read.gyro_body is not None
            turned = compose(read.quaternion, from_rotation_vector(read.gyro_body * late[:, None]))
            parts.append(to_rotation_vector(compose(inverse(turned), inputs.quaternion[at])))
            sensed = {"gyro_body": read.gyro_body, "torque": sim.torque}
            if velocity is not None:
                force = (sim.imu_velocity_world() - velocity) / sim.timestep - sim.model.opt.gravity
                sensed["acc_body"] = rotate(inverse(read.quaternion), force)
            if extra := [sensed[key] for key in self.signals[2:]]:
                parts.append(inputs.extra[at] - np.hstack(extra))
        innovation = np.hstack(parts)
        return np.where(np.isfinite(innovation), innovation, DIVERGED)


def one_step_timestep(
    robot: Robot, period: float, coarsest: float = 0.004, finest: float = 0.002
) -> float:
    """Choose a physics step in [s] such that rows `period` apart fall on whole steps."""
    native = float(robot.model.compiled.opt.timestep)
    row = period * np.ceil(ROW_PERIOD / period - 0.1)
    longest = np.clip(native, finest, coarsest) if native > 0.0005 else 2 * native
    return float(row / np.ceil(row / longest - 0.02))


def _start(sim: Simulation, inputs: _Inputs) -> None:
    joints, attitude = len(sim.robot.joints), None
    speeds, spin = np.split(inputs.start_speeds[0], [joints], axis=1)
    if sim.robot.floating:
        mounting = compose(inverse(sim.base.quaternion), _attitude(sim))
        attitude = compose(inputs.quaternion[0], inverse(mounting))
        sim.track_feet()
    spin = rotate(inputs.quaternion[0], spin)
    sim.reset(
        inputs.q[0], speeds, attitude=attitude, earlier_commands=inputs.earlier, spin_world=spin
    )
    if np.isfinite(inputs.hook).any():
        hang(sim, inputs.hook[0])


def _attitude(sim: Simulation) -> Floats:
    quaternion = sim.read().quaternion
    assert quaternion is not None
    return quaternion


def _correct(sim: Simulation, inputs: _Inputs, rows: Ints, correction: Floats) -> None:
    joints = len(sim.robot.joints)
    angles, turn, rate = correction[:, :joints], np.zeros((sim.count, 3)), _SPEED_GAIN / ROW_PERIOD
    if sim.robot.floating:
        attitude = inputs.quaternion[rows, np.arange(sim.count)]
        turn = rotate(attitude, correction[:, joints : joints + 3])
    if correction.any():
        sim.nudge(angles, rate * angles, turn, rate * turn)


def thinned(window: ReplayData) -> ReplayData:
    """Keep only fresh rows that are well apart, and only the commands that affect them."""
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
    """Stack windows to shape (rows, windows, ...). A short window repeats its last row."""
    rows = np.arange(max(map(len, arrays)))
    return np.stack([array[np.minimum(rows, len(array) - 1)] for array in arrays], axis=1)
