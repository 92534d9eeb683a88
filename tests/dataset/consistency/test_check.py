"""Logs as other programs write them, made from stock MuJoCo runs whose truth is known."""

from contextlib import nullcontext

import crawler
import mujoco
import numpy as np
import pytest
from crawler import HOME, JOINTS, faults
from numbered import save
from scipy.spatial.transform import Rotation

import trueup
from trueup import TrueupError
from trueup.workflows.inputs import load_dataset

TURN = 2 * np.pi
PENDULUM = """<mujoco><option timestep="0.002"/><worldbody><body>
  <joint name="pan" axis="{axis}" damping="0.05"/>
  <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.02" mass="0.5"/></body></worldbody>
  <actuator><position joint="pan" kp="6" kv="0.3"/></actuator></mujoco>"""


def table(log, quantity):
    return np.column_stack([log.channels[x].values for x in log.joint_columns(quantity, JOINTS)])


@pytest.fixture(scope="module")
def walk():
    run = crawler.record()
    kept = {key: run[key] for key in ("t", "q", "dq", "target")}
    return kept | {"imu_q": run["quaternion"], "gyro_": run["gyro"]}


@pytest.fixture
def folder(tmp_path):
    crawler.robot(tmp_path)
    text = f'model = "crawler.xml"\njoints = {JOINTS}\nhome = {HOME.tolist()}\n'
    (tmp_path / "robot.toml").write_text(text + "[policy]\nrate = 50\naction_scale = 0.5\n")
    return tmp_path


def state(folder, text):
    with (folder / "robot.toml").open("a") as file:
        file.write(text)


def read(folder, **signals):
    return load_dataset(
        trueup.load_robot(folder), save(folder / "run.csv", **signals), "replay"
    ).logs[0]


def as_inputs(walk):
    """As a policy's deployment code logs it."""
    kept = {key: walk[key] for key in ("t", "imu_q")}
    scaled = {"dq": 0.05 * walk["dq"], "gyro_": 0.25 * walk["gyro_"]}
    return kept | scaled | {"q": walk["q"] - HOME, "a": 2 * (walk["target"] - HOME)}


WRITTEN = {
    "policy inputs": as_inputs,
    "angles in degrees": lambda s: s | {"q": np.degrees(s["q"])},
    "targets in degrees": lambda s: s | {"target": np.degrees(s["target"])},
    "both in degrees": lambda s: s | {x: np.degrees(s[x]) for x in ("q", "target")},
    "both from home": lambda s: (
        s | {x: s[x] - HOME for x in ("q", "target")} | {"a": as_inputs(s)["a"]}
    ),
    "targets converted twice": lambda s: s | {"target": np.radians(s["target"])},
    "all in degrees, with actions": lambda s: (
        s | {x: np.degrees(s[x]) for x in ("q", "dq", "target", "gyro_")} | {"a": as_inputs(s)["a"]}
    ),
    "speeds in rpm": lambda s: s | {"dq": s["dq"] * 60 / TURN},
    "a scale for each joint": lambda s: s | {"dq": s["dq"] * np.tile([0.05, 0.1], 4)},
    "gyro in deg/s": lambda s: s | {"gyro_": np.degrees(s["gyro_"])},
    "angles from 0 to a turn": lambda s: s | {"q": s["q"] % TURN},
}


@pytest.mark.parametrize("written", WRITTEN.values(), ids=WRITTEN)
def test_a_log_is_read_rightly_and_its_conventions_are_no_fault(folder, walk, written):
    log = read(folder, **written(walk))
    assert table(log, "q") == pytest.approx(walk["q"], abs=1e-7)
    assert table(log, "dq") == pytest.approx(walk["dq"], abs=1e-6)
    assert log.channels["gyro_z"].values == pytest.approx(walk["gyro_"][:, 2], abs=1e-7)
    if log.has_quantity("target"):
        assert table(log, "target") == pytest.approx(walk["target"], abs=1e-7)
    result = trueup.diagnose(folder, folder / "run.csv", quick=True)
    assert result.passed and not result.findings and result.warnings


