import sys

import arm
import numpy as np
import pytest
import rig
from scipy import signal

import trueup
from trueup.policy.contract import load_contract
from trueup.sim.rollout import Scenario, rollout

SPEEDS = np.eye(5, 2)
"""A policy that gives back the joint speeds that it sees."""


def reading(dq, q=0.0, **others):
    return trueup.Readings(q=q + 0 * dq, dq=dq, **others)


def closed_loop(robot, goal, seconds=1.5, **values):
    sim, controller = trueup.Simulation(robot, 1, values), trueup.Controller(robot)
    rows = []
    for _ in range(round(100 * seconds)):
        sim.step(controller.step(sim.read(), [*goal, 0]), 2)
        rows.append([sim.q[0], sim.dq[0], sim.torque[0], controller.target[0]])
    return np.moveaxis(rows, 1, 0)


def test_filters_run_in_order_on_readings_and_on_targets(tmp_path):
    filters = [
        {"kind": "low_pass", "on": "dq", "hertz": 10, "order": 3, "joints": ["elbow"]},
        {"kind": "notch", "on": "target", "hertz": 12, "width": 4},
    ]
    robot = arm.write(tmp_path, SPEEDS, filters=filters)
    dq = np.random.default_rng(0).normal(size=(60, 1, 2)) * (np.arange(60) > 0)[:, None, None]
    controller = trueup.Controller(robot)
    targets = np.array([controller.step(reading(row))[0] for row in dq])
    actions = np.c_[dq[:, 0, 0], signal.lfilter(*signal.butter(3, 10, fs=100), dq[:, 0, 1])]
    expected = signal.lfilter(*signal.iirnotch(12, 3, fs=100), actions, axis=0)
    np.testing.assert_allclose(targets, expected, atol=1e-5)
    logged = load_contract(robot).actions.series(actions, robot.home)
    np.testing.assert_allclose(logged, expected, atol=1e-9)


@pytest.mark.parametrize("entry", [{"kind": "kalman"}, {"kind": "median", "on": "dq"}])
def test_a_reset_or_a_nan_touches_one_robot_only(tmp_path, entry):
    robot = arm.write(tmp_path, SPEEDS, filters=[entry])
    dq = np.random.default_rng(0).normal(size=(20, 3, 2))
    dq[5, 2, 0] = np.nan
    batch, steady, fresh = (trueup.Controller(robot, count) for count in (3, 1, 1))
    for tick, row in enumerate(dq):
        if tick == 10:
            assert batch.faulted.tolist() == [False, False, True]
            batch.reset([1, 2])
        targets = batch.step(reading(row))
        np.testing.assert_allclose(targets[0], steady.step(reading(row[:1]))[0], atol=1e-6)
        if tick >= 10:
            np.testing.assert_allclose(targets[2], fresh.step(reading(row[2:]))[0], atol=1e-6)


def test_the_kalman_filter_beats_a_low_pass_on_spiky_speeds(tmp_path):
    targets, rng = rig.sweep(0, 6), np.random.default_rng(0)
    q = rig.column(rig.record(rig.arm_xml(), targets, noise=0), "q")
    true = np.gradient(q, rig.PERIOD, axis=0)
    dq = true + rng.normal(0, 0.2, q.shape) + 8 * (rng.random(q.shape) < 0.03)
    errors = {}
    for entry in ({"kind": "kalman"}, {"kind": "low_pass", "on": "dq", "hertz": 10}):
        controller = trueup.Controller(arm.write(tmp_path, rate=50, filters=[entry]))
        seen = []
        for angles, speeds, target in zip(q.round(3), dq, targets, strict=True):
            seen.append(controller.observe(reading(speeds[None], angles))[0, :2])
            controller.advance(target[None])
        errors[entry["kind"]] = np.sqrt(np.mean(np.square(seen - true)[10:]))
    assert errors["kalman"] < 0.12 and errors["kalman"] < errors["low_pass"] / 4


