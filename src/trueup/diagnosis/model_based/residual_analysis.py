"""What the best account still leaves: latency that varies, and a frame that rings."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.diagnosis.check_output import CheckOutput, Plot
from trueup.diagnosis.remedies import STEADY_THE_BUS, filter_entry
from trueup.errors import listing
from trueup.identification.floating_base.contest import channel_errors
from trueup.identification.problem.one_step import OneStepPredictor
from trueup.signals.compare import power_spectrum
from trueup.signals.rotations import body_rates
from trueup.sim.fault_injection import FaultInjection

_MOST_SPREAD = 5.0
"""Of latency, in its means. Rare long delays come near it."""
_HARMFUL_JITTER = 0.005
_LOWEST_HERTZ, _BAND = 5.0, 0.15
_LEAST_RINGING = 0.08
"""Root mean square, rad/s."""
_PROMINENCE, _UNEXPLAINED = 4.0, 0.5


@dataclass(frozen=True, kw_only=True)
class Latency:
    """From a command being logged to its taking effect, s."""

    mean: float
    jitter: float | None
    """Its standard deviation; with a single joint, None unless it is a fault."""
    worst: float | None
    """The greatest among the replayed rows."""

    def words(self) -> str:
        spread = (
            ""
            if self.jitter is None or self.worst is None
            else f", jitter {1000 * self.jitter:.0f} ms, worst {1000 * self.worst:.0f} ms"
        )
        return f"Latency: mean {1000 * self.mean:.0f} ms{spread}."


def row_latencies(
    replay: OneStepPredictor, innovations: Floats, slope: Floats, scale: Floats
) -> tuple[Floats, Floats, Bools]:
    """How much later than modelled each row's commands acted, s, by each half of the joints.

    Args:
        replay: What was replayed.
        surprises: (samples, channels).
        slope: Of the surprises with the delay.
        scale: The usual size of each channel's surprises.

    Returns:
        The latencies and their weights, (2, rows - 1, windows), and which rows have them.
    """
    joints = len(replay.robot.joints)
    scale = scale[:joints]
    grids = np.zeros((2, *replay.scored.shape, joints))
    grids[:, replay.scored] = innovations[:, :joints] / scale, slope[:, :joints] / scale
    # Half of each surprise is carried into the next, and would blur one row's latency into it.
    left, pull = grids[:, 1:] - grids[:, :-1] / 2
    halves = [slice(None, joints // 2), slice(joints // 2, None)]
    weights = np.array([np.square(pull[..., half]).sum(axis=2) for half in halves])
    moments = np.array([(left * pull)[..., half].sum(axis=2) for half in halves])
    return -moments / np.maximum(weights, 1e-300), weights, replay.scored[1:] & replay.scored[:-1]


def measure_latency(
    case: CheckOutput, replay: OneStepPredictor, innovations: Floats, slope: Floats, mean: float
) -> Latency:
    """Each row's own latency is read from two halves of the joints; what they share is jitter.

    `innovations` and their `slope` with the delay are (samples, channels).
    """
    late, weights, rows = row_latencies(
        replay, innovations, slope, channel_errors(replay, innovations)
    )
    late, weights = late[:, rows], weights[:, rows]
    telling = (
        weights.min(axis=0) > np.median(weights.min(axis=0))
        if len(replay.robot.joints) > 1 and rows.any()
        else np.zeros(0, bool)
    )
    if telling.sum() < 20:
        return Latency(mean=mean, jitter=None, worst=None)
    a, b = late[:, telling]
    a, b = a - np.median(a), b - np.median(b)
    shared = max(float(np.mean(a * b) - 2 * np.std(a * b) / np.sqrt(len(a))), 0.0)
    jitter = float(np.sqrt(max(np.mean(a * b), 0.0))) * (shared > 0)
    extras = (a + b) / 2 * jitter / max(np.std((a + b) / 2), jitter, 1e-12)
    latency = Latency(mean=mean, jitter=jitter, worst=mean + max(float(extras.max()), 0.0))
    if jitter > _MOST_SPREAD * max(mean, _HARMFUL_JITTER / 4):
        # No latency is below 0, so this is something else that the joints share.
        return Latency(mean=mean, jitter=None, worst=None)
    if np.sqrt(shared) > _HARMFUL_JITTER and not case.faults():
        case.report(
            "timing.jitter",
            f"The time that a command takes to act varies by {1000 * jitter:.0f} ms about its mean"
            f" of {1000 * mean:.0f} ms.",
            STEADY_THE_BUS,
            Plot(
                np.arange(len(extras), dtype=float),
                {"latency": 1000 * (mean + extras)},
                "ms",
                "replayed row",
            ),
            value=float(np.mean(extras > _HARMFUL_JITTER)),
            flaws=FaultInjection(values={"link.jitter": min(jitter, 0.25), "servo.*.delay": mean}),
        )
    return latency


def check_resonance(
    case: CheckOutput, replay: OneStepPredictor, innovations: Floats, logged: ReplayData
) -> None:
    """The IMU rings in a narrow band, where the rigid model that follows the legs does not.

    `innovations` are (rows, windows, channels). The replay skips rows of a fast log, so `logged`,
    which has them all, tells a frequency from its aliases.
    """
    period = float(np.median([piece.period for piece in replay.pieces]))
    hertz = np.arange(_LOWEST_HERTZ / 2, 0.5 / period, 0.25)
    if not replay.robot.floating or replay.seconds < 1.5 or hertz[-1] < 2 * _LOWEST_HERTZ:
        return
    case.cover("structure.resonance")
    joints, powers = len(replay.robot.joints), np.zeros((2, len(hertz), 3))
    for window, piece in enumerate(replay.pieces):
        rows = np.flatnonzero(replay.scored[:, window])
        assert piece.quaternion is not None
        if replay.has_gyro and piece.gyro_body is not None:
            measured, left = piece.gyro_body[rows], innovations[rows, window, -3:]
        else:
            measured = body_rates(piece.t, piece.quaternion)[rows - 1]
            turns = innovations[:, window, joints : joints + 3]
            left = (turns[rows] - turns[rows - 1] / 2) / period
        waves = (
            np.exp(-2j * np.pi * np.outer(hertz, piece.t[rows] - piece.t[0]))
            * np.hanning(len(rows) + 2)[1:-1]
        )
        powers += [np.abs(waves @ (x - x.mean(axis=0))) ** 2 for x in (measured, left)]
    measured, left = powers * 2 * period / (0.375 * replay.scored.sum())
    near = np.abs(np.log(hertz[:, None] / hertz)) < _BAND
    band = near @ left / near.sum(axis=1, keepdims=True)
    peak, axis = np.unravel_index((band * (hertz[:, None] >= _LOWEST_HERTZ)).argmax(), band.shape)
    ringing = float(np.sqrt(0.25 * left[near[peak], axis].sum()))
    below = (hertz < hertz[peak] / 1.5) & (hertz > hertz[peak] / 3)
    stands_out = below.any() and band[peak, axis] > _PROMINENCE * np.median(left[below, axis])
    rigid = left[near[peak], axis].sum() < _UNEXPLAINED * measured[near[peak], axis].sum()
    if ringing < _LEAST_RINGING or rigid or not stands_out:
        return
    frequency = float(np.average(hertz[near[peak]], weights=left[near[peak], axis]))
    frequency, rate = _unaliased(frequency, 1 / period, logged, int(axis)), 1 / logged.period
    aliased = f" Rows come at {rate:.0f} Hz, so it could also be {rate - frequency:.0f} Hz."
    fix = (
        "Stiffen the IMU's mount or the frame. Until then, take that frequency out of the gyro"
        f" {filter_entry('notch', 'gyro', hertz=frequency)}."
    )
    # Limbs that swing on joints that nobody logged shake the trunk in just this way.
    if unlogged := [each.name for each in replay.robot.held]:
        aliased += f" It may be the motion of {listing(unlogged, 3)}, which are not logged."
        fix = "Log the angles and targets of those joints too, and add them to `joints`."
    case.report(
        "structure.resonance",
        f"The IMU rings about its {'xyz'[axis]} axis at {frequency:.1f} Hz, by {ringing:.2g} rad/s,"
        f" which the legs' motion does not explain.{aliased}",
        fix,
        Plot(
            hertz,
            {
                "measured": np.sqrt(measured[:, axis]),
                "not explained by a rigid body": np.sqrt(left[:, axis]),
            },
            "rad/s/√Hz",
            "Hz",
        ),
        fault=not unlogged,
        value=frequency,
        flaws=FaultInjection(values={"structure.frequency": frequency, "structure.damping": 0.1}),
    )


def _unaliased(frequency: float, rate: float, logged: ReplayData, axis: int) -> float:
    """Of the frequencies that look like this one at `rate` Hz, the one at which the IMU rings."""
    assert logged.quaternion is not None
    rates = (
        body_rates(logged.t, logged.quaternion) if logged.gyro_body is None else logged.gyro_body
    )
    hertz, density = power_spectrum(rates[:, [axis]], logged.period)
    multiples = rate * np.arange(0.5 / (rate * logged.period) + 1)
    aliases = np.abs(np.r_[multiples + frequency, multiples - frequency])
    aliases = aliases[aliases <= max(0.5 / logged.period, frequency)]
    near = np.abs(hertz - aliases[:, None]) < _BAND * frequency
    return float(aliases[(near @ density[:, 0]).argmax()])