@pytest.mark.parametrize("written", WRITTEN.values(), ids=WRITTEN)
def test_the_lines_that_are_named_settle_it(folder, walk, written):
    guesses = read(folder, **written(walk)).guesses
    lines = {(x.table, x.key): x.value for x in guesses}
    state(folder, "[log]\n" + "".join(
        f"{'units.' * (where != 'log')}{key} = {value!r}\n" for (where, key), value in lines.items()
    ))  # fmt: skip
    log = read(folder, **written(walk))
    assert not log.guesses
    assert table(log, "q") == pytest.approx(walk["q"], abs=1e-5)
    assert table(log, "dq") == pytest.approx(walk["dq"], abs=1e-4)


def test_a_plain_log_is_left_as_it_is(folder, walk):
    log = read(folder, **walk)
    assert not log.warnings
    assert table(log, "dq") == pytest.approx(walk["dq"], abs=1e-8)


def test_a_converted_log_is_not_converted_twice(folder, walk):
    state(folder, '[log]\nangles = "from_home"\nunits.dq = 20\n')
    source = save(folder / "run.csv", **as_inputs(walk))
    for name in ("out.csv", "out.parquet"):
        trueup.convert(source, robot=folder, out=folder / name)
        (log,) = load_dataset(trueup.load_robot(folder), folder / name, "replay").logs
        assert table(log, "q") == pytest.approx(walk["q"], abs=1e-7)
        assert not log.guesses


def test_angles_from_home_need_the_home_pose(folder, walk):
    (folder / "robot.toml").write_text('model = "crawler.xml"\nlog.angles = "from_home"\n')
    with pytest.raises(TrueupError, match="State that pose as `home`"):
        read(folder, **as_inputs(walk))


def test_speeds_against_their_angles_are_a_fault_of_those_joints(folder, walk):
    signs = np.where(np.isin(JOINTS, ["fl_hip", "hr_knee"]), -1, 1)
    path = save(folder / "run.csv", **walk | {"dq": signs * walk["dq"]})
    (finding,) = faults(trueup.diagnose(folder, path, quick=True))
    assert (finding.code, finding.joints) == ("joint.sign", ("fl_hip", "hr_knee"))
    assert table(read(folder, **walk | {"dq": signs * walk["dq"]}), "dq") == pytest.approx(
        walk["dq"]
    )


def test_an_angle_alone_that_is_reversed_is_not_blamed_on_its_speed(folder, walk):
    signs = np.where(np.equal(JOINTS, "fl_hip"), -1, 1)
    reversed_ = walk | {"q": signs * walk["q"]}
    (finding,) = faults(trueup.diagnose(folder, save(folder / "run.csv", **reversed_), quick=True))
    assert "moves against its command" in finding.evidence
    with pytest.raises(TrueupError, match="fl_hip moves against its command"):
        read(folder, **reversed_)


def test_a_replay_refuses_readings_that_follow_another_command(folder, walk):
    with pytest.raises(TrueupError, match="fl_hip follows the command for fr_hip"):
        read(folder, **walk | {x: walk[x][:, [2, 1, 0, 3, 4, 5, 6, 7]] for x in ("q", "dq")})


def test_angles_from_another_zero_are_refused_until_it_is_stated(folder, walk):
    zero = np.tile([0, 1.5], 4)
    shifted = walk | {x: walk[x] + zero + [0, 0.6] * 4 for x in ("q", "target")}
    with pytest.raises(TrueupError, match=r"outside the model's range.*`zero`"):
        read(folder, **shifted)
    result = trueup.diagnose(folder, folder / "run.csv", quick=True)
    assert result.summary.startswith("Inconclusive") and not result.passed
    state(folder, f"[log]\nzero = {[0, 2.1] * 4}\n")
    assert table(read(folder, **shifted), "target") == pytest.approx(walk["target"], abs=1e-7)


