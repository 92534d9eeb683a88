"""Small repositories, laid out as legged_gym's, Playground's and rl_sar's are, for the biped."""

from policy import samples

GYM = {
    "gym/envs/__init__.py": """
from gym.envs.biped.biped_config import BipedCfg
from .biped.biped_env import Biped
task_registry.register("biped", Biped, BipedCfg(), None)
""",
    "gym/envs/base/robot_config.py": """
class RobotCfg:
    class env:
        num_actions = 12
    class sim:
        dt = 1 / 200
    class control:
        control_type = "P"
        decimation = 4
    class commands:
        class ranges:
            lin_vel_x = [-1, 2.0]
    class normalization:
        spin, limit = 0.25, 10.0
""",
    "gym/envs/base/robot.py": """
import torch
class Robot:
    def __init__(self, cfg):
        self.ticks = 0
        self.obs_buf = torch.zeros(self.num_envs, 16)
        self._init_buffers()
    def _init_buffers(self):
        self.noise_scale_vec = torch.zeros_like(self.obs_buf[0])
        self.noise_scale_vec[6:10] = 0.01
        self.commands_scale = torch.tensor([2, 2, self.cfg.normalization.spin])
    def step(self, actions):
        self.ticks += 1
        limit = self.cfg.normalization.limit
        self.actions = torch.clip(actions, -limit, limit).to(self.device)
        for _ in range(self.cfg.control.decimation):
            self.torques = self.torque(self.actions)
        self.compute_observations()
        return torch.clip(self.obs_buf, -limit, limit), None
    def torque(self, actions):
        moves = actions * self.cfg.control.action_scale
        return self.p_gains * (moves + self.default_dof_pos - self.dof_pos)
    def compute_observations(self):
        self.obs_buf = self.dof_vel
""",
    "gym/envs/biped/biped_config.py": """
from gym.envs.base.robot_config import RobotCfg
class BipedCfg(RobotCfg):
    class env(RobotCfg.env):
        num_actions, num_observations = 4, 16
    class init_state:
        default_joint_angles = {"r_hip": -0.1, "r_knee": -0.6, "l_hip": 0.1, "l_knee": -0.5}
    class control(RobotCfg.control):
        stiffness = {"_": 30, "knee": 45}
        damping = {"_": 1, "knee": 2}
        action_scale = 0.5
""",
    "gym/envs/biped/biped_env.py": """
import numpy as np
import torch
from ..base.robot import Robot
class Biped(Robot):
    def compute_observations(self):
        phase = (self.episode_length_buf * self.dt) % 0.5 / 0.5
        angles = self.dof_pos - self.default_dof_pos
        self.obs_buf = torch.cat((
            self.commands[:, :3] * self.commands_scale,
            self.base_ang_vel * self.cfg.normalization.spin,
            angles,
            self.actions,
            torch.sin(2 * np.pi * phase).unsqueeze(1),
            torch.cos(2 * np.pi * phase).unsqueeze(1),
        ), dim=-1)
        self.obs_buf += (2 * torch.rand_like(self.obs_buf) - 1) * self.noise_scale_vec
""",
}

UNITREE = {
    "deploy/configs/biped.yaml": """
xml_path: "{ROOT}/biped.xml"
simulation_dt: 0.002
control_decimation: 5
kps: [30, 45, 31, 46]
kds: [1, 2, 1, 2]
default_angles: [-0.1, -0.6, 0.1, -0.5]
ang_vel_scale: 0.25
dof_pos_scale: 1.0
dof_vel_scale: 0.05
action_scale: 0.3
cmd_scale: [2.0, 2.0, 0.25]
num_actions: 4
num_obs: 23
""",
    "deploy/deploy_mujoco.py": """
import numpy as np
if __name__ == "__main__":
    home, obs = np.array(config["default_angles"]), np.zeros(config["num_obs"])
    target_dof_pos, kps = home.copy(), np.array(config["kps"])
    while running():
        d.ctrl[:] = pd_control(target_dof_pos, d.qpos[7:], kps, 0, d.qvel[6:], config["kds"])
        counter += 1
        if counter % config["control_decimation"] == 0:
            angle = 2 * np.pi * counter * config["simulation_dt"] / 0.6
            obs[:3] = get_gravity_orientation(d.qpos[3:7])
            obs[3:6] = d.qvel[3:6] * config["ang_vel_scale"]
            obs[6:9] = cmd
            obs[9:21] = np.concatenate([d.qpos[7:] - home, d.qvel[6:], action])
            obs[21:] = np.array([np.sin(angle), np.cos(angle)])
            action = policy(obs).detach().numpy()
            target_dof_pos = home + config["action_scale"] * action
""",
}

