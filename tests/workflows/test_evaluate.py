import ctypes.util

import balancer
import imageio.v3
import numpy as np
import pytest

import trueup
from trueup import Log, TrueupError
from trueup.signals.rotations import tilt_quaternion
from trueup.tasks import scenarios


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return balancer.write(tmp_path_factory.mktemp("balancer"))


@pytest.fixture(scope="module")
def simulated(robot):
    idle = balancer.save_linear(robot / "idle.onnx", 0 * balancer.GAINS + [0.001, 0.001])
    return trueup.evaluate(robot, baseline=idle)


def test_simulation_agrees_with_logs_of_a_loop_in_stock_mujoco(robot, simulated):
    runs = [balancer.drive(balancer.commands(seed)) for seed in range(30)]
    logged = trueup.evaluate(robot, [Log.from_arrays(**run) for run in runs])
    errors = [np.hypot(run["vel_x"] - run["cmd_vx"], run["vel_y"]) for run in runs]
    assert logged.metrics["speed_error"] == pytest.approx(np.mean(errors))
    for name in ("speed", "speed_error", "action_rate", "turn_error", "fall_rate"):
        (low, high), (least, most) = simulated.intervals[name], logged.intervals[name]
        assert low <= most and least <= high, name
    assert logged.metrics["push_recovery"] is None and "push_recovery" in logged.missing


def test_a_baseline_that_cannot_balance_stands_beside_it(simulated):
    good, idle = simulated.metrics, simulated.baseline.metrics
    assert (good["fall_rate"], idle["fall_rate"]) == (0, 1)
    assert good["standing_duration"] == pytest.approx(20) and idle["standing_duration"] < 4
    assert good["push_recovery"] > 0.5 > idle["push_recovery"]
    assert idle["fall_recovery"] == 0


def test_each_metric_of_a_made_up_log(robot):
    t = np.arange(0, 16, 0.02)
    turning, down = (t >= 4) & (t < 8), (t >= 10) & (t < 12)
    heading = 0.9 * np.clip(t - 4, 0, 4)
    quaternion = np.column_stack([np.cos(heading / 2), 0 * t, 0 * t, np.sin(heading / 2)])
    quaternion[down] = tilt_quaternion(1.2, 0)
    columns = dict(zip(("imu_qw", "imu_qx", "imu_qy", "imu_qz"), quaternion.T, strict=True))
    columns |= {"cmd_vx": 0 * t, "cmd_vy": 0 * t, "cmd_wz": 1.0 * turning}
    columns |= {"vel_x": 0.3 + 9 * down, "vel_y": 0.4 + 0 * t, "vel_z": 0 * t}
    both = np.ones((len(t), 2))
    log = Log.from_arrays(
        t, q=both, dq=3 * both, tau=both * [1, -1], a=both * t[:, None], **columns
    )
    expected = {"speed": 0.5, "speed_error": 0.5, "turn_error": 0.1 * np.pi / 2, "fall_rate": 1}
    expected |= {"standing_duration": 3, "fall_recovery": 1, "action_rate": 1, "power": 6}
    expected |= {"cost_of_transport": 6 / (2.6 * 9.81 * 0.5)}
    metrics = dict(trueup.evaluate(robot, log).metrics)
    assert metrics.pop("push_recovery") is None
    assert metrics == pytest.approx(expected, rel=0.01)


def test_the_least_columns_give_what_they_can_and_name_the_rest(robot):
    run = balancer.drive(balancer.commands(0, 4))
    least = {name: x for name, x in run.items() if name[:-1] in ("", "q", "a", "imu_q")}
    result = trueup.evaluate(robot, Log.from_arrays(**least))
    assert {name for name, x in result.metrics.items() if x is not None} == {
        "fall_rate",
        "action_rate",
    }
    assert "vel_x" in result.missing["speed"]