def test_a_wrong_clock_is_mended_by_two_witnesses_and_refused_by_one(folder, walk):
    counted = walk | {"t": np.arange(400) / 100}
    assert np.diff(read(folder, **counted).clock) == pytest.approx(0.02, rel=0.03)
    del counted["gyro_"]
    with pytest.raises(TrueupError, match=r"dq = 2 under.*t = 2 under"):
        read(folder, **counted)


def test_filtered_speeds_of_a_shaking_joint_are_not_taken_for_scaled_ones(folder):
    t = np.arange(0, 6, 0.002)
    q = HOME + 0.05 * np.sin(np.outer(t, TURN * np.linspace(5, 6, 8)))
    speeds, filtered = np.gradient(q, t, axis=0), np.zeros_like(q)
    for row in range(1, len(t)):
        filtered[row] = filtered[row - 1] + 0.04 * (speeds[row] - filtered[row - 1])
    assert filtered.std() < 0.55 * speeds.std()
    assert not read(folder, t=t, q=q, dq=filtered).guesses


def test_a_quaternion_in_another_order_is_read_rightly_for_a_replay(folder, walk):
    log = read(folder, **walk | {"imu_q": np.roll(walk["imu_q"], -1, axis=1)})
    assert log.channels["imu_qw"].values == pytest.approx(walk["imu_q"][:, 0], abs=1e-8)
    with pytest.raises(TrueupError, match="gyro's axes"):
        read(folder, **walk | {"gyro_": walk["gyro_"][:, [1, 0, 2]] * [1, -1, 1]})


def test_projected_gravity_and_a_scaled_gyro_give_the_whole_attitude(folder, walk):
    signals = as_inputs(walk)
    attitude = crawler.attitude(signals.pop("imu_q"))
    log = read(folder, **signals, projected_gravity_=attitude.inv().apply([0, 0, -1]))
    found = np.column_stack([log.channels[f"imu_q{axis}"].values for axis in "wxyz"])
    assert attitude.as_euler("ZYX")[:, 0].std() > 0.03
    assert (Rotation.from_quat(found, scalar_first=True) * attitude.inv()).magnitude().max() < 0.02
    assert trueup.diagnose(folder, folder / "run.csv", quick=True).findings == ()


