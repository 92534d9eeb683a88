"""Faults too fine for replay, in a fast log of one joint moving on a fixed base."""

from math import erfc

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, Plot, excerpt
from trueup.diagnosis.remedies import STEADY_THE_BUS, filter_entry
from trueup.diagnosis.signal_checks.symptoms import JITTER_HERTZ
from trueup.identification.estimators.fine_causes import (
    BacklashEstimate,
    JitterEstimate,
    ResonanceEstimate,
    find_mode,
    find_play,
    find_scatter,
)
from trueup.identification.estimators.single_joint import PERIOD, SingleJointModel, fit_law
from trueup.robot.robot import Robot
from trueup.signals.compare import power_spectrum
from trueup.signals.rates import smooth
from trueup.signals.sampling import interpolate
from trueup.sim.fault_injection import FaultInjection

_LEAST_ROWS = 400
_ALONE = 0.8
"""The joint's least share of the power of all joints' speeds."""
_TELLING, _TELLING_GYRO = 0.05, 0.3
"""The least share of the errors that a cause must explain."""
_LEAST_SPRUNG, _LEAST_RINGING = 0.02, 0.02
"""A share of the joint's inertia; the frame's root mean square speed, rad/s."""
_DEADBANDS = (0.001, 0.002, 0.004, 0.008)
"""rad."""
_HARMFUL_JITTER, _SURE = 1 / 8, 2.5
"""As a share of the time between commands; and in standard errors."""
_ROUGH = ("servo.saturation", "servo.friction", "servo.stall")
"""Faults that make a joint as hard to foretell as jitter does."""


def check_fine(case: CheckOutput, recording: Trajectory, excluded: Bools) -> float | None:
    """Returns the standard deviation of the latency, s, if that is a fault."""
    _, scatter = find_fine(case, recording, excluded)
    return None if scatter is None else _check_jitter(case, scatter, recording.period)


def lone_joint(recording: Trajectory) -> int | None:
    """The joint that moves, if the log suits a SingleJointModel."""
    robot, q = recording.robot, recording.q
    # Under a policy an error stirs the commands, and would be taken to be stirred by them.
    if robot is None or robot.floating or q is None or recording.action is not None:
        return None
    if _commands(recording) is None or len(q) < _LEAST_ROWS or recording.period > 2.1 * PERIOD:
        return None
    powers = np.square(np.diff(q[:: recording.rows_in(0.02)], axis=0)).sum(axis=0)
    return int(powers.argmax()) if powers.max() > _ALONE * powers.sum() else None


def _commands(recording: Trajectory) -> Floats | None:
    return (
        recording.torque if recording.robot and recording.robot.law == "torque" else recording.sent
    )


def find_fine(
    case: CheckOutput, recording: Trajectory, excluded: Bools
) -> tuple[ResonanceEstimate | None, JitterEstimate | None]:
    """A resonance, which is reported as play is; and what then remains of uneven timing."""
    robot, q, commands = recording.robot, recording.q, _commands(recording)
    if (joint := lone_joint(recording)) is None:
        return None, None
    assert robot is not None and q is not None and commands is not None
    law = fit_law(recording, commands, joint, excluded)
    if np.count_nonzero(law.weights) < _LEAST_ROWS:
        return None, None
    law, mode = _check_frame(case, recording, find_scatter(law).law.denoised(), joint)
    law = find_scatter(law.denoised()).law
    play = find_play(law, robot, np.median(q, axis=0), joint)
    slack = play if play.explained > _TELLING else None
    if slack:
        law = _check_play(case, law, slack, recording.joints[joint])
    if any(lead.finding.code in _ROUGH for lead in case.leads):
        return mode, None
    return mode, find_scatter(find_scatter(law, slack).law, slack)


def _check_frame(
    case: CheckOutput, recording: Trajectory, law: SingleJointModel, joint: int
) -> tuple[SingleJointModel, ResonanceEstimate | None]:
    """The law, with any mode that the joint feels among its terms; and any mode at all."""
    assert recording.robot is not None
    hertz, density = power_spectrum(law.push[:, None], law.period)
    octaves = [density[(hertz >= low) & (hertz < 2 * low)].mean() for low in (2.5, 5, 10)]
    if min(octaves) > 1e-3 * density.mean():
        case.cover("structure.resonance")
    mode, name = find_mode(law, law.acceleration), recording.joints[joint]
    sprung = mode.size.real > max(_LEAST_SPRUNG, abs(mode.size.imag))
    if sprung and mode.explained > _TELLING and mode.rings:
        sprung_law = law.with_terms(mode.terms)
        left = {"rigid": law.errors, "with this resonance": sprung_law.errors}
        claim = f"{name} moves as if {mode.size.real:.0%} of its inertia were on a spring that"
        _report_mode(case, mode, claim, _spectra(law, left, "error, rad/s²/√Hz"))
        return sprung_law, mode
    if recording.gyro_body is not None and _imu_is_on_base(recording.robot):
        gyro = interpolate(recording.t, recording.gyro_body, law.t)
        gyro = gyro[:, (axis := int(gyro.std(axis=0).argmax()))]
        mode = find_mode(law, np.gradient(gyro, law.period))
        loud = gyro.std() > _LEAST_RINGING
        if loud and mode.explained > _TELLING_GYRO and mode.rings:
            claim = f"Shaken by {name}, the frame turns about the IMU's {'xyz'[axis]} axis, and"
            _report_mode(case, mode, claim, _spectra(law, {"gyro": gyro}, "rad/s/√Hz"))
            return law, mode
    return law, None


def _imu_is_on_base(robot: Robot) -> bool:
    model, site = robot.model.compiled, robot.config.imu.site
    if site is None:
        return False
    driven = {model.joint(name).bodyid[0] for name in robot.joints}
    body = model.site(site).bodyid[0]
    while body and body not in driven:
        body = model.body_parentid[body]
    return not body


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


def _check_play(
    case: CheckOutput, law: SingleJointModel, play: BacklashEstimate, name: str
) -> SingleJointModel:
    """The law, with that play among its terms; or with the servo's deadband, which mimics it."""
    errors = law.commands[:, :3] - law.q[:, None]
    loose = np.column_stack([np.roll(play.term, rows) for rows in (-1, 0, 1)])
    best = max([loose, *(errors.clip(-band, band) for band in _DEADBANDS)], key=law.explained_by)
    if best is loose and not any(name in each.joints for each in case.faults("servo.backlash")):
        _report_play(case, law, play, name)
    return law.with_terms(best)


def _report_play(
    case: CheckOutput, law: SingleJointModel, play: BacklashEstimate, name: str
) -> None:
    touching = np.flatnonzero(np.abs(play.side) > 0.5)
    crossings = np.zeros(len(law.t))
    crossings[touching[1:]] = np.diff(np.sign(play.side[touching])) != 0
    rate = smooth(crossings * (law.weights > 0), round(1 / law.period)) / law.period
    lines = {"with this play": law.with_terms(play.term).errors, "rigid": law.errors}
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


def sure_variances(scatter: JitterEstimate) -> Floats:
    return scatter.variances * (scatter.variances > _SURE * scatter.errors)


def _check_jitter(case: CheckOutput, scatter: JitterEstimate, tick: float) -> float | None:
    variances = sure_variances(scatter)
    jitter, harmful = float(np.sqrt(variances.sum())), _HARMFUL_JITTER * max(tick, PERIOD)
    if jitter < harmful:
        return None
    law, what = scatter.law, ("a command takes to act", "a reading takes")[variances.argmax()]
    errors = law.errors * (law.weights > 0)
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
