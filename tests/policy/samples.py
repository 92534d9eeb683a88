"""A two-legged robot with four joints, and its files as each trainer would write them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from trueup.robot.load import load_robot

DEPTH_FIRST = ("r_hip", "r_knee", "l_hip", "l_knee")
BREADTH_FIRST = ("l_hip", "r_hip", "l_knee", "r_knee")
HOME = {"l_hip": 0.1234, "r_hip": -0.1234, "l_knee": -0.6, "r_knee": -0.6}
KP = {"l_hip": 30.0, "r_hip": 30.0, "l_knee": 45.0, "r_knee": 45.0}
FRAME = 3 + 3 + 3 + 4 + 4 + 4

_LEG = """<body name="{0}_thigh"><joint name="{0}_hip"/>
<geom size="0.03" mass="0.5" conaffinity="0"/>
<body name="{0}_shin" pos="0 0 -0.2"><joint name="{0}_knee"/>
<geom size="0.03" mass="0.25" conaffinity="0"/>
</body></body>"""
MODEL = f"""<mujoco><worldbody><body name="trunk" pos="0 0 0.6"><freejoint/>
<geom size="0.1" mass="4" pos="0.01 0 0"/><site name="trunk_imu"/>
{_LEG.format("r")}{_LEG.format("l")}</body></worldbody>
<actuator>{"".join(f'<motor joint="{joint}"/>' for joint in DEPTH_FIRST)}</actuator></mujoco>"""

ISAAC_ENV = """\
sim: {dt: 5e-3}
decimation: 4
scene:
  num_envs: 8
  robot:
    init_state:
      joint_pos: {l_hip: 0.1234, r_hip: -0.1234, .*_knee: -0.6}
    actuators:
      legs:
        class_type: isaaclab.actuators.actuator_pd:DelayedPDActuator
        joint_names_expr: [.*]
        stiffness: {.*_hip: 30.0, .*_knee: 45.0}
        damping: 0.8
        effort_limit: null
        effort_limit_sim: 20
        min_delay: 0
        max_delay: 4
    joint_sdk_names: [r_hip, r_knee, '', l_hip, l_knee]
observations:
  policy:
    enable_corruption: true
    history_length: 2
    spin:
      func: isaaclab.envs.mdp.observations:base_ang_vel
      noise: {operation: add, n_min: -0.2, n_max: 0.2}
      modifiers: null
      scale: 0.25
      history_length: 0
    down: {func: 'isaaclab.envs.mdp.observations:projected_gravity'}
    wish:
      func: isaaclab.envs.mdp.observations:generated_commands
      params: {command_name: base_velocity}
    angles: {func: 'isaaclab.envs.mdp.observations:joint_pos_rel'}
    unused: null
    speeds:
      func: isaaclab.envs.mdp.observations:joint_vel_rel
      scale: 0.05
      clip: !!python/tuple [-50, 50]
    before: {func: 'isaaclab.envs.mdp.observations:last_action'}
actions:
  legs:
    class_type: isaaclab.envs.mdp.actions.joint_actions:JointPositionAction
    joint_names: [.*]
    scale: 0.25
    offset: 0.0
    preserve_order: false
    use_default_offset: true
events:
  floor:
    func: isaaclab.envs.mdp.events:randomize_rigid_body_material
    params:
      static_friction_range: !!python/tuple [0.4, 1.2]
      dynamic_friction_range: !!python/tuple [0.3, 1.0]
      restitution_range: !!python/tuple [0.0, 0.1]
  load:
    func: isaaclab.envs.mdp.events:randomize_rigid_body_mass
    params:
      asset_cfg:
        body_names: trunk
        body_ids: !!python/object/apply:builtins.slice [null, null, null]
      mass_distribution_params: [-1.0, 3.0]
      operation: add
  shins:
    func: isaaclab.envs.mdp.events:randomize_rigid_body_mass
    params:
      asset_cfg: {body_names: [l_shin]}
      mass_distribution_params: [0.8, 1.2]
      operation: scale
  gains:
    func: isaaclab.envs.mdp.events:randomize_actuator_gains
    params:
      asset_cfg: {joint_names: .*}
      damping_distribution_params: [0.5, 2.0]
      operation: scale
  start: {func: 'isaaclab.envs.mdp.events:reset_joints_by_scale'}
commands:
  base_velocity:
    ranges: {lin_vel_x: [-0.1, 0.1], lin_vel_y: [0, 0], ang_vel_z: [0, 0], heading: null}
    limit_ranges: {lin_vel_x: [-0.5, 1.0], lin_vel_y: [-0.3, 0.3], ang_vel_z: [-0.2, 0.2]}
"""

DEPLOY = """\
joint_ids_map: [3, 0, 4, 1]
step_dt: 0.02
stiffness: [30.0, 45.0, 0.0, 30.0, 45.0]
damping: [0.8, 0.8, 0.0, 0.8, 0.8]
default_joint_pos: [0.123, -0.123, -0.6, -0.6]
commands:
  base_velocity:
    ranges: {lin_vel_x: [-0.5, 1.0], lin_vel_y: [-0.3, 0.3], ang_vel_z: [-0.2, 0.2]}
actions:
  JointPositionAction:
    clip: null
    scale: [0.25, 0.25, 0.25, 0.25]
    offset: [0.123, -0.123, -0.6, -0.6]
    joint_ids: null
