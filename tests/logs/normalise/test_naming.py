import numpy as np
import pytest
import saved
from scipy.spatial.transform import Rotation

from trueup import TrueupError, read_logs
from trueup.logs.loading import load_logs
from trueup.logs.options import ReadOptions
from trueup.logs.units import unit_of

JOINTS = ("FL_hip_joint", "FL_calf_joint")


def load(tmp_path, titles, **options):
    """Each column counts up from a tenth of its place."""
    table = {title: at / 10 + np.arange(3) / 100 for at, title in enumerate(titles.split(","))}
    (tmp_path / "run.csv").write_text(saved.csv_text({"t": [0, 0.02, 0.04]} | table))
    (log,) = load_logs(tmp_path / "run.csv", ReadOptions(**{"joints": JOINTS} | options))
    return log


def ours(log):
    known = sorted((c.values[0], name) for name, c in log.channels.items() if unit_of(name))
    return " ".join(name.replace("FL_", "").replace("_joint", "") for _, name in known)


GUESSED = {
    "joint_pos_0,joint_pos_1,joint_pos_target_0,joint_pos_target_1": "q0 q1 target0 target1",
    "pos2,pos1,goal1,goal2,vel1,vel2": "q1 q0 target0 target1 dq0 dq1",
    "q1,q2,q_des1,q_des2": "q0 q1 target0 target1",
    "qpos[0],qpos[1],ctrl[0],ctrl[1],qvel[0],qvel[1]": "q0 q1 target0 target1 dq0 dq1",
    "joint0_position,joint1_position,joint0_effort,joint1_effort": "q0 q1 tau0 tau1",
    "FL_calf_pos,FL_hip_pos,FL_calf_cmd,FL_hip_cmd": "q.calf q.hip target.calf target.hip",
    "Fl Hip Angle,Fl Calf Angle,base_pos,cpu_temp": "q.hip q.calf",
    "FL_hip_joint,FL_calf_joint": "q.hip q.calf",
    "q.fl_hip,q.fl_calf": "q.hip q.calf",
    "current_pos_0,current_pos_1,current_0,current_1": "q0 q1 current0 current1",
    "qx,qy,qz,qw,gx,gy,gz": "imu_qx imu_qy imu_qz imu_qw gyro_x gyro_y gyro_z",
    "AccelX,AccelY,AccelZ,battery_voltage": "acc_x acc_y acc_z vbat",
    "base_ang_vel_0,base_ang_vel_1,base_ang_vel_2": "gyro_x gyro_y gyro_z",
    "/cmd_vel/linear/x,/cmd_vel/linear/y,/cmd_vel/angular/z": "cmd_vx cmd_vy cmd_wz",
    "q0,q1,command_0,command_1,command_2": "q0 q1 cmd_vx cmd_vy cmd_wz",
    "q0,q1,tau_ff_0,tau_ff_1": "q0 q1 feedforward0 feedforward1",
    "q0,q1,cmd_tau0,cmd_tau1,cmd_kp0,cmd_kp1": "q0 q1 feedforward0 feedforward1 kp0 kp1",
    "q0,q1,tau_est_0,tau_est_1,a0": "q0 q1 tau0 tau1 a0",
}


@pytest.mark.parametrize(("titles", "names"), GUESSED.items())
def test_common_names_are_guessed_and_the_line_that_is_shown_settles_it(tmp_path, titles, names):
    log = load(tmp_path, titles)
    assert ours(log) == names
    assert log.guesses and all(guess.warning in log.warnings for guess in log.guesses)
    settled = load(tmp_path, titles, rename={guess.key: guess.value for guess in log.guesses})
    assert (settled.fingerprint(), settled.warnings) == (log.fingerprint(), ())


@pytest.mark.parametrize(
    "others",
    [
        "pos_0,pos_1",
        "vel_0,vel_1,vel_2",
        "foot_pos_x,foot_pos_y,foot_pos_z",
        "battery_current,cpu_temp,reward",
        "target_error_0,target_error_1",
        "qd0,qd1",
        "gravity_x,gravity_y,gravity_z",
        "world_vel_x,world_vel_y,world_vel_z",
    ],
)
def test_columns_that_only_look_like_ours_are_left_as_they_are(tmp_path, others):
    log = load(tmp_path, f"q0,q1,{others}")
    assert (ours(log), log.warnings) == ("q0 q1", ())


