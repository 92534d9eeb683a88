"""Faults too fine for replay, in a fast log of one joint moving on a fixed base."""

from math import erfc

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, Plot, excerpt
from trueup.diagnosis.remedies import STEADY_THE_BUS, filter_entry
from trueup.diagnosis.signal_checks.symptoms import JITTER_HERTZ
from trueup.identification.estimators.joint_analysis import JointAnalysis, analyse_joint
from trueup.identification.estimators.joint_effects import (
    BacklashEstimate,
    JitterEstimate,
    ResonanceEstimate,
)
from trueup.identification.estimators.single_joint import PERIOD, SingleJointModel
from trueup.signals.compare import power_spectrum
from trueup.signals.rates import smooth
from trueup.sim.fault_injection import FaultInjection

_HARMFUL_JITTER = 1 / 8
"""As a fraction of the time between commands."""
_ROUGH = ("servo.saturation", "servo.friction", "servo.stall")
"""Faults that make a joint as hard to foretell as jitter does."""


def check_fine(case: CheckOutput, recording: Trajectory, excluded: Bools) -> float | None:
    """Returns the standard deviation of the latency, s, if that is a fault."""
    if (analysis := analyse_joint(recording, excluded)) is None:
        return None
    name = recording.joints[analysis.joint]
    _check_frame(case, analysis, name)
    if analysis.backlash and not any(name in x.joints for x in case.faults("servo.backlash")):
        _report_play(case, analysis.backlash.model, analysis.backlash, name)
    if any(lead.finding.code in _ROUGH for lead in case.leads):
        return None
    return _check_jitter(case, analysis.jitter, recording.period)


def _check_frame(case: CheckOutput, analysis: JointAnalysis, name: str) -> None:
    if analysis.is_broadband:
        case.cover("structure.resonance")
    if (mode := analysis.resonance) is None:
        return
    rigid = analysis.rigid
    if analysis.gyro is None:
        sprung = rigid.with_terms(mode.terms)
        left = {"rigid": rigid.residuals, "with this resonance": sprung.residuals}
        claim = f"{name} moves as if {mode.gain.real:.0%} of its inertia were on a spring that"
        _report_mode(case, mode, claim, _spectra(rigid, left, "error, rad/s²/√Hz"))
    else:
        axis, gyro = analysis.gyro
        claim = f"Shaken by {name}, the frame turns about the IMU's {'xyz'[axis]} axis, and"
        _report_mode(case, mode, claim, _spectra(rigid, {"gyro": gyro}, "rad/s/√Hz"))


def _spectra(law: SingleJointModel, signals: dict[str, Floats], unit: str) -> Plot:
    table = np.column_stack([*signals.values()]) * (law.weights > 0)[:, None]
    hertz, density = power_spectrum(table, law.period)
    return Plot(hertz, dict(zip(signals, np.sqrt(density).T, strict=True)), unit, "Hz")


def _report_mode(case: CheckOutput, mode: ResonanceEstimate, claim: str, plot: Plot) -> None:
    case.report(
        "structure.resonance",
        f"{claim} rings at {mode.hertz:.1f} Hz, with a damping ratio near {mode.damping_ratio:g}.",
        "Stiffen the frame, or damp it. Until then, keep the commands off that frequency"
        f" {filter_entry('notch', 'target', hertz=mode.hertz, width=mode.hertz)}.",
        plot,
        value=mode.hertz,
    )


def _report_play(
    case: CheckOutput, law: SingleJointModel, play: BacklashEstimate, name: str
) -> None:
    touching = np.flatnonzero(np.abs(play.side) > 0.5)
    crossings = np.zeros(len(law.t))
    crossings[touching[1:]] = np.diff(np.sign(play.side[touching])) != 0
    rate = smooth(crossings * (law.weights > 0), round(1 / law.period)) / law.period
    lines = {"with this play": law.with_terms(play.term).residuals, "rigid": law.residuals}
    case.report(
        "servo.backlash",
        f"{name} has {1000 * play.width:.2g} mrad ({60 * np.degrees(play.width):.1f} arcmin) of"
        f" play, and knocks across it up to {rate.max():.0f} times a second. That explains"
        f" {play.explained:.0%} of what a rigid joint leaves.",
        "Preload the gears, or feed back less speed. Or keep small reversals from the motor"
        f" {filter_entry('deadband', 'target', width=max(5 * play.width, 0.004))}.",
        excerpt(law.t, lines, "error, rad/s²", law.t[rate.argmax()], 1),
        # All gears have play. It does harm where they rattle faster than any gait reverses.
        fault=rate.max() > JITTER_HERTZ,
        joints=[name],
        value=play.width,
        flaws=FaultInjection(values={f"servo.{name}.backlash": play.width}),
    )


def _check_jitter(case: CheckOutput, scatter: JitterEstimate, tick: float) -> float | None:
    variances = scatter.significant_variances
    jitter, harmful = float(np.sqrt(variances.sum())), _HARMFUL_JITTER * max(tick, PERIOD)
    if jitter < harmful:
        return None
    law, what = scatter.model, ("a command takes to act", "a reading takes")[variances.argmax()]
    errors = law.residuals * (law.weights > 0)
    case.report(
        "timing.jitter",
        f"The time that {what} varies by {1000 * jitter:.1f} ms, in ticks of {1000 * tick:.3g} ms.",
        f"{STEADY_THE_BUS} Or spread each change over several ticks"
        f" {filter_entry('low_pass', 'target', hertz=0.05 / tick)}.",
        excerpt(law.t, {"unforeseen acceleration": errors}, "rad/s²", law.t[errors.argmax()]),
        # The share of ticks that are late by that much, were latency normal.
        value=erfc(harmful / jitter / np.sqrt(2)) / 2,
        flaws=FaultInjection(values={"link.jitter": min(jitter, 0.25)}),
    )
    return jitter
