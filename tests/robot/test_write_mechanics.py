"""Full inertias, link lengths, springs, couplings and gears: in a Simulation, and written back."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from robot.samples import MOTOR, arm, load, save, stock, values_of

from trueup import Simulation, TrueupError, load_robot
from trueup.robot.mjcf.inertia import inertia_per_mass, inertia_tensor, shape_of
from trueup.robot.twin import write_twin

WRIST = """<option integrator="implicitfast"/><tendon><fixed name="wrist">
  <joint joint="hip" coef="1"/><joint joint="knee" coef="-2"/></fixed></tendon>"""
PLAIN = arm(WRIST).replace('<frame pos="0.2 0 0" euler="0 0 30">', "").replace("</frame>", "")
PLAIN = PLAIN.replace('name="lower"', 'name="lower" pos="0.16 0 0.12"')
CHANGES = {
    "shape": {"body.upper.spread_x": 0.3, "body.upper.lean_xz": 0.6, "body.lower.spread_z": 0.2},
    "length": {"body.lower.link_length": 0.35},
    "spring": {"spring.knee.stiffness": 3.0, "spring.knee.rest": 0.4},
    "coupling": {"tendon.wrist.armature": 0.02, "tendon.wrist.damping": 0.3},
    "gear": {"servo.hip.gear": 1.3},
}


@pytest.fixture(autouse=True)
def keep_mujocos_log_out_of_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_any_shape_within_bounds_could_exist_and_reads_back():
    rng = np.random.default_rng(0)
    shapes = np.hstack([np.exp(rng.normal(size=(200, 3))), rng.uniform(-1, 1, (200, 3))])
    shapes[:20, 3:] = rng.choice([-1, 1], (20, 3))
    for inertia in inertia_per_mass(shapes):
        least, middle, greatest = np.linalg.eigvalsh(inertia)
        assert least + middle > greatest * (1 - 1e-9)
        again = inertia_per_mass(np.array(shape_of(inertia)))
        assert_allclose(again, inertia, atol=2e-3 * greatest)


def test_a_box_spreads_as_geometry_says(tmp_path):
    robot = load(tmp_path, arm(upper="").replace('size="0.05"', 'type="box" size="0.3 0.2 0.1"'))
    spreads = [robot[f"body.upper.spread_{axis}"] for axis in "xyz"]
    assert_allclose(spreads, np.array([0.6, 0.4, 0.2]) / np.sqrt(12))


@pytest.mark.parametrize("values", CHANGES.values(), ids=CHANGES)
def test_a_simulation_moves_as_stock_mujoco_moves_the_written_model(tmp_path, values):
    robot = load(tmp_path, PLAIN)
    model, rest = save(robot, values, tmp_path / "twin")
    assert rest == {}
    twin = load_robot(tmp_path / "twin")
    assert values_of(twin) == pytest.approx(values_of(robot.with_values(values)), rel=2e-5)
    data, target = mujoco.MjData(model), [0.5, -0.4]
    data.ctrl = target
    mujoco.mj_step(model, data, 100)
    mujoco.mj_forward(model, data)
    both = Simulation(robot, 2, {name: [robot[name], x] for name, x in values.items()})
    saved = Simulation(twin)
    for sim in (both, saved):
        sim.step(target, 100)
    assert_allclose([both.q[1], saved.q[0]], [data.actuator_length] * 2, atol=1e-3)
    assert np.abs(both.q[0] - both.q[1]).max() > 0.01


def test_what_is_written_is_what_was_asked_for(tmp_path):
    values = {name: x for each in CHANGES.values() for name, x in each.items()}
    model = save(load(tmp_path, PLAIN), values | {"body.upper.mass": 4}, tmp_path / "twin")[0]
    assert_allclose(model.body("lower").pos, [0.28, 0, 0.21])
    assert_allclose([model.jnt_stiffness[1], model.qpos_spring[1]], [3, 0.4], rtol=1e-5)
    assert_allclose([model.tendon_armature[0], model.actuator_gear[0, 0]], [0.02, 1.3])
    upper = model.body("upper")
    inertia = inertia_tensor(upper.inertia, upper.iquat)
    second_moments = np.trace(inertia) / 2 * np.eye(3) - inertia
    assert_allclose(second_moments[0], [4 * 0.3**2, 0, 4 * 0.6 * 0.3 * 0.05], atol=1e-9)


def test_the_inertia_factor_multiplies_a_new_shape_too(tmp_path):
    values = CHANGES["shape"] | {"body.upper.inertia": [1, 3]}
    moments = Simulation(load(tmp_path), 2, values).batch.expand("body_inertia")[:, 1]
    assert_allclose(moments[1], 3 * moments[0])


def test_a_gear_is_not_applied_twice_by_saving_twice(tmp_path):
    robot = load(tmp_path, arm(actuators=MOTOR.replace('"hip"', '"hip" gear="5"')))
    twin = write_twin(robot.with_values({"servo.hip.gear": 1.2}), tmp_path / "first")
    again = write_twin(twin.with_values({"servo.hip.gear": 0.8}), tmp_path / "second")
    assert stock(tmp_path / "second").actuator_gear[0, 0] == pytest.approx(4)
    assert again["servo.hip.gear"] == 0.8 and not again.config.parameters


def test_a_gear_note_that_cannot_be_is_refused(tmp_path):
    with pytest.raises(TrueupError, match="trueup_gear:hip"):
        load(tmp_path, arm('<custom><numeric name="trueup_gear:hip" data="0"/></custom>'))


def test_a_length_inside_a_frame_stays_in_the_toml(tmp_path):
    assert save(load(tmp_path), CHANGES["length"], tmp_path / "twin")[1] == CHANGES["length"]


def test_longer_legs_start_on_the_ground():
    duck = load_robot("duck")
    lengths = {n: [p.value, 1.2 * p.value] for n, p in duck.parameters.items() if "link_len" in n}
    sim = Simulation(duck, 2, lengths)
    start = sim.base.position[:, 2]
    sim.step(duck.home, 4)
    assert start[1] > start[0] + 0.01
    assert_allclose(sim.base.position[:, 2], start, atol=2e-3)
