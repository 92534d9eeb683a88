"""The checks that need no physics, on mistakes made to a stock MuJoCo recording."""

from pathlib import Path

import crawler
import numpy as np
import pytest
from crawler import as_log, attitude, codes, faults
from scipy.signal import sawtooth
from scipy.spatial.transform import Rotation

from trueup import Log, TrueupError, diagnose

CUBE = Rotation.create_group("O")
PENDULUM = Path(__file__).parents[3] / "examples" / "pendulum.xml"


def quick(robot, signals, **changes):
    return diagnose(robot, as_log(signals | changes), quick=True)


def rng():
    return np.random.default_rng(1)


def repeated(values, share):
    rows = np.arange(len(values)) * (rng().random(len(values)) > share)
    return values[np.maximum.accumulate(rows)]


def with_column(values, column, new):
    values = values.copy()
    values[:, column] = new
    return values


def swapped(values):
    return values[:, [2, 1, 0, 3, 4, 5, 6, 7]]


def frozen(values, start, stop):
    values = values.copy()
    values[start:stop, 1] = values[start, 1]
    return values


def overrun(s):
    kept = rng().random(len(s["t"])) > 0.12
    return {name: values[kept] for name, values in s.items()}


MISTAKES = [
    ("sensor.nan", lambda s: {"gyro": s["gyro"] * np.nan}, 1),
    ("timing.clock", lambda s: {"t": s["t"] / 1.5}, 1.5),
    ("timing.skew", lambda s: {"dq": np.roll(s["dq"], 2, axis=0)}, 0.04),
    ("timing.jitter", overrun, 0.11),
    ("timing.stale", lambda s: {k: repeated(s[k], 0.3) for k in ("q", "dq")}, 0.3),
    ("joint.units", lambda s: {"q": np.degrees(s["q"])}, 57.3),
    ("joint.units", lambda s: {"dq": s["dq"] * 30 / np.pi}, 9.55),
    ("joint.order", lambda s: {k: swapped(s[k]) for k in ("q", "dq")}, None),
    ("joint.sign", lambda s: {k: with_column(s[k], 3, -s[k][:, 3]) for k in ("q", "dq")}, None),
    ("imu.quaternion_order", lambda s: {"quaternion": np.roll(s["quaternion"], -1, 1)}, None),
    ("imu.units", lambda s: {"gyro": np.degrees(s["gyro"])}, 57.3),
    ("imu.axes", lambda s: {"gyro": s["gyro"] * [1, -1, 1]}, None),
    ("imu.bias", lambda s: {"gyro": s["gyro"] + [0, 0, 0.15]}, 0.15),
    ("sensor.spikes", lambda s: {"dq": s["dq"] + 25 * (rng().random((400, 8)) < 0.01)}, 0.077),
    ("sensor.quantisation", lambda s: {"dq": 1.5 * np.round(s["dq"] / 1.5)}, 1.5),
    ("servo.dead", lambda s: {"q": frozen(s["q"], 200, None), "dq": None}, None),
    ("servo.stall", lambda s: {"q": frozen(s["q"], 150, 300), "dq": None}, 3),
    ("servo.saturation", lambda s: {"tau": (12 * (s["target"] - s["q"])).clip(-1, 1)}, None),
    ("servo.thermal", lambda s: {"temp": np.outer(30 + 7 * s["t"], np.ones(8))}, None),
    ("supply.sag", lambda s: {"vbat": 12 - np.abs(2 * np.sin(s["t"]))}, 2),
]


def test_a_healthy_walk_has_no_fault_and_clears_each_cause(walker, walk):
    extras = {
        "tau": 12 * (walk["target"] - walk["q"]),
        "temp": np.outer(30 + walk["t"], np.ones(8)),
        "vbat": 12 - np.abs(0.2 * np.sin(walk["t"])),
    }
    result = quick(walker, walk | extras)
    assert result.passed
    assert result.findings == result.symptoms == ()
    by_physics = {"imu.axes", "joint.order", "joint.sign"}
    by_another_log = {"sensor.spikes", "servo.saturation"}
    assert {code for code, _, _ in MISTAKES} - set(result.ruled_out) == by_physics | by_another_log


@pytest.mark.parametrize(("code", "mistake", "size"), MISTAKES, ids=[m[0] for m in MISTAKES])
def test_one_mistake_gives_one_fault_of_its_size(walker, walk, code, mistake, size):
    result = quick(walker, walk | mistake(walk))
    assert codes(result) == [code]
    assert not result.passed
    assert code not in result.ruled_out
    if size is not None:
        assert faults(result)[0].value == pytest.approx(size, rel=0.25)


