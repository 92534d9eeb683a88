"""Reads logged torques, and filters them and the motion into samples for regression."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.dataset.replay_data import ReplayData, joint_signal
from trueup.dataset.splits import cut_windows, pick_windows, travel
from trueup.errors import TrueupError
from trueup.identification.inverse_dynamics.regressor import Regressor
from trueup.logs.log import Log
from trueup.robot.robot import Robot
from trueup.signals.sampling import interpolate, runs

_CUTOFF = 10.0
"""In [Hz]. Above it a torque is mostly noise and flex, which no rigid model explains."""
_MAX_NARROWING = 5
"""The largest factor by which a fit lowers that cutoff."""
_FINE_RATE = 250.0
_WINDOW_SECONDS = 8.0
_MAX_ROWS = 12_000
_MAX_GAP_ROWS = 10
_MOVING = 0.7
_CREEP = 0.01
"""A joint counts as still below this fraction of its top speed."""


@dataclass(frozen=True, eq=False)
class LoggedTorques:
    """One log's torques, or its currents."""

    t: Floats
    values: Floats
    """In [N m], or in [A] if `amperes`, of shape (rows, joints)."""
    amperes: bool
    speeds: Floats | None
    """The logged `dq` at the same times, from which a drive may have computed the torques."""

    def at(self, robot: Robot, t: Floats) -> Floats:
        """Interpolate the torques in [N m], to shape (len(t), joints)."""
        values = interpolate(self.t, self.values, t)
        if self.amperes:
            return values * robot.servo_values("kt") * robot.servo_values("strength")
        return values


TorquesByLog = Mapping[str, LoggedTorques]
"""The torques of some logs, by the label of each log."""


def logged_torques(robot: Robot, log: Log) -> LoggedTorques | None:
    """Read `tau`, or else a DC motor's `current`. A current that has no sign is not used."""
    amperes = robot.law == "dc_motor" and not log.has_quantity("tau")
    if not (columns := log.joint_columns("current" if amperes else "tau", robot.joints)):
        return None
    t, values = joint_signal(log, columns, held=False)
    if amperes and not np.any((values.min(axis=0) < 0) & (values.max(axis=0) > 0)):
        return None
    speeds = None
    with suppress(TrueupError):
        if columns := log.joint_columns("dq", robot.joints):
            speeds = interpolate(*joint_signal(log, columns, held=False), t)
    return LoggedTorques(t, values, amperes, speeds)


def usable_torques(robot: Robot, logs: Sequence[Log]) -> tuple[TorquesByLog, list[str]]:
    """Read the logs' torques, with a warning for broken ones, as angles can be fitted alone."""
    logged, warnings = {}, []
    for log in () if robot.floating or robot.config.bench else logs:
        try:
            if torques := logged_torques(robot, log):
                logged[log.label] = torques
        except TrueupError as error:
            warnings.append(f"Torques were not used. {error}")
    return logged, warnings


@dataclass(frozen=True, eq=False)
class TorqueSamples:
    """A segment with one low-pass filter on both sides of `torque = columns @ parameters`."""

    segment: ReplayData
    t: Floats
    """In [s], of shape (n,)."""
    columns: Floats
    """The regressor, of shape (n, joints, parameters)."""
    moving: Bools
    """Where friction is known, of shape (n, joints). At rest it takes any value up to a limit."""
    fine_t: Floats
    fine_torque: Floats

    def torque(self, lag: float) -> Floats:
        """Return the torques logged `lag` seconds before each sample, in [N m], (n, joints)."""
        return interpolate(self.fine_t, self.fine_torque, self.t - lag)


