"""Derivatives that are carried to another overall scale, against ones that are taken there."""

import numpy as np
import pytest
import rig

from trueup.dataset.replay_data import make_replay_data
from trueup.dataset.splits import cut_windows
from trueup.identification.anomalies.overall_scale import scaled_columns, scaled_nearest
from trueup.identification.anomalies.space import AnomalySpace
from trueup.identification.floating_base.shooting import ShootingProblem
from trueup.optim.differences import FiniteDifferences
from trueup.optim.least_squares import Solution


@pytest.fixture
def arm(tmp_path):
    robot = rig.robot(tmp_path)
    data = make_replay_data(robot, rig.record(rig.arm_xml(), rig.sweep(0, seconds=4.0)))
    space = AnomalySpace(robot, [data], scale_is_open=False)
    problem = ShootingProblem(
        robot, cut_windows([data], 1.0), space.values.parameters, FiniteDifferences()
    )
    return space, problem, Solution((), {}).extended(space.active({})).values


def test_carried_derivatives_are_those_of_the_scaled_robot(arm):
    space, problem, values = arm
    scaled, variables = space.values.scaled(values, 1.8), space.active(values)
    here, there = (
        problem.jacobian(variables, x, problem.residuals([x])[0]) for x in (values, scaled)
    )
    carried = scaled_columns(space, values, {v: here.get(v, {}) for v in space.variables}, 1.8)
    for name in ("body.lower.mass", "servo.elbow.kp", "servo.shoulder.friction"):
        (variable,) = (v for v in variables if name in v.names)
        found, expected = (np.array([*x[variable].values()]) for x in (carried, there))
        assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


def test_the_nearest_scale_ignores_the_one_value_that_changed(arm):
    space, _, values = arm
    point = Solution((), values).extended(space.variables).point
    changed = {**values, "servo.elbow.kp": 6.0}
    found = scaled_nearest(space, space.values.scaled(changed, 1.2), point)
    assert found == pytest.approx(changed, rel=0.01, abs=1e-4)
