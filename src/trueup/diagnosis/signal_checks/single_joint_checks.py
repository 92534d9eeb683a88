"""Checks for resonance, backlash and jitter in a fast log of one joint on a fixed base."""

from math import erfc

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.advice import advise_filter
from trueup.diagnosis.check_output import CheckOutput, combined
from trueup.diagnosis.plots import Plot, excerpt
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
"""A fraction of the time between commands."""
_MIMIC_JITTER = ("servo.saturation", "servo.friction", "servo.stall")
"""These faults make a joint as hard to predict as jitter does."""


def check_single_joint(trajectory: Trajectory, excluded: Bools) -> tuple[CheckOutput, float | None]:
    """Run these checks, and also return the latency's standard deviation [s] if it is harmful."""
    if (analysis := analyse_joint(trajectory, excluded)) is None:
        return CheckOutput(), None
    name = trajectory.joints[analysis.joint]
    output = _check_frame(analysis, name)
    if analysis.backlash:
        output.update(_report_backlash(analysis.backlash, name))
    of_jitter, jitter = _check_jitter(analysis.jitter, trajectory.period)
    return combined(output, of_jitter), jitter


def _check_frame(analysis: JointAnalysis, name: str) -> CheckOutput:
    if (mode := analysis.resonance) is None:
        return CheckOutput(checked={"structure.resonance"} if analysis.is_broadband else set())
    rigid = analysis.rigid
    if analysis.gyro is None:
        sprung = rigid.with_terms(mode.terms)
        residuals = {"rigid": rigid.residuals, "with this resonance": sprung.residuals}
        claim = f"{name} moves as if {mode.gain.real:.0%} of its inertia were on a spring that"
        return _report_mode(mode, claim, _spectra(rigid, residuals, "error, rad/s²/√Hz"))
    axis, gyro = analysis.gyro
    claim = f"Shaken by {name}, the frame turns about the IMU's {'xyz'[axis]} axis, and"
    return _report_mode(mode, claim, _spectra(rigid, {"gyro": gyro}, "rad/s/√Hz"))


def _spectra(model: SingleJointModel, signals: dict[str, Floats], unit: str) -> Plot:
    table = np.column_stack([*signals.values()]) * (model.weights > 0)[:, None]
    hertz, density = power_spectrum(table, model.period)
    return Plot(hertz, dict(zip(signals, np.sqrt(density).T, strict=True)), unit, "Hz")


def _report_mode(mode: ResonanceEstimate, claim: str, plot: Plot) -> CheckOutput:
    output = CheckOutput()
    output.report(
        "structure.resonance",
        f"{claim} rings at {mode.hertz:.1f} Hz, with a damping ratio near {mode.damping_ratio:g}.",
        plot,
        advice=advise_filter(
            "Until then, keep the commands off that frequency",
            kind="notch",
            on="target",
            hertz=mode.hertz,
            width=mode.hertz,
        ),
        value=mode.hertz,
    )
    return output


def _report_backlash(backlash: BacklashEstimate, name: str) -> CheckOutput:
    output, model = CheckOutput(), backlash.model
    touching = np.flatnonzero(np.abs(backlash.side) > 0.5)
    crossings = np.zeros(len(model.t))
    crossings[touching[1:]] = np.diff(np.sign(backlash.side[touching])) != 0
    rate = smooth(crossings * (model.weights > 0), round(1 / model.period)) / model.period
    lines = {
        "with this backlash": model.with_terms(backlash.term).residuals,
        "rigid": model.residuals,
    }
    output.report(
        "servo.backlash",
        f"{name} has {1000 * backlash.width:.2g} mrad ({60 * np.degrees(backlash.width):.1f}"
        f" arcmin) of backlash, and crosses it up to {rate.max():.0f} times a second. That"
        f" explains {backlash.explained:.0%} of the error of a rigid model.",
        excerpt(model.t, lines, "error, rad/s²", model.t[rate.argmax()], 1),
        fix="Preload the gears, or feed back less speed.",
        advice=advise_filter(
            "Or keep small reversals from the motor",
            kind="deadband",
            on="target",
            width=max(5 * backlash.width, 0.004),
        ),
        # All gears have backlash. It does harm where they rattle faster than any gait reverses.
        fault=rate.max() > JITTER_HERTZ,
        joints=[name],
        value=backlash.width,
        injection=FaultInjection(values={f"servo.{name}.backlash": backlash.width}),
    )
    return output


def _check_jitter(estimate: JitterEstimate, tick: float) -> tuple[CheckOutput, float | None]:
    output, variances = CheckOutput(), estimate.significant_variances
    jitter, harmful = float(np.sqrt(variances.sum())), _HARMFUL_JITTER * max(tick, PERIOD)
    if jitter < harmful:
        return output, None
    model, what = estimate.model, ("a command takes to act", "a reading takes")[variances.argmax()]
    errors = model.residuals * (model.weights > 0)
    output.report(
        "timing.jitter",
        f"The time that {what} varies by {1000 * jitter:.1f} ms, in ticks of {1000 * tick:.3g} ms.",
        excerpt(model.t, {"unexplained acceleration": errors}, "rad/s²", model.t[errors.argmax()]),
        advice=advise_filter(
            "Or spread each change over several ticks",
            kind="low_pass",
            on="target",
            hertz=0.05 / tick,
        ),
        # The fraction of ticks that are late by that much, if latency is normal.
        value=erfc(harmful / jitter / np.sqrt(2)) / 2,
        mimicked_by=_MIMIC_JITTER,
        injection=FaultInjection(values={"link.jitter": min(jitter, 0.25)}),
    )
    return output, jitter