def test_a_steady_load_that_is_taken_up_slowly_is_no_saturation(walker, walk):
    load = np.minimum(walk["t"] / 1.5, 0.9 + 0.1 * np.tanh(walk["t"] / 3))
    assert quick(walker, walk, tau=np.outer(load, np.ones(8))).findings == ()


def ramps(rate, delay, limit):
    """A damped joint, with a gain of 2 N m/rad, whose target zigzags at a slew limit of 2 rad/s."""
    fine, steps = np.arange(12_000) / 2000, 2000 // rate
    sent = 0.3 * sawtooth(2 * np.pi * fine[::steps] / 0.6, 0.5).repeat(steps)
    q, speed, rows = sent[0], 0.0, []
    for target, late in zip(sent, np.interp(fine - delay, fine, sent), strict=True):
        rows.append((target, q, 0.05 * speed))
        speed += (np.clip(2 * (late - q), -limit, limit) - 0.1 * speed) / 0.001 / 2000
        q += speed / 2000
    target, q, torque = np.transpose(rows)[:, ::steps, None]
    return Log.from_arrays(fine[::steps], q=q, target=target, tau=torque)


@pytest.mark.parametrize(("rate", "delay"), [(40, 0.0), (50, 0.04), (200, 0.06)])
def test_the_steady_torque_of_a_slew_ramp_is_no_saturation(rate, delay):
    for limit, saturates in ((9.0, False), (0.12, True)):
        found = diagnose(PENDULUM, ramps(rate, delay, limit), quick=True).findings
        assert ("servo.saturation" in {each.code for each in found}) == saturates


def test_wiring_mistakes_name_their_joints(walker, walk):
    crossed = quick(walker, walk, q=swapped(walk["q"]), dq=None)
    assert faults(crossed)[0].joints == ("fl_hip", "fr_hip")
    (dead,) = faults(quick(walker, walk, q=frozen(walk["q"], 200, None), dq=None))
    assert dead.joints == ("fl_knee",)
    assert dead.since == pytest.approx(4, abs=0.4)


@pytest.fixture(scope="module")
def tumble():
    """An IMU turned about by hand, with its rates worked out by SciPy."""
    t = np.arange(0, 20, 0.01)

    def pose(t):
        return Rotation.from_euler("ZYX", np.sin(np.outer(t, [0.5, 1.9, 2.7])) * [2, 0.5, 0.6])

    gyro = (pose(t - 1e-4).inv() * pose(t + 1e-4)).as_rotvec() / 2e-4
    return {
        "t": t + rng().normal(0, 2e-5, len(t)),
        "quaternion": pose(t).as_quat(scalar_first=True),
        "gyro": gyro + rng().normal(0, 0.01, gyro.shape),
        "acc": pose(t).inv().apply([0, 0, 9.81]) + rng().normal(0, 0.2, gyro.shape),
    }


def test_a_sound_imu_needs_no_robot_to_pass(tumble):
    result = diagnose(None, as_log(tumble))
    assert result.findings == ()
    assert {"imu.frame", "imu.units", "imu.bias"} <= set(result.ruled_out)


@pytest.mark.parametrize("sensor", ["gyro", "acc"])
def test_every_turned_or_mirrored_set_of_axes_is_named(tumble, sensor):
    for axes in [*CUBE.as_matrix(), *-CUBE.as_matrix()]:
        found = codes(quick(None, tumble, **{sensor: tumble[sensor] @ axes}))
        assert found == ([] if np.allclose(axes, np.eye(3)) else ["imu.axes"])


def test_the_fix_for_wrong_axes_undoes_them(tumble):
    x, y, z = tumble["gyro"].T
    (finding,) = faults(quick(None, tumble, gyro=np.column_stack([y, -z, x])))
    assert "replace the gyro by (z, x, -y)" in finding.fix
    assert "mirror" in finding.evidence


def test_every_mounting_that_is_not_level_is_named_without_physics(walker, walk):
    for turn in CUBE:
        level = turn.as_matrix()[2, 2] > 0.5
        assert codes(quick(walker, crawler.remounted(walk, turn))) == ["imu.axes"] * (not level)


def test_frames_are_told_apart(tumble):
    in_world = attitude(tumble["quaternion"]).apply(tumble["gyro"])
    assert codes(quick(None, tumble, gyro=in_world)) == ["imu.frame"]
    inverted = tumble["quaternion"] * [1, -1, -1, -1]
    assert codes(quick(None, tumble, quaternion=inverted)) == ["imu.frame"]
    assert codes(quick(None, tumble, acc=tumble["acc"] / 9.81)) == ["imu.units"]