def test_rivals_and_an_unordered_quaternion_are_not_chosen_but_named(tmp_path):
    titles = "q0,q1,goal0,goal1,ref0,ref1,quat0,quat1,quat2,quat3"
    log = load(tmp_path, titles)
    assert ours(log) == "q0 q1"
    assert '"goal*" = "target" under [log.rename]' in log.warnings[0]
    assert 'quaternion = "wxyz" under [log]' in log.warnings[1]
    log = load(tmp_path, titles, rename={"ref*": "target", "goal*": ""}, quaternion="xyzw")
    assert ours(log) == "q0 q1 target0 target1 imu_qx imu_qy imu_qz imu_qw"
    assert log.channels["target0"].values[0] == 0.4


def test_a_robot_that_takes_torques_is_given_the_commanded_ones(tmp_path):
    log = load(tmp_path, "q0,q1,tau_est_0,tau_est_1,tau_cmd_0,tau_cmd_1", takes_torques=True)
    assert log.channels["tau0"].values[0] == 0.4


def test_a_commanded_torque_that_may_be_the_total_is_used_only_once_that_is_settled(tmp_path):
    titles = "q0,q1,tau_cmd_0,tau_cmd_1,tau_est_0,tau_est_1,a0"
    log = load(tmp_path, titles)
    assert (ours(log), log.channels["tau0"].values[0]) == ("q0 q1 tau0 tau1 a0", 0.4)
    assert '"tau_cmd_*" = "feedforward" under [log.rename]' in log.warnings[0]
    log = load(tmp_path, titles, rename={"tau_cmd_*": "feedforward"})
    assert log.channels["feedforward0"].values[0] == 0.2


def test_roll_pitch_and_yaw_become_the_attitude(tmp_path):
    log = load(tmp_path, "q0,yaw [deg],pitch,roll")
    expected = Rotation.from_euler("ZYX", [np.radians(0.1), 0.2, 0.3]).as_quat(scalar_first=True)
    np.testing.assert_allclose([log.channels[f"imu_q{x}"].values[0] for x in "wxyz"], expected)


@pytest.mark.parametrize(
    ("title", "options", "column", "factor"),
    [
        ("q0 [deg]", {}, "q0", np.pi / 180),
        ("q.knee (°)", {}, "q.knee", np.pi / 180),
        ("q0_deg", {}, "q0", np.pi / 180),
        ("q.FL_hip_deg", {}, "q.FL_hip_joint", np.pi / 180),
        ("dq0 (rpm)", {}, "dq0", np.pi / 30),
        ("gyro_x_dps", {}, "gyro_x", np.pi / 180),
        ("acc_z (g)", {}, "acc_z", 9.80665),
        ("current0 [mA]", {}, "current0", 1e-3),
        ("tau0 [kg·cm]", {}, "tau0", 0.0980665),
        ("Knee (deg)", {"rename": {"Knee": "q0"}}, "q0", np.pi / 180),
        ("Knee (deg)", {"rename": {"Knee (deg)": "q0"}}, "q0", np.pi / 180),
        ("q.knee_deg", {"rename": {"knee_deg": "knee"}}, "q.knee", np.pi / 180),
        ("wx_deg_s", {"rename": {"wx_deg_s": "gyro_x"}}, "gyro_x", np.pi / 180),
        ("az_g", {"rename": {"az_g": "acc_z"}}, "acc_z", 9.80665),
        ("target0", {"units": {"q": "deg"}}, "target0", np.pi / 180),
        ("target0", {"units": {"q0": "deg"}}, "target0", np.pi / 180),
        ("pos_0", {"units": {"pos_*": "deg"}}, "q0", np.pi / 180),
        ("pos_deg_0", {}, "q0", np.pi / 180),
        ("knee_deg_raw", {"rename": {"knee_deg_raw": "q0"}}, "q0", np.pi / 180),
        ("q0 [rad]", {"units": {"q": "deg"}}, "q0", 1),
        ("q0 [ticks]", {"units": {"q0": -0.0015}}, "q0", -0.0015),
    ],
)
def test_a_stated_unit_is_converted(tmp_path, title, options, column, factor):
    log = load(tmp_path, f"note,{title}", **options)
    assert log.channels[column].values[0] == pytest.approx(0.1 * factor, rel=1e-12)


