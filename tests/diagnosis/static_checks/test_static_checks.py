import balancer
import mujoco
import numpy as np
import pytest
import rig
import tomlkit

import trueup
from trueup.diagnosis.static_checks.model_checks import check_model

TERMS = balancer.TERMS


def faults(result):
    return [finding for finding in result.findings if finding.severity == "fault"]


@pytest.mark.slow
def test_a_rightly_wired_robot_passes_with_a_note_on_its_velocity(tmp_path):
    result = trueup.check(balancer.write(tmp_path))
    assert result.passed and not result.symptoms
    assert [finding.code for finding in result.findings] == ["observation.unmeasurable"]
    assert not trueup.check(balancer.write(tmp_path, sensors=["imu", "velocity"])).findings
    assert not trueup.check(balancer.write(tmp_path, sensors=["imu"])).passed


@pytest.mark.parametrize(
    ("policy", "code", "fix"),
    [
        (
            {"observations": [TERMS[0], TERMS[2], TERMS[1], *TERMS[3:]]},
            "observation.layout",
            "swap projected_gravity and base_ang_vel",
        ),
        (
            {"observations": TERMS[:1] + TERMS[2:]},
            "contract.size",
            '"base_ang_vel" after base_lin_vel',
        ),
        ({"observations": [*TERMS, "joint_vel"]}, "contract.size", "Take joint_vel out"),
        ({"joints": ["right", "left"]}, "joint.order", 'joints = ["left", "right"]'),
        ({"action_scale": 0.25}, "action.scale", "set action_scale"),
        (
            {"observations": [TERMS[0], {"term": TERMS[1], "scale": 57.3}, *TERMS[2:]]},
            "observation.scale",
            "base_ang_vel scale = 1",
        ),
    ],
)
def test_one_mistake_gives_one_fault_and_its_cure(tmp_path, policy, code, fix):
    (fault,) = faults(trueup.check(balancer.write(tmp_path, policy=policy)))
    assert fault.code == code and fix in fault.fix


def test_a_fall_that_no_rewiring_cures_is_not_blamed_on_one(tmp_path):
    result = trueup.check(balancer.write(tmp_path), set={"servo.*.delay": 0.2})
    assert [fault.code for fault in faults(result)] == ["policy.falls"]
    assert not result.passed and result.symptoms[0].code == "fall"


def test_robot_toml_is_held_to_the_policys_own_metadata(tmp_path):
    balancer.write(tmp_path, policy={"action_scale": 0.9})
    metadata = {
        "joint_names": "left,right",
        "action_scale": "1.0",
        "observation_names": ",".join(TERMS),
    }
    balancer.save_linear(
        tmp_path / "policy.onnx", balancer.GAINS, balancer.MEAN, balancer.DEVIATION, metadata
    )
    assert [fault.code for fault in faults(trueup.check(tmp_path))] == ["action.scale"]


@pytest.mark.parametrize(("moment", "expected"), [(3e-3, []), (30, ["fault"]), (1e-9, ["fault"])])
def test_impossible_inertias(tmp_path, moment, expected):
    inertial = f'<inertial pos="0 0 0" mass="0.4" diaginertia="{moment} {moment} {moment}"/>'
    (tmp_path / "arm.xml").write_text(
        rig.arm_xml().replace('<joint name="shoulder"/>', f'<joint name="shoulder"/>{inertial}')
    )
    result = trueup.check(tmp_path / "arm.xml")
    assert [f.severity for f in result.findings if f.code == "body.inertia"] == expected


@pytest.mark.parametrize("seed", range(24))
def test_gains_are_called_unstable_exactly_where_mujoco_diverges(tmp_path, seed):
    rng = np.random.default_rng(seed)
    kp, kv, damping = 10 ** rng.uniform([1.5, -1, -1], [3.3, 0.8, 0.8])
    flag, integrator = rng.choice(["enable", "disable"]), rng.choice(["Euler", "implicitfast"])
    xml = f"""<mujoco><option timestep="0.01" gravity="0 0 0" integrator="{integrator}">
      <flag eulerdamp="{flag}"/></option><worldbody><body><geom size="0.1" mass="1"/>
      <joint name="j" armature="0.006" damping="{damping}"/></body></worldbody>
      <actuator><position joint="j" kp="{kp}" kv="{kv}"/></actuator></mujoco>"""
    (tmp_path / "one.xml").write_text(xml)
    model = mujoco.MjModel.from_xml_string(xml)
    data, jacobian = mujoco.MjData(model), np.zeros((2, 2))
    mujoco.mjd_transitionFD(model, data, 1e-6, True, jacobian, None, None, None)
    findings = check_model(trueup.load_robot(tmp_path / "one.xml"))
    assert bool(findings) == (np.abs(np.linalg.eigvals(jacobian)).max() > 1)


def swap_terms(settings):
    terms = settings["policy"]["observations"]
    terms[0], terms[1] = terms[1], terms[0]


MIRRORED = [
    f"{leg}_{part}_joint" for leg in ("FL", "FR", "RL", "RR") for part in ("hip", "thigh", "calf")
]


@pytest.mark.parametrize(
    ("inject", "codes"),
    [
        (lambda settings: None, []),
        (swap_terms, ["observation.layout"]),
        (lambda settings: settings.update(joints=MIRRORED), ["joint.order"]),
        (lambda settings: settings.update(home=[0, 0.82, -1.63] * 4), ["joint.home"]),
        (lambda settings: settings["policy"]["observations"].pop(2), ["contract.size"]),
    ],
)
@pytest.mark.slow
def test_mistakes_injected_into_a_third_party_policy(shared, tmp_path, inject, codes):
    go1 = shared / "robots" / "go1"
    settings = tomlkit.parse((go1 / "robot.toml").read_text()).unwrap()
    settings["model"], settings["policy"]["file"] = str(go1 / "scene.xml"), str(go1 / "policy.onnx")
    inject(settings)
    (tmp_path / "robot.toml").write_text(tomlkit.dumps(settings))
    assert [fault.code for fault in faults(trueup.check(tmp_path))] == codes
