import json

import mujoco
import pytest

import trueup

PUBLISHED = {
    "kt": 0.366013,
    "R": 2.81139,
    "armature": 0.00180774,
    "friction_viscous": 0.00535967,
    "friction_base": 0.00477118,
    "friction_stribeck": 0.00467635,
    "load_friction_motor": 0.266786,
    "load_friction_external_stribeck": 0.0807793,
    "load_friction_motor_quad": 0.00997247,
    "load_friction_external_quad": 0.00490257,
    "dtheta_stribeck": 2.89037,
    "alpha": 8.68326,
}
"""BAM's own M6 fit of the XL330."""


def read(path):
    return json.loads(path.read_text())


def test_the_xl330_preset_comes_back_as_bam_published_it(tmp_path):
    trueup.export("bench", to="bam", out=tmp_path / "out")
    params = read(tmp_path / "out/params.json")
    assert (params["model"], params["actuator"]) == ("m6", "xl330")
    assert {key: params[key] for key in PUBLISHED} == pytest.approx(PUBLISHED, rel=1e-4)


def test_bams_law_gives_the_twins_torque(tmp_path):
    values = {"strength": 0.8, "pwm_gain": 0.004, "firmware_damping": 0.01, "offset": 0.02}
    robot = trueup.load_robot("bench", {f"servo.joint.{key}": x for key, x in values.items()})
    result = trueup.export(robot, to="bam", out=tmp_path / "out")
    params, sim = read(tmp_path / "out/params.json"), trueup.Simulation(robot)
    sim.reset(0.1, 2.0)
    sim.step(0.4)
    volts = 7.5 * 0.00287738 * 400 * 0.3
    torque = params["kt"] * (volts - params["kt"] * 2.0) / params["R"]
    assert torque == pytest.approx(sim.torque[0, 0], rel=1e-5)
    assert params["q_offset"] == -0.02  # BAM adds it to the reading to get the true angle.
    assert "servo.joint.max_pwm" in {each.name for each in result.unexpressed}


def test_braking_with_torque_off_moves_from_the_motor_to_friction(tmp_path):
    trueup.export("bench", to="bam", out=tmp_path / "out", set={"servo.joint.brake": 0.25})
    params, back_emf = read(tmp_path / "out/params.json"), 0.36601**2 / 2.8114
    assert params["friction_viscous"] == pytest.approx(0.0053597 + 0.25 * back_emf)
    assert params["kt"] ** 2 / params["R"] == pytest.approx(0.75 * back_emf)


def test_servos_that_differ_get_files_of_their_own(tmp_path):
    trueup.export("duck", to="bam", out=tmp_path / "out", set={"servo.left_knee.friction": 0.02})
    groups = read(tmp_path / "out/config.json")
    assert [len(group["dofs"]) for group in groups.values()] == [13, 1]
    assert read(tmp_path / "out/params_2.json")["friction_base"] == 0.02
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "out/robot.xml"))
    knee = model.actuator("left_knee")
    assert (knee.gainprm[0], knee.biasprm.any(), knee.forcelimited[0]) == (1, False, False)
