"""Readings against MuJoCo's own sensors, and their flaws against closed forms and statistics."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from trueup.errors import TrueupError
from trueup.sim.simulation import Simulation

SITE = '<site name="imu" pos="0.03 -0.02 0.05" quat="0.5 0.1 -0.7 0.3"/>'
SENSORS = """<sensor><framequat objtype="site" objname="imu"/><gyro site="imu"/>
<velocimeter site="imu"/></sensor>"""
FLAWS = {
    "encoder.*noise": 0.1,
    "encoder.resolution": 0.01,
    "encoder.*_chance": 0.3,
    "imu.*": 0.02,
    "structure.frequency": 20,
}


def rotation(quaternion):
    return Rotation.from_quat(np.roll(quaternion, -1, axis=-1))


def spin(sim, rate):
    sim.batch.bind("qpos")[:, 2] = 100
    sim.batch.bind("qvel")[:, 3:6] = rate


def reads(sim, ticks, field, steps=1, command=1.0):
    found = []
    for _ in range(ticks):
        sim.step(command, steps)
        found.append(getattr(sim.read(), field))
    return np.array(found)


@pytest.mark.parametrize("base", ["<freejoint/>", ""])
@pytest.mark.parametrize("beside", ['<geom type="box"', '<geom name="tip"'])
def test_the_imu_reads_as_mujocos_sensors_do_now(build, arm, waves, base, beside):
    xml = arm(base=base, extra=SENSORS).replace(beside, SITE + beside)
    sim = Simulation(build(xml, imu={"site": "imu"}))
    for command in waves[::10]:
        sim.step(command, 5)
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    data.qpos, data.qvel = sim.batch.qpos[0], sim.batch.qvel[0]
    mujoco.mj_forward(model, data)
    now = sim.read()
    ours = np.concatenate([now.quaternion, now.gyro_body, now.velocity_body], axis=1)
    assert_allclose(ours[0], data.sensordata, atol=1e-10)
    assert_array_equal(now.q[0], data.qpos[-3:])
    assert_allclose(sim.base.position[0], data.body("base").xpos)
    assert now.touch is None


def test_neither_reads_nor_their_flaws_change_the_motion(build, arm, waves):
    xml = arm().replace('<geom name="tip"', SITE + '<geom name="tip"')
    robot = build(xml, imu={"site": "imu"}, servo={"friction_load": 0.2}, touch=["tip"])
    plain, flawed = Simulation(robot, 2), Simulation(robot, 2, FLAWS)
    for sim in (plain, flawed):
        sim.reset([[0.0], [1.0]])
    for command in waves[:40]:
        flawed.read()
        plain.step(command, 2)
        flawed.step(command, 2)
    assert_array_equal(flawed.q, plain.q)


def test_the_seed_decides_every_draw(hopper):
    robot, values = hopper(), FLAWS | {"link.jitter": 0.005}
    first, again, other = (reads(Simulation(robot, 2, values, seed=s), 9, "dq") for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_simulation_without_flaws_ignores_its_neighbours(hopper):
    values = {name: [0, value] for name, value in FLAWS.items()}
    values |= {"link.jitter": [0, 0.01], "servo.*.heating": [0, 1], "payload.mass": [0, 1]}
    values |= {"ground.restitution": [0, 0.5], "air.temperature": 35}
    robot = hopper()
    mixed, plain = Simulation(robot, 2, values), Simulation(robot, 1, {"air.temperature": 35})
    for field in ("q", "dq", "quaternion", "gyro_body", "velocity_body", "temperature"):
        assert_allclose(reads(mixed, 9, field, 3)[:, 0], reads(plain, 9, field, 3)[:, 0], atol=1e-9)


def test_touch_is_the_weight_on_a_geom_or_body(hopper):
    robot = hopper(shape='type="box" size=".1 .1 .1"', config={"touch": ["hub", "shell", "trunk"]})
    sim = Simulation(robot, 2, {"payload.mass": [0, 1]})
    expected = 9.81 * np.outer([2, 3], [0, 1, 1])
    assert_allclose(reads(sim, 3, "touch", 100)[-1], expected, rtol=1e-3)


def test_an_unknown_touch_part_is_named(hopper):
    with pytest.raises(TrueupError, match=r"'shel'.*shell"):
        Simulation(hopper(config={"touch": ["shel"]}))


def test_an_encoder_counts(hopper):
    sim = Simulation(hopper(), 1, {"encoder.resolution": 0.003})
    sim.step(1.0, 10)
    now = sim.read()
    for read, true, count in ((now.q, sim.q, 0.003), (now.dq, sim.dq, 0.003 / 0.02)):
        assert_allclose(read / count, np.round(read / count))
        assert 0 < abs(read - true).max() <= count / 2


def test_noise_and_bias_have_their_sizes(hopper):
    values = {"encoder.noise": 0.01, "encoder.speed_noise": 0.3, "imu.noise": 0.1, "imu.bias_y": 1}
    now = Simulation(hopper(), 2000, values).read()
    assert_allclose([now.q.std(), now.dq.std()], [0.01, 0.3], rtol=0.06)
    assert_allclose(now.gyro_body.std(axis=0), 0.1, rtol=0.06)
    assert_allclose(now.gyro_body.mean(axis=0), [0, 1, 0], atol=0.01)


def test_spikes_are_rare_and_heavy_tailed(hopper):
    sim = Simulation(hopper(), 200, {"encoder.spike_chance": 0.1})
    speeds = np.array([sim.read().dq for _ in range(100)])
    sizes = np.abs(speeds[speeds != 0])
    assert_allclose([len(sizes) / speeds.size, np.median(sizes)], [0.1, 10], rtol=0.08)
    assert sizes.max() > 60
    assert abs(speeds.mean()) < 0.15


def test_a_stale_read_repeats_all_joints(build, arm):
    sim = Simulation(build(arm()), 40, {"encoder.stale_chance": 0.3})
    repeats = np.diff(reads(sim, 60, "q"), axis=0) == 0
    assert_array_equal(repeats.any(axis=2), repeats.all(axis=2))
    assert repeats.mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("tilt", [(0.1, -0.2, 0.3), (np.pi, 0, 0)])
def test_tilt_turns_gyro_and_attitude_and_drift_the_attitude_alone(hopper, tilt):
    values = {f"imu.tilt_{axis}": angle for axis, angle in zip("xyz", tilt, strict=True)}
    sim = Simulation(hopper(), 1, values | {"imu.drift_y": 0.05})
    spin(sim, [1, 2, 3])
    sim.step(0.0, 50)
    now, base, mounting = sim.read(), sim.base, Rotation.from_rotvec(tilt)
    assert_allclose(now.gyro_body, mounting.inv().apply(base.angular_velocity_body), atol=1e-12)
    error = (rotation(base.quaternion) * mounting).inv() * rotation(now.quaternion)
    assert_allclose(error.as_rotvec(), [[0, 0.05, 0]], atol=1e-12)


def test_the_imu_sees_that_a_fixed_base_is_tilted(build, arm):
    now = Simulation(build(arm()), 1, {"base.tilt_y": 0.2}).read()
    assert_allclose(rotation(now.quaternion).as_rotvec(), [[0, 0.2, 0]])


def test_a_late_imu_reports_the_past(hopper):
    sim = Simulation(hopper(), 2, {"imu.delay": [0, 0.013]})
    spin(sim, [2, 0, 0])
    sim.step(0.0, 20)
    angles = rotation(sim.read().quaternion).as_rotvec()[:, 0]
    assert_allclose(angles, [2 * 0.04, 2 * 0.027], atol=1e-6)


def test_a_mount_rings_at_its_frequency_and_a_stiff_one_stays_quiet(hopper):
    sim = Simulation(hopper(), 3, {"structure.frequency": [12, 0, 5000]})
    spin(sim, [1, 0, 0])
    ringing = reads(sim, 200, "gyro_body", command=0.0)[..., 0] - 1
    t, omega, zeta = (np.arange(200) + 0.5) * 0.002, 2 * np.pi * 12, 0.05
    phase = omega * np.sqrt(1 - zeta**2) * t
    expected = -np.exp(-zeta * omega * t) * (np.cos(phase) - zeta * np.sin(phase))
    assert_allclose(ringing[:, 0], expected, atol=0.02)
    assert_allclose(ringing[:, 1:], 0, atol=0.002)
