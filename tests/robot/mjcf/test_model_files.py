import shutil

import mujoco
import pytest
from numpy.testing import assert_allclose
from robot.samples import MESH_GEOM, STL, arm, attaching, contents_of, put, stock, urdf, with_mesh

from trueup.robot.load import load_robot
from trueup.robot.mjcf.model_files import ModelFiles
from trueup.robot.twin import write_twin


def including(file):
    return f'<mujoco><include file="{file}"/></mujoco>'


# The first file is the main one, and ROOT stands for the folder that holds them all.
LAYOUTS = {
    "beside": {"arm.xml": with_mesh("a.stl"), "a.stl": STL},
    "other suffix": {
        "arm.mjcf": including("kit/a.xml"),
        "kit/a.xml": with_mesh("a.stl"),
        "a.stl": STL,
    },
    "assetdir": {"arm.xml": with_mesh("a.stl", 'assetdir="m"'), "m/a.stl": STL},
    "meshdir wins": {"arm.xml": with_mesh("a.stl", 'meshdir="m" assetdir="x"'), "m/a.stl": STL},
    "strippath": {"arm.xml": with_mesh("../x/a.stl", 'strippath="true"'), "a.stl": STL},
    "backslashes": {"arm.xml": with_mesh("m\\a.stl"), "m/a.stl": STL},
    "outside": {"kit/arm.xml": with_mesh("a.stl", 'meshdir="../m"'), "m/a.stl": STL},
    "out and back": {"kit/arm.xml": with_mesh("../kit/a.stl"), "kit/a.stl": STL},
    "meshdir out": {"kit/arm.xml": with_mesh("kit/a.stl", 'meshdir=".."'), "kit/a.stl": STL},
    "absolute file": {"kit/arm.xml": with_mesh("ROOT/m/a.stl", 'meshdir="x"'), "m/a.stl": STL},
    "absolute meshdir": {"kit/arm.xml": with_mesh("a.stl", 'meshdir="ROOT/m"'), "m/a.stl": STL},
    "absolute include": {"kit/scene.xml": including("ROOT/arm.xml"), "arm.xml": arm()},
    "include out and back": {"kit/scene.xml": including("../kit/arm.xml"), "kit/arm.xml": arm()},
    "nested includes": {
        "scene.xml": including("kit/all.xml"),
        "kit/all.xml": including("arm.xml"),
        "kit/arm.xml": with_mesh("a.stl"),
        "kit/a.stl": STL,
    },
    "included meshdir": {
        "scene.xml": including("kit/arm.xml"),
        "kit/arm.xml": with_mesh("a.stl", 'meshdir="m"'),
        "m/a.stl": STL,
    },
    "attached": {
        "scene.xml": attaching("kit/arm.xml", "left/"),
        "kit/arm.xml": with_mesh("a.stl", 'meshdir="m"'),
        "kit/m/a.stl": STL,
    },
    "attached namesakes": {
        "scene.xml": attaching("kit/arm.xml", "left/").replace(
            "<asset>", '<compiler meshdir="x"/><asset><mesh file="a.stl"/>'
        ),
        "x/a.stl": STL,
        "kit/arm.xml": with_mesh("a.stl"),
        "kit/a.stl": STL,
    },
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_a_twin_takes_its_files_along(tmp_path, files):
    source = tmp_path / "source"
    files = {n: v if v is STL else v.replace("ROOT", str(source)) for n, v in files.items()}
    main = put(source, files | {"unused.stl": STL})
    original, before = mujoco.MjModel.from_xml_path(str(main)), contents_of(source)
    write_twin(load_robot(main).with_values({"servo.*.armature": 0.5}), tmp_path / "twin")
    assert contents_of(source) == before

    shutil.rmtree(source)
    (tmp_path / "far").mkdir()
    moved = (tmp_path / "twin").rename(tmp_path / "far/away")
    assert len(contents_of(moved)) == len(files) + 1
    assert_allclose(stock(moved).body_mass, original.body_mass)
    assert_allclose(stock(moved).dof_armature, 0.5)
    assert load_robot(moved).warnings == ()


@pytest.mark.parametrize("name", ["outside", "out and back", "nested includes", "attached"])
def test_a_copy_without_edits_is_the_same_bytes(tmp_path, name):
    ModelFiles(put(tmp_path / "source", LAYOUTS[name])).write(tmp_path / "copy")
    assert contents_of(tmp_path / "copy") == contents_of(tmp_path / "source")


def test_an_attached_urdf_brings_its_meshes(tmp_path):
    files = {"scene.xml": attaching("arm.urdf", "a/"), "arm.urdf": urdf("a.stl"), "a.stl": STL}
    write_twin(load_robot(put(tmp_path / "source", files)), tmp_path / "twin")
    assert stock(tmp_path / "twin").nmesh == 1


def test_the_path_of_a_missing_mesh_is_left_alone(tmp_path):
    text = arm(f'<asset><mesh name="part" file="{tmp_path}/gone.stl"/></asset>', world=MESH_GEOM)
    ModelFiles(put(tmp_path / "source", {"arm.xml": text})).write(tmp_path / "copy")
    assert contents_of(tmp_path / "copy") == contents_of(tmp_path / "source")
