"""Checks of the policy's actions: how they were scaled into targets, and how rough they are."""

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.advice import advise_filter
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import excerpt
from trueup.diagnosis.signal_checks.resolution import resolved
from trueup.diagnosis.signal_checks.symptoms import JITTER_HERTZ, high_pass
from trueup.errors import listing
from trueup.faults import FAULTS
from trueup.logs.phases import is_our_own
from trueup.signals.rates import smooth
from trueup.signals.statistics import Z95
from trueup.sim.fault_injection import scaled_actions

_SCALE_TOLERANCE = 0.06
_MIN_TRAVEL_RAD, _MIN_EXPLAINED = 0.005, 0.8
_LAGS = 12
_EQUAL_RAD, _UNCHANGED_FRACTION = 1e-5, 0.1
_ROUGH_FRACTION, _ROUGH_SIZE = 0.35, 0.02


def check_action_scale(trajectory: Trajectory) -> CheckOutput:
    """Regress the logged targets on those that the actions should have produced."""
    output = CheckOutput()
    intended, target, robot = trajectory.intended, trajectory.target, trajectory.robot
    if intended is None or target is None or robot is None or len(target) < 3 * _LAGS:
        return output
    moving = np.flatnonzero(intended.std(axis=0) > _MIN_TRAVEL_RAD)
    fits = np.array([_gain(intended[:, j], target[:, j]) for j in moving]).reshape(-1, 3)
    if not len(moving) or np.median(fits[:, 1]) < _MIN_EXPLAINED:
        return output
    errors, explained = np.abs(fits[:, 0] - 1), fits[:, 1] > _MIN_EXPLAINED
    thresholds = np.maximum(_SCALE_TOLERANCE, Z95 * fits[:, 2])
    off, least = (errors > thresholds) & explained, (thresholds + errors).max()
    if explained.all() and np.log1p(least) <= 2 * FAULTS["action.scale"].least_size:
        output.mark_checked("action.scale", size=1 + least)
    # Our own Controller scales every joint alike, but may hold one at its limit throughout.
    if not off.any() or (is_our_own(trajectory.log) and (fits[:, :2] == 1).all(axis=1).any()):
        return output
    factors = np.ones(len(trajectory.joints))
    factors[moving[off]] = fits[off, 0]
    joint, factor = int(np.abs(factors - 1).argmax()), float(np.median(fits[off, 0]))
    lines = {
        f"target of {trajectory.joints[joint]}": target[:, joint],
        "from the action": intended[:, joint],
    }
    most_active = smooth(np.abs(np.diff(intended[:, joint])), trajectory.rows_in(3)).argmax()
    whose = (
        "The targets"
        if off.all()
        else f"The targets of {listing(trajectory.names(factors != 1), 3)}"
    )
    output.report(
        "action.scale",
        f"{whose} move {factor:.2f} times as far as the actions and robot.toml say they should.",
        excerpt(trajectory.t, lines, "rad", trajectory.t[most_active], 3),
        fix=scale_fix(trajectory, factor),
        joints=() if off.all() else trajectory.names(factors != 1),
        value=factor,
        injection=scaled_actions(robot.home, factors),
    )
    return output


def scale_fix(trajectory: Trajectory, factor: float) -> str:
    """Return the fix for an action scale that is `factor` times the stated one."""
    assert trajectory.processor is not None
    scale = float(np.median(trajectory.processor.scale))
    return (
        f"On the robot, set the action scale to {scale:.3g}, as in robot.toml; it acts like"
        f" {factor * scale:.2g}."
    )


def _gain(intended: Floats, target: Floats) -> tuple[float, float, float]:
    """Return the DC gain, the fraction of the variance that it explains, and its standard error.

    Delays and filters leave that gain alone. Of a plain factor, a moving average and a filter with
    feedback, the one with the least Bayesian information criterion gives it.
    """
    # Limits on torque or slew change many rows, but a wrong scale leaves none as it was.
    if np.mean(np.abs(target - intended) < _EQUAL_RAD) > _UNCHANGED_FRACTION + np.mean(
        np.diff(intended) == 0
    ):
        return 1.0, 1.0, 0.0
    past = np.lib.stride_tricks.sliding_window_view(intended, _LAGS)
    now, before = target[_LAGS - 1 :], target[_LAGS - 2 : -1]
    # Rows at a limit say nothing of the scale.
    free = (now > now.min()) & (now < now.max())
    if free.sum() < 2 * _LAGS:
        return 1.0, 0.0, np.inf
    table, now = np.column_stack([past, before])[free], now[free]
    table, now = table - table.mean(axis=0), now - now.mean()
    fits, power = [], max(now.var(), np.finfo(float).eps)
    for first, stop in ((_LAGS - 1, _LAGS), (0, _LAGS), (0, _LAGS + 1)):
        inverse, weights = np.linalg.pinv(table[:, first:stop], _EQUAL_RAD), np.zeros(_LAGS + 1)
        weights[first:stop] = inverse @ now
        variance, leak = np.var(now - table @ weights), max(1 - weights[-1], _EQUAL_RAD)
        gain = weights[:-1].sum() / leak
        gradient = np.append(np.ones(_LAGS), gain)[first:stop] / leak
        # A closer fit than this only follows the rounding of the log.
        cost = len(now) * np.log(max(variance / power, 1e-4)) + (stop - first) * np.log(len(now))
        error = np.sqrt(variance) * np.linalg.norm(gradient @ inverse)
        fits.append((cost, (float(gain), float(1 - variance / power), float(error))))
    return min(fits)[1]


def check_roughness(trajectory: Trajectory, shakes: bool) -> CheckOutput:
    """Report rough actions. They are a fault if the robot shakes."""
    if trajectory.action is None or trajectory.t[-1] < 1 or trajectory.period > 0.3 / JITTER_HERTZ:
        return CheckOutput()
    targets = trajectory.action if trajectory.sent is None else trajectory.sent
    fast = high_pass(targets - targets.mean(axis=0), trajectory.period)
    fraction = float(np.var(fast, axis=0).sum() / max(np.var(targets, axis=0).sum(), 1e-18))
    # Roughness that is too small to feel is not reported, whatever its fraction.
    slow_power = np.var(targets - fast, axis=0).mean()
    least = max(_ROUGH_FRACTION, _ROUGH_SIZE**2 / (_ROUGH_SIZE**2 + slow_power))
    output = resolved("action.rough", least, _ROUGH_FRACTION, "a log in which the policy moves")
    if fraction < _ROUGH_FRACTION or fast.std() < _ROUGH_SIZE:
        return output
    joint = int(fast.std(axis=0).argmax())
    around = trajectory.t[smooth(np.abs(fast[:, joint]), trajectory.rows_in(2)).argmax()]
    output.report(
        "action.rough",
        f"{fraction:.0%} of the power in the actions lies above {JITTER_HERTZ:g} Hz, where a gait"
        " has little.",
        excerpt(trajectory.t, {"command": targets[:, joint]}, "", around, 2),
        advice=advise_filter(
            "Until then, smooth the targets",
            kind="low_pass",
            on="target",
            hertz=JITTER_HERTZ,
            order=1,
        ),
        fault=shakes,
        value=fraction,
    )
    return output
