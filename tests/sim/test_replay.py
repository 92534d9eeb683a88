"""Replay of logs with awkward clocks, and the compiled pendulum that stands in for a bench."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from trueup.dataset.replay_data import make_replay_data
from trueup.dataset.windows import make_windows
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.robot.load import BUILTIN, load_robot
from trueup.sim import replay
from trueup.sim.replay import predict, replay_logs, runs_compiled
from trueup.sim.simulation import Simulation

SPRING = {"gravity": 0, "law": "pd", "kp": 2.1, "kd": 0.42}
"""Critically damped, at 10 rad/s."""
EVERY_EFFECT = {
    "delay": 0.0123,
    "max_speed": 4,
    "max_acceleration": 90,
    "smoothing": 0.01,
    "feedforward": 0.6,
    "deadband": 0.01,
    "max_pwm": 0.8,
    "max_current": 0.9,
    "pwm_offset": 0.03,
    "firmware_damping": 0.03,
    "loop_lag": 0.004,
    "brake": 0.4,
    "friction_load": 0.1,
    "stribeck_motor": 0.05,
    "ripple_cos": 0.2,
    "ripple_sin": -0.1,
    "offset": 0.05,
    "strength": 0.9,
}


def step_response(t):
    t = np.maximum(t, 0)
    return 1 - (1 + 10 * t) * np.exp(-10 * t)


def log_of(**signals):
    """A log of one joint, from a (times, values) for each quantity."""
    logs = [Log.from_arrays(t, **{f"{name}0": values}) for name, (t, values) in signals.items()]
    return Log("log", {name: c for log in logs for name, c in log.channels.items()})


def uneven_clock(seconds, rows):
    return np.sort(np.r_[0, np.random.default_rng(rows).uniform(0, seconds, rows - 1)])


@pytest.mark.parametrize("start", [0, 1.7e9])
def test_readings_and_commands_each_keep_their_own_clock(pendulum, monkeypatch, start):
    robot, trials = pendulum(**SPRING, delay=0.0205), []
    for seconds in (0.5, 1.0, 0.7):
        t = uneven_clock(seconds, int(100 * seconds))
        q = 0.2 + step_response(t - 0.1209) - 0.5 * step_response(t - 0.3542)
        log = log_of(q=(start + t, q), target=(start + np.array([0.1004, 0.3337]), [1.2, 0.7]))
        trials.append(make_replay_data(robot, log))
    monkeypatch.setattr(replay, "_MAX_TRACE_VALUES", 2500)
    for trial, predicted in zip(trials, replay_logs(robot, trials), strict=True):
        assert_allclose(predicted, trial.q, atol=4e-3)


def test_a_command_acts_for_its_part_of_a_step(pendulum):
    log = log_of(q=([0, 0.01], [0.2, 0.2]), target=([0.0014, 0.00325], [1.2, 2.2]))
    windows = make_windows([make_replay_data(pendulum(**SPRING), log)], 0.001, False)
    assert_allclose(windows.earlier, 0.2)
    assert_allclose(windows.command.ravel()[:5], [0.2, 0.8, 1.2, 1.95, 2.2])


def test_a_window_starts_in_motion_with_its_earlier_commands(pendulum):
    robot, t = pendulum(**SPRING, delay=0.1), np.arange(200) * 0.005
    q = step_response(t - 0.1) - step_response(t - 0.3)
    trial = make_replay_data(robot, log_of(q=(t, q), target=([0, 0.2], [1, 0])))
    windows = make_windows([trial.rows(50, 120), trial.rows(90, 200)], 0.001, False)
    right, wrong = predict(robot, windows, [{}, {"servo.pivot.delay": 0}])
    assert_allclose(right, windows.measured, atol=5e-3)
    assert np.abs(wrong - windows.measured).max() > 0.05


def test_torque_commands_replay_as_newton_has_it(pendulum):
    robot, t = pendulum(gravity=0), uneven_clock(0.5, 50)
    q = t + 0.5 * np.maximum(t - 0.1, 0) ** 2
    trial = make_replay_data(robot, log_of(q=(t, q), tau=([0, 0.1], [0, 0.021])))
    assert_allclose(replay_logs(robot, [trial])[0], trial.q, atol=3e-4)


@pytest.mark.parametrize(("quantity", "values"), [("enabled", [0, 1]), ("dtarget", [-5, 0])])
def test_switches_and_speeds_change_between_targets(pendulum, quantity, values):
    robot, t = pendulum(**SPRING), np.arange(60) * 0.01
    signals = {"q": (t, step_response(t - 0.25)), "target": ([0, 1], [1, 1])}
    trial = make_replay_data(robot, log_of(**signals, **{quantity: ([0, 0.25], values)}))
    assert_allclose(replay_logs(robot, [trial])[0], trial.q, atol=4e-3)


def test_torque_can_be_off_before_the_first_target(pendulum):
    robot, t = pendulum(**SPRING), np.arange(30) * 0.01
    log = log_of(q=(t, t), target=([0.29, 1], [1, 1]), enabled=([0, 0.29], [0, 1]))
    assert_allclose(replay_logs(robot, [make_replay_data(robot, log)])[0].ravel(), t, atol=1e-9)


def test_a_logs_own_gain_wins_and_a_blow_up_is_nan(pendulum):
    robot, t = pendulum(**SPRING), np.arange(50) * 0.01
    signals = {"q": (t, step_response(t - 0.05)), "target": ([0.05, 1], [1, 1])}
    logs = [log_of(**signals, kp=(t, 0 * t + 2.1)), log_of(**signals)]
    windows = make_windows([make_replay_data(robot, log) for log in logs], 0.001, False)
    stated, unstable = predict(robot, windows, [{"servo.pivot.kp": 1e9}]).reshape(2, -1)
    assert_allclose(stated, step_response(t - 0.05), atol=4e-3)
    assert np.isnan(unstable).all()


def test_an_overlong_replay_is_refused(pendulum):
    robot, t = pendulum(**SPRING), np.arange(50_000) * 0.5
    with pytest.raises(TrueupError, match="Split the log"):
        replay_logs(robot, [make_replay_data(robot, log_of(q=(t, 0 * t), target=(t, 0 * t)))])


def bench_windows(robot):
    t, trials = np.arange(200) * 0.01, []
    for mass, gain, powered in [(0.1, 200, t < 9), (0.25, 400, (t < 0.8) | (t > 1.4))]:
        target = np.sin(4 * t) + (t > 0.5) - 1.5 * (t > 1.6)
        log = log_of(q=(t, 0.3 + t), target=(t, target), enabled=(t, powered))
        header = {"mass": mass, "length": 0.1, "firmware_kp": gain}
        trials.append(make_replay_data(robot, replace(log, metadata=header)))
    return make_windows(trials, 0.005, False)


def simulated(robot, windows, values):
    sim = Simulation(robot, 2, windows.values(robot, [values]), timestep=windows.timestep)
    sim.reset(windows.start_q, windows.start_dq, earlier_commands=windows.earlier)
    trace = [sim.q]
    for command, powered in zip(windows.command, windows.powered, strict=True):
        sim.step(command, powered=powered)
        trace.append(sim.q)
    return windows.sample(np.stack(trace, axis=1)[None])[0]


@pytest.mark.parametrize(
    "values",
    [
        {},
        {f"servo.joint.{name}": value for name, value in EVERY_EFFECT.items()}
        | {"supply.resistance": 0.8},
        {"servo.joint.smoothing": 0.03, "servo.joint.delay": 0.25},
        # The compiled pendulum lacks the rest, and must stand aside.
        {"servo.joint.backlash": 0.05},
        {"servo.joint.stick": 0.0},
        {"base.tilt_y": 0.2},
        {"body.pendulum.com_x": 0.02},
    ],
    ids=lambda values: next(iter(values), "preset"),
)
def test_a_bench_replays_as_simulation_does(values):
    robot = load_robot("bench")
    assert runs_compiled(robot)
    windows = bench_windows(robot)
    expected = simulated(robot, windows, values)
    assert_allclose(predict(robot, windows, [values])[0], expected, atol=2e-4)
    assert_allclose(predict(robot.with_values(values), windows, [{}])[0], expected, atol=2e-4)


@pytest.mark.parametrize(
    "edit",
    [
        ('axis="0 1 0"', 'axis="0 0 1"'),
        ('axis="0 1 0"', 'axis="0 1 0" range="-0.5 0.5"'),
        ("1e-9 1e-9 1e-9", "1e-3 1e-3 1e-3"),
    ],
)
def test_a_bench_with_its_own_model_replays_as_simulation_does(build, edit):
    xml = (BUILTIN / "bench" / "bench.xml").read_text()
    assert edit[0] in xml
    robot = build(xml.replace(*edit), bench=True, servo={"preset": "xl330"})
    windows = bench_windows(robot)
    assert_allclose(predict(robot, windows, [{}])[0], simulated(robot, windows, {}), atol=2e-4)


def test_without_numba_a_bench_replays_and_a_search_names_the_extra(monkeypatch):
    robot = load_robot("bench")
    windows = bench_windows(robot)
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.setitem(sys.modules, "trueup.sim.pendulum", None)
    assert_allclose(predict(robot, windows, [{}])[0], simulated(robot, windows, {}), atol=1e-9)
    with pytest.raises(TrueupError, match="numba extra"):
        predict(robot, windows, [{}, {"servo.joint.delay": 0.02}])
