from pathlib import Path

import arm
import numpy as np
import pytest
import tomlkit

import trueup
from trueup.hardware.runtime.safety import SafetyLimits, SafetyMonitor

PENDULUM = Path(__file__).parents[2] / "examples" / "pendulum.xml"
T = np.arange(400) / 100


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pendulum(span=None, **tables):
    stops = f' range="{-np.degrees(span)} {np.degrees(span)}"' if span else ""
    Path("model.xml").write_text(PENDULUM.read_text().replace(" armature", f"{stops} armature"))
    Path("robot.toml").write_text(tomlkit.dumps({"model": "model.xml", **tables}))
    return trueup.load_robot(".")


def sine(amplitude, hertz):
    return amplitude * np.sin(2 * np.pi * hertz * T)


def motion(**columns):
    table = np.column_stack([T, *columns.values()])
    np.savetxt("motion.csv", table, delimiter=",", header=",".join(["t", *columns]), comments="")
    return "motion.csv"


TORQUE = {"servo": {"law": "torque", "max_torque": 2}}


@pytest.mark.parametrize(
    ("robot", "columns", "message"),
    [
        ({"span": 1.9}, {"target0": sine(3, 0.1)}, "takes pivot to 3 at 2.5 s, outside"),
        ({"span": 1.9}, {"target0": sine(3, 0.1), "q0": sine(0.05, 0.1)}, "outside its range"),
        ({"limits": {"high": 1}}, {"target0": sine(3, 0.1)}, "outside its range"),
        ({}, {"target0": 3.9 * T}, "outside its range"),
        ({}, {"target0": sine(3, 0.5)}, "at 8.4. rad/s .* limit is 4"),
        ({}, {"target0": sine(0.3, 10)}, "limit is 4"),
        ({"limits": {"speed": 1}}, {"target0": sine(1, 0.5)}, "limit is 1"),
        ({"span": 0.3}, {"target0": sine(0.1, 5.5)}, "hits its stop"),
        (TORQUE, {"tau0": sine(300, 1)}, "must be in N m"),
        (TORQUE, {"tau0": 0 * T + 1.9}, "limit is 4"),
    ],
)
def test_an_unsafe_file_is_refused_before_the_driver_opens(robot, columns, message):
    puppet = arm.Puppet(robot := pendulum(**robot))
    with pytest.raises(trueup.TrueupError, match=message):
        trueup.record(robot, puppet, motion=motion(**columns))
    assert puppet.calls == [] and not Path("data").exists()


@pytest.mark.parametrize(
    ("robot", "columns"),
    [
        ({"span": 1.9}, {"target0": sine(1.8, 0.25)}),
        ({"span": 1.9}, {"target0": 0.5 * (T > 1)}),
        ({"span": 1.0}, {"target0": sine(1.3, 0.25), "q0": sine(0.95, 0.25)}),
        ({"limits": {"speed": 12}}, {"target0": sine(3, 0.5)}),
        (TORQUE, {"tau0": sine(0.2, 0.3)}),
    ],
)
def test_a_safe_file_is_played(robot, columns):
    assert trueup.record(pendulum(**robot), "virtual", motion=motion(**columns)).passed


@pytest.mark.parametrize("kind", ["chirp", "steps"])
def test_a_built_in_motion_shrinks_until_it_keeps_off_the_stops(kind):
    result = trueup.record(pendulum(0.3), "virtual", motion=kind, seconds=8)
    assert result.passed and "of its size" in result.warnings[0]
    assert 0.15 < np.abs(arm.columns(result, "q")[0]).max() < 0.305


@pytest.mark.parametrize("kind", ["chirp", "steps"])
def test_a_built_in_motion_keeps_to_the_stated_limits(kind):
    robot = pendulum(limits={"low": 0.1, "high": 1.5, "speed": 1})
    result = trueup.record(robot, "virtual", motion=kind, amplitude=3, seconds=4)
    phase, q = arm.columns(result, "phase", "q")
    assert result.passed and 0.1 < q[phase == 2].min() < q.max() < 1.5


@pytest.mark.parametrize("faults", [[], ["servo.gain=0.5"], ["servo.gain=2"]])
def test_a_chirp_through_a_resonance_is_no_oscillation(faults):
    result = trueup.record(PENDULUM, "virtual", motion="chirp", faults=faults)
    assert result.passed and np.abs(arm.columns(result, "dq")[0]).max() > 9


@pytest.mark.parametrize("onset", [5, 15, 21])
def test_an_oscillation_during_a_chirp_trips(onset):
    faults = [f"servo.limit_cycle@{onset}"]
    result = trueup.record(PENDULUM, "virtual", motion="chirp", faults=faults)
    assert result.ended == "safety.oscillation" and onset < result.findings[0].since < onset + 0.6


@pytest.mark.parametrize(("kind", "amplitude"), [("chirp", 0.2), ("steps", 0.2), ("chirp", 0.05)])
def test_encoders_that_are_frozen_from_the_start_trip(kind, amplitude):
    options = {"motion": kind, "amplitude": amplitude, "seconds": 8}
    result = trueup.record(PENDULUM, "virtual", faults=["timing.stale"], **options)
    assert (result.ended, result.findings[0].joints) == ("safety.stale", ("pivot",))
    assert result.findings[0].since < 2.25 + 3 and result.damped
    assert trueup.record(PENDULUM, "virtual", faults=["sensor.quantisation"], **options).passed


WAVE = sine(0.2, 0.5)
LATE_STEP = 0.4 * (T > 2)


@pytest.mark.parametrize(
    ("target", "q", "dq", "trips"),
    [
        (WAVE, 0 * T, 0 * T, True),
        (0 * T, 0 * T, 0 * T + 0.5, True),
        (WAVE, np.round(WAVE, 2), np.gradient(WAVE, T), False),
        (0.5 + WAVE, 0 * T, 0 * T, False),
        (LATE_STEP, np.roll(LATE_STEP, 10) * (T > 1), 0 * T, False),
        (0 * T, 0 * T, 0.02 + 30.0 * (T == 2), False),
    ],
    ids=["pulled", "turning", "coarse", "on a stop", "late", "biased speed"],
)
def test_one_frozen_encoder_among_live_ones(tmp_path, target, q, dq, trips):
    guards = SafetyMonitor(arm.write(tmp_path), 100, SafetyLimits(moves=True))
    for t, sent, angle, speed in zip(T, target, q, dq, strict=True):
        sample = {"q": np.array([1e-4 * t, angle]), "dq": np.array([0.0, speed])}
        if found := guards.check(t, sample, dict.fromkeys(sample, t), np.array([0.0, sent])):
            break
    assert (found and found.joints) == (("elbow",) if trips else None)


@pytest.mark.parametrize("frozen", [True, False])
def test_frozen_encoders_under_the_torque_law(frozen):
    faults = ["timing.stale" if frozen else "sensor.quantisation"]
    robot = pendulum(**TORQUE)
    result = trueup.record(robot, "virtual", motion=motion(tau0=sine(0.4, 0.3)), faults=faults)
    assert result.ended == ("safety.stale" if frozen else "done")