PLAYGROUND_MODEL = samples.MODEL.replace("<motor ", '<position kp="9" ').replace(
    "</mujoco>",
    """<sensor><gyro name="spin" site="trunk_imu"/></sensor><keyframe><key name="home"/>
<key name="bent" qpos="0 0 0.5 1 0 0 0 -0.1 -0.6 0.1 -0.5"/></keyframe></mujoco>""",
)
PLAYGROUND = {
    "park/biped/names.py": 'GYRO = "spin"',
    "park/biped/walk.py": """
import jax
import jax.numpy as jp
from park.biped import names
def default_config():
    return config_dict.create(ctrl_dt=0.025, action_scale=0.4, Kp=35, lin_vel_x=[-1, 1],
        lin_vel_y=[0, 0.5], ang_vel_yaw=[-2, 2])
class Walk:
    def __init__(self):
        self._mj_model.actuator_gainprm[:, 0] = self._config.Kp
        self._pose = jp.array(self._mj_model.keyframe("bent").qpos[7:])
    def reset(self, rng):
        hertz = jax.random.uniform(rng, (1,), minval=1.8, maxval=2.2)
        info = {"phase": jp.array([0, jp.pi]), "advance": 2 * jp.pi * self.dt * hertz}
        return mjx_env.State(data, None, 0, 0, {}, info)
    def step(self, state, action):
        info = state.info
        targets = self._pose + action * self._config.action_scale
        data = mjx_env.step(self.mjx_model, state.data, targets)
        seen = jp.hstack([
            mjx_env.get_sensor_data(self.mj_model, data, names.GYRO)
            + 0.2 * (2 * jax.random.uniform(info["rng"]) - 1),
            data.qpos[7:] - self._pose,
            info["command"],
            jp.cos(info["phase"]),
            jp.sin(info["phase"]),
        ])
        phase = jp.fmod(info["phase"] + info["advance"] + jp.pi, 2 * jp.pi) - jp.pi
        info["phase"] = jp.where(jp.linalg.norm(info["command"]) > 0.01, phase, jp.pi)
        return state.replace(data=data, obs={"state": seen})
""",
    "park/play.py": """
import numpy as np
class Player:
    def __init__(self, pose, n_substeps):
        self._pose, self._n_substeps = pose, n_substeps
    def get_control(self, model, data):
        if self._counter % self._n_substeps == 0:
            speeds = data.qvel[6:]
            speeds[:1] *= 0.0
            down = data.site_xmat[model.site("trunk_imu").id].reshape(3, 3).T @ np.array([0, 0, -1])
            seen = np.hstack([down, speeds, self._joystick.get_command()])
            data.ctrl[:] = self._policy.run(None, {"obs": seen})[0][0] * 0.7 + self._pose
def load_callback():
    model.opt.timestep = 0.004
    return Player(model.keyframe("bent").qpos[7:], int(round(0.02 / 0.004)))
""",
}

RL_SAR = {
    "biped/base.yaml": """
biped:
  dt: 0.005
  decimation: 2
  num_of_dofs: 4
  default_dof_pos: [0, 0, 0, 0]
  joint_names: [r_hip, r_knee, l_hip, l_knee]
  wheel_indices: []
""",
    "biped/walk/config.yaml": """
biped/walk:
  num_of_dofs: 4
  observations: [dof_pos, actions]
  observations_history: [0, 1, 2]
  observations_history_priority: time
  clip_obs: 1.0
  clip_actions_lower: [-0.1, -0.2, -0.3, -0.4]
  clip_actions_upper: [0.1, 0.2, 0.3, 0.4]
  rl_kp: [30, 31, 45, 46]
  rl_kd: [1, 1, 2, 2]
  action_scale: [0.1, 0.2, 0.3, 0.4]
  dof_pos_scale: 2.0
  default_dof_pos: [0.1, -0.1, -0.5, -0.6]
  joint_mapping: [2, 0, 3, 1]
""",
}

MJLAB_CONSTANTS = """
from mjlab.actuator import BuiltinPositionActuatorCfg
from mjlab.utils.actuator import reflected_inertia_from_two_stage_planetary
ROTOR = reflected_inertia_from_two_stage_planetary((1e-4, 2e-4, 3e-4), (1, 2, 5))
MOTOR = BuiltinPositionActuatorCfg(
    target_names_expr=(".*",), stiffness=ROTOR * 50**2, damping=1, effort_limit=8, armature=ROTOR)
def get_biped_robot_cfg():
    return EntityCfg(articulation=EntityArticulationInfoCfg(actuators=(MOTOR,)))
"""