@pytest.mark.parametrize(
    "title", ["q0 (rad/s)", "q0 [ticks]", "q0_counts", "a0 (deg)", "temp0 (°F)"]
)
def test_a_unit_that_cannot_be_converted_is_refused_with_the_line_to_write(tmp_path, title):
    with pytest.raises(TrueupError, match=r"is in .* = 1.0 under \[log.units\]"):
        load(tmp_path, title)


def test_a_row_for_each_joint_is_taken_apart(tmp_path):
    rows = [f"{t / 50},{name},{t + at},{-t}\n" for t in range(4) for at, name in enumerate(JOINTS)]
    (tmp_path / "run.csv").write_text("time,joint,position,goal\n" + "".join(rows))
    (log,) = load_logs(tmp_path, ReadOptions(joints=JOINTS))
    assert log.channels["q.FL_calf_joint"].values.tolist() == [1, 2, 3, 4]
    assert log.channels["target.FL_hip_joint"].t.tolist() == [0, 0.02, 0.04, 0.06]


def test_read_logs_keeps_a_guessed_column_under_its_own_name_too(tmp_path):
    load(tmp_path, "pos_0 [deg],pos_1 [deg]")
    (log,) = read_logs(tmp_path)
    assert log.channels["pos_1 [deg]"].values[0] == 0.1
    assert log.channels["q1"].values[0] == pytest.approx(np.radians(0.1))


def load_table(tmp_path, table, above="", **options):
    (tmp_path / "run.csv").write_text(above + saved.csv_text({"t": [0, 0.02, 0.04]} | table))
    return load_logs(tmp_path / "run.csv", ReadOptions(**options))[0]


@pytest.mark.parametrize("bare", ["q0", "target0"])
@pytest.mark.parametrize("spell", [np.degrees, np.array])
def test_a_bare_column_has_its_partners_unit_only_if_their_values_agree(tmp_path, bare, spell):
    angles, partner = [0.1, -0.3, 0.2], "target0" if bare == "q0" else "q0"
    log = load_table(tmp_path, {f"{partner} [deg]": np.degrees(angles) / 2, bare: spell(angles)})
    np.testing.assert_allclose(log.channels[bare].values, angles)
    assert [guess.value for guess in log.guesses] == ["deg"] * (spell is np.degrees)


def test_numbers_that_are_mapped_to_joints_name_them(tmp_path):
    log = load(tmp_path, "pos_11,pos_2", rename={"11": JOINTS[0], "2": JOINTS[1]})
    assert ours(log) == "q.hip q.calf"


def test_a_part_of_the_joints_keeps_its_numbers(tmp_path):
    assert ours(load(tmp_path, "pos_1,pos_2", joints=("a", "b", "c"))) == "q1 q2"


@pytest.mark.parametrize("title", ["base_rotation", "pos_base_rotation"])
def test_the_end_of_a_joints_name_is_no_unit(tmp_path, title):
    log = load(tmp_path, f"note,{title}", joints=("base_rotation",))
    assert log.channels["q.base_rotation"].values[0] == 0.1


@pytest.mark.parametrize("angles", [(1, 2.5, 0), (1, 1, 90)])
def test_an_attitude_that_radians_do_not_explain_needs_its_unit(tmp_path, angles):
    table = {name: [x] * 3 for name, x in zip(("roll", "pitch", "yaw"), angles, strict=True)}
    with pytest.raises(TrueupError, match='rpy = "deg"'):
        load_table(tmp_path, table)
    for unit in ("deg", "rad"):
        turn = Rotation.from_euler("xyz", angles, degrees=unit == "deg")
        read = load_table(tmp_path, table, units={"rpy": unit}).channels["imu_qw"].values
        assert abs(read[0]) == pytest.approx(abs(turn.as_quat()[3]))


@pytest.mark.parametrize("spell", [np.ndarray.tolist, list, tuple, np.array])
def test_a_printed_list_gives_a_column_for_each_item(tmp_path, spell):
    cells = [f'"{spell(np.array([x, -0.5]))}"' for x in (0.25, 1.0, 2.0)]
    channels = load_table(tmp_path, {"q": cells}).channels
    assert [channels[x].values.tolist() for x in ("q0", "q1")] == [[0.25, 1, 2], [-0.5] * 3]


