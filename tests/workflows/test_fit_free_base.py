"""Fits to a robot on its feet or on a hook, recorded with stock MuJoCo."""

import json

import crawler
import mujoco
import numpy as np
import pytest
from crawler import HOME, as_log, record, remounted
from scipy.spatial.transform import Rotation

from trueup import TrueupError, fit, load_robot
from trueup.identification.fixed_base.fit import Identification
from trueup.identification.floating_base.fit import fit_floating_base, with_base_mass
from trueup.identification.floating_base.priors import prior_groups
from trueup.identification.floating_base.supports import bind_to_support, is_free
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.progress import silent
from trueup.robot.mass import total_mass

HOOK = (0.015, 0.0, 0.1)
LEGS_KNOWN = {"servo.*.offset": 0.0, "body.*_thigh.mass": 0.1, "body.*_shin.mass": 0.1}


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return crawler.robot(tmp_path_factory.mktemp("crawler"))


def least(signals, name="walk"):
    return as_log({key: signals[key] for key in ("t", "q", "target", "quaternion")}, name)


def held_by(equality):
    aloft = crawler.xml().replace('size="0 0 1"', 'size="0 0 1" pos="0 0 -1"')
    return aloft.replace("<actuator>", f"<equality>{equality}</equality><actuator>")


HANGING = held_by(f'<connect body1="trunk" anchor="{" ".join(map(str, HOOK))}" solref="0.005 1"/>')
ON_A_SOFT_STAND = held_by('<weld body1="trunk" solref="0.1 1"/>')


def sway(t):
    front = np.sin(np.outer(t, [3, 7])) @ [0.03, 0.02]
    return HOME + np.outer(front, [1, -2, 1, -2, -1, 2, -1, 2])


def load(model):
    model.body_mass[1], model.body_ipos[1, 1] = 4.0, 0.02


def test_a_walk_gives_a_loaded_trunk_and_the_latency(robot, tmp_path):
    log = least(remounted(record(load, delay=0.02), Rotation.from_rotvec([0.04, 0, 0])))
    result = fit(robot, log, mass=4.8, bayes=True, out=tmp_path / "twin")
    twin, found = result.twin, {parameter.name: parameter for parameter in result.parameters}
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "twin/crawler.xml"))
    assert model.body_mass.sum() == pytest.approx(4.8, rel=0.002)
    assert model.body_mass[1] == pytest.approx(4.0, rel=0.02)
    assert model.body_ipos[1] == pytest.approx([0, 0.02, 0], abs=0.004)
    assert twin.floating
    assert twin.servo_values("delay") == pytest.approx(0.02, abs=0.002)
    assert twin.servo_values("kp") == pytest.approx(12, rel=0.06)
    assert twin["imu.tilt_x"] == pytest.approx(0.04, abs=0.005)
    assert twin["body.fl_shin.mass"] == twin["body.fr_shin.mass"]
    assert (twin["ground.friction"], twin["ground.restitution"]) == (1, 0)
    assert found["body.trunk.com_y"].identified
    assert not found["body.fl_thigh.mass"].identified
    assert any("fl_thigh (mass" in warning for warning in result.warnings)
    assert not any("proportion" in warning for warning in result.warnings)
    assert result.validation.after.rmse < result.validation.before.rmse / 3
    draws = result.posterior.sample(100)
    masses = [x for name, x in draws.items() if name.endswith(".mass")]
    assert np.sum(masses, axis=0).std() < 0.005 < draws["body.trunk.mass"].std()
    assert result.ranges["body.trunk.com_y"][0] > 0
    assert "one step ahead" in result.validation.summary
    stored = json.loads((tmp_path / "twin/fit.json").read_text())["validation"]
    assert stored["guided"] == list(stored["after"]["logs"])
    assert (
        "step ahead, from a state that is corrected" in (tmp_path / "twin/report.html").read_text()
    )


