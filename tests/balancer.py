"""A two-wheeled balancer under a linear policy: a whole robot that runs in a moment."""

import mujoco
import numpy as np
import onnx
import tomlkit
from onnx import TensorProto, helper, numpy_helper

XML = """<mujoco>
  <option timestep="0.01" integrator="implicitfast"/>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body name="trunk" pos="0 0 0.3">
      <freejoint/>
      <geom type="box" size="0.04 0.08 0.1" mass="2"/>
      <body name="left" pos="0 0.15 -0.2">
        <joint name="left" axis="0 1 0" armature="0.002"/>
        <geom size="0.1" mass="0.3"/>
      </body>
      <body name="right" pos="0 -0.15 -0.2">
        <joint name="right" axis="0 1 0" armature="0.002"/>
        <geom size="0.1" mass="0.3"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="left" ctrlrange="-2 2"/>
    <motor joint="right" ctrlrange="-2 2"/>
  </actuator>
</mujoco>
"""
TERMS = ["base_lin_vel", "base_ang_vel", "projected_gravity", "actions", "command"]
GAINS = np.zeros((14, 2))
GAINS[0], GAINS[4], GAINS[6], GAINS[11] = 0.6, 0.3, 4.0, -0.6
GAINS[5], GAINS[13] = (0.2, -0.2), (-0.2, 0.2)
MEAN = np.array([0] * 8 + [-1] + [0] * 5, dtype=float)
DEVIATION = np.array([0.4, 0.05, 0.05, 0.1, 0.5, 0.6, 0.08, 0.02, 0.02, 0.2, 0.2, 0.4, 0.1, 0.6])


def save_graph(path, nodes, inputs, outputs, weights, metadata=None):
    def tensors(shapes):
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    constants = [
        numpy_helper.from_array(
            np.asarray(a, np.int64 if name.startswith("int") else np.float32), name
        )
        for name, a in weights.items()
    ]
    nodes = [
        helper.make_node(op, ins.split(), outs.split(), **dict(*rest))
        for op, ins, outs, *rest in nodes
    ]
    graph = helper.make_graph(nodes, "policy", tensors(inputs), tensors(outputs), constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def save_linear(path, gains, mean=0.0, deviation=1.0, metadata=None):
    """`observations @ gains`, behind a normaliser."""
    mean, deviation = (np.broadcast_to(x, len(gains)) for x in (mean, deviation))
    nodes = [("Sub", "obs mean", "a"), ("Div", "a deviation", "b"), ("Gemm", "b w bias", "actions")]
    weights = {
        "mean": mean,
        "deviation": deviation,
        "w": gains * deviation[:, None],
        "bias": mean @ gains,
    }
    return save_graph(
        path, nodes, {"obs": [1, len(gains)]}, {"actions": [1, gains.shape[1]]}, weights, metadata
    )


def write(folder, xml=XML, gains=GAINS, policy=None, **top):
    folder.mkdir(exist_ok=True)
    (folder / "balancer.xml").write_text(xml)
    save_linear(folder / "policy.onnx", gains, MEAN, DEVIATION)
    wiring = {"file": "policy.onnx", "rate": 50, "observations": TERMS, "action_scale": 1}
    settings = {
        "model": "balancer.xml",
        "servo": {"law": "torque"},
        "task": {"vx": [-0.6, 0.6], "vy": [0, 0]},
    }
    (folder / "robot.toml").write_text(
        tomlkit.dumps(settings | top | {"policy": wiring | (policy or {})})
    )
    return folder


def drive(commands, delay_steps=0):
    """The same loop in stock MuJoCo alone, as log columns."""
    model = mujoco.MjModel.from_xml_string(XML)
    data = mujoco.MjData(model)
    action, queue, rows = np.zeros(2), [np.zeros(2)] * delay_steps, []
    for command in commands:
        mujoco.mj_kinematics(model, data)
        to_body = data.body("trunk").xmat.reshape(3, 3).T
        velocity, gyro = to_body @ data.qvel[:3], data.qvel[3:6].copy()
        action = np.concatenate([velocity, gyro, -to_body[:, 2], action, command]) @ GAINS
        state = [data.qpos[3:7], gyro, velocity, data.qpos[7:], data.qvel[6:]]
        rows.append(np.concatenate([[data.time], *state, action, action.clip(-2, 2), command]))
        for _ in range(2):
            queue.append(action)
            data.ctrl = queue.pop(0)
            mujoco.mj_step(model, data)
    names = "t imu_qw imu_qx imu_qy imu_qz gyro_x gyro_y gyro_z vel_x vel_y vel_z q0 q1 dq0 dq1"
    names += " a0 a1 tau0 tau1 cmd_vx cmd_vy cmd_wz"
    return dict(zip(names.split(), np.transpose(rows), strict=True))


def commands(seed, seconds=20):
    draws = np.random.default_rng(seed).uniform([-0.6, 0, -1], [0.6, 0, 1], (seconds // 4, 3))
    return np.repeat(draws, 200, axis=0)
