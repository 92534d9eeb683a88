"""The advice that parts two causes, whose commands must run as they are printed."""

import re
import shlex

import crawler
import made_up
import numpy as np
import pytest
import rig
from typer.testing import CliRunner

import trueup
from trueup.cli import app
from trueup.dataset.load import read_files
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.separation import with_separations
from trueup.findings import Alternative, Finding


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def arm(tmp_path):
    path = tmp_path / "Ann's arm; $x.xml"
    path.write_text(rig.arm_xml().replace('"elbow"', '"left elbow"'))
    return trueup.load_robot(path)


def separation(robot, *causes, log=None, logged=None):
    """Each cause is a code, with any joint after a colon. The first is the finding's."""
    own, *others = [
        Alternative(code=code, joints=tuple(joints))
        for code, *joints in (each.split(":") for each in causes)
    ]
    finding = Finding(**vars(own), severity="fault", evidence="", fix="", alternatives=(*others,))
    log = log or trueup.Log.from_arrays([0, 1], vbat=[1, 1])
    trajectories = [Trajectory.of_times(log, logged or robot)]
    found = with_separations(made_up.result(findings=[finding]), robot, trajectories)
    return found.findings[0].separation


def run(command, *options):
    words = shlex.split(command.replace("DRIVER", "virtual"))[1:]
    ran = CliRunner().invoke(app, [*words, *options])
    assert ran.exit_code == 0, ran.output


def recorded(command):
    run(command, "--seconds", "2", "--out", "logs")
    return read_files(None, "logs")[0]


def moved(log, robot):
    running = log.channels["phase"].values == 2
    return [x for x in robot.joints if np.ptp(log.channels[f"target.{x}"].values[running]) > 0.01]


def test_a_finding_without_alternatives_needs_none(arm):
    assert separation(arm, "servo.gain") is None


def test_a_servo_is_parted_from_a_body_by_a_chirp_of_its_joint_on_a_stand(walker):
    found = separation(walker, "servo.weak:fl_knee", "body.com")
    assert "Hang" in found.advice and "cannot be body.com" in found.advice
    assert moved(recorded(found.command), walker) == ["fl_knee"]


def test_one_servo_is_parted_from_all_by_moving_all(walker):
    found = separation(walker, "servo.weak:fl_knee", "servo.gain")
    assert moved(recorded(found.command), walker) == crawler.JOINTS


def test_odd_names_and_set_values_survive_the_shell_and_a_chirp_is_not_repeated(arm):
    robot = trueup.load_robot(arm, {"servo.*.kp": 9.0})
    causes = "servo.friction:left elbow", "servo.backlash:left elbow"
    command = separation(robot, *causes).command
    assert shlex.split(command)[2] == "Ann's arm; $x.xml" and "servo.*.kp=9.0" in command
    assert moved(log := recorded(command), arm) == ["left elbow"]
    assert "--motion steps" in separation(robot, *causes, log=log).command


def test_a_robot_that_takes_torques_is_played_a_file(arm, tmp_path):
    motor = '<mujoco><worldbody><body name="b"><joint name="j" damping=".1"/><geom size=".1"/>'
    motor += '</body></worldbody><actuator><motor joint="j"/></actuator></mujoco>'
    (tmp_path / "motor.xml").write_text(motor)
    robot, causes = trueup.load_robot("motor.xml"), ("servo.friction", "servo.damping")
    assert 'law = "pd"' in separation(robot, *causes, logged=arm).advice
    assert 'law = "torque"' in separation(robot, *causes).advice
    (tmp_path / "robot.toml").write_text('model = "motor.xml"\n[servo]\nlaw = "torque"\n')
    robot, t = trueup.load_robot("."), np.arange(0, 3, 0.01)
    rows = np.column_stack([t, 0.05 * np.sin(t * t)])
    np.savetxt("torques.csv", rows, delimiter=",", header="t,tau0", comments="")
    assert np.ptp(recorded(separation(robot, *causes).command).channels["q.j"].values) > 0.01


def test_an_imus_tilt_is_read_with_nothing_moving(walker):
    log = recorded(separation(walker, "body.com", "imu.tilt").command)
    assert "imu_qw" in log.channels and not log.has_quantity("target")


def test_wiring_is_left_to_bring_up(arm):
    command = separation(arm, "joint.sign:shoulder", "joint.order").command
    assert command.startswith("trueup bringup")
    run(command)


def test_a_mass_that_no_motion_tells_from_the_gains_is_weighed(arm):
    found = separation(arm, "servo.gain", "body.mass:left elbow")
    (name,) = re.findall(r"--set (\S+)=KG", found.advice)
    assert found.command is None and name == "body.lower.mass" and name in arm.parameters


def test_a_walkers_mass_is_parted_from_its_gains_on_a_stand_and_else_weighed(walker):
    assert "--motion chirp" in separation(walker, "body.mass", "servo.gain").command
    advice = separation(walker, "body.mass", "body.com").advice
    (rest,), (name,) = re.findall(r"subtract (\S+) kg", advice), re.findall(r"(\S+)=KG", advice)
    total = walker.model.compiled.body_mass.sum()
    assert float(rest) + walker[name] == pytest.approx(total, rel=1e-3)


def test_each_alternative_gets_its_step_and_the_command_goes_with_the_last(walker):
    found = separation(walker, "body.com", "servo.weak:hr_hip", "body.mass", "imu.tilt")
    places = [found.advice.index(word) for word in ("Weigh", "spirit level", "Hang")]
    assert places == sorted(places) and found.command.endswith("--joint hr_hip")
