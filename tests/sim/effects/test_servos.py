"""The DC motor, the target's profile and delay, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from trueup.sim.simulation import Simulation

# Duty is 2 per radian of error. Stall is at 4 A and 2 N m; with no load it runs at 16 rad/s.
MOTOR = {
    "law": "dc_motor",
    "supply": 8,
    "kt": 0.5,
    "resistance": 2,
    "pwm_gain": 0.02,
    "firmware_kp": 100,
}


@pytest.mark.parametrize(
    ("servo", "error", "speed", "torque"),
    [
        ({}, 5, 0, 2),
        ({}, -0.1, 0, -0.4),
        ({}, 5, 8, 1),
        ({"strength": 0.9}, 5, 0, 1.8),
        ({"max_pwm": 0.5}, -5, 0, -1),
        ({"max_current": 1.5}, 5, 0, 0.75),
        ({"max_current": 1.5}, 0, 12, -0.75),
        ({"deadband": 0.05}, 0.04, 0, 0),
        ({"deadband": 0.05}, -0.15, 0, -0.4),
        ({"pwm_offset": 0.1}, 0.1, 0, 0.6),
        ({"pwm_offset": 0.1}, 0, 0, 0),
        ({"pwm_offset": -0.1}, -0.04, 0, 0),
        ({"firmware_damping": 0.05}, 0.1, 2, 2 * (0.2 - 0.1) - 0.25),
        ({"loop_lag": 0.01}, 0.1, 2, 2 * 2 * 0.12 - 0.25),
    ],
)
def test_a_motors_torque(pendulum, servo, error, speed, torque):
    sim = Simulation(pendulum(**MOTOR, **servo))
    sim.reset(0.3, speed)
    sim.step(0.3 + error)
    assert sim.torque.item() == pytest.approx(torque)


def test_no_load_speed(pendulum):
    values = {"servo.*.max_pwm": [1, 0.5, 1], "servo.*.damping": [0, 0, 0.125]}
    sim = Simulation(pendulum(gravity=0, **MOTOR), 3, values, timestep=0.01)
    sim.step(1e3, 300)
    assert_allclose(sim.dq.ravel(), [16, 8, 8], rtol=1e-6)


def test_servos_share_a_sagging_supply(build, arm):
    rng = np.random.default_rng(0)
    duty, speed, wires = rng.uniform(-1, 1, (8, 3)), rng.normal(0, 4, (8, 3)), rng.uniform(0, 3, 8)
    sim = Simulation(build(arm(), servo=MOTOR), 8, {"supply.resistance": wires})
    sim.reset(0, speed)
    sim.step(duty / 2)
    current = sim.torque / 0.5
    volts = 8 - wires * (duty * current).sum(axis=1)
    assert_allclose(duty * volts[:, None], 2 * current + 0.5 * speed)


def test_with_torque_off_a_motor_coasts_or_brakes(pendulum):
    brake = np.array([0, 0.4, 1])
    sim = Simulation(pendulum(gravity=0, **MOTOR), 3, {"servo.*.brake": brake})
    sim.reset(0, 2)
    sim.step(1, 200, powered=False)
    assert_allclose(sim.dq.ravel(), 2 * np.exp(-brake * 0.125 / 0.021 * 0.2), rtol=5e-3)


@pytest.mark.parametrize("servo", [{}, {"law": "pd", "kp": 5, "kd": 1}])
def test_with_torque_off_other_laws_coast(pendulum, servo):
    sim = Simulation(pendulum(gravity=0, **servo), 2)
    sim.reset(0, 2)
    sim.step(-1, 100, powered=[[False], [True]])
    assert sim.dq[0] == pytest.approx(2)
    assert sim.dq[1] < 0


@pytest.mark.parametrize(
    ("servo", "lag", "lag_of_d_term"),
    [
        ({"law": "pd", "kp": 10, "kd": 0.5}, 0, 0.05),
        (MOTOR | {"firmware_damping": 0.1}, 0.125 / 4, 0.05),
    ],
)
def test_feedforward_removes_the_d_terms_lag_on_a_ramp(pendulum, play, servo, lag, lag_of_d_term):
    share = np.array([0, 0.5, 1])
    sim = Simulation(pendulum(gravity=0, **servo), 3, {"servo.*.feedforward": share})
    ramp = 0.001 * np.arange(1200)
    behind = ramp[-1] - play(sim, ramp)[-2].ravel()
    assert_allclose(behind, lag + (1 - share) * lag_of_d_term, atol=1e-4)


def test_a_pd_loop_ignores_its_deadband(pendulum):
    sim = Simulation(pendulum(law="pd", kp=10, deadband=0.05), 3)
    sim.step([[0.04], [0.15], [-0.15]])
    assert_allclose(sim.torque.ravel(), [0, 1, -1])


@pytest.fixture
def targets(pendulum):
    """The target that the loop tracks at each step, read from the torque of a unit gain."""

    def targets(commands, **values):
        values = {f"servo.*.{name}": value for name, value in values.items()}
        sim = Simulation(pendulum(law="pd", kp=1), commands.shape[1], values)
        seen = []
        for command in commands:
            angle = sim.q
            sim.step(command[:, None])
            seen.append((sim.torque + angle).ravel())
        return np.array(seen)

    return targets


def test_a_profile_keeps_its_limits_and_arrives_in_the_least_time(targets):
    rng = np.random.default_rng(0)
    speed, acceleration = rng.uniform(2, 8, 12), rng.uniform(20, 200, 12)
    goal = rng.uniform(-1, 1, 12)
    seen = targets(np.tile(goal, (700, 1)), max_speed=speed, max_acceleration=acceleration)
    speeds = np.diff(seen, axis=0, prepend=0) / 0.001
    assert np.all(np.abs(speeds) <= speed + 1e-6)
    assert np.all(np.abs(np.diff(speeds, axis=0)) / 0.001 <= acceleration + 1e-6)
    assert np.all(np.abs(seen) <= np.abs(goal) + 1e-4)
    peak = np.minimum(speed, np.sqrt(np.abs(goal) * acceleration))
    arrival = 0.001 * np.argmax(np.abs(seen - goal) < 1e-6, axis=0)
    assert_allclose(arrival, np.abs(goal) / peak + peak / acceleration, atol=0.004)


def test_each_limit_of_a_profile_works_alone(targets):
    seen = targets(
        np.ones((100, 4)),
        max_speed=[0, 3, 0, 0],
        max_acceleration=[0, 0, 50, 0],
        smoothing=[0, 0, 0, 0.1],
    )
    assert_allclose(seen[-1], [1, 0.3, 0.25, 1 - np.exp(-1)], atol=3e-3)


def test_a_delay_need_not_be_whole_steps(targets):
    rng = np.random.default_rng(0)
    delay = np.r_[0, 0.003, rng.uniform(0, 0.02, 6)]
    commands, steps = rng.normal(size=(60, 8)), np.arange(-1, 60)
    expected = [
        np.interp(steps[1:] - late / 0.001, steps, np.r_[0, sent])
        for late, sent in zip(delay, commands.T, strict=True)
    ]
    assert_allclose(targets(commands, delay=delay).T, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("powered", "torque"),
    [
        ([1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 0.5, 0]),
        ([None, None, 0, 0, 0, 0], [1, 1, 1, 1, 0.5, 0]),
        ([0, 0, None, None, None, None], [0, 0, 0, 0, 0.5, 1]),
    ],
)
def test_the_torque_switch_is_delayed_too(pendulum, powered, torque):
    sim = Simulation(pendulum(delay=0.0025))
    for _ in range(2):
        sim.reset(earlier_commands=np.ones((5, 1, 1)))
        seen = []
        for switch in powered:
            sim.step(1, powered=switch)
            seen.append(sim.torque.item())
        assert_allclose(seen, torque, atol=1e-9)
