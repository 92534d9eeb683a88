"""Estimates the slack of each coupling from the logged angles of its two joints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.identification.estimators.estimates import DirectEstimates, interval_estimate
from trueup.robot.mjcf.couplings import Coupling
from trueup.robot.robot import Robot
from trueup.signals.sampling import white_noise
from trueup.sim.hand_log import Poses

_MIN_BAND = 0.01
"""In [rad]. A taut tendon stretches by less."""
_TRAVEL = 6
"""How many bands the driver must travel at constant stretch for the tendon to count as taut."""


@dataclass(frozen=True, eq=False)
class SlackEstimate:
    """The slack of one coupling, with the angles in [rad] that it was estimated from."""

    coupling: Coupling
    slack: float
    """In [rad]. It is only a lower bound unless `taut`."""
    band: float
    taut: bool
    driver: Floats
    follower: Floats


def find_slack(robot: Robot, poses: Sequence[Poses]) -> list[SlackEstimate]:
    """Estimate the slack of every coupling, or of none if the followers were not logged."""
    poses = [each[each.seen] for each in poses if each.followers is not None]
    if not (poses := [each for each in poses if len(each.q) > 4]):
        return []
    q = np.vstack([each.q for each in poses]) - robot.servo_values("offset")
    followers = np.vstack([each.followers for each in poses if each.followers is not None])
    return [
        _coupling_slack(each, q[:, robot.joints.index(each.driver)], follower)
        for each, follower in zip(robot.couplings, followers.T, strict=True)
    ]


def estimate_slack(robot: Robot, poses: Sequence[Poses]) -> DirectEstimates:
    """Turn the slack of the couplings into fitted parameters, except where it is pinned."""
    parameters, warnings = [], []
    for found in find_slack(robot, poses):
        name, slack, half = found.coupling.parameter, found.slack, found.band / 2
        if name in robot.pinned:
            continue
        if found.taut:
            parameters.append(interval_estimate(robot, name, slack, slack - half, slack + half))
        elif slack > robot[name] + found.band:
            parameters.append(interval_estimate(robot, name, slack, slack - half, np.inf))
            warnings.append(
                f"{name} is at least {slack:.2f}, and may be more: {found.coupling.driver} never "
                "takes it up. Record a motion that bends that joint further."
            )
    return DirectEstimates(parameters=tuple(parameters), warnings=tuple(warnings))


def _coupling_slack(coupling: Coupling, driver: Floats, follower: Floats) -> SlackEstimate:
    stretch = coupling.stretch(driver, follower)
    band = max(_MIN_BAND, 4 * float(white_noise(stretch)))
    ends = [(1.0, coupling.high)] + [(-1.0, coupling.low)] * (coupling.tendon is None)
    beyond, taut = [], False
    for side, end in ends:
        at_edge = side * stretch > np.quantile(side * stretch, 0.99) - band
        beyond.append(side * (float(np.median(stretch[at_edge])) - end))
        taut |= abs(coupling.ratio) * float(np.ptp(driver[at_edge])) > _TRAVEL * band
    # A driver that never comes to the model's own end of the tendon shows nothing of it.
    taut &= sum(beyond) > -_TRAVEL * band
    return SlackEstimate(coupling, max(sum(beyond), 0.0), band, taut, driver, follower)
