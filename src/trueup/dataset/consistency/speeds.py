"""Logged speeds against the angles that they should be the rate of, and both against the clock."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.discrepancy import Discrepancy, rescaled, unit_like, unit_line
from trueup.dataset.consistency.wiring import find_wiring
from trueup.dataset.trajectory import Trajectory, retimed
from trueup.errors import listing
from trueup.logs.log import Log
from trueup.logs.options import Value, line
from trueup.logs.phases import is_our_own
from trueup.signals.rates import RatePair, between_rows, pair_rates
from trueup.signals.rotations import body_rates, up_in_body
from trueup.signals.sampling import stale_rows

SPEED_UNITS = {"deg/s": 180 / np.pi, "rpm": 30 / np.pi, "turns a second": 1 / (2 * np.pi)}
LEAST_ROWS = 20
_SCALES = np.outer(10.0 ** np.arange(-4, 4), [1, 1.5, 2, 2.5, 4, 5]).ravel()
"""The round numbers by which training scales an observation."""
_LEAST_FACTOR = np.log(1.5)
"""Aliasing and repeated rows alone put real logs off by up to 1.3."""
_SKEW, _MOST_SKEW = 0.04, np.log(6)
"""The logarithms of the factors between which a clock is taken to run fast or slow."""
_MOST_ROWS = 20_000


def joint_ratios(t: Floats, angles: Floats, speeds: Floats) -> Floats:
    """Each joint's logged speed over the rate of its angle, with its sign.

    Args:
        t: Increasing times, s, (rows,).
        angles: In any unit, (rows, joints).
        speeds: In any unit, (rows, joints).

    Returns:
        The ratios, (joints,). One is NaN where the two signals are not alike, as at rest.
    """
    ratios = np.full(angles.shape[1], np.nan)
    for joint in range(len(ratios)) if len(t) >= LEAST_ROWS else ():
        rows = _liveliest_rows(speeds[:, joint])
        slopes = (np.diff(angles[rows, joint]) / np.diff(t[rows]))[:, None]
        pairs = {x: pair_rates(t[rows], slopes, x * speeds[rows, joint, None]) for x in (1, -1)}
        # Half a period's lag turns a steady oscillation over too, so the smaller lag wins.
        alike = [(abs(pair.lag), sign) for sign, pair in pairs.items() if pair.alike]
        if alike:
            sign = min(alike)[1]
            ratios[joint] = sign * ratio_of(pairs[sign])
    return ratios


def ratio_of(pair: RatePair) -> float:
    """The logged rate over the implied one; 1 where a low-pass filter could make the difference."""
    frequency = np.diff(pair.implied, axis=0).std() / pair.period / (pair.implied.std() + 1e-300)
    is_filtered = 1 < pair.ratio < np.exp(_MOST_SKEW) and pair.lag * frequency > 0.5
    return 1.0 if is_filtered else 1 / pair.ratio


def nearest_scale(ratio: float) -> tuple[str | None, float]:
    """The unit of speed that a ratio suggests; or else None, and the round number that it does."""
    scale = _SCALES[np.abs(np.log(_SCALES / ratio)).argmin()]
    unit = unit_like(ratio, SPEED_UNITS)
    # Nobody multiplies a speed by 10 or 50, but 0.15 is as likely as turns a second.
    if unit and (ratio > 1 or abs(np.log(unit[1] / ratio)) < abs(np.log(scale / ratio))):
        return unit
    return None, float(scale if abs(np.log(scale / ratio)) < 0.15 else f"{ratio:.2g}")


def is_observation_scale(factor: float) -> bool:
    """Whether it is a round number below 1, by which training would scale a rate."""
    return factor < 1 and factor in _SCALES


def is_off(ratio: Floats | float) -> np.ndarray:
    """Whether a ratio of two rates is further from 1 than sampling can put it."""
    return np.asarray((np.abs(np.log(np.abs(ratio))) > _LEAST_FACTOR) | (np.asarray(ratio) < 0))


def _liveliest_rows(speed: Floats) -> slice:
    if len(speed) <= _MOST_ROWS:
        return slice(None)
    travel = np.cumsum(np.abs(speed))
    start = int((travel[_MOST_ROWS:] - travel[:-_MOST_ROWS]).argmax())
    return slice(start, start + _MOST_ROWS)


def speed_scales(recording: Trajectory) -> Iterator[Discrepancy]:
    """Speeds that are a multiple of the rate of their angles, for all joints or for some."""
    if recording.q is not None and recording.dq is not None:
        yield from _scales(recording, "dq", joint_ratios(recording.t, recording.q, recording.dq))
    columns = recording.log.joint_columns("dtarget", recording.joints)
    if recording.target is not None and columns and "dtarget" in recording.log.assumed_si:
        speeds = recording.columns(columns)
        assert speeds is not None
        ratios = joint_ratios(recording.t, recording.target, speeds)
        # A controller may well send only a share of the target's speed, but never a multiple.
        yield from _scales(recording, "dtarget", np.where(ratios > 6, ratios, np.nan))


def _scales(recording: Trajectory, quantity: str, ratios: Floats) -> Iterator[Discrepancy]:
    known = np.isfinite(ratios)
    if not known.any():
        return
    usual = float(np.quantile(np.abs(ratios[known]), 0.5, method="lower"))
    unit, common = nearest_scale(usual) if is_off(usual) else (None, 1.0)
    what = "speeds" if quantity == "dq" else "commanded speeds"
    columns = recording.log.joint_columns(quantity, recording.joints)
    assert columns is not None
    if common != 1:
        stated = unit_line(recording.robot, quantity, common)
        yield Discrepancy(
            code="joint.units",
            evidence=f"the {what} are {common:.3g} times what the angles imply"
            + (f", as if in {unit}" if unit else ""),
            origin="logger" if is_observation_scale(common) else "either",
            settled=abs(np.log(common)) > _MOST_SKEW or _clock_is_sure(recording),
            correct=partial(rescaled, columns=columns, factors=common),
            lines=[stated],
            remedy=f"If they were scaled, say {line(*stated)}. If the clock is wrong, say "
            f"{line(*_clock_line(recording, 1 / common))}.",
            fix=f"Divide the {what} by {common:.5g} in the driver.",
            quantity=quantity,
            joints=recording.joints,
            factors=np.array([common]),
        )
    factors = np.where(known, np.sign(ratios), 1.0)
    for joint in np.flatnonzero(known & is_off(np.abs(ratios) / usual)):
        factors[joint] *= nearest_scale(abs(ratios[joint]))[1] / common
    if (factors < 0).any():
        # Where the angle runs against its command, it is the angle that is reversed.
        wiring = find_wiring(recording)
        blamed = factors if wiring is None else np.where(wiring.signs < 0, np.abs(factors), factors)
    else:
        blamed = factors
    wrong = blamed != 1
    if wrong.any():
        names, only_signs = listing(recording.names(wrong), 4), (blamed[wrong] == -1).all()
        sizes = listing(dict.fromkeys(f"{x:.3g}" for x in blamed[wrong]), 4)
        yield Discrepancy(
            code="joint.sign" if only_signs else "joint.units",
            evidence=f"the {what} of {names} "
            + ("run against their angles" if only_signs else f"are off by a factor of {sizes}"),
            origin="robot" if (blamed < 0).any() else "logger",
            correct=partial(rescaled, columns=columns, factors=factors),
            lines=[
                unit_line(recording.robot, columns[joint], common * blamed[joint])
                for joint in np.flatnonzero(wrong)
            ],
            fix=f"In the driver, give the {what} of {names} the "
            f"{'sign' if only_signs else 'sign and the unit'} of their angles.",
            quantity=quantity,
            joints=recording.names(wrong),
            factors=blamed,
        )


def rate_pairs(recording: Trajectory) -> dict[str, RatePair]:
    """The speeds and the gyro beside the rates that the angles imply, where they move alike."""
    t, pairs = recording.t, {}
    if len(t) < LEAST_ROWS:
        return {}
    if recording.q is not None and recording.dq is not None:
        slopes = np.diff(recording.q, axis=0) / np.diff(t)[:, None]
        pairs["the joint speeds"] = pair_rates(t, slopes, recording.dq)
    if recording.quaternion is not None and recording.gyro_body is not None:
        implied, gyro = body_rates(t, recording.quaternion), recording.gyro_body
        if not recording.has_yaw:
            up = up_in_body(recording.quaternion)
            implied, gyro = np.cross(between_rows(up), implied), np.cross(up, gyro)
        pairs["the gyro"] = pair_rates(t, implied, gyro)
    return {name: pair for name, pair in pairs.items() if pair.alike}


def loop_times(recording: Trajectory) -> Floats:
    """When the policy ran, s, if its commands tell; or else when rows were written."""
    if is_our_own(recording.log):
        return recording.t  # A row is a tick, although a motion may hold its targets for many.
    if recording.action is not None:
        changed = np.diff(recording.action, axis=0).any(axis=1)
        if changed.sum() >= LEAST_ROWS:
            return recording.t[1:][changed]
    elif recording.target is not None and recording.target_shares_clock:
        return recording.t[~stale_rows(recording.target)]
    return recording.t


def clock_speed(recording: Trajectory, rate: float | None) -> Iterator[Discrepancy]:
    """A clock that runs fast or slow by two witnesses. `rate` is the policy's, Hz."""
    if is_our_own(recording.log):
        return
    seconds = {name: pair.ratio for name, pair in rate_pairs(recording).items()}
    if rate and recording.action is not None:
        seconds["the policy's rate"] = 1 / (rate * float(np.median(np.diff(loop_times(recording)))))
    off = {name: np.log(x) for name, x in seconds.items() if _SKEW < abs(np.log(x)) < _MOST_SKEW}
    logs = list(off.values())
    if len(off) < 2 or np.ptp(logs) > max(_SKEW, np.abs(logs).min() / 3):
        return
    # Training often scales the gyro and the speeds alike, and a measured clock then shows it.
    if len(seconds) > len(off) and not recording.is_even:
        return
    factor = float(f"{np.exp(np.median(logs)):.3g}")

    def correct(log: Log) -> Log:
        return retimed(log, lambda clock: clock * factor)

    yield Discrepancy(
        code="timing.clock",
        evidence=f"by {' and '.join(off)}, each logged second lasted {factor:.2f} s",
        origin="robot",
        correct=correct,
        lines=[_clock_line(recording, factor)],
        fix="Log a monotonic clock in seconds, such as time.monotonic(), at each tick. Any speed "
        "or filter that uses this clock is off by that factor.",
        quantity="t",
        factors=np.array([factor]),
    )


def _clock_is_sure(recording: Trajectory) -> bool:
    """Whether the clock was measured or stated, or the gyro agrees with it."""
    stated = recording.robot is None or {"t", "dq"} & recording.robot.config.log.units.keys()
    gyro = rate_pairs(recording).get("the gyro")
    return bool(stated or not recording.is_even or (gyro and not is_off(gyro.ratio)))


def _clock_line(recording: Trajectory, factor: float) -> tuple[str, str, Value]:
    """For a clock each of whose seconds lasted `factor` s."""
    if recording.log.metadata.get("clock") == "counted":
        return "log", "rate", float(f"{1 / (factor * recording.period):.3g}")
    return unit_line(recording.robot, "t", 1 / factor)
