"""Binding a log to a robot: what is read, and what is refused."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trueup.dataset.replay_data import make_replay_data
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.robot.load import load_robot

T = np.arange(50) * 0.01
Q = (np.outer(T, [1, -1, 2])).round(9)
ONES = np.ones_like(Q)
HEADER = {"mass": 0.3, "arm_mass": 0.06, "length": 0.15, "firmware_kp": 100.0, "supply": 6.0}


def arm_log(t=T, **changes):
    columns = {"q": Q, "target": Q + 0.1} | changes
    return Log.from_arrays(t, name="run", **{k: v for k, v in columns.items() if v is not None})


def bench_log(header):
    return replace(Log.from_arrays(T, q0=T, target0=T), metadata=header)


@pytest.fixture
def robot(build, arm):
    return build(arm(joint='range="-2 2"'))


def test_columns_are_bound_by_name(robot):
    joints = robot.joints[::-1]
    log = Log.from_arrays(T, joints=joints, q=Q[:, ::-1], target=Q[:, ::-1] + 0.1, enabled=ONES)
    trial = make_replay_data(robot, log)
    assert_array_equal(trial.q, Q)
    assert_allclose(trial.command_at_rows(), Q + 0.1)
    assert_allclose(trial.start_dq, [1, -1, 2])
    assert (trial.duration, trial.period) == pytest.approx((0.49, 0.01))
    assert (trial.powered, trial.conditions) == (None, {})


def test_joints_on_their_own_clocks_are_brought_onto_one(robot):
    late = Log.from_arrays(T - 0.004, q2=2 * (T - 0.004), target2=np.arange(50) / 50)
    trial = make_replay_data(robot, Log("run", {**arm_log().channels, **late.channels}))
    assert_allclose(trial.q[:-1], Q[:-1], atol=1e-12)
    assert_allclose(trial.command_t[np.argmax(trial.command[:, 2] > 0)], 0.006)


def test_a_repeated_reading_is_not_fresh(robot):
    q = np.round(Q**2 * 1000) / 1000
    q[30] = q[29]
    assert np.flatnonzero(~make_replay_data(robot, arm_log(q=q)).fresh).tolist() == [30]


def test_actions_become_targets(build, arm):
    robot = build(arm(), home=[0.1, 0.2, 0.3], policy={"action_scale": [1, 0.5, 2]})
    trial = make_replay_data(robot, arm_log(target=None, a=ONES))
    assert_allclose(trial.command, ONES * [1.1, 0.7, 2.3])


def test_a_logs_gains_win_unless_pinned(robot):
    robot = robot.with_values({"servo.*.kd": 0.5, "servo.elbow.kp": 4}, pin=True)
    trial = make_replay_data(robot, arm_log(kp=ONES * [10, 20, 25], kd=ONES, dtarget=ONES))
    assert trial.conditions == {"servo.shoulder.kp": 10, "servo.wrist.kp": 25}
    assert_allclose(trial.command, Q + 0.1 + 0.5 / np.array([10, 4, 25]))


@pytest.mark.parametrize(
    ("healthy", "faulty", "message"),
    [
        ({}, {"q": None}, "no column of the joint angle"),
        ({}, {"target": None}, "no column of the commanded angle"),
        ({"a": Q}, {"a": Q, "target": None}, "action_scale"),
        ({"gyro_x": T * np.nan}, {"q": np.where(Q > 0.9, np.inf, Q)}, "q2 is empty, NaN"),
        ({"t": np.r_[0, T[:-1]]}, {"t": T.round(1)}, "digits"),
        ({"t": T * 40}, {"t": T * 1000}, "milliseconds"),
        ({"t": T + 59 * (T > 0.2)}, {"t": T + 61 * (T > 0.2)}, "nothing is logged"),
        ({"q": Q * 4}, {"q": Q * 1e6}, "past the limit"),
        ({"target": Q * 8}, {"target": Q + 2.146e9}, "past the limit"),
        ({"kp": ONES}, {"kp": 5 + Q}, "kp0 changes"),
        ({"kd": 0 * ONES}, {"kd": -ONES}, "kd = -1 is outside"),
    ],
)
def test_a_faulty_log_is_refused_and_its_healthy_neighbour_is_not(robot, healthy, faulty, message):
    assert make_replay_data(robot, arm_log(**healthy)).q.shape == Q.shape
    with pytest.raises(TrueupError, match=f"^run: .*{message}"):
        make_replay_data(robot, arm_log(**faulty))


@pytest.mark.parametrize("sign", [-1, 1])
def test_commands_must_overlap_the_readings(robot, sign):
    def shifted(by):
        return Log("run", {**arm_log().channels, **Log.from_arrays(T + by, target=Q).channels})

    assert_allclose(make_replay_data(robot, shifted(0.4 * sign)).command_t, T + 0.4 * sign)
    with pytest.raises(TrueupError, match="do not overlap"):
        make_replay_data(robot, shifted(0.6 * sign))


def test_the_torque_law_needs_torques(build, arm):
    robot = build(arm("motor"))
    assert_array_equal(make_replay_data(robot, arm_log(tau=-Q)).command, -Q)
    with pytest.raises(TrueupError, match='law = "pd"'):
        make_replay_data(robot, arm_log())


def test_a_bench_takes_its_rig_from_the_header():
    stated = make_replay_data(load_robot("bench"), bench_log(HEADER)).conditions
    mass, length = stated["body.pendulum.mass"], -stated["body.pendulum.com_z"]
    assert mass * length == pytest.approx((0.3 + 0.06 / 2) * 0.15)
    assert mass * length**2 == pytest.approx((0.3 + 0.06 / 3) * 0.15**2)
    assert (stated["servo.joint.firmware_kp"], stated["supply.voltage"]) == (100, 6)


@pytest.mark.parametrize("change", [{}, {"length": "long"}])
def test_a_bench_needs_that_header(change):
    with pytest.raises(TrueupError, match="lacks length, kp"):
        make_replay_data(load_robot("bench"), bench_log({"mass": 0.3} | change))


def test_the_last_bits_of_a_conversion_do_not_reach_the_replay_data(robot):
    ticks, angles = np.arange(50.0), Q[:1] + np.arange(50.0)[:, None] / 1000
    divided, multiplied = (
        make_replay_data(robot, Log.from_arrays(t, q=q, target=angles))
        for t, q in ((ticks / 100, angles.round(6)), (ticks * 0.01, angles.round(6) - 0.31 + 0.31))
    )
    assert not np.array_equal(ticks / 100, ticks * 0.01)
    assert np.array_equal(divided.t, multiplied.t) and np.array_equal(divided.q, multiplied.q)
