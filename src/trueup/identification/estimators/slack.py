"""The slack of each coupling, from the logged angles of its two joints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.identification.estimators.estimates import DirectEstimates, interval_estimate
from trueup.robot.mjcf.couplings import Coupling
from trueup.robot.robot import Robot
from trueup.signals.sampling import white_noise
from trueup.sim.hand_log import Poses

_LEAST_BAND = 0.01
"""rad. A taut tendon gives by less."""
_TRAVEL = 6
"""In bands: how far the driver must go with the stretch unchanged, for the tendon to be taut."""


@dataclass(frozen=True, eq=False)
class SlackEstimate:
    coupling: Coupling
    slack: float
    """rad; only a lower bound unless `taut`."""
    band: float
    taut: bool
    driver: Floats
    follower: Floats


def find_slack(robot: Robot, poses: Sequence[Poses]) -> list[SlackEstimate]:
    """One for each coupling, if the followers were logged."""
    poses = [each[each.seen] for each in poses if each.followers is not None]
    if not (poses := [each for each in poses if len(each.q) > 4]):
        return []
    q = np.vstack([each.q for each in poses]) - robot.servo_values("offset")
    followers = np.vstack([each.followers for each in poses if each.followers is not None])
    return [
        _slackness(each, q[:, robot.joints.index(each.driver)], follower)
        for each, follower in zip(robot.couplings, followers.T, strict=True)
    ]


def estimate_slack(robot: Robot, poses: Sequence[Poses]) -> DirectEstimates:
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


def _slackness(coupling: Coupling, driver: Floats, follower: Floats) -> SlackEstimate:
    stretch = coupling.stretch(driver, follower)
    band = max(_LEAST_BAND, 4 * float(white_noise(stretch)))
    ends = [(1.0, coupling.high)] + [(-1.0, coupling.low)] * (coupling.tendon is None)
    beyond, taut = [], False
    for side, end in ends:
        at_edge = side * stretch > np.quantile(side * stretch, 0.99) - band
        beyond.append(side * (float(np.median(stretch[at_edge])) - end))
        taut |= abs(coupling.ratio) * float(np.ptp(driver[at_edge])) > _TRAVEL * band
    # A driver that never comes to the model's own end of the tendon shows nothing of it.
    taut &= sum(beyond) > -_TRAVEL * band
    return SlackEstimate(coupling, max(sum(beyond), 0.0), band, taut, driver, follower)