observations:
  base_ang_vel: {scale: [0.25, 0.25, 0.25], history_length: 2}
  projected_gravity: {scale: [1.0, 1.0, 1.0], history_length: 2}
  velocity_commands: {scale: [1.0, 1.0, 1.0], history_length: 2}
  joint_pos_rel: {scale: [1.0, 1.0, 1.0, 1.0], history_length: 2}
  joint_vel_rel: {scale: [0.05, 0.05, 0.05, 0.05], clip: [-50, 50], history_length: 2}
  last_action: {scale: [1.0, 1.0, 1.0, 1.0], history_length: 2}
"""

DESCRIPTORS = """\
actions:
- full_path: isaaclab.envs.mdp.actions.joint_actions.JointPositionAction
  joint_names: &order [r_hip, l_hip, r_knee, l_knee]
  scale: 0.25
  offset: &home [-0.1234000027179718, 0.1234000027179718, -0.6000000238418579, -0.6000000238418579]
  clip: [[-1, 1], [-1, 1], [-2, 0], [-2, .inf]]
articulations:
  robot:
    joint_names: *order
    default_joint_pos: *home
    default_joint_stiffness: [0.0, 0.0, 0.0, 0.0]
observations:
  policy:
  - full_path: isaaclab.envs.mdp.observations.base_ang_vel
    shape: [3]
    overloads: {scale: 0.25, clip: null, history_length: 0}
  - full_path: isaaclab.envs.mdp.observations.joint_pos_rel
    joint_names: [r_knee, l_knee]
    shape: [2]
scene: {physics_dt: 0.005, dt: 0.02, decimation: 4}
"""

MJLAB_ENV = """\
decimation: 5
sim:
  mujoco: {timestep: 0.002}
scene:
  entities:
    robot:
      init_state:
        joint_pos: {.*_knee: -0.6}
      articulation:
        actuators: !!python/tuple
        - target_names_expr: !!python/tuple [.*]
          transmission_type: !!python/object/apply:mjlab.actuator.actuator.TransmissionType [joint]
          stiffness: 12.0
          damping: 0.4
          delay_min_lag: 1
          delay_max_lag: 3
observations:
  actor:
    terms:
      gyro:
        func: !!python/name:mjlab.envs.mdp.observations.builtin_sensor ''
        params: {sensor_name: robot/imu_ang_vel}
        delay_min_lag: 0
        delay_max_lag: 2
        history_length: 3
      joint_pos:
        func: !!python/name:mjlab.envs.mdp.observations.joint_pos_rel ''
    history_length: null
actions:
  joint_pos:
    actuator_names: !!python/tuple [.*]
    scale: {.*_hip: 0.3, .*_knee: 0.4}
    use_default_offset: true
events:
  base_com:
    func: !!python/name:mjlab.envs.mdp.dr.body.body_com_offset ''
    params:
      asset_cfg: {body_names: [trunk]}
      operation: add
      ranges: {0: [-0.02, 0.02]}
  bias:
    func: !!python/name:mjlab.envs.mdp.dr.joint.encoder_bias ''
    params: {bias_range: [-0.015, 0.015]}
commands:
  twist:
    ranges: {lin_vel_x: [-1.0, 1.0]}
curriculum:
  command_vel:
    params:
      velocity_stages:
      - {step: 1000, lin_vel_x: [-1.5, 2.0]}
"""

METADATA = {
    "joint_names": ",".join(DEPTH_FIRST),
    "joint_stiffness": "30.000,45.000,30.000,45.000",
    "joint_damping": "0.800,0.800,0.800,0.800",
    "default_joint_pos": "-0.123,-0.600,0.123,-0.600",
    "command_names": "twist",
    "observation_names": "base_ang_vel,projected_gravity,joint_pos,joint_vel,actions,command",
    "observation_terms_scale": "0.250,1.000,1.000,0.050,1.000,2.000;2.000;0.250",
    "observation_terms_clip": "-inf;inf,-inf;inf,-inf;inf,-50.000;50.000,-inf;inf,-inf;inf",
    "observation_terms_history_length": "0.000,0.000,0.000,0.000,0.000,0.000",
    "action_scale": "0.5",
}

DUCK_METADATA = {
    "joint_names": "left_hip_yaw,left_hip_roll,left_hip_pitch,left_knee,left_ankle,neck_pitch,"
    "head_pitch,head_yaw,head_roll,right_hip_yaw,right_hip_roll,right_hip_pitch,right_knee,"
    "right_ankle",
    "joint_stiffness": ",".join(["1.000"] * 14),
    "joint_damping": ",".join(["-0.000"] * 14),
    "default_joint_pos": "0.000,-0.087,-0.458,-0.005,0.453,0.349,0.349,0.000,0.000,0.000,0.087,"
    "0.458,0.005,-0.453",
    "command_names": "twist,head_pose,body_pose",
    "observation_names": "base_ang_vel,projected_gravity,joint_pos,joint_vel,actions,command,"
    "head_command,body_command",
    "action_scale": "1.0",
}


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def biped(folder):
    write(folder / "biped.xml", MODEL)
    return load_robot(write(folder / "biped.toml", 'model = "biped.xml"\n[servo]\nlaw = "pd"'))


def network(folder, inputs, outputs, metadata=None, statistics=None):
    """A linear policy; `statistics` are the mean and the deviation of its normaliser."""
    constants = {"weights": np.full((inputs, outputs), 0.01)}
    nodes = [
        helper.make_node("MatMul", ["normal" if statistics else "obs", "weights"], ["actions"])
    ]
    if statistics:
        constants["mean"], constants["deviation"] = statistics
        nodes[:0] = [
            helper.make_node("Sub", ["obs", "mean"], ["centred"]),
            helper.make_node("Div", ["centred", "deviation"], ["normal"]),
        ]
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, inputs])],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, [1, outputs])],
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, folder / "policy.onnx")
    return folder / "policy.onnx"
