import mujoco
import pytest
from numpy.testing import assert_allclose
from robot.samples import INERTIAL, MESH_GEOM, STL, arm, attaching, put, urdf, with_mesh

from trueup.errors import TrueupError
from trueup.robot.mjcf.model import load_model

LOST = '<asset><mesh name="part" file="gone.stl"/></asset>'
NEEDED = "the mass of body 'lower' comes from the mesh .*gone.stl"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("arm.xml", arm()),
        ("arm.xml", "\ufeff" + arm().replace("\n", "\r\n")),
        ("arm.xml", arm().encode("cp1252")),
        ("arm.mjcf", arm()),
        ("ARM.XML", arm()),
        ("arm.urdf", "\ufeff" + urdf()),
        ("arm.xml", urdf()),
    ],
    ids=["plain", "windows", "cp1252 comment", "mjcf", "capitals", "urdf", "urdf as xml"],
)
def test_the_contents_decide_not_the_suffix_or_the_editor(tmp_path, name, text):
    model = load_model(put(tmp_path, {name: text}))
    assert [model.compiled.body(body).mass[0] for body in ("upper", "lower")] == [2, 0.5]
    assert model.warnings == ()


def test_fusestatic_loses_no_body(tmp_path):
    text = arm('<compiler fusestatic="true"/>', lower=f'<body name="tool">{INERTIAL}</body>')
    assert load_model(put(tmp_path, {"arm.xml": text})).compiled.body("tool").mass == 2


@pytest.mark.parametrize(
    "text",
    [
        arm(LOST, upper=INERTIAL + MESH_GEOM),
        arm(LOST, lower='<geom type="mesh" mesh="part" mass="0"/>'),
        arm(LOST, lower='<geom type="mesh" mesh="part" density="0"/>'),
        arm(
            LOST + '<compiler inertiagrouprange="0 1"/>',
            lower=MESH_GEOM.replace("/", ' group="2"/'),
        ),
        arm(
            LOST + '<contact><pair geom1="g" geom2="floor"/></contact>',
            world='<geom name="floor" size="1"/><geom name="g" type="mesh" mesh="part"/>',
        ),
        arm(
            '<asset><texture type="2d" file="gone.png"/><material name="m" texture="gone"/></asset>'
        ),
        arm('<asset><texture name="gone" type="cube" fileup="gone.png"/></asset>'),
    ],
    ids=["inertial", "no mass", "no density", "group", "scenery", "texture", "cube"],
)
def test_missing_assets_that_weigh_nothing_are_a_warning(tmp_path, text):
    model = load_model(put(tmp_path, {"arm.xml": text}))
    assert len(model.warnings) == 1
    assert "gone" in model.warnings[0]
    assert_allclose(model.compiled.dof_M0, mujoco.MjModel.from_xml_string(arm()).dof_M0)


def test_a_mesh_missing_from_an_attached_model_is_a_warning(tmp_path):
    files = {
        "scene.xml": attaching("arm/arm.xml", "left/"),
        "arm/arm.xml": arm(LOST, upper=INERTIAL + MESH_GEOM),
    }
    assert "gone.stl" in load_model(put(tmp_path, files)).warnings[0]


@pytest.mark.parametrize(
    "mesh", ["package://kit/meshes/a.stl", "../meshes/a.stl", "file://{}/kit/meshes/a.stl"]
)
def test_urdf_meshes_are_found_without_ros(tmp_path, mesh):
    files = {"kit/urdf/arm.urdf": urdf(mesh.format(tmp_path), None), "kit/meshes/a.stl": STL}
    model = load_model(put(tmp_path, files))
    assert model.compiled.body("lower").mass == pytest.approx(1000 * 0.1**3 / 6, rel=1e-5)


@pytest.mark.parametrize("mesh", ["gone.stl", "a.dae"])
def test_a_urdf_does_without_meshes_that_mujoco_cannot_read(tmp_path, mesh):
    model = load_model(put(tmp_path, {"arm.urdf": urdf(mesh), "a.dae": "<COLLADA/>"}))
    assert f"({mesh}). Their shapes on lower touch nothing" in model.warnings[0]


BAD = {
    "needed mesh": (with_mesh("gone.stl"), NEEDED),
    "needed by urdf": (urdf("package://kit/gone.stl", None), NEEDED),
    "needed despite inertial": (
        arm(LOST + '<compiler inertiafromgeom="true"/>', lower=INERTIAL + MESH_GEOM),
        NEEDED,
    ),
    "zero inertia": (urdf("gone.stl", "0"), "body 'lower' moves, but .* <inertial>"),
    "no mass": (arm().replace('mass="0.5"', 'mass="0"'), "body 'lower' moves, but .* <inertial>"),
    "xacro": ('<robot name="a"><xacro:include filename="b"/></robot>', "Expand it first"),
    "sdf": ("<sdf/>", "neither an MJCF nor a URDF"),
    "empty": ("", "not an XML file"),
    "utf-16": (arm().encode("utf-16"), "Save it as UTF-8"),
    "cp1252 name": (arm().replace("knee", "genoü").encode("cp1252"), "Save it as UTF-8"),
    "cp1252 in urdf": (urdf().replace("knee", "genoü").encode("cp1252"), "Save it as UTF-8"),
    "attribute": (arm(world='<geom sise="1"/>'), "cannot compile.*sise"),
    "reference": (arm(actuators='<motor joint="toe"/>'), "cannot compile.*toe"),
    "include": (arm('<include file="gone.xml"/>'), "gone.xml, which does not exist"),
    "includes itself": (arm('<include file="arm.xml"/>'), "cannot compile"),
    "attachment": (attaching("gone.xml", "a"), "gone.xml"),
    "attaches itself": (attaching("arm.xml", "a"), "leads back to this file"),
    "not a mesh": (with_mesh("text.stl"), "cannot compile.*text.stl"),
}


@pytest.mark.parametrize(("text", "message"), BAD.values(), ids=BAD)
def test_a_bad_model_is_one_line_and_leaves_no_trace(tmp_path, monkeypatch, capfd, text, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TrueupError, match=rf"arm\.xml: .*{message}") as error:
        load_model(put(tmp_path, {"arm.xml": text, "text.stl": "hello"}))
    assert "\n" not in str(error.value)
    assert capfd.readouterr() == ("", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["arm.xml", "text.stl"]
