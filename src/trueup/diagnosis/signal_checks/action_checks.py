"""The policy's actions: what became of them, and how rough they are."""

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, excerpt
from trueup.diagnosis.signal_checks.symptoms import JITTER_HERTZ, quick_part
from trueup.errors import listing
from trueup.logs.phases import is_our_own
from trueup.signals.rates import smooth
from trueup.sim.fault_injection import scaled_actions

_SCALE_SLACK = 0.06
_LEAST_TRAVEL = 0.005
"""rad."""
_LAGS = 12
_SAME, _UNTOUCHED_SHARE = 1e-5, 0.1
_ROUGH_SHARE, _ROUGH_SIZE = 0.35, 0.02


def check_action_scale(case: CheckOutput, recording: Trajectory) -> None:
    """Regress the logged targets on those that the actions should have made."""
    intended, target, robot = recording.intended, recording.target, recording.robot
    if intended is None or target is None or robot is None or len(target) < 3 * _LAGS:
        return
    moving = np.flatnonzero(intended.std(axis=0) > _LEAST_TRAVEL)
    fits = np.array([_gain(intended[:, j], target[:, j]) for j in moving]).reshape(-1, 2)
    if not len(moving) or np.median(fits[:, 1]) < 0.8:
        return
    case.cover("action.scale")
    off = (np.abs(fits[:, 0] - 1) > _SCALE_SLACK) & (fits[:, 1] > 0.8)
    # Our own Controller scales every joint alike, but may hold one at its limit throughout.
    if not off.any() or (is_our_own(recording.log) and (fits == 1).all(axis=1).any()):
        return
    factors = np.ones(len(recording.joints))
    factors[moving[off]] = fits[off, 0]
    joint, factor = int(np.abs(factors - 1).argmax()), float(np.median(fits[off, 0]))
    lines = {
        f"target of {recording.joints[joint]}": target[:, joint],
        "from the action": intended[:, joint],
    }
    lively = smooth(np.abs(np.diff(intended[:, joint])), recording.rows_in(3)).argmax()
    whose = (
        "The targets"
        if off.all()
        else f"The targets of {listing(recording.names(factors != 1), 3)}"
    )
    case.report(
        "action.scale",
        f"{whose} move {factor:.2f} times as far as the actions and robot.toml say they should.",
        scale_fix(recording, factor),
        excerpt(recording.t, lines, "rad", recording.t[lively], 3),
        joints=() if off.all() else recording.names(factors != 1),
        value=factor,
        flaws=scaled_actions(robot.home, factors),
    )


def scale_fix(recording: Trajectory, factor: float) -> str:
    assert recording.processor is not None
    scale = float(np.median(recording.processor.scale))
    return (
        f"On the robot, set the action scale to {scale:.3g}, as in robot.toml; it acts like"
        f" {factor * scale:.2g}."
    )


def _gain(cause: Floats, effect: Floats) -> tuple[float, float]:
    """The steady gain, which a delay or a filter leaves alone, and the share that it explains."""
    # Limits on torque or slew change many rows, but a wrong scale leaves none as it was.
    if np.mean(np.abs(effect - cause) < _SAME) > _UNTOUCHED_SHARE + np.mean(np.diff(cause) == 0):
        return 1.0, 1.0
    past = np.lib.stride_tricks.sliding_window_view(cause, _LAGS)
    now, before = effect[_LAGS - 1 :], effect[_LAGS - 2 : -1]
    # Rows at a limit say nothing of the scale.
    free = (now > now.min()) & (now < now.max())
    if free.sum() < 2 * _LAGS:
        return 1.0, 0.0
    table = np.column_stack([past, before, np.ones(len(now))])[free]
    for columns in (table[:, [_LAGS - 1, -1]], np.delete(table, _LAGS, axis=1), table):
        weights = np.linalg.lstsq(columns, now[free], rcond=None)[0]
        explained = 1 - np.var(now[free] - columns @ weights) / max(np.var(now[free]), 1e-18)
        if explained > 0.9999:
            break
    if columns is table:
        return float(weights[:_LAGS].sum() / max(1 - weights[_LAGS], 1e-3)), float(explained)
    return float(weights[:-1].sum()), float(explained)


def check_roughness(case: CheckOutput, recording: Trajectory, shakes: bool) -> None:
    """Rough actions are the cause only of a jitter that nothing else explains."""
    if recording.action is None or recording.t[-1] < 1 or recording.period > 0.3 / JITTER_HERTZ:
        return
    case.cover("action.rough")
    targets = recording.action if recording.sent is None else recording.sent
    quick = quick_part(targets - targets.mean(axis=0), recording.period)
    share = float(np.var(quick, axis=0).sum() / max(np.var(targets, axis=0).sum(), 1e-18))
    if share < _ROUGH_SHARE or quick.std() < _ROUGH_SIZE or case.faults():
        return
    joint = int(quick.std(axis=0).argmax())
    rate = recording.robot.config.policy.rate if recording.robot else None
    keep = 1 - np.exp(-2 * np.pi * JITTER_HERTZ / (rate or 1 / recording.period))
    around = recording.t[smooth(np.abs(quick[:, joint]), recording.rows_in(2)).argmax()]
    case.report(
        "action.rough",
        f"{share:.0%} of the power in the actions lies above {JITTER_HERTZ:g} Hz, where a gait has"
        " little.",
        "Train with a penalty on the actions' rate. Until then, low-pass the targets at"
        f" {JITTER_HERTZ:g} Hz (`low_pass = {keep:.2f}` under [policy]), if `trueup evaluate` shows"
        " that it bears the lag.",
        excerpt(recording.t, {"command": targets[:, joint]}, "", around, 2),
        fault=shakes,
        value=share,
    )
