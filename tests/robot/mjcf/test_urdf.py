"""URDFs with the flaws that makers' files have."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from robot.samples import STL, arm, load, put, stock

import trueup
from trueup.robot.mjcf.inertia import inertia_tensor
from trueup.robot.mjcf.model import load_model
from trueup.robot.twin import write_twin

SERVO = "[servo]\nkp = 10\nkd = 2\n"
ASCII_STL = (
    "solid part\n" + "facet normal 0 0 1\nouter loop\nendloop\nendfacet\n" * 4 + "endsolid\n"
)


def link(name, mass=1, inertia=(0.01, 0.01, 0.01, 0, 0, 0), shape="", at="0 0 0"):
    keys = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
    moments = " ".join(f'{key}="{value}"' for key, value in zip(keys, inertia, strict=True))
    inertial = f'<inertial><mass value="{mass}"/><inertia {moments}/></inertial>'
    collision = f'<collision><origin xyz="{at}"/><geometry>{shape}</geometry></collision>'
    return f'<link name="{name}">{inertial * (mass is not None)}{collision * bool(shape)}</link>'


def joint(parent, child, kind="revolute", at="0 0 0", axis="0 0 1", more=""):
    return (
        f'<joint name="to_{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}"/><axis xyz="{axis}"/>{more}'
        '<limit lower="-3" upper="3" effort="30" velocity="5"/></joint>'
    )


def urdf(*parts, base=None):
    return f'<robot name="r">{base or link("base")}{joint("base", "a")}{"".join(parts)}</robot>'


def model_of(tmp_path, text, **files):
    return load_model(put(tmp_path, {"r.urdf": text, **files}))


def tensor_of(model, name):
    body = model.compiled.body(name)
    return inertia_tensor(body.inertia, body.iquat)


def test_any_inertia_loads_and_a_possible_one_is_kept(tmp_path):
    random, repaired = np.random.default_rng(0), 0
    for _ in range(60):
        numbers = np.append(random.uniform(0, 0.02, 3), random.normal(0, 0.002, 3))
        stated = numbers[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
        least, middle, greatest = np.linalg.eigvalsh(stated)
        lack = max(greatest - least - middle, 0)
        model = model_of(tmp_path, urdf(link("a", inertia=numbers)))
        assert np.abs(tensor_of(model, "a") - stated).max() <= lack + 1e-6
        if not 0 < lack < 1e-4:
            assert any("inertia given to a." in each for each in model.warnings) == (lack > 0)
        repaired += lack > 0
    assert 10 < repaired < 50


def test_the_impossible_inertia_of_a_dummy_link_is_no_warning(tmp_path):
    text = urdf(link("a"), link("imu", 1e-6, [1e-6] * 6), joint("a", "imu", "fixed"))
    model = model_of(tmp_path, text)
    assert (model.warnings, model.compiled.dof_M0[0]) == ((), pytest.approx(0.01, rel=1e-3))


@pytest.mark.parametrize("between", [link("a", None), link("a", 0, [0] * 6), '<link name="a"/>'])
def test_a_link_between_two_joints_may_weigh_nothing(tmp_path, between):
    model = model_of(tmp_path, urdf(between, link("b"), joint("a", "b", axis="0 1 0")))
    assert_allclose(model.compiled.dof_M0, 0.01, rtol=1e-6)


def test_a_shape_weighs_only_where_its_rigid_part_states_no_mass(tmp_path):
    box = '<box size="0.1 0.1 0.1"/>'
    cover = model_of(
        tmp_path, urdf(link("a"), link("b", None, shape=box), joint("a", "b", "fixed"))
    )
    assert (cover.compiled.body("a").subtreemass[0], cover.warnings) == (1, ())
    alone = model_of(tmp_path, urdf(link("a", None, shape=box)))
    assert alone.compiled.body("a").mass[0] == pytest.approx(1)
    assert "no <inertial> for a" in alone.warnings[0]


def test_links_that_overlap_at_rest_do_not_jam_and_others_still_collide(tmp_path):
    ball, box = '<sphere radius="0.05"/>', '<box size="0.2 0.2 0.2"/>'
    text = urdf(
        link("a", shape=ball, at="0.12 0 0"),
        link("b", shape=ball, at="0.5 0 0") + joint("a", "b"),
        link("c", shape=ball, at="0.13 0.02 0") + joint("b", "c"),
        link("post", shape=ball) + joint("base", "post", "fixed", at="0 0.5 0"),
        base=link("base", shape=box),
    )
    robot = load(tmp_path, text, SERVO, "r.urdf")
    assert robot.warnings == ()
    for each in (robot, write_twin(robot, tmp_path / "twin")):
        sim = trueup.Simulation(each, 2)
        sim.step([[0.7, 0, 0], [0, 1.5, 0]], 1500)
        assert_allclose(sim.q[0], [0.7, 0, 0], atol=1e-3)
        assert sim.q[1, :2].sum() < 1.4, "the post stops it at 1.37 rad"


def test_an_mjcfs_overlaps_are_named_and_a_twin_without_contacts_excludes_them(tmp_path):
    text = arm().replace(
        '<body name="upper"', '<body name="foot"><geom size="1"/><body name="upper"'
    )
    text = text.replace("</worldbody>", "</body></worldbody>")
    robot = load(tmp_path, text)
    assert "foot with upper" in robot.warnings[0]
    assert load(tmp_path / "clear").warnings == ()
    write_twin(robot.without_contacts(), tmp_path / "twin")
    model = stock(tmp_path / "twin")
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    assert data.ncon == 0


@pytest.mark.parametrize(
    "path",
    [
        "meshes/a.stl",
        "/home/maker/ws/kit/meshes/a.stl",
        "$(find kit)/meshes/a.stl",
        "model://kit/meshes/a.stl",
    ],
)
def test_meshes_are_found_by_the_end_of_their_path(tmp_path, path):
    text = urdf(link("a", shape=f'<mesh filename="{path}"/>'))
    model = load_model(put(tmp_path, {"renamed/urdf/r.urdf": text, "renamed/meshes/a.stl": STL}))
    assert (model.compiled.nmesh, model.warnings) == (1, ())


def test_a_mesh_that_mujoco_refuses_is_left_out_alone(tmp_path):
    text = urdf(
        link("a", shape='<mesh filename="text.stl"/>'),
        link("b", shape='<mesh filename="good.stl"/>') + joint("a", "b"),
    )
    model = model_of(tmp_path, text, **{"text.stl": ASCII_STL, "good.stl": STL})
    assert model.compiled.nmesh == 1
    assert "(text.stl). Their shapes on a touch nothing" in model.warnings[0]


@pytest.mark.parametrize("lost", ["base", "foot"])
def test_a_free_robot_needs_the_shapes_of_its_feet(tmp_path, lost):
    shapes = dict.fromkeys(("base", "foot"), '<sphere radius="0.05"/>')
    shapes[lost] = '<mesh filename="gone.dae"/>'
    foot = link("foot", shape=shapes["foot"]) + joint("a", "foot", at="0 0 -0.4")
    text = urdf(link("a"), foot, base=link("base", shape=shapes["base"]))
    robot = load(tmp_path, text, f'base = "free"\n{SERVO}', "r.urdf")
    assert not trueup.Simulation(robot.on_stand()).diverged[0]
    if lost == "base":
        assert trueup.Simulation(robot).base.position[0, 2] == pytest.approx(0.45)
    else:
        with pytest.raises(trueup.TrueupError, match=r"nothing to stand on.*'foot'"):
            trueup.Simulation(robot)


@pytest.mark.parametrize(
    "closer",
    [
        '<loop_joint name="x" type="spherical"><link1 link="b"/><link2 link="c"/></loop_joint>',
        '<gazebo><joint name="x"><parent> b </parent><child>c</child></joint></gazebo>',
    ],
)
def test_a_loop_that_mujoco_leaves_open_cannot_be_driven(tmp_path, closer):
    text = urdf(*map(link, "abc"), joint("a", "b"), joint("a", "c"), closer)
    with pytest.raises(trueup.TrueupError, match="closes a loop through to_b, to_c "):
        load(tmp_path, text, name="r.urdf")
    assert load(tmp_path, text, 'joints = ["to_a"]', "r.urdf").joints == ("to_a",)


@pytest.mark.parametrize(
    ("kind", "leader", "warned"),
    [("revolute", "to_a", False), ("fixed", "gone", False), ("revolute", "gone", True)],
)
def test_a_mimic_of_no_joint_is_named(tmp_path, kind, leader, warned):
    text = urdf(link("a"), link("b"), joint("a", "b", kind, more=f'<mimic joint="{leader}"/>'))
    assert any("<mimic> of to_b" in each for each in model_of(tmp_path, text).warnings) == warned


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (urdf(link("a", -1)), "link 'a' has a negative mass"),
        (urdf(link("a", "${m}")), "link 'a' has <mass value='.{m}'>.*xacro"),
        (urdf(link("a", inertia=["nan"] * 6)), "link 'a' has <inertia ixx='nan'>"),
        (urdf(link("a"), joint("hand", "a")), "joint 'to_a' names the link 'hand'"),
        (urdf(link("a"), joint("a", "base")), "must be a tree"),
        (
            arm().replace("0.02 0.03 0.04", "0.02 0.03 0.4"),
            "no real body has the inertia of 'upper'",
        ),
    ],
)
def test_what_cannot_be_mended_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(trueup.TrueupError, match=message):
        model_of(tmp_path, text)


def test_the_first_of_two_origins_places_a_joint(tmp_path):
    inertial = (
        '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
    )
    (tmp_path / "arm.urdf").write_text(
        f'<robot name="arm"><link name="base"/><link name="arm">{inertial}</inertial></link>'
        '<joint name="pan" type="continuous"><origin xyz="0 0 1"/><origin xyz="0 0 2"></origin>'
        '<parent link="base"/><child link="arm"/></joint></robot>'
    )
    robot = trueup.load_robot(tmp_path / "arm.urdf")
    assert robot.model.compiled.body("arm").pos == pytest.approx([0, 0, 1])
    assert any("repeated in pan" in warning for warning in robot.warnings)