@pytest.mark.skipif(not ctypes.util.find_library("EGL"), reason="needs EGL to draw")
@pytest.mark.slow
def test_a_video_shows_the_fall_and_replaces_nothing(robot, tmp_path):
    film = tmp_path / "walk.mp4"
    result = trueup.evaluate(robot, set={"servo.*.delay": 0.15}, video=film)
    frames = imageio.v3.imread(film)
    assert result.metrics["fall_rate"] > 0.9
    assert 25 < len(frames) < 250 and np.abs(frames[0].astype(int) - frames[-1]).mean() > 0.5
    assert frames[0].mean() > 60, "a model without lights must still be visible"
    assert list(tmp_path.iterdir()) == [film]
    with pytest.raises(TrueupError, match="--force"):
        trueup.evaluate(robot, video=film)


def test_a_fixed_base_or_no_policy_is_refused(tmp_path, project):
    with pytest.raises(TrueupError, match="fixed base"):
        trueup.evaluate(balancer.write(tmp_path, base="fixed"))
    with pytest.raises(TrueupError, match="has no policy"):
        trueup.evaluate(project / "arm.xml")


@pytest.mark.slow
def test_a_third_party_policy_walks_until_it_is_delayed(shared, monkeypatch):
    monkeypatch.setattr(scenarios, "EPISODES", 24)
    prompt, late = (
        trueup.evaluate(shared / "robots" / "go1", episodes=24, set={"servo.*.delay": delay})
        for delay in (0.0, 0.05)
    )
    assert prompt.metrics["fall_rate"] < 0.05 and late.metrics["fall_rate"] > 0.5


def test_a_pause_in_a_log_changes_no_metric(robot):
    run = balancer.drive(balancer.commands(3, 12))
    whole = trueup.evaluate(robot, Log.from_arrays(**run))
    run["t"][200:] += 100
    paused = trueup.evaluate(robot, Log.from_arrays(**run))
    for name in ("speed", "speed_error", "turn_error", "action_rate", "power"):
        assert paused.metrics[name] == pytest.approx(whole.metrics[name], rel=0.2), name
    assert "t = 3.98" in paused.warnings[-1]


def test_a_log_that_starts_upside_down_says_so(robot):
    run = balancer.drive(balancer.commands(3, 4))
    run["imu_qw"], run["imu_qx"] = run["imu_qx"], run["imu_qw"]
    result = trueup.evaluate(robot, Log.from_arrays(**run))
    assert "first row" in result.warnings[-1] and "upright" in result.missing["speed"]


def test_a_baseline_that_gives_nan_is_warned_of(robot):
    # Finite only for inputs under 1.2, which a robot that tips over exceeds.
    nodes = [("Abs", "obs", "a"), ("Sub", "most a", "b"), ("Sqrt", "b", "c")]
    nodes.append(("MatMul", "c w", "actions"))
    weights = {"most": 1.2, "w": np.full((14, 2), 0.01)}
    path = balancer.save_graph(
        robot / "nan.onnx", nodes, {"obs": [1, 14]}, {"actions": [1, 2]}, weights
    )
    log = Log.from_arrays(**balancer.drive(balancer.commands(3, 4)))
    warnings = trueup.evaluate(robot, log, baseline=path).warnings
    assert any(w.startswith("The baseline: 200 of 200 episodes blew up") for w in warnings)


def test_a_fixed_batch_of_many_is_named(tmp_path):
    robot, shapes = balancer.write(tmp_path), ({"obs": [64, 14]}, {"actions": [64, 2]})
    nodes, policy = [("MatMul", "obs w", "actions")], robot / "policy.onnx"
    balancer.save_graph(policy, nodes, *shapes, {"w": balancer.GAINS})
    with pytest.raises(TrueupError, match="batch of 64"):
        trueup.evaluate(robot)
    with pytest.raises(TrueupError, match="batch of 64"):
        trueup.init(robot / "balancer.xml", policy=policy, out=tmp_path / "new")


def test_a_column_of_nothing_but_nan_counts_as_absent(robot):
    run = balancer.drive(balancer.commands(0, 8))
    blank = np.full(len(run["t"]), np.nan)
    result = trueup.evaluate(robot, Log.from_arrays(**run | {"vbat": blank, "vel_x": blank}))
    assert result.metrics["fall_rate"] == 0 and "speed_error" in result.missing
    run["vel_x"][5] = np.inf
    with pytest.raises(TrueupError, match="vel_x"):
        trueup.evaluate(robot, Log.from_arrays(**run))
