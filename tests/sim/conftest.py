"""Small models, and the two simulators that the tests compare."""

from itertools import count

import mujoco
import numpy as np
import pytest
import tomlkit

from trueup.robot.load import load_robot

ARM = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.002" integrator="{integrator}" {option}><flag {flags}/></option>
  <default><joint axis="0 1 0" {joint}/><geom size="0.02"/></default>
  <worldbody>
    {world}
    <body name="base" pos="0 0 1">
      {base}
      <geom type="box" size="0.03 0.03 0.03" mass="1"/>
      <body name="upper" pos="0 0.1 0">
        <joint name="shoulder"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.2" mass="0.5"/>
        <body name="fore" pos="0 0 -0.2">
          <joint name="elbow"/>
          <geom type="capsule" fromto="0 0 0 0.02 0 -0.15" mass="0.3"/>
          <body name="hand" pos="0.02 0 -0.15">
            <joint name="wrist"/>
            <geom type="capsule" fromto="0 0 0 0 0 -0.06" size="0.01" mass="0.05"/>
            <geom name="tip" pos="0 0 -0.08" mass="0.1"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>{actuators}</actuator>
  {extra}
</mujoco>
"""
PENDULUM = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.001" gravity="0 0 -{gravity}"><flag {flags}/></option>
  <worldbody>
    {world}
    <body name="bob">
      <inertial pos="0 0 -0.2" mass="0.5" diaginertia="1e-3 1e-3 1e-3"/>
      <joint name="pivot" axis="0 1 0" {joint}/>
      <geom pos="0 0 -0.2" size="0.02"/>
      {inside}
    </body>
  </worldbody>
  <actuator>{actuators}</actuator>
</mujoco>
"""
HOPPER = """
<mujoco>
  <option timestep="0.002" {option}/>
  <worldbody>
    {world}
    <body name="trunk" pos="0 0 0.5">
      <freejoint/>
      <geom name="shell" mass="2" {shape}/>
      {inside}
      <body name="wheel">
        <joint name="axle" armature="0.01"/>
        <geom name="hub" size="0.01" mass="1e-4" contype="0" conaffinity="0"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="axle" kp="1" kv="0.1"/></actuator>
  {extra}
</mujoco>
"""


@pytest.fixture
def build(tmp_path):
    """Load MJCF text as a robot, with keywords for robot.toml."""
    numbers = count()

    def build(xml, **config):
        folder = tmp_path / f"robot{next(numbers)}"
        folder.mkdir()
        (folder / "model.xml").write_text(xml)
        (folder / "robot.toml").write_text(tomlkit.dumps({"model": "model.xml", **config}))
        return load_robot(folder)

    return build


@pytest.fixture
def arm():
    """MJCF text of a three-joint arm that hangs from a height of 1 m."""

    def arm(actuator='position kp="8" kv="0.3"', driven=("shoulder", "elbow", "wrist"), **parts):
        defaults = dict.fromkeys(("option", "flags", "world", "base", "extra"), "") | {
            "integrator": "implicitfast",
            "joint": 'armature="0.01" damping="0.05"',
            "actuators": "".join(f'<{actuator} joint="{joint}"/>' for joint in driven),
        }
        return ARM.format(**defaults | parts)

    return arm


@pytest.fixture
def pendulum(build):
    """A robot of 0.5 kg at 0.2 m, with an inertia of 0.021 kg m²; gravity's peak is 1 N m."""

    def pendulum(*, gravity=10, flags="", world="", joint="", inside="", contacts=True, **servo):
        actuators = '<motor joint="pivot"/>'
        parts = {"flags": flags, "world": world, "joint": joint, "inside": inside}
        xml = PENDULUM.format(gravity=gravity, actuators=actuators, **parts)
        return build(xml, contacts=contacts, servo=servo)

    return pendulum


@pytest.fixture
def play():
    """Give a Simulation one command a step; the angles after each, (steps, count, joints)."""

    def play(sim, commands, powered=None):
        angles = []
        for step, command in enumerate(commands):
            sim.step(command, powered=None if powered is None else powered[step])
            angles.append(sim.q)
        assert not sim.diverged.any()
        return np.array(angles)

    return play


@pytest.fixture
def stock():
    """Step MJCF text with plain MuJoCo, from its keyframe if it has one; (steps, nq)."""

    def stock(xml, controls, before_step=None):
        model = mujoco.MjModel.from_xml_string(xml)
        data = mujoco.MjData(model)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_forward(model, data)
        positions = []
        for control in controls:
            data.ctrl = control
            if before_step:
                before_step(model, data)
            mujoco.mj_step(model, data)
            positions.append(data.qpos.copy())
        return np.array(positions)

    return stock


@pytest.fixture
def waves():
    """Commands for the arm, (400, 3): a sine of amplitude 1 for each joint."""
    return np.sin(np.arange(400)[:, None] * 0.002 * [7, 11, 17] + [0.5, 0, -0.5])


@pytest.fixture
def hopper(build):
    """A free ball of 2 kg and 0.1 m, with a light wheel inside as its one joint."""

    def hopper(*, world='<geom name="floor" type="plane" size="0 0 1"/>', config=None, **parts):
        defaults = {"shape": 'size="0.1"', "option": "", "extra": "", "inside": "", "world": world}
        return build(HOPPER.format(**defaults | parts), **(config or {}))

    return hopper