@pytest.mark.parametrize("rows", [5, 40])
def test_an_imu_that_freezes_is_stale_however_long(folder, walk, rows):
    index = np.arange(400)
    held = np.where(index % (2 * rows) < rows, index, index // rows * rows)
    path = save(folder / "run.csv", **walk | {x: walk[x][held] for x in ("imu_q", "gyro_")})
    (finding,) = (
        x for x in trueup.diagnose(folder, path, quick=True).findings if "stale" in x.code
    )
    assert finding.severity == "fault" and ("IMU" in finding.evidence or "gyro" in finding.evidence)


def test_no_fault_is_not_the_headline_without_angles_or_commands(folder, walk):
    for lacking, cause in ((("q", "dq"), "no joint angles"), (("target",), "no commands")):
        path = save(folder / "run.csv", **{k: x for k, x in walk.items() if k not in lacking})
        result = trueup.diagnose(folder, path)
        assert result.summary.startswith(f"Inconclusive: {cause}")
        assert result.inconclusive and not result.passed
    result = trueup.diagnose(folder, save(folder / "run.csv", **walk), quick=True)
    assert result.passed and "Physical causes were not tried" in result.summary


def swing(folder, axis="0 1 0", middle=0.0, size=1.0):
    """A pendulum without a range follows a chirp. Returns the model's file and the signals."""
    (folder / "arm.xml").write_text(PENDULUM.format(axis=axis))
    model = mujoco.MjModel.from_xml_path(str(folder / "arm.xml"))
    data, t = mujoco.MjData(model), np.arange(0, 8, 0.01)
    target, q = middle + size * np.sin(t * (1 + t / 8)), np.empty(len(t))
    data.qpos[0] = middle
    for row, angle in enumerate(target):
        q[row], data.ctrl[0] = data.qpos[0], angle
        mujoco.mj_step(model, data, 5)
    return folder / "arm.xml", {"t": t, "q": q, "target": target}


@pytest.mark.parametrize("low", [-np.pi, 0])
@pytest.mark.parametrize("folded", [("q",), ("q", "target")])
def test_angles_folded_into_one_turn_replay_as_whole_ones(tmp_path, folded, low):
    model, run = swing(tmp_path, middle=low + TURN - 0.4)
    run |= {name: (run[name] - low) % TURN + low for name in folded}
    assert trueup.replay(model, save(tmp_path / "run.csv", **run)).rmse < 2e-3


def test_a_step_of_most_of_a_turn_is_no_fold(tmp_path):
    model, run = swing(tmp_path, axis="0 0 1")
    run["target"] = np.where(run["t"] > 4, 2.8, -2.8)
    run["q"] = np.clip(-2.8 + 8 * (run["t"] - 4), -2.8, 2.8)
    (log,) = load_dataset(
        trueup.load_robot(model), save(tmp_path / "run.csv", **run), "replay"
    ).logs
    assert log.channels["target0"].values == pytest.approx(run["target"])


@pytest.mark.parametrize(("unit", "size"), [(1, 9.0), (180 / np.pi, 1.5)], ids=["rad", "deg"])
def test_gravity_tells_the_unit_of_a_joint_without_a_range(tmp_path, unit, size):
    model, run = swing(tmp_path, size=size)
    path = save(tmp_path / "run.csv", **run | {x: unit * run[x] for x in ("q", "target")})
    assert trueup.replay(model, path).rmse < 5e-3


@pytest.mark.parametrize(
    ("count", "zero", "lines"),
    [
        (180 / np.pi, 0, 'units.q = "deg"'),
        (4096 / TURN, 2048, f"units.q = {TURN / 4096}\nzero = {np.pi}"),
    ],
    ids=["deg", "counts"],
)
def test_an_unknown_unit_is_refused_until_it_is_stated(tmp_path, count, zero, lines):
    model, run = swing(tmp_path, axis="0 0 1")
    path = save(tmp_path / "run.csv", **run | {x: count * run[x] + zero for x in ("q", "target")})
    for command in (trueup.fit, trueup.diagnose):
        with pytest.raises(TrueupError, match=r"q = \"deg\" under \[log.units\]"):
            command(model, path)
    (tmp_path / "robot.toml").write_text(f'model = "arm.xml"\n[log]\n{lines}\n')
    assert trueup.replay(tmp_path, path).rmse < 2e-3


@pytest.mark.parametrize("shift", [0, 1])
def test_targets_that_copy_the_angles_are_refused(tmp_path, shift):
    model, run = swing(tmp_path)
    path = save(tmp_path / "run.csv", **run | {"target": np.roll(run["q"], -shift)})
    with pytest.raises(TrueupError, match="copies of the measured angles"):
        trueup.fit(model, path)
    assert trueup.diagnose(model, path).summary.startswith("Inconclusive: the targets are copies")


def test_a_feed_forward_torque_is_replayed(tmp_path):
    path, run = swing(tmp_path)
    model = mujoco.MjModel.from_xml_path(str(path))
    data, torque = mujoco.MjData(model), 0.8 * np.sin(3 * run["t"])
    for row, angle in enumerate(run["target"]):
        run["q"][row], data.ctrl[0], data.qfrc_applied[0] = data.qpos[0], angle, torque[row]
        mujoco.mj_step(model, data, 5)
    assert trueup.replay(path, save(tmp_path / "a.csv", **run, feedforward=torque)).rmse < 2e-3
    assert trueup.replay(path, save(tmp_path / "b.csv", **run)).rmse > 0.05


def test_a_twin_that_misses_the_motion_is_poor_although_it_is_better(tmp_path):
    model, run = swing(tmp_path, size=0.3)
    run = {key: values[:300] for key, values in run.items()}
    pushed = run["q"] + 0.25 * np.sin(7.3 * run["t"]) * np.minimum(run["t"], 1)
    result = trueup.fit(model, save(tmp_path / "run.csv", **run | {"q": pushed}), keep=False)
    assert result.verdict in ("poor", "worse") and not result.validation.passed
    assert result.validation.after.is_poor
    assert not trueup.replay(model, save(tmp_path / "true.csv", **run)).is_poor


def test_what_precedes_the_policy_is_left_out_unless_targets_are_logged(folder, walk):
    signals = as_inputs(walk)
    signals["a"][20:100] = -HOME
    assert read(folder, **signals).clock[0] == pytest.approx(2.0, abs=1e-3)
    assert read(folder, **signals, target=walk["target"]).clock[0] < 0.01
    hung = as_inputs(walk)
    hung["a"][300:380] = hung["a"][300]
    assert len(read(folder, **hung).clock) == 400


def test_torques_of_a_walk_are_not_fitted_as_those_of_a_stand(shared, tmp_path):
    model, log = shared / "robots/go2/go2.xml", shared / "recordings/go2-walk-torques"
    joints = list(trueup.load_robot(model).joints)
    (tmp_path / "robot.toml").write_text(f'model = "{model.as_posix()}"\njoints = {joints}\n')
    with pytest.raises(TrueupError, match="not those of a robot on a stand"):
        trueup.fit(tmp_path, log)
    assert trueup.diagnose(tmp_path, log).inconclusive


def test_angles_from_home_are_not_converted_without_the_pose(folder, walk):
    path = save(folder / "run.csv", t=walk["t"], dof_pos_rel_=walk["q"] - HOME)
    with pytest.raises(TrueupError, match="count from the home pose"):
        trueup.convert(path, out=folder / "out.csv")
    (log,) = trueup.convert(path, out=folder / "out.csv", robot=folder).logs
    assert table(log, "q") == pytest.approx(walk["q"], abs=1e-7)


def test_a_replays_predictions_in_the_logs_folder_are_no_logs(tmp_path):
    model, run = swing(tmp_path)
    (logs := tmp_path / "logs").mkdir()
    first = trueup.replay(model, save(logs / "run.csv", **run), out=logs / "predicted")
    assert trueup.replay(model, logs).rmse == first.rmse


def test_a_logger_that_is_faster_than_the_sensors_is_no_fault(folder):
    t = np.arange(0, 4, 0.001)
    q = HOME + 0.3 * np.sin(np.outer(t, np.linspace(5, 9, 8)))
    state(folder, "[log]\nrate = 1000\n")
    for rows, codes in ((3, []), (3 * 8, ["timing.stale"])):
        index = np.arange(len(t))
        held = np.where(index % (2 * rows) < rows, index, index // rows * rows)
        result = trueup.diagnose(folder, save(folder / "run.csv", q=q[held].round(5)), quick=True)
        assert [finding.code for finding in faults(result)] == codes


@pytest.mark.parametrize(
    ("rows", "words"), [(140, "1.40 s later"), (-30, "0.30 s earlier"), (9, "")]
)
def test_targets_on_another_clock_are_refused(tmp_path, rows, words):
    model, run = swing(tmp_path)
    shifted = {"t": run["t"][:500], "q": run["target"][150 - rows : 650 - rows] + 1e-4}
    path = save(tmp_path / "run.csv", **shifted, target=run["target"][150:650])
    assert bool(trueup.diagnose(model, path, quick=True).inconclusive) == bool(words)
    with pytest.raises(TrueupError, match=words) if words else nullcontext():
        trueup.replay(model, path)


def test_gains_that_were_only_guessed_are_no_fault(tmp_path):
    model, run = swing(tmp_path)
    model.write_text(
        model.read_text().replace('position joint="pan" kp="6" kv="0.3"', 'motor joint="pan"')
    )
    result = trueup.diagnose(model, save(tmp_path / "run.csv", **run))
    gains = [x for x in result.findings if x.code in ("servo.gain", "servo.damping")]
    assert gains and {finding.severity for finding in gains} == {"note"}
