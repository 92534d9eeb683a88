"""Joints that follow their driver later than the model says."""

from collections.abc import Sequence

import numpy as np

from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, Plot
from trueup.identification.estimators.slack import find_slack
from trueup.robot.robot import Robot
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.hand_log import logged_poses

_LEAST = 0.03
"""rad."""
_POINTS = 60


def check_slack(
    case: CheckOutput, robot: Robot, recordings: Sequence[Trajectory]
) -> dict[str, float]:
    """Returns the slack that was found, by parameter name."""
    if not robot.couplings:
        return {}
    poses = [
        logged_poses(robot, each.log, each.t + each.start, objects=False) for each in recordings
    ]
    found = find_slack(robot, [each for each in poses if each])
    if found and all(each.taut for each in found):
        case.cover("tendon.slack")
    extra = {each: each.slack - robot[each.coupling.parameter] for each in found}
    slack = [each for each in found if extra[each] > max(_LEAST, 2 * each.band)]
    if not slack:
        return {}
    worst = max(slack, key=extra.__getitem__)
    coupling, values = worst.coupling, {each.coupling.parameter: each.slack for each in slack}
    groups = np.array_split(np.argsort(worst.driver), min(_POINTS, len(worst.driver)))
    driver, follower = (
        np.array([np.median(x[rows]) for rows in groups]) for x in (worst.driver, worst.follower)
    )
    stretch = coupling.stretch(driver, follower)
    modelled = follower + coupling.sign * (
        stretch.clip(*coupling.ends(np.array(robot[coupling.parameter]))) - stretch
    )
    sizes = ", ".join(
        f"{each.coupling.follower} by {'' if each.taut else 'at least '}{extra[each]:.2f} rad"
        for each in slack
    )
    case.report(
        "tendon.slack",
        f"Joints without a motor trail the joint that takes them along: {sizes}.",
        "Tension the tendons, or have `trueup fit` put the slack in the model. `trueup gaps` says "
        "whether the task ever meets it.",
        Plot(
            driver,
            {"measured": follower, "model": modelled},
            f"{coupling.follower}, rad",
            f"{coupling.driver}, rad",
        ),
        joints=[each.coupling.follower for each in slack],
        value=extra[worst],
        flaws=FaultInjection(values=values),
    )
    return values