def make_samples(
    regressor: Regressor,
    segments: Sequence[ReplayData],
    logged: TorquesByLog,
    *,
    narrow: bool = False,
) -> list[TorqueSamples]:
    """Make samples of the segments that have torques, spread evenly over long ones.

    A fit needs `narrow` samples, cut off at twice the frequency of the motion. Above that the
    accelerations are noise that no torque caused, and least squares would shrink every inertia.
    """
    whole = [
        part
        for segment in segments
        if segment.label in logged
        for part in _unbroken(segment, logged)
    ]
    if not (windows := cut_windows(whole, _WINDOW_SECONDS)):
        return []
    rows = np.mean([each.duration * min(1 / each.period, _FINE_RATE) for each in windows])
    chosen = pick_windows(windows, int(_MAX_ROWS / rows), np.random.default_rng(0))
    found = [_samples(regressor, each, logged[each.label], narrow) for each in chosen]
    return [each for each in found if each is not None]


def blocks_of(samples: Sequence[TorqueSamples], count: int) -> Ints:
    """Divide the concatenated samples into `count` equal blocks, and return each one's block."""
    rows = sum(len(each.t) for each in samples)
    return np.arange(rows) * count // rows


def _unbroken(segment: ReplayData, logged: TorquesByLog) -> list[ReplayData]:
    """Split a segment into parts without gaps, in which torque is on and is logged."""
    t = logged[segment.label].t
    usable = (segment.t >= t[0]) & (segment.t <= t[-1])
    usable[1:] &= np.diff(segment.t) < _MAX_GAP_ROWS * segment.period
    if segment.powered is not None:
        usable &= interpolate(segment.command_t, segment.powered, segment.t).min(axis=1) > 0.999
    return [
        segment.rows(start, stop) for start, stop in runs(usable) if stop - start > _MAX_GAP_ROWS
    ]


def _samples(
    regressor: Regressor, segment: ReplayData, torques: LoggedTorques, narrow: bool
) -> TorqueSamples | None:
    period = segment.period
    band = min(_CUTOFF, 1 / (8 * period))
    edge = 0.75 / band
    if segment.duration < 8 * edge:
        return None
    t = np.arange(segment.t[0], segment.t[-1], period)
    # A first, wider filter keeps noise from being squared in the speeds' products.
    wide = min(4 * band * period, 0.25)
    q = _smooth(interpolate(segment.t[segment.fresh], segment.q[segment.fresh], t), wide, "odd")
    torque = _smooth(torques.at(regressor.robot, t), wide, "odd")
    dq, ddq = np.gradient(q, period, axis=0), np.zeros_like(q)
    ddq[1:-1] = np.diff(q, 2, axis=0) / period**2
    stride = max(int(1 / (_FINE_RATE * period)), 1)
    fine = slice(round(edge / period), -round(edge / period), stride)
    t, q, dq, ddq, torque = (x[fine] for x in (t, q, dq, ddq, torque))
    cycles = band * period * stride
    kept = np.flatnonzero((t > t[0] + edge) & (t < t[-1] - edge))[:: max(int(0.4 / cycles), 1)]
    if narrow:
        cycles = np.clip(2 * _fastest_motion(dq), cycles / _MAX_NARROWING, cycles)
    creep = np.where(travel(segment) > 0, _CREEP * np.quantile(np.abs(dq), 0.99, axis=0), np.inf)
    creep = np.maximum(creep, 1e-9)
    columns = _smooth(regressor.columns(q, dq, ddq, creep), cycles)[kept]
    moving = _smooth(1.0 * (np.abs(dq) > creep), cycles)[kept] > _MOVING
    return TorqueSamples(segment, t[kept], columns, moving, t, _smooth(torque, cycles))


def _fastest_motion(dq: Floats) -> float:
    """Find the frequency, in cycles per row, below which 99% of the speeds' power lies."""
    power = np.square(np.abs(np.fft.rfft(dq * np.hanning(len(dq))[:, None], axis=0))).sum(axis=1)
    return int(np.searchsorted(np.cumsum(power), 0.99 * power.sum())) / len(dq)


def _smooth(signal: Floats, cycles_per_row: float, ends: str = "even") -> Floats:
    """Apply a zero-phase low-pass filter along the first axis."""
    from scipy.signal import butter, sosfiltfilt  # Slow to import, and many logs have no torques.

    sections = butter(4, 2 * cycles_per_row, output="sos")
    return sosfiltfilt(sections, signal, 0, ends, min(int(3 / cycles_per_row), len(signal) - 1))
