"""Logs of a policy's input vector, and numbers that the policy may or may not have been fed."""

import json

import crawler
import numpy as np
import polars as pl
import pytest
from crawler import HOME, JOINTS, codes
from numbered import save

import trueup
from trueup import TrueupError
from trueup.workflows.inputs import load_dataset

ORDER = [0, 2, 4, 6, 1, 3, 5, 7]
TOML = f"""model = "crawler.xml"
home = {HOME.tolist()}
[policy]
rate = 50
joints = {[JOINTS[index] for index in ORDER]}
action_scale = 0.5
observations = [
  {{ term = "base_ang_vel", scale = 0.25 }}, "projected_gravity",
  {{ term = "command", scale = [2, 2, 0.25] }}, {{ term = "gait_phase", period = 0.5 }},
  "joint_pos", {{ term = "joint_vel", scale = 0.05 }}, "actions",
]
"""
COMMAND = [0.3, -0.1, 0.0]


@pytest.fixture(scope="module")
def walk():
    return crawler.record()


def terms(walk):
    actions = 2 * (walk["target"] - HOME)[:, ORDER]
    phase = 4 * np.pi * walk["t"][:, None]
    return [
        0.25 * walk["gyro"],
        crawler.attitude(walk["quaternion"]).inv().apply([0, 0, -1]),
        np.tile(np.multiply(COMMAND, [2, 2, 0.25]), (len(phase), 1)),
        np.hstack([np.sin(phase), np.cos(phase)]),
        (walk["q"] - HOME)[:, ORDER],
        0.05 * walk["dq"][:, ORDER],
        np.vstack([np.zeros(8), actions[:-1]]),
    ]


def aged(values, ticks):
    return values[np.maximum(np.arange(len(values)) - ticks, 0)]


LAYOUTS = {
    "": lambda parts: parts,
    "history = 5": lambda parts: parts,
    "history = 3": lambda parts: [aged(x, age) for x in parts for age in (2, 1, 0)],
    'history = 3\nhistory_layout = "time"\nhistory_order = "newest"': lambda parts: [
        aged(x, age) for age in (0, 1, 2) for x in parts
    ],
}


@pytest.mark.parametrize(("lines", "layout"), LAYOUTS.items(), ids=range(len(LAYOUTS)))
def test_an_input_vector_is_decoded_through_its_terms(tmp_path, walk, lines, layout):
    crawler.robot(tmp_path)
    (tmp_path / "robot.toml").write_text(TOML + lines)
    path = save(tmp_path / "run.csv", t=walk["t"], obs=np.hstack(layout(terms(walk))))
    (log,) = load_dataset(trueup.load_robot(tmp_path), path, "replay").logs

    def read(names):
        return np.column_stack([log.channels[name].values for name in names])

    assert read(f"q.{joint}" for joint in JOINTS) == pytest.approx(walk["q"], abs=1e-7)
    assert read(f"dq.{joint}" for joint in JOINTS) == pytest.approx(walk["dq"], abs=1e-6)
    assert read(["gyro_x", "gyro_y", "gyro_z"]) == pytest.approx(walk["gyro"], abs=1e-7)
    assert read(["cmd_vx", "cmd_vy", "cmd_wz"])[-1] == pytest.approx(COMMAND)
    targets = HOME[ORDER] + 0.5 * read(f"a{index}" for index in range(8))
    assert targets == pytest.approx(walk["target"][:-1, ORDER], abs=1e-7)
    result = trueup.diagnose(tmp_path, path, quick=True)
    assert result.passed and result.findings == ()


def test_a_vector_that_the_terms_do_not_make_is_refused(tmp_path, walk):
    crawler.robot(tmp_path)
    path = save(tmp_path / "run.csv", t=walk["t"], obs=np.hstack(terms(walk))[:, :-1])
    with pytest.raises(TrueupError, match=r"34 inputs.*`observations`"):
        trueup.diagnose(tmp_path / "crawler.xml", path)
    (tmp_path / "robot.toml").write_text(TOML)
    with pytest.raises(TrueupError, match=r"34 inputs.*makes 35"):
        trueup.diagnose(tmp_path, path)


def go1_run(shared, fault):
    labels = json.loads((shared / "faults/go1/labels.json").read_text())
    whole = (name for name, x in labels.items() if x["fault"] == fault and not x["minimal_columns"])
    return shared / "faults/go1" / next(whole)


def test_the_policy_tells_a_unit_of_the_log_from_a_unit_of_the_driver(shared, tmp_path):
    fed = trueup.diagnose(shared / "robots/go1", go1_run(shared, "imu.units"), quick=True)
    assert codes(fed) == ["imu.units"] and "Run again" in fed.findings[0].evidence
    # This robot fell for another reason, and its logger wrote the gyro in deg/s.
    other = pl.read_csv(go1_run(shared, "joint.order"), infer_schema_length=None)
    other.with_columns(pl.col("^gyro_.$").degrees()).write_csv(tmp_path / "run.csv")
    assert codes(trueup.diagnose(shared / "robots/go1", tmp_path / "run.csv", quick=True)) == [
        "joint.order"
    ]


def test_a_humanoids_own_log_reads_as_its_source_describes(shared):
    source = shared / "recordings/x1-walk"
    robot, raw = trueup.load_robot(source), pl.read_csv(source / "StateAction_record_6.csv")
    (log,) = load_dataset(robot, source / "StateAction_record_6.csv", "replay").logs
    assert np.diff(log.clock) == pytest.approx(0.01)
    for joint, home in zip(robot.joints, robot.home, strict=True):
        assert log.channels[f"q.{joint}"].values == pytest.approx(raw[f"{joint}_pos_diff"] + home)
        assert log.channels[f"dq.{joint}"].values == pytest.approx(raw[f"{joint}_vel"] / 0.05)
