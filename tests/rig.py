"""A two-link arm, recorded with stock MuJoCo alone: an answer that owes nothing to trueup."""

import mujoco
import numpy as np

from trueup import Log, load_robot
from trueup.dataset.replay_data import make_replay_data

PERIOD = 0.02
DELAY = 0.025
TRUE = {"kp": 12.0, "armature": 0.03, "damping": 0.6, "friction": 0.15}
NOMINAL = {"kp": 300.0, "armature": 0.01, "damping": 2.0, "friction": 0.0}


def arm_xml(tip_mass=0.3, world="", **servo):
    servo = TRUE | servo
    return f"""<mujoco>
  <!-- The user's own comment. -->
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" armature="{servo["armature"]}" damping="{servo["damping"]}"
           frictionloss="{servo["friction"]}" solimpfriction="0.9999 0.9999 0.001"/>
    <position kp="{servo["kp"]}" forcerange="-8 8"/>
  </default>
  <worldbody>{world}
    <body name="upper">
      <joint name="shoulder"/>
      <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.01" mass="0.4"/>
      <body name="lower" pos="0.2 0 0">
        <joint name="elbow"/>
        <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.01" mass="{tip_mass}"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="shoulder"/>
    <position joint="elbow"/>
  </actuator>
</mujoco>
"""


def sweep(seed, seconds=10.0, size=0.8):
    t = np.arange(0, seconds, PERIOD)[:, None]
    rates = np.random.default_rng(seed).uniform(0.7, 1.3, 2)
    return size * np.sin(2 * np.pi * rates * (0.1 * t + 0.07 * t**2))


def steps(seed, seconds=10.0, size=0.5, hold=0.7):
    levels = np.random.default_rng(seed).uniform(-size, size, (int(seconds / hold) + 1, 2))
    return levels[(np.arange(0, seconds, PERIOD) / hold).astype(int)]


def record(xml, targets, delay=0.0, offset=0.0, noise=3e-4, name="log"):
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    data.qpos[:2] = targets[0] - offset
    per_row, late = (round(seconds / model.opt.timestep) for seconds in (PERIOD, delay))
    q = np.empty_like(targets)
    for step in range(len(targets) * per_row):
        if step % per_row == 0:
            # A third joint is the elbow's play, which its encoder sees.
            q[step // per_row] = np.add([data.qpos[0], data.qpos[1:].sum()], offset)
        data.ctrl = targets[max(step - late, 0) // per_row] - offset
        mujoco.mj_step(model, data)
    q += np.random.default_rng(0).normal(0, noise, q.shape)
    return Log.from_arrays(PERIOD * np.arange(len(q)), name=name, q=q, target=targets)


def column(log, quantity):
    return np.column_stack([log.channels[f"{quantity}{joint}"].values for joint in range(2)])


def save(log, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([log.channels["q0"].t, column(log, "q"), column(log, "target")])
    np.savetxt(path, table, "%.8f", ",", header="t,q0,q1,target0,target1", comments="")
    return path


def robot(folder, **changes):
    (folder / "arm.xml").write_text(arm_xml(**changes))
    return load_robot(folder / "arm.xml")


def trials(robot, *logs):
    return [make_replay_data(robot, log) for log in logs]
