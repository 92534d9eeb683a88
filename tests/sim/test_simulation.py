"""Simulation against plain MuJoCo on the same model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trueup.errors import TrueupError
from trueup.sim.simulation import Simulation

FLOOR = '<geom type="plane" size="1 1 1" pos="0 0 0.6"/>'
BENT = '<keyframe><key name="home" qpos="0.2 0.9 -0.4"/></keyframe>'


@pytest.mark.parametrize(
    ("actuator", "control_per_command"),
    [
        ('position kp="8" kv="0.3"', 1),
        ('position kp="8" dampratio="1"', 1),
        ('position kp="2" kv="0.1" gear="2"', 2),
        ('position kp="2" kv="0.1" gear="-2" ctrlrange="-0.4 1"', -2),
        ('position kp="8" kv="0.1" gear="2" forcerange="-0.4 0.4"', 2),
        ('position kp="2" gear="2" armature="0.01" damping="0.02"', 2),
        ('general gainprm="4" biastype="affine" biasprm="0 -8 -0.3" ctrlrange="-1 1"', 2),
        ("motor", 1),
        ('motor gear="-4" ctrlrange="-0.1 0.1"', -0.25),
        ('general gainprm="2" gear="2" forcerange="-0.2 0.2"', 0.25),
    ],
)
def test_servos_equal_mujocos_actuators(
    build, arm, play, stock, waves, actuator, control_per_command
):
    xml = arm(actuator, extra=BENT)
    ours = play(Simulation(build(xml)), waves)[:, 0]
    assert_allclose(ours, stock(xml, waves * control_per_command), atol=1e-9)


@pytest.mark.parametrize(
    "parts",
    [
        {"joint": 'armature="0.01" frictionloss="0.1" range="-0.3 0.3"'},
        {"joint": 'armature="0.01" stiffness="1" springref="0.3" ref="0.1"'},
        {"joint": 'armature="0.01" actuatorfrcrange="-0.5 0.5"', "actuator": 'position kp="8"'},
        {"integrator": "implicit"},
        {"integrator": "Euler", "actuator": 'position kp="8"'},
        {"integrator": "Euler", "flags": 'eulerdamp="disable"'},
        {"option": 'density="1000" viscosity="0.1"'},
        {"world": FLOOR, "extra": BENT},
        {"world": FLOOR, "flags": 'contact="disable"'},
        {"joint": 'armature="0.01" range="-0.3 0.3"', "flags": 'limit="disable"'},
        {"extra": '<equality><joint joint1="wrist" joint2="elbow"/></equality>'},
        {
            "extra": '<equality><joint joint1="wrist" joint2="elbow"/></equality>',
            "flags": 'equality="disable"',
        },
        {"joint": 'armature="0.01"', "flags": 'damper="disable"'},
    ],
    ids=lambda parts: " ".join(parts.values())[-40:],
)
def test_the_models_own_physics_is_kept(build, arm, play, stock, waves, parts):
    xml = arm(**parts)
    assert_allclose(play(Simulation(build(xml)), waves)[:, 0], stock(xml, waves), atol=1e-6)


def test_a_filtered_actuator_clamps_its_target_before_filtering(build, arm, play, stock, waves):
    xml = arm('position kp="8" kv="0.3" timeconst="0.1" ctrlrange="-0.3 0.3"')
    assert_allclose(play(Simulation(build(xml)), waves)[:, 0], stock(xml, waves), atol=0.01)


def test_joint_arrays_follow_the_order_in_robot_toml(build, arm, play, stock, waves):
    sim = Simulation(build(arm(), joints=["wrist", "shoulder", "elbow"]))
    ours = play(sim, waves[:, [2, 0, 1]])[:, 0]
    assert_allclose(ours, stock(arm(), waves)[:, [2, 0, 1]], atol=1e-9)


def test_passive_joints_stay_free(build, arm, play, stock, waves):
    xml = arm(driven=["shoulder"], extra=BENT)
    sim = Simulation(build(xml))
    play(sim, waves[:, :1])
    assert_allclose(sim.batch.bind("qpos")[0], stock(xml, waves[:, :1])[-1], atol=1e-9)


@pytest.mark.parametrize("contacts", [True, False])
@pytest.mark.parametrize("flags", ["", 'equality="disable"', 'constraint="disable"'])
def test_unlisted_joints_hold_still_at_home(build, arm, play, waves, contacts, flags):
    sim = Simulation(build(arm(extra=BENT, flags=flags), joints=["shoulder"], contacts=contacts))
    assert np.ptp(play(sim, waves[:, :1])) > 1
    assert_allclose(sim.batch.bind("qpos")[0, 1:], [0.9, -0.4], atol=1e-4)


def test_an_actuator_on_a_tendon_keeps_its_home_control(build, arm, play, stock, waves):
    xml = arm(
        actuators='<position joint="shoulder" kp="8"/><position tendon="grip" kp="8" kv="0.3"/>',
        extra='<tendon><fixed name="grip"><joint joint="wrist" coef="1"/></fixed></tendon>'
        '<keyframe><key qpos="0 0 0.7" ctrl="0 0.7"/></keyframe>',
    )
    sim = Simulation(build(xml))
    play(sim, waves[:, :1])
    expected = stock(xml, [(target, 0.7) for target in waves[:, 0]])[-1]
    assert_allclose(sim.batch.bind("qpos")[0], expected, atol=1e-9)


@pytest.mark.parametrize(("base", "config"), [("<freejoint/>", {}), ("", {"base": "free"})])
def test_a_free_base_falls_onto_the_floor(build, arm, play, stock, waves, base, config):
    floor = FLOOR.replace("0.6", "0.4")
    sim = Simulation(build(arm(base=base, world=floor), **config))
    sim.batch.bind("qpos")[:, 2] = 1
    play(sim, waves[:200])
    expected = stock(arm(base="<freejoint/>", world=floor), waves[:200])[-1]
    assert 0.7 < expected[2] < 0.9
    assert_allclose(sim.batch.bind("qpos")[0], expected, atol=1e-6)


def test_a_fixed_base_is_welded_and_clear_of_the_floor(build, arm, play, stock, waves):
    sim = Simulation(build(arm(base="<freejoint/>", world=FLOOR), base="fixed"))
    assert_allclose(play(sim, waves)[:, 0], stock(arm(), waves), atol=1e-9)


@pytest.mark.parametrize("count", [2, 16])
def test_each_simulation_has_its_own_values(build, arm, play, stock, waves, count):
    kp, armature, damping, friction = np.linspace([4, 0.01, 0, 0], [12, 0.03, 0.2, 0.1], count).T
    values = {"kp": kp, "armature": armature, "damping": damping, "friction": friction}
    sim = Simulation(build(arm()), count, {f"servo.*.{key}": v for key, v in values.items()})
    ours = play(sim, waves)
    for at in (0, -1):
        joint = f'armature="{armature[at]}" damping="{damping[at]}" frictionloss="{friction[at]}"'
        xml = arm(f'position kp="{kp[at]}" kv="0.3"', joint=joint)
        assert_allclose(ours[:, at], stock(xml, waves), atol=1e-6)


@pytest.mark.parametrize("integrator", ["implicitfast", "Euler", "implicit"])
@pytest.mark.parametrize(
    "joint",
    [
        'armature="0.01" damping="0.05" frictionloss="0.2" range="-0.4 0.4"',
        'frictionloss="0.5" solimpfriction="0.9999 0.9999 0.001" solreffriction="0.004 1"',
    ],
    ids=["soft friction and limits", "stiff friction and no armature"],
)
def test_the_shortcut_without_contacts_keeps_the_motion(
    build, arm, play, stock, waves, joint, integrator
):
    xml = arm('position kp="2"', joint=joint, integrator=integrator)
    ours = play(Simulation(build(xml, contacts=False)), waves)[:, 0]
    assert_allclose(ours, stock(xml, waves), atol=2e-4)


def test_a_reset_forgets_everything(build, arm, play, waves):
    effects = {"delay": 0.01, "max_acceleration": 200, "friction_load": 0.3, "backlash": 0.02}
    sim = Simulation(build(arm(world=FLOOR), servo=effects))
    first = play(sim, waves[:100])
    sim.step(0.5, 20, powered=[1, 0, 1])
    sim.reset()
    assert not sim.torque.any()
    assert_array_equal(play(sim, waves[:100]), first)


@pytest.mark.parametrize("count", [2, 16])
def test_divergence_is_reported_quietly(build, arm, tmp_path, monkeypatch, capfd, count):
    monkeypatch.chdir(tmp_path)
    unstable = np.arange(count) == 1
    sim = Simulation(build(arm()), count, {"servo.*.kp": np.where(unstable, 1e9, 8)})
    sim.step(0.5, 20)
    sim.step(0.0, 20)
    assert_array_equal(sim.diverged, unstable)
    sim.reset()
    assert not sim.diverged.any()
    assert not (tmp_path / "MUJOCO_LOG.TXT").exists()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda robot: Simulation(robot, 0), "above zero"),
        (lambda robot: Simulation(robot, timestep=0.0), "above zero"),
        (lambda robot: Simulation(robot, timestep=np.inf), "above zero"),
        (lambda robot: Simulation(robot, 2, {"servo.*.kp": [1, 2, 3]}), "one value or 2"),
        (lambda robot: Simulation(robot, 2, {"servo.*.kp": [1, -1]}), "must lie within"),
        (lambda robot: Simulation(robot, 1, {"servo.*.kp": np.nan}), "must lie within"),
        (lambda robot: Simulation(robot, 1, {"servo.*.kp": np.inf}), "must lie within"),
        (lambda robot: Simulation(robot, 1, {"servo.*.dealy": 0}), "servo.*.delay"),
        (lambda robot: Simulation(robot).step([1, 2]), "must broadcast"),
        (lambda robot: Simulation(robot).step(np.nan), "NaN"),
        (lambda robot: Simulation(robot).reset(dq=np.inf), "infinity"),
    ],
)
def test_bad_arguments_are_refused(build, arm, call, message):
    with pytest.raises(TrueupError, match=message):
        call(build(arm()))
