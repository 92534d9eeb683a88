"""Estimates what a least-squares fit cannot: the spread of the latency, and a resonance."""

from collections.abc import Sequence

import numpy as np

from trueup.identification.estimators.estimates import interval_estimate, lognormal_estimate
from trueup.identification.estimators.imu_resonance import STRUCTURE, fit_imu_resonance
from trueup.identification.estimators.joint_analysis import analyse_joint, single_moving_joint
from trueup.identification.estimators.joint_effects import refine_resonance
from trueup.identification.estimators.latency_spread import MIN_JITTER, fit_latency_spread
from trueup.identification.problem.usable_segments import MaskedTrajectory, UsableSegments
from trueup.identification.uncertainty.intervals import Z95, FittedParameter
from trueup.robot.robot import Robot

_MAX_SINGLE_JOINT_LOGS = 2
_WINDOW_BUDGET = 2.0


def fit_timing_and_resonance(
    twin: Robot, logs: Sequence[MaskedTrajectory], seed: int
) -> list[FittedParameter]:
    """Estimate the `link.*` and `structure.*` parameters that the logs show, unless pinned."""
    found: list[FittedParameter] = []
    if logs and len(twin.joints) > 1:
        rng, usable = np.random.default_rng(seed), UsableSegments(twin, logs)
        has_imu = all(each.trajectory.quaternion is not None for each in logs)
        if (has_imu or not twin.floating) and usable.segments:
            windows = usable.windows(rng, _WINDOW_BUDGET)
            found += fit_latency_spread(usable.predictor(windows), rng) if windows else []
            if twin.floating and windows:
                found += fit_imu_resonance(usable.predictor(windows[::3]), usable.longest)
    suited = [each for each in logs if single_moving_joint(each.trajectory) is not None]
    for each in sorted(suited, key=_motion_energy)[-_MAX_SINGLE_JOINT_LOGS:]:
        found += _from_single_joint(twin, each)
    return [each for each in {p.name: p for p in found}.values() if each.name not in twin.pinned]


def _motion_energy(log: MaskedTrajectory) -> float:
    assert log.trajectory.q is not None
    return float(np.square(np.diff(log.trajectory.q, axis=0))[~log.excluded[1:]].sum())


def _from_single_joint(twin: Robot, log: MaskedTrajectory) -> list[FittedParameter]:
    if (analysis := analyse_joint(log.trajectory, log.excluded)) is None:
        return []
    found = []
    if analysis.resonance is not None:
        estimates = zip(STRUCTURE, *refine_resonance(analysis.resonance), strict=True)
        found += [lognormal_estimate(twin, *each) for each in estimates]
    if (variance := analysis.jitter.significant_variances[0]) > MIN_JITTER**2:
        ends = variance + Z95 * analysis.jitter.errors[0] * np.array([0, -1, 1])
        found.append(interval_estimate(twin, "link.jitter", *np.sqrt(ends).tolist()))
    return found