@pytest.mark.slow
def test_a_slippery_floor_is_found(robot):
    log = least(record(lambda model: model.geom_friction.__setitem__((..., 0), 0.2), seconds=5))
    segment = bind_to_support(robot.on_stand(), log, None, [])
    known = robot.with_values(LEGS_KNOWN | {"servo.*.kp": 12, "servo.*.strength": 1}, pin=True)
    twin = fit_floating_base(known, [segment], None, None, 0, silent).twin
    assert twin["ground.friction"] == pytest.approx(0.2, rel=0.2)
    assert twin["body.trunk.mass"] == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "free", "hook"),
    [
        ({}, True, None),
        ({"motion": sway}, True, None),
        ({"text": HANGING}, True, HOOK),
        ({"text": ON_A_SOFT_STAND}, False, None),
    ],
)
def test_what_carried_the_robot_is_told_from_the_log(robot, settings, free, hook):
    segment = bind_to_support(robot.on_stand(), least(record(seconds=4, **settings)), None, [])
    assert is_free(segment) == free
    assert segment.hook is None if hook is None else segment.hook == pytest.approx(hook, abs=0.04)


def test_a_fall_and_what_follows_it_are_left_out(robot):
    walk, warnings = record(seconds=6), []
    walk["quaternion"][250:] = [0, 1, 0, 0]
    assert bind_to_support(robot.on_stand(), least(walk), None, warnings).duration == pytest.approx(
        4, abs=0.05
    )
    assert "falls in walk" in warnings[0]


@pytest.mark.slow
def test_a_stand_fit_sets_the_scale_that_a_walk_cannot(robot):
    def heavier(model):
        model.body_mass[1] *= 1.3
        model.actuator_gainprm[:, 0] *= 1.3
        model.actuator_biasprm[:, 1] *= 1.3

    gains = [
        FittedParameter(
            name=f"servo.{joint}.kp",
            unit="",
            nominal=12,
            value=15.6,
            low=15.5,
            high=15.7,
            identified=True,
        )
        for joint in robot.joints
    ]
    known = robot.with_values(LEGS_KNOWN, pin=True)
    stand = Identification(
        twin=known.on_stand().without_contacts().with_values({"servo.*.kp": 15.6}),
        plain_friction={},
        parameters=tuple(gains),
        effects=(),
        warnings=("From the stand.",),
        interrupted=False,
    )
    segment = bind_to_support(robot.on_stand(), least(record(heavier, seconds=4)), None, [])
    found = fit_floating_base(known, [segment], stand, None, 0, silent)
    assert found.twin["body.trunk.mass"] == pytest.approx(3.9, rel=0.08)
    assert found.twin.floating and found.twin.config.contacts
    assert "From the stand." in found.warnings
    assert {p.nominal for p in found.parameters if p.name.endswith(".kp")} == {12}
    weighed = with_base_mass(stand, robot, 5.0)
    assert weighed.twin["body.trunk.mass"] == weighed.parameters[-1].value == pytest.approx(4.2)


def test_mirrored_bodies_share_their_knobs_and_keep_the_total():
    duck = load_robot("duck")
    sizes = [dict(knob.sizes) for part in prior_groups(duck, []) for knob in part.deviations]
    assert {"body.left_thigh.com_y": 1, "body.right_thigh.com_y": -1} in sizes
    assert {"body.left_thigh.com_x": 1, "body.right_thigh.com_x": 1} in sizes
    assert {"body.head.com_y": 1} in sizes
    assert total_mass(duck) == pytest.approx(duck.model.compiled.body_mass.sum())


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"mass": 3800}, "in kg"),
        ({}, {"mass": float("nan")}, "in kg"),
        ({}, {"mass": 4, "set": {"body.*.mass": 0.4}}, "no body's mass is free"),
        ({"quaternion": np.tile([0.0, 1, 0, 0], (200, 1))}, {}, "does not start upright"),
        ({"quaternion": np.tile([2.0, 0, 0, 0], (200, 1))}, {}, "unit quaternion"),
        ({"quaternion": None}, {}, "only be fitted with imu_qw"),
    ],
)
def test_bad_input_is_refused(robot, tmp_path, change, options, message):
    with pytest.raises(TrueupError, match=message):
        log = as_log(record(seconds=4) | change)
        fit(robot.with_base("free"), log, out=tmp_path / "twin", **options)
    assert not (tmp_path / "twin").exists()


def test_a_stand_refuses_a_mass_that_its_base_cannot_take(robot):
    log = least(record(seconds=4))
    with pytest.raises(TrueupError, match="not in --set"):
        fit(robot.on_stand(), log, mass=4, set={"body.trunk.mass": 3})
