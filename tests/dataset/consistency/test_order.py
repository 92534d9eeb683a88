"""Numbered columns whose order nothing states."""

import tomllib

import crawler
import mujoco
import numpy as np
import pytest
from crawler import JOINTS
from numbered import save

import trueup
from trueup import TrueupError
from trueup.workflows.inputs import load_dataset

SWAPPED = [2, 3, 0, 1, 6, 7, 4, 5]
BREADTH_FIRST = [0, 2, 4, 6, 1, 3, 5, 7]


def two_arms(folder, axis="1 0 0"):
    """Its actuators come right before left, and its joints left before right."""
    arms = "".join(
        f'<body pos="0 {0.1 * y} 0"><joint name="{side}" axis="{axis}" damping="0.05"/>'
        f'<geom type="capsule" fromto="0 0 0 0 {0.2 * y} 0" size="0.02" mass="0.5"/></body>'
        for side, y in (("left", 1), ("right", -1))
    )
    servos = "".join(f'<position joint="{side}" kp="6" kv="0.3"/>' for side in ("right", "left"))
    text = (
        f"<mujoco><worldbody><body>{arms}</body></worldbody><actuator>{servos}</actuator></mujoco>"
    )
    (folder / "arms.xml").write_text(text)
    model = mujoco.MjModel.from_xml_string(text)
    data, t = mujoco.MjData(model), np.arange(0, 6, 0.01)
    target, q = 0.4 * np.sin(np.outer(t, [2, 2])), np.empty((len(t), 2))
    for row, angles in enumerate(target):
        q[row], data.ctrl[:] = data.qpos, angles
        mujoco.mj_step(model, data, 5)
    return folder / "arms.xml", t, q, target


@pytest.mark.parametrize("columns", [[0, 1], [1, 0]], ids=["of the joints", "of the actuators"])
def test_gravity_settles_the_order_on_a_stand(tmp_path, columns):
    model, t, q, target = two_arms(tmp_path)
    path = save(tmp_path / "run.csv", t=t, q=q[:, columns], target=target)
    replayed = trueup.replay(model, path)
    assert replayed.rmse < 2e-3
    assert any("numbered columns" in x for x in replayed.warnings) == (columns == [0, 1])
    written = tomllib.loads(trueup.init(model, log=path, out=tmp_path / "new").out.read_text())
    assert written["joints"] == [["left", "right"][index] for index in columns]


def test_a_twin_keeps_the_order_that_was_found(tmp_path):
    model, t, q, target = two_arms(tmp_path)
    path = save(tmp_path / "run.csv", t=t[:250], q=q[:250], target=target[:250])
    assert trueup.fit(model, path, out=tmp_path / "twin", keep=False).twin.joints == (
        "left",
        "right",
    )


def test_an_order_that_nothing_settles_is_asked_for(tmp_path):
    model, t, q, target = two_arms(tmp_path, axis="0 0 1")
    with pytest.raises(TrueupError, match=r'joints = \["right", "left"\]'):
        trueup.replay(model, save(tmp_path / "run.csv", t=t, q=q, target=target))


def test_a_robot_toml_that_implies_another_order_is_refused(tmp_path):
    _, t, q, target = two_arms(tmp_path)
    (tmp_path / "robot.toml").write_text('model = "arms.xml"\nhome = [0, 0]\n')
    with pytest.raises(TrueupError, match=r'joints = \["left", "right"\]'):
        trueup.replay(tmp_path, save(tmp_path / "run.csv", t=t, q=q, target=target))


@pytest.mark.parametrize("columns", [list(range(8)), SWAPPED, BREADTH_FIRST])
def test_a_walk_settles_its_own_order(tmp_path, columns):
    walk = crawler.record()
    signals = {key: walk[key][:, columns] for key in ("q", "target")}
    path = save(tmp_path / "run.csv", t=walk["t"], imu_q=walk["quaternion"], **signals)
    robot, _ = load_dataset(crawler.robot(tmp_path), path, "replay")
    assert robot.joints == tuple(JOINTS[index] for index in columns)
