"""Heat, uneven latency and springs are planted in stock MuJoCo."""

import changing
import crawler
import mujoco
import numpy as np
import pytest
import rig

import trueup
from trueup import Log
from trueup.identification.fixed_base.fit import Identification
from trueup.identification.jobs.direct_steps import with_direct_estimates
from trueup.progress import silent


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return rig.robot(tmp_path_factory.mktemp("arm"))


def extras(twin, log, rows=None):
    found = Identification(
        twin=twin, plain_friction={}, parameters=(), effects=(), warnings=(), interrupted=False
    )
    segments = [segment.rows(0, rows or len(segment.t)) for segment in rig.trials(twin, log)]
    return with_direct_estimates(found, [log], segments, False, 0, silent)


def values(found):
    assert all(found.twin[each.name] == each.value for each in found.parameters)
    return {each.name: each.value for each in found.parameters}


def test_thermal_constants_are_found_and_replay_starts_from_the_logged_temperature(arm):
    log = changing.record(changing.wander(0, 80), changing.warming())
    twin = extras(arm.with_values({"servo.*.kp": 11}), log).twin
    assert twin.servo_values("heating") == pytest.approx(changing.HEATING, rel=0.15)
    assert twin.servo_values("cooling") == pytest.approx(changing.COOLING, rel=0.15)
    assert twin.servo_values("fade") == pytest.approx(changing.FADE, rel=0.15)
    end = {key: rig.column(log, key)[-250:] for key in ("q", "target", "temp")}
    warm = trueup.replay(twin, Log.from_arrays(rig.PERIOD * np.arange(250), **end))
    end["temp"][:] = np.nan
    cold = trueup.replay(twin, Log.from_arrays(rig.PERIOD * np.arange(250), **end))
    assert warm.rmse < cold.rmse / 3


def test_temperatures_that_owe_nothing_to_the_load_give_no_constants(arm):
    log = changing.record(changing.wander(0, 30), lambda _, data: [30 + 5 * np.sin(data.time)] * 2)
    found = extras(arm, log)
    assert values(found) == {}
    assert "do not determine" in found.warnings[0]


def over_a_link(arm, rows=None, **flaws):
    log = changing.record(changing.wander(1, 40), **({"latencies": 0.02} | flaws))
    return values(extras(arm.with_values({"servo.*.delay": 0.02}), log, rows))


def test_jitter_is_measured_unless_it_is_set(arm):
    latencies = np.random.default_rng(0).gamma(11, 0.02 / 11, 2000)
    assert over_a_link(arm, latencies=latencies) == {"link.jitter": pytest.approx(0.006, rel=0.3)}
    assert over_a_link(arm.with_values({"link.jitter": 0}, pin=True), latencies=latencies) == {}


def test_hold_ups_are_measured_but_not_in_rows_that_are_held_out(arm):
    held = np.random.default_rng(0).random(2000) < 0.02
    assert over_a_link(arm, latencies=0.02 + 0.05 * held) == {
        "link.spike_chance": pytest.approx(held.mean(), rel=0.5),
        "link.spike": pytest.approx(0.05, rel=0.3),
    }
    assert over_a_link(arm, 1000, latencies=0.02 + 0.05 * held * (np.arange(2000) > 1000)) == {}


def test_a_steady_link_has_no_spread_whatever_else_is_wrong(arm):
    stamps = np.random.default_rng(0).normal(0, 0.001, 2000)
    assert over_a_link(arm, during=changing.cogging, stamps=stamps, damping=0.7) == {}


def test_a_springy_load_is_measured_in_a_fast_log_of_one_joint(tmp_path):
    def xml(spring):
        return f"""<mujoco><option timestep="0.0005" gravity="0 0 0"/><worldbody><body>
        <joint name="j" damping="0.4"/><inertial pos="0 0 0" mass="1" diaginertia=".04 .04 .04"/>
        <body>{spring}<inertial pos="0 0 0" mass="1" diaginertia=".01 .01 .01"/></body></body>
        </worldbody><actuator><position joint="j" kp="30"/></actuator></mujoco>"""

    # The two inertias swing against each other as one of 0.008 kg m² would.
    omega, ratio, t = 2 * np.pi * 14, 0.05, np.arange(0, 10, 0.005)
    spring = f'<joint stiffness="{0.008 * omega**2}" damping="{0.016 * ratio * omega}"/>'
    targets = 0.1 * np.sin(2 * np.pi * (t + 1.2 * t**2))[:, None]
    (tmp_path / "rigid.xml").write_text(xml(""))
    found = []
    for model in (mujoco.MjModel.from_xml_string(xml(each)) for each in (spring, "")):
        data, q = mujoco.MjData(model), np.random.default_rng(0).normal(0, 1e-5, targets.shape)
        for row, data.ctrl in enumerate(targets):
            q[row] += data.qpos[0]
            mujoco.mj_step(model, data, 10)
        log = Log.from_arrays(t, q=q, target=targets)
        found.append(values(extras(trueup.load_robot(tmp_path / "rigid.xml"), log)))
    assert found[0] == {
        "structure.frequency": pytest.approx(14, rel=0.03),
        "structure.damping": pytest.approx(ratio, rel=0.3),
    }
    assert found[1] == {}


def test_a_springy_imu_mount_is_measured_in_a_walk(tmp_path):
    omega, ratio, inertia = 2 * np.pi * 12, 0.06, 1e-6
    mount = f"""<body name="imu"><joint type="ball" armature="0" stiffness="{inertia * omega**2}"
      damping="{2 * ratio * inertia * omega}"/><site name="imu"/>
      <inertial pos="0 0 0" mass="1e-3" diaginertia="{inertia} {inertia} {inertia}"/></body>"""
    sensors = '<sensor><framequat objtype="site" objname="imu"/><gyro site="imu"/></sensor>'
    text = crawler.xml().partition("<keyframe>")[0] + sensors + "</mujoco>"
    model = mujoco.MjModel.from_xml_string(
        text.replace("</body></worldbody>", f"{mount}</body></worldbody>")
    )
    model.opt.timestep = 0.001
    data, t, rows = mujoco.MjData(model), np.arange(0, 8, crawler.PERIOD), []
    data.qpos[7:15] = crawler.HOME
    for data.ctrl in crawler.trot(t):
        mujoco.mj_forward(model, data)
        rows.append([*data.qpos[7:15], *data.sensordata])
        mujoco.mj_step(model, data, 20)
    q, quaternion, gyro = np.hsplit(np.array(rows), [8, 12])
    walk = {"t": t, "q": q, "target": crawler.trot(t), "quaternion": quaternion, "gyro": gyro}
    walker = crawler.robot(tmp_path).with_values({"servo.*.delay": 0.002})
    assert values(extras(walker, crawler.as_log(walk))) == {
        "structure.frequency": pytest.approx(12, rel=0.08),
        "structure.damping": pytest.approx(ratio, rel=0.6),
    }
    assert values(extras(walker, crawler.as_log(crawler.record(delay=0.0)))) == {}