def test_a_velocity_in_the_world_frame(walker, walk):
    heading = Rotation.from_euler("z", 2.0)
    pose = heading * attitude(walk["quaternion"])
    turned = walk | {
        "quaternion": pose.as_quat(scalar_first=True),
        "pos": heading.apply(walk["pos"]),
    }
    assert "velocity.frame" in quick(walker, turned).ruled_out
    assert codes(quick(walker, turned, vel=pose.apply(walk["vel"]))) == ["velocity.frame"]


def test_a_joint_that_hunts_under_a_calm_command():
    t = np.arange(0, 8, 0.01)
    target = np.sin(np.outer(t, [0.7, 1.1]))
    calm = {"t": t, "target": target, "q": target + rng().normal(0, 3e-4, target.shape)}
    assert "servo.limit_cycle" in quick(None, calm).ruled_out
    hunting = calm["q"] + np.outer(np.sin(2 * np.pi * 9 * t), [0, 0.02])
    (finding,) = faults(quick(None, calm, q=hunting))
    assert (finding.code, finding.joints) == ("servo.limit_cycle", ("q1",))
    assert finding.value == pytest.approx(9, rel=0.1)


def test_a_synthetic_clock_is_noted_and_clears_no_overruns(walker, walk):
    result = quick(walker, walk, t=0.02 * np.arange(400))
    assert [(f.code, f.severity) for f in result.findings] == [("timing.synthetic", "note")]
    assert "timing.jitter" in [each.code for each in result.unchecked]


def test_a_clock_in_milliseconds_is_said_and_used(walker, walk):
    result = quick(walker, walk, t=1000 * walk["t"])
    assert result.passed
    assert "milliseconds" in result.findings[0].evidence


def test_a_row_counter_needs_a_rate(walker, walk):
    with pytest.raises(TrueupError, match="does not tell the time"):
        quick(walker, walk, t=np.arange(400.0))


def test_what_the_least_columns_leave_open_names_the_channel(walker, walk):
    result = quick(walker, {name: walk[name] for name in ("t", "q", "target", "quaternion")})
    needs = {each.code: each.needs for each in result.unchecked}
    assert result.passed
    assert "gyro_x" in needs["imu.bias"]
    assert "dq0" in needs["sensor.spikes"]
    assert "--quick" in needs["body.mass"]
    assert not needs.keys() & set(result.ruled_out)


def test_symptoms_come_with_their_time_and_size(walker, walk):
    t = walk["t"]

    def rolled(angle):
        pose = attitude(walk["quaternion"]) * Rotation.from_rotvec(np.outer(angle, [1, 0, 0]))
        result = quick(walker, walk, quaternion=pose.as_quat(scalar_first=True), gyro=None)
        return {symptom.code: symptom for symptom in result.symptoms}, result

    symptoms, result = rolled(np.clip(3 * (t - 3), 0, 1.5))
    assert symptoms["fall"].start == pytest.approx(3.35, abs=0.1)
    assert not result.passed
    assert rolled(0.2 + 0 * t)[0]["drift"].value == pytest.approx(0.2, abs=0.03)
    jitter = rolled(0.03 * np.sin(2 * np.pi * 14 * t) * (t > 4))[0]["jitter"]
    assert jitter.start == pytest.approx(4, abs=0.6)
    assert "14 Hz" in jitter.evidence
    assert [(each.name, each.status) for each in jitter.suspects] == [
        ("servo bandwidth", "unchecked"),
        ("backlash", "unchecked"),
        ("rough actions", "unchecked"),
        ("loop overruns", "ruled out"),
    ]


def test_logs_that_share_a_fault_give_one_finding(walker, walk):
    biased = walk | {"gyro": walk["gyro"] + [0, 0, 0.15]}
    logs = [as_log(biased, "a"), as_log(walk, "b"), as_log(biased, "c")]
    (finding,) = diagnose(walker, logs, quick=True).findings
    assert finding.logs == ("a", "c")


@pytest.mark.parametrize("rows", [2, 3, 7, 12, 26])
def test_a_very_short_log_raises_no_alarm(walker, walk, rows):
    result = diagnose(walker, as_log({name: x[100 : 100 + rows] for name, x in walk.items()}))
    assert codes(result) == []
    assert result.unchecked


@pytest.mark.parametrize(("rise", "cleared"), [(0.2, True), (2.0, False)])
def test_motors_that_stay_cool_rule_heat_out(walker, walk, rise, cleared):
    result = quick(walker, walk, temp=np.outer(25 + rise * walk["t"], np.ones(8)))
    assert ("servo.thermal" in result.ruled_out) == cleared
