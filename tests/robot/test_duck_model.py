"""Hold the built-in duck to MicroDuck's published figures, using nothing but MuJoCo."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

DUCK_XML = Path(__file__).parents[2] / "src/trueup/robot/builtin/duck/duck.xml"
MIRROR = np.array([1, -1, 1])
LEG_JOINTS = ["hip_yaw", "hip_roll", "hip_pitch", "knee", "ankle"]
SOLES = ["left_foot_collision", "right_foot_collision"]

# Range (deg), home angle (rad), axis and anchor (mm) in the trunk frame at the zero pose.
JOINTS = {
    "left_hip_yaw": ((-25, 30), 0, (0, 0, -1), (6, 17.5, -5)),
    "left_hip_roll": ((-22, 22), -0.0873, (1, 0, 0), (22.5, 17.5, -17.5)),
    "left_hip_pitch": ((-90, 90), -0.4579, (0, 1, 0), (4, 42.5, -17.5)),
    "left_knee": ((-90, 90), -0.0049, (0, -1, 0), (-31.8, 38.5, -39.5)),
    "left_ankle": ((-90, 90), 0.4530, (0, 1, 0), (-31.8, 64.5, -81.5)),
    "neck_pitch": ((-90, 60), 0.3491, (0, -1, 0), (26, 14.5, 32.4)),
    "head_pitch": ((-90, 90), 0.3491, (0, 1, 0), (26, 14.5, 82.4)),
    "head_yaw": ((-170, 170), 0, (0, 0, 1), (26, 0, 101.1)),
    "head_roll": ((-25, 25), 0, (-1, 0, 0), (8.1, 0, 115.6)),
    "right_hip_yaw": ((-30, 25), 0, (0, 0, -1), (6, -17.5, -5)),
    "right_hip_roll": ((-22, 22), 0.0873, (1, 0, 0), (22.5, -17.5, -17.5)),
    "right_hip_pitch": ((-90, 90), 0.4579, (0, -1, 0), (4, -42.5, -17.5)),
    "right_knee": ((-90, 90), 0.0049, (0, 1, 0), (-31.8, -38.5, -39.5)),
    "right_ankle": ((-90, 90), -0.4530, (0, -1, 0), (-31.8, -64.5, -81.5)),
}

# Mass (g), centre of mass (mm) and inertia (g cm^2) in the trunk frame at the zero pose.
LINKS = {
    "trunk": (199.22, (-22.6, 0, 2.8), (1240, 1459, 1154)),
    "left_hip": (23.04, (7, 17.5, -21.9), (34, 42, 23)),
    "left_hip_bracket": (6.19, (14.2, 32.3, -17.5), (7, 9, 12)),
    "left_thigh": (48.21, (-18.9, 56, -24.3), (104, 198, 169)),
    "left_shin": (21.58, (-31.8, 48, -71.4), (53, 43, 22)),
    "left_foot": (30.02, (-25.6, 48.8, -95.2), (59, 77, 112)),
    "neck": (36.84, (26, 0.3, 57.4), (173, 164, 31)),
    "neck_bracket": (5.72, (26, 0, 94.1), (11, 5, 10)),
    "head_base": (48.60, (25.8, -5, 118.9), (70, 81, 96)),
    "head": (188.77, (40.6, 1.2, 120.2), (1499, 2541, 3208)),
}


@pytest.fixture(scope="module")
def model():
    return mujoco.MjModel.from_xml_path(str(DUCK_XML))


def at_origin(model, angles=0.0):
    """Pose the duck with its trunk frame on the world frame."""
    data = mujoco.MjData(model)
    data.qpos[:3] = 0
    data.qpos[7:] = angles
    mujoco.mj_kinematics(model, data)
    return data


def at_keyframe(model, name):
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key(name).id)
    mujoco.mj_forward(model, data)
    return data


def test_total_mass(model):
    assert model.body_mass.sum() == pytest.approx(0.73724)


def test_joints_and_actuators_are_in_the_published_order(model):
    assert model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE
    assert [model.joint(i).name for i in range(1, model.njnt)] == list(JOINTS)
    assert [model.actuator(i).name for i in range(model.nu)] == list(JOINTS)
    assert [model.joint(i).name for i in model.actuator_trnid[:, 0]] == list(JOINTS)


@pytest.mark.parametrize("name", JOINTS)
def test_joint_range_home_axis_and_anchor(model, name):
    limits, home, axis, anchor = JOINTS[name]
    joint, posed = model.joint(name), at_origin(model).joint(name)
    assert joint.limited
    assert_allclose(np.degrees(joint.range), limits, atol=1e-3)
    assert_allclose(model.key("home").qpos[joint.qposadr], home)
    assert_allclose(posed.xaxis, axis, atol=1e-9)
    assert_allclose(posed.xanchor * 1e3, anchor, atol=1e-6)


@pytest.mark.parametrize("name", LINKS)
def test_link_mass_centre_and_inertia(model, name):
    mass, centre, inertia = LINKS[name]
    body, posed = model.body(name), at_origin(model).body(name)
    axes = posed.ximat.reshape(3, 3)
    assert_allclose(body.mass * 1e3, mass)
    assert_allclose(posed.xipos * 1e3, centre, atol=1e-6)
    assert_allclose(axes @ np.diag(body.inertia) @ axes.T * 1e7, np.diag(inertia), atol=1e-6)


def test_servo_losses_apply_to_the_hinges_only(model):
    for values, servo in [
        (model.dof_damping, 0.0054),
        (model.dof_frictionloss, 0.0048),
        (model.dof_armature, 0.0018),
    ]:
        assert_allclose(values, [0] * 6 + [servo] * 14)


@pytest.mark.parametrize("joint", LEG_JOINTS)
def test_opposite_angles_mirror_the_legs(model, joint):
    leg = np.random.default_rng(0).uniform(-0.35, 0.35, 5)
    data = at_origin(model, np.concatenate([leg, np.zeros(4), -leg]))
    left, right = (model.joint(f"{side}_{joint}").bodyid[0] for side in ("left", "right"))
    assert_allclose(data.xpos[right], data.xpos[left] * MIRROR, atol=1e-9)
    assert_allclose(data.xipos[right], data.xipos[left] * MIRROR, atol=1e-9)
    assert_allclose(model.body_inertia[right], model.body_inertia[left])
    # The published feet differ by 0.01 g.
    assert_allclose(model.body_mass[right], model.body_mass[left], atol=1.1e-5)


def test_sites(model):
    data = at_origin(model)
    assert_allclose(data.site("imu").xpos * 1e3, (-21, 0, -14.7))
    assert_allclose(data.site("imu").xmat, np.eye(3).ravel())
    assert_allclose(data.site("left_foot").xpos * 1e3, (-31.8, 50.4, -105.3))
    assert_allclose(data.site("right_foot").xpos * 1e3, (-31.8, -50.4, -105.3))
    assert model.site("head_camera").bodyid == model.body("head").id


@pytest.mark.parametrize("name", SOLES)
def test_sole_lies_flat_on_the_floor_at_home(model, name):
    sole, posed = model.geom(name), at_keyframe(model, "home").geom(name)
    assert_allclose(2e3 * sole.size[:2], (54, 41))
    assert_allclose(posed.xmat, np.eye(3).ravel(), atol=1e-4)
    assert posed.xpos[2] - sole.size[2] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "low", "high"), [("home", 0.115, 0.120), ("seated", 0.058, 0.063)]
)
def test_keyframe_rests_on_the_floor_and_targets_its_own_pose(model, name, low, high):
    data = at_keyframe(model, name)
    assert low <= data.body("trunk").xpos[2] <= high
    assert data.contact.dist.min() == pytest.approx(0, abs=1e-4)
    assert_allclose(data.ctrl, data.qpos[7:])


def test_the_duck_collides_with_the_floor_only(model):
    pairs = (model.geom_contype[:, None] & model.geom_conaffinity) != 0
    duck = model.geom_bodyid != 0
    assert not pairs[np.ix_(duck, duck)].any()
    grounded = model.geom_bodyid[duck & pairs[:, model.geom("floor").id]]
    assert {model.body(i).name for i in grounded} == {
        "trunk",
        "head",
        "left_shin",
        "right_shin",
        "left_foot",
        "right_foot",
    }
