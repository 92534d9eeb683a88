"""The links between a finding and a symptom that the signals show without a simulation."""

import numpy as np

from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.signal_checks.stride import GAIT_SECONDS
from trueup.diagnosis.signal_checks.symptoms import high_pass
from trueup.findings import Finding, Symptom
from trueup.signals.compare import power_spectrum

_SAME_FREQUENCY = 0.25
"""How far apart two frequencies may be, as a fraction. Harmonics pull a ring off its own."""


def signals_link(finding: Finding, symptom: Symptom, log: Trajectory, simulated: bool) -> bool:
    """Return whether a finding comes just before a symptom, or shares its frequency and place.

    Args:
        finding: A finding of the same log.
        symptom: The symptom.
        log: The log that shows it.
        simulated: Whether the policy was run on its own model, where it did not have the symptom.
    """
    if finding.code in ("servo.dead", "sensor.nan"):
        if finding.since is None or symptom.start is None or symptom.code == "jitter":
            return False
        # A drift is measured in a centred window, so it seems to begin early.
        earliest = -GAIT_SECONDS / 2 if symptom.code == "drift" else 0.0
        may_cause = finding.code == "servo.dead" or symptom.code == "fall"
        return may_cause and earliest <= symptom.start - finding.since <= GAIT_SECONDS
    if symptom.frequency is None:
        return False
    match finding.code, finding.severity:
        case "servo.limit_cycle", _:
            in_place = set(symptom.joints) <= set(finding.joints)
            return in_place and is_near(finding.value, symptom.frequency)
        case "structure.resonance", "fault":
            # On a free base it is the IMU that rings, and on a fixed one the joint too.
            in_place = not symptom.joints or not log.free
            return in_place and is_near(finding.value, symptom.frequency)
        case "action.rough", "fault":
            # A policy that is smooth on its own model is only answering the shake.
            return not simulated and is_near(_command_frequency(log, symptom), symptom.frequency)
    return False


def is_near(value: float | None, other: float) -> bool:
    """Return whether two frequencies, or two factors, are about the same."""
    return value is not None and abs(value - other) <= _SAME_FREQUENCY * abs(other)


def _command_frequency(log: Trajectory, symptom: Symptom) -> float | None:
    """Return the frequency [Hz] at which the commands of the shaking joint shake most."""
    if log.sent is None:
        return None
    columns = [log.joints.index(joint) for joint in symptom.joints] or slice(None)
    rates = high_pass(np.diff(log.sent[:, columns], axis=0), log.period)
    hertz, density = power_spectrum(rates, log.period)
    return float(hertz[density.sum(axis=1).argmax()])