def test_stated_columns_win_over_a_banner(tmp_path):
    (tmp_path / "run.csv").write_text("Servo test ready\n0,1,2\n0.02,1,2\n")
    (log,) = load_logs(tmp_path, ReadOptions(columns=("t", "q0", "target0")))
    assert ours(log) == "q0 target0"


@pytest.mark.parametrize("joints", [JOINTS, ()])
@pytest.mark.parametrize(
    ("titles", "names"),
    [
        ("dof_pos_rel_0,dof_pos_rel_1,joint_vel_rel_0,joint_vel_rel_1", "q0 q1 dq0 dq1"),
        (
            "FL_hip_joint_pos_diff,FL_calf_joint_pos_diff,FL_hip_joint_action,FL_calf_joint_action",
            "q.hip q.calf a.hip a.calf",
        ),
    ],
)
def test_angles_from_home_are_read_unchanged_and_said_to_be_so(tmp_path, titles, names, joints):
    log = load(tmp_path, titles, joints=joints)
    assert ours(log) == names
    assert min(each.values[0] for each in log.channels.values()) == 0
    rename = {guess.key: guess.value for guess in log.guesses if guess.table == "log.rename"}
    (guess,) = load(tmp_path, titles, joints=joints, rename=rename).guesses
    assert (guess.table, guess.key, guess.value) == ("log", "angles", "from_home")


def test_whole_angles_win_over_those_from_home(tmp_path):
    log = load(tmp_path, "pos_diff_0,pos_diff_1,pos_0,pos_1")
    assert log.channels["q0"].values[0] == 0.2
    assert [guess.key for guess in log.guesses] == ["pos_*"]


def test_a_joint_may_be_named_for_its_axis(tmp_path):
    log = load(tmp_path, "hip_pitch_pos,hip_roll_pos,hip_pitch_vel,hip_roll_vel", joints=())
    assert ours(log) == "q.hip_pitch q.hip_roll dq.hip_pitch dq.hip_roll"


@pytest.mark.parametrize("title", ["obs_{}", "obs[{}]", "observation_{}", "policy_obs_buf.{}"])
def test_an_observation_is_kept_whole(tmp_path, title):
    log = load(tmp_path, ",".join(map(title.format, range(12))))
    assert ours(log).split() == [f"obs{at}" for at in range(12)]


@pytest.mark.parametrize(
    "titles",
    [
        "projected_gravity_x,projected_gravity_y,projected_gravity_z",
        "proj_grav_0,proj_grav_1,proj_grav_2",
        "gravity_orientation[0],gravity_orientation[1],gravity_orientation[2]",
    ],
)
def test_projected_gravity_gives_the_attitude_but_for_its_yaw(tmp_path, titles):
    angles = np.random.default_rng(0).uniform(-1, 1, (3, 3)) * [3, 1.5, 3]
    gravity = Rotation.from_euler("xyz", angles).inv().apply([0, 0, -1])
    log = load_table(tmp_path, dict(zip(titles.split(","), gravity.T, strict=True)))
    read = Rotation.from_quat(np.transpose([log.channels[f"imu_q{x}"].values for x in "xyzw"]))
    np.testing.assert_allclose(read.as_euler("xyz"), angles * [1, 1, 0], atol=1e-9)
    assert log.metadata["yaw"] == "none"


def test_a_tick_counter_is_a_clock_at_the_stated_rate_or_else_the_policys(tmp_path):
    ticks = [7, 8, 9, 10, 11, 13, 14, 15]
    (tmp_path / "run.csv").write_text(saved.csv_text({"timestep": ticks, "q0": [0.1] * 8}))
    (stated,) = load_logs(tmp_path, ReadOptions(rate=200, policy_rate=50))
    (guessed,) = load_logs(tmp_path, ReadOptions(policy_rate=50))
    np.testing.assert_allclose([stated.clock * 200, guessed.clock * 50], [ticks] * 2)
    assert not stated.guesses
    assert [(guess.key, guess.value) for guess in guessed.guesses] == [("rate", 50)]
    with pytest.raises(TrueupError, match=r"'timestep' counts ticks.* rate = 50 under"):
        read_logs(tmp_path)


def test_a_log_of_one_joint_says_how_to_bind_it_to_a_larger_robot(tmp_path):
    assert "list only that one as `joints`" in load(tmp_path, "position,command").warnings[0]
    assert ours(load(tmp_path, "position,command", joints=JOINTS[:1])) == "q0 target0"
