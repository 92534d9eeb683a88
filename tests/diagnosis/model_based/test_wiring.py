"""Wrong wiring, planted in logs from stock MuJoCo."""

import numpy as np
import pytest
import rig
from crawler import HOME, JOINTS, as_log, record, remounted
from scipy.spatial.transform import Rotation

from trueup import load_robot
from trueup.dataset.trajectory import read_trajectory
from trueup.diagnosis.inputs import DiagnosisInput
from trueup.diagnosis.model_based.run import prepare_logs
from trueup.diagnosis.signal_checks.run import run_signal_checks


def prepared(robot, *logs):
    inputs = DiagnosisInput(robot, None, None, None)
    return prepare_logs(robot, [run_signal_checks(log, inputs)[1] for log in logs], 0)


def found(result):
    return {(each.finding.code, each.finding.joints) for each in result.output.details}


def rewired(walk, order=range(8), signs=1, shifts=0):
    angles = {key: signs * walk[key][:, order] + shifts for key in ("q", "target")}
    return walk | angles | {"dq": signs * walk["dq"][:, order]}


def only(joint):
    return np.arange(8) == joint


def reversed_about_home(walk, joint):
    return rewired(walk, signs=1 - 2 * only(joint), shifts=2 * HOME * only(joint))


@pytest.fixture(scope="module")
def unlike():
    """A walk of a robot whose rotors, delay and mass are not the model's."""

    def change(model):
        model.dof_armature[6:] *= 3
        model.body_mass[1] *= 1.15

    return record(change, delay=0.03)


def test_a_poor_model_is_not_taken_for_wrong_wiring(walker, unlike):
    result = prepared(walker, as_log(unlike))
    assert not found(result)
    assert {"joint.sign", "joint.order", "imu.axes"} <= result.output.checked
    assert 0.015 <= result.start["servo.fl_hip.delay"] <= 0.06
    assert not any(name.endswith(".offset") for name in result.start)


MISTAKES = {
    "about zero": (lambda x: rewired(x, signs=1 - 2 * only(2)), "joint.sign", JOINTS[2:3]),
    "about home": (lambda x: reversed_about_home(x, 5), "joint.sign", JOINTS[5:6]),
    "legs": (lambda x: rewired(x, [2, 3, 0, 1, 4, 5, 6, 7]), "joint.order", JOINTS[:4]),
    "out of range": (lambda x: rewired(x, [1, 0, *range(2, 8)]), "joint.order", JOINTS[:2]),
}


@pytest.mark.parametrize(("mistake", "code", "joints"), MISTAKES.values(), ids=MISTAKES)
@pytest.mark.slow
def test_wrong_wiring_is_named_and_taken_out_of_the_log(walker, unlike, mistake, code, joints):
    result = prepared(walker, as_log(mistake(unlike)))
    assert found(result) == {(code, tuple(joints))}
    assert result.segments is not None
    corrected = result.logs[0].trajectory
    for each in (corrected, read_trajectory(corrected.log, walker, None)):
        for key in ("q", "dq", "target"):
            assert each.signals[key] == pytest.approx(unlike[key])


def test_a_reversal_is_found_beside_an_imu_that_is_upside_down_and_turned(walker, walk):
    turn = Rotation.from_euler("xz", [180, 90], degrees=True)
    result = prepared(walker, as_log(remounted(reversed_about_home(walk, 0), turn)))
    codes = sorted(each.finding.code for each in result.output.details)
    assert codes == ["imu.axes", "joint.sign"]
    logged = read_trajectory(result.logs[0].trajectory.log, walker, None)
    assert logged.gyro_body == pytest.approx(walk["gyro"])


def test_an_imu_that_is_askew_is_not_taken_to_face_backwards(walker, unlike):
    result = prepared(walker, as_log(remounted(unlike, Rotation.from_rotvec([0, 0.15, 0]))))
    assert not found(result)
    assert result.start["imu.tilt_y"] == pytest.approx(0.15)


def test_a_wrong_zero_that_gives_the_pose_of_a_reversal_is_not_one(walker, walk):
    result = prepared(walker, as_log(rewired(walk, shifts=-1.2 * only(2))))
    assert not found(result)
    assert result.start["servo.fr_hip.offset"] == pytest.approx(-1.2, abs=0.16)


def test_a_servo_that_is_limp_from_the_start_is_not_miswired(walker):
    def change(model):
        model.actuator_gainprm[2, 0] = model.actuator_biasprm[2, 1] = 0

    assert found(prepared(walker, as_log(record(change)))) == {("servo.dead", ("fr_hip",))}


def test_a_reversal_that_no_load_would_show_is_not_ruled_out(tmp_path):
    xml = rig.arm_xml().replace("<option", '<option gravity="0 0 0"')
    xml = xml.replace('<joint name="elbow"/>', '<joint name="elbow" frictionloss="5"/>')
    (tmp_path / "arm.xml").write_text(xml)
    sweep = rig.sweep(0) * [1, 0]
    result = prepared(load_robot(tmp_path / "arm.xml"), rig.record(xml, sweep))
    assert not found(result)
    assert "joint.sign" not in result.output.checked
    assert "shoulder" in result.output.needs["joint.sign"]
