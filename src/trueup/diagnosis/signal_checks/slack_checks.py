"""The check for slack in tendons, which makes passive joints trail the joints that drive them."""

from collections.abc import Sequence

import numpy as np

from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import Plot
from trueup.diagnosis.signal_checks.resolution import resolved
from trueup.faults import FAULTS
from trueup.identification.estimators.slack import find_slack
from trueup.robot.robot import Robot
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.hand_log import logged_poses

_POINTS = 60


def check_slack(
    robot: Robot, trajectories: Sequence[Trajectory]
) -> tuple[CheckOutput, dict[str, float]]:
    """Report slack tendons, and return their slack [rad] by parameter name."""
    if not robot.couplings:
        return CheckOutput(), {}
    poses = [
        logged_poses(robot, each.log, each.t + each.start, objects=False) for each in trajectories
    ]
    found = find_slack(robot, [each for each in poses if each])
    extra = {each: each.slack - robot[each.coupling.parameter] for each in found}
    output, least = CheckOutput(), FAULTS["tendon.slack"].least_size
    if found and all(each.taut for each in found):
        size = max(least, *(2 * each.band for each in found))
        output = resolved("tendon.slack", size, least, "less noisy angles of the coupled joints")
    slack = [each for each in found if extra[each] > max(least, 2 * each.band)]
    if not slack:
        return output, {}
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
    output.report(
        "tendon.slack",
        f"Joints without a motor trail the joint that drives them: {sizes}.",
        Plot(
            driver,
            {"measured": follower, "model": modelled},
            f"{coupling.follower}, rad",
            f"{coupling.driver}, rad",
        ),
        joints=[each.coupling.follower for each in slack],
        value=extra[worst],
        injection=FaultInjection(values=values),
    )
    return output, values
