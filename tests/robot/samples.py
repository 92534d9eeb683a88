"""Small models, and ways to save and reopen them."""

import struct
import tomllib
from xml.sax.saxutils import quoteattr

import mujoco
import numpy as np

from trueup.robot.load import load_robot
from trueup.robot.twin import write_twin

POSITION = '<position joint="hip" kp="20" kv="1"/>\n    <position joint="knee" kp="10" kv="0.5"/>'
MOTOR = '<motor joint="hip"/>\n    <motor joint="knee"/>'
INERTIAL = '<inertial pos="0.1 0 0" mass="2" diaginertia="0.02 0.03 0.04"/>'
MESH_GEOM = '<geom type="mesh" mesh="part"/>'
LAWS = {
    "pd": '[servo]\nlaw = "pd"\n',
    "torque": '[servo]\nlaw = "torque"\n',
    "dc_motor": '[servo]\npreset = "xl330"\n',
}


def arm(head="", actuators=POSITION, upper=INERTIAL, lower="", world=""):
    """Two links. The upper has an <inertial>, and the lower weighs what its geoms do."""
    return f"""<mujoco model="arm">
  <!-- Measured by Zoë -- don't touch: <joint name="hip"/> -->
  {head}
  <default>
    <default class="servo">
      <joint axis="0 1 0" range="-90 90" armature="0.01" damping='0.1'/>
    </default>
  </default>
  <worldbody>
    {world}
    <body name="upper" childclass="servo" pos="0 0 1">
      {upper}
      <joint name="hip"
             frictionloss="0.2"/>
      <geom size="0.05" pos="0.1 0 0"/>
      <frame pos="0.2 0 0" euler="0 0 30">
        <body name="lower">
          <joint name="knee"/>
          <geom type="box" size="0.1 0.02 0.03" pos="0.1 0 0" euler="10 20 30" mass="0.5"/>
          {lower}
        </body>
      </frame>
    </body>
  </worldbody>
  <actuator>
    {actuators}
  </actuator>
</mujoco>
"""


def urdf(mesh=None, inertia="0.01"):
    """The same two links. With `inertia=None` the lower has no <inertial>."""

    def link(name, mass, moment, shape):
        inertial = f"""<inertial><mass value="{mass}"/><origin xyz="0.1 0 0"/>
      <inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/></inertial>"""
        return f"""<link name="{name}">{inertial if moment else ""}
    <collision><geometry>{shape}</geometry></collision></link>"""

    def joint(name, parent, child):
        return f"""<joint name="{name}" type="revolute"><origin xyz="0.2 0 0"/><axis xyz="0 1 0"/>
    <parent link="{parent}"/><child link="{child}"/><dynamics damping="0.1" friction="0.2"/>
    <limit lower="-1" upper="1" effort="30" velocity="5"/></joint>"""

    ball = '<sphere radius="0.02"/>'
    return f"""<?xml version="1.0"?>
<robot name="arm">
  <link name="base"/>
  {link("upper", 2, "0.02", ball)}
  {link("lower", 0.5, inertia, f'<mesh filename="{mesh}"/>' if mesh else ball)}
  {joint("hip", "base", "upper")}
  {joint("knee", "upper", "lower")}
</robot>
"""


def attaching(file, *prefixes):
    bodies = "".join(
        f'<frame pos="0 {y} 0"><attach model="arm" body="upper" prefix="{prefix}"/></frame>'
        for y, prefix in enumerate(prefixes)
    )
    return f'<mujoco><asset><model file="{file}"/></asset><worldbody>{bodies}</worldbody></mujoco>'


def with_mesh(file, compiler=""):
    """An arm whose lower link takes mass from a mesh, and so cannot load without it."""
    head = f'<compiler {compiler}/><asset><mesh name="part" file="{file}"/></asset>'
    return arm(head, lower=MESH_GEOM)


def renamed(text, **names):
    for old, new in names.items():
        text = text.replace(f'"{old}"', quoteattr(new))
    return text


def _tetrahedron():
    corners = 0.1 * np.eye(4, 3, -1)
    faces = [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]
    records = [struct.pack("<12fH", 0, 0, 0, *corners[list(face)].ravel(), 0) for face in faces]
    return bytes(80) + struct.pack("<I", len(faces)) + b"".join(records)


STL = _tetrahedron()


def put(folder, files):
    """Write {relative path: contents}, and return the first file's path."""
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return folder / next(iter(files))


def load(tmp_path, model=None, settings="", name="arm.xml"):
    files = {"robot.toml": f'model = "{name}"\n{settings}', name: model or arm()}
    return load_robot(put(tmp_path / "source", files))


def settings_of(folder):
    return tomllib.loads((folder / "robot.toml").read_text(encoding="utf-8"))


def stock(folder):
    """A twin's model, opened without trueup."""
    return mujoco.MjModel.from_xml_path(str(folder / settings_of(folder)["model"]))


def save(robot, values, folder):
    """Write a twin, and return its model as stock MuJoCo has it and its [parameters]."""
    write_twin(robot.with_values(values), folder)
    return stock(folder), settings_of(folder).get("parameters", {})


def values_of(robot):
    return {name: parameter.value for name, parameter in robot.parameters.items()}


def contents_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}