def test_simulated_episodes_see_the_filters_and_limits(tmp_path):
    script = Scenario(commands=np.ones((20, 2, 3)))
    filtered = {"filters": [{"kind": "low_pass", "on": "target", "hertz": 0.5}]}
    reached = [
        rollout([load_contract(arm.write(tmp_path, **tables))], script, 0).q[-1, 0, 1]
        for tables in ({}, filtered, {"limits": {"slew": 0.5}})
    ]
    assert reached[0] > 0.8 and max(reached[1:]) < 0.2


def test_each_limit_holds_where_the_arm_would_pass_it(tmp_path):
    q, dq, torque, target = closed_loop(arm.write(tmp_path), [1.5, -1.5])
    assert q[-1, 0] > 1.4 and np.abs(dq).max() > 5 and np.abs(torque).max() > 7
    q = closed_loop(arm.write(tmp_path, limits={"low": -0.5, "high": 0.7}), [1.5, -1.5])[0]
    np.testing.assert_allclose(q[-1], [0.7, -0.5], atol=0.12)
    q, dq, _, _ = closed_loop(arm.write(tmp_path, limits={"speed": 2, "torque": 3}), [1.5, -1.5])
    assert 1.5 < np.abs(dq).max() < 2.3 and q[-1, 0] > 1.4
    torque = closed_loop(arm.write(tmp_path, limits={"torque": [3, 1]}), [1.5, -1.5])[2]
    np.testing.assert_allclose(np.abs(torque).max(axis=0), [3, 1], rtol=0.05)
    target = closed_loop(arm.write(tmp_path, limits={"slew": 2}), [1.5, -1.5])[3]
    assert np.abs(np.diff(target, axis=0)).max() == pytest.approx(0.02)


@pytest.mark.parametrize("law", ["pd", "torque"])
def test_torque_is_derated_between_two_temperatures(tmp_path, law):
    robot = arm.write(tmp_path, servo={"law": law}, limits={"torque": 4, "derate": [50, 70]})
    heat = np.array([[25, 50], [60, 65], [70, 90]], dtype=float)
    commands = trueup.Controller(robot, 3).step(reading(0 * heat, temperature=heat), [9, -9, 0])
    torques = commands * (rig.TRUE["kp"] if law == "pd" else 1)
    np.testing.assert_allclose(torques, [[4, -4], [2, -1], [0, 0]], atol=1e-9)


def test_a_real_robots_reading_is_calibrated_both_ways(tmp_path):
    robot = arm.write(tmp_path, SPEEDS, calibration={"sign": [1, -1], "zero": [0.1, 0.2]})
    sent = trueup.Controller(robot).drive({"q": [0, 0], "dq": [0.5, 0.25]})
    np.testing.assert_allclose(sent, [0.6, 0.45])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "notch", "on": "dq"}, "needs `hertz`"),
        ({"kind": "low_pass", "on": "dq", "hertz": 50}, "below 50"),
        ({"kind": "median", "on": "dq", "hertz": 5}, "takes no `hertz`"),
        ({"kind": "median", "on": "gyro", "joints": ["elbow"]}, "takes no `joints`"),
        ({"kind": "kalman", "joints": ["elbo"]}, "Did you mean 'elbow'"),
    ],
)
def test_a_bad_filter_is_named(tmp_path, entry, message):
    with pytest.raises(trueup.TrueupError, match=f"filters.0.*{message}"):
        trueup.Controller(arm.write(tmp_path, filters=[entry]))


def test_without_numba_only_the_kalman_filter_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    filters = [{"kind": "kalman"}, {"kind": "median", "on": "target"}]
    robot = arm.write(tmp_path, SPEEDS, filters=filters)
    assert load_contract(robot).actions.filters is not None
    with pytest.raises(trueup.TrueupError, match=r"filters.0.*numba extra"):
        trueup.Controller(robot)
