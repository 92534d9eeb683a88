"""Checks of the errors that remain after the fit, for varying latency and a resonant frame."""

from dataclasses import replace

import numpy as np

from trueup.diagnosis.advice import advise_filter
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.descriptions import true_delay
from trueup.diagnosis.plots import Plot
from trueup.diagnosis.result import Latency
from trueup.errors import listing
from trueup.identification.estimators.imu_resonance import can_show_resonance, find_imu_peak
from trueup.identification.estimators.latency_spread import fit_latency_spread, row_latencies
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.problem.usable_segments import UsableSegments
from trueup.sim.fault_injection import FaultInjection

_MAX_SPREAD = 5.0
"""The most that latency can vary, in its means. Rare long delays come near it."""
_HARMFUL_JITTER, _DELAY_STEP = 0.005, 0.002
_LOG_ALL_JOINTS = "Log the angles and targets of those joints too, and add them to `joints`."


def measure_latency(
    predictor: OneStepPredictor, twin: Candidate, segments: UsableSegments
) -> tuple[CheckOutput, Latency]:
    """Measure the latency's jitter about the twin's delay, and report it if it is harmful.

    Two halves of the joints each estimate every row's latency, and their covariance is the jitter.
    """
    output, robot = CheckOutput(logs=tuple(segments.trajectories)), predictor.robot
    delays = {
        n: np.asarray(twin.values[n]).mean() for n in (f"servo.{x}.delay" for x in robot.joints)
    }
    mean = true_delay(robot, float(np.mean([*delays.values()])))
    later = twin | Candidate({name: x + _DELAY_STEP for name, x in delays.items()})
    innovations, moved = predictor.innovations([twin, later])[:, predictor.scored]
    jacobian = (moved - innovations) / _DELAY_STEP
    latencies, weights, rows = row_latencies(
        predictor, innovations, jacobian, channel_errors(predictor, innovations)
    )
    latencies, weights = latencies[:, rows], weights[:, rows]
    informative = (
        weights.min(axis=0) > np.median(weights.min(axis=0))
        if len(predictor.robot.joints) > 1 and rows.any()
        else np.zeros(0, bool)
    )
    if informative.sum() < 20:
        return output, Latency(mean=mean, jitter=None, worst=None)
    a, b = latencies[:, informative]
    a, b = a - np.median(a), b - np.median(b)
    shared = max(float(np.mean(a * b) - 2 * np.std(a * b) / np.sqrt(len(a))), 0.0)
    jitter = float(np.sqrt(max(np.mean(a * b), 0.0))) * (shared > 0)
    extras = (a + b) / 2 * jitter / max(np.std((a + b) / 2), jitter, 1e-12)
    latency = Latency(mean=mean, jitter=jitter, worst=mean + max(float(extras.max()), 0.0))
    if jitter > _MAX_SPREAD * max(mean, _HARMFUL_JITTER / 4):
        # No latency is below 0, so this is something else that the joints share.
        return output, Latency(mean=mean, jitter=None, worst=None)
    if np.sqrt(shared) > _HARMFUL_JITTER:
        # Readings that are taken at uneven times look the same, until both are simulated.
        values = {name: float(np.asarray(x).mean()) for name, x in twin.values.items()}
        fitted = OneStepPredictor(robot.with_values(values), predictor.windows, predictor.timestep)
        if not (found := fit_latency_spread(fitted, np.random.default_rng(0))):
            return output, Latency(mean=mean, jitter=None, worst=None)
        jitter = next((x.value for x in found if x.name == "link.jitter"), jitter)
        latency = replace(latency, jitter=jitter)
        output.report(
            "timing.jitter",
            f"The time that a command takes to act varies by {1000 * jitter:.0f} ms about its mean"
            f" of {1000 * mean:.0f} ms.",
            Plot(
                np.arange(len(extras), dtype=float),
                {"latency": 1000 * (mean + extras)},
                "ms",
                "replayed row",
            ),
            value=float(np.mean(extras > _HARMFUL_JITTER)),
            injection=FaultInjection(values={"link.jitter": min(jitter, 0.25)}),
        )
    return output, latency


def check_resonance(
    predictor: OneStepPredictor, twin: Candidate, segments: UsableSegments
) -> CheckOutput:
    """Report a band in which the IMU rings and the rigid twin does not."""
    output, logged = CheckOutput(logs=tuple(segments.trajectories)), segments.longest
    if not can_show_resonance(predictor):
        return output
    output.mark_checked("structure.resonance")
    if (peak := find_imu_peak(predictor, predictor.innovations([twin])[0], logged)) is None:
        return output
    frequency, rate = peak.frequency, 1 / logged.period
    aliased = f" Rows come at {rate:.0f} Hz, so it could also be {rate - frequency:.0f} Hz."
    notch = advise_filter(
        "Until then, take that frequency out of the gyro", kind="notch", on="gyro", hertz=frequency
    )
    # Limbs that swing on joints that nobody logged shake the trunk in just this way.
    if unlogged := [each.name for each in predictor.robot.held]:
        aliased += f" It may be the motion of {listing(unlogged, 3)}, which are not logged."
    output.report(
        "structure.resonance",
        f"The IMU rings about its {'xyz'[peak.axis]} axis at {frequency:.1f} Hz, by"
        f" {peak.amplitude:.2g} rad/s, which the legs' motion does not explain.{aliased}",
        Plot(
            peak.hertz,
            {
                "measured": np.sqrt(peak.measured),
                "not explained by a rigid body": np.sqrt(peak.unexplained),
            },
            "rad/s/√Hz",
            "Hz",
        ),
        fix=_LOG_ALL_JOINTS if unlogged else "",
        advice=None if unlogged else notch,
        fault=not unlogged,
        value=frequency,
        injection=FaultInjection(
            values={"structure.frequency": frequency, "structure.damping": 0.1}
        ),
    )
    return output
