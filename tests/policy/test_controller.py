import numpy as np
import pytest
import rig
import tomlkit
from balancer import save_linear
from scipy.spatial.transform import Rotation

import trueup
from trueup import Controller, Readings, TrueupError, load_robot
from trueup.robot.twin import write_twin

HOME = np.array([0.1, -0.2])


@pytest.fixture
def make(tmp_path):
    """A controller whose actions are the first two observations."""

    def make(observations, inputs, count=1, corrupt=False, trust=False, **policy):
        (tmp_path / "arm.xml").write_text(rig.arm_xml())
        save_linear(tmp_path / "p.onnx", np.eye(inputs, 2))
        policy = {
            "file": "p.onnx",
            "rate": 50,
            "action_scale": 1,
            "observations": observations,
        } | policy
        settings = {"model": "arm.xml", "home": HOME.tolist(), "touch": ["lower"], "policy": policy}
        (tmp_path / "robot.toml").write_text(tomlkit.dumps(settings))
        return Controller(load_robot(tmp_path, trust_code=trust), count, corrupt=corrupt)

    return make


def angles(*q):
    return Readings(q=np.array([q], dtype=float))


def observe_all(controller, rows):
    seen = []
    for readings in rows:
        seen.append(controller.observe(readings, [7, 8, 9]))
        controller.act(seen[-1])
    return np.array(seen)


def test_every_term_reads_what_it_says(make):
    turn = Rotation.from_euler("xyz", [0.3, -0.5, 2.0])
    values = {"q": [1, 2], "dq": [3, 4], "gyro_body": [5, 6, 7], "velocity_body": [8, 9, 10]}
    values |= {"quaternion": turn.as_quat(scalar_first=True), "temperature": [40, 50], "touch": [3]}
    readings = Readings(**{name: np.array([value], dtype=float) for name, value in values.items()})
    phase = 2 * np.pi * (0.02 / 0.8 + np.array([0, 0.5]))
    terms = [
        ("joint_pos", [0.9, 2.2]),
        ("joint_pos_absolute", [1, 2]),
        ({"term": "joint_vel", "joints": ["elbow"]}, [4]),
        ("joint_pos_error", [-0.45, -1.1]),
        ("actions", [0.9, 2.2]),
        ({"term": "base_ang_vel", "clip": [0, 6], "scale": [1, 2, 3]}, [5, 12, 18]),
        ("base_lin_vel", [8, 9, 10]),
        ("projected_gravity", turn.inv().apply([0, 0, -1])),
        ("command", [7, 8, 9]),
        (
            {"term": "gait_phase", "period": 0.8, "phases": [0, 0.5]},
            [*np.sin(phase), *np.cos(phase)],
        ),
        ("motor_temperature", [40, 50]),
        ({"term": "touch", "threshold": 1}, [1]),
        ({"term": "constant", "value": 0.5, "size": 2}, [0.5, 0.5]),
    ]
    expected = np.concatenate([value for _, value in terms])
    controller = make([term for term, _ in terms], len(expected), action_scale=0.5)
    assert observe_all(controller, [readings] * 2)[1, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("layout", "order", "expected"),
    [
        ("term", "oldest", [1, 1, 2, 10, 10, 20]),
        ("term", "newest", [2, 1, 1, 20, 10, 10]),
        ("time", "oldest", [1, 10, 1, 10, 2, 20]),
        ("time", "newest", [2, 20, 1, 10, 1, 10]),
    ],
)
def test_history_in_each_layout_starts_full_of_the_first_frame(make, layout, order, expected):
    terms = [{"term": "joint_pos_absolute", "joints": [joint]} for joint in ("shoulder", "elbow")]
    controller = make(terms, 6, history=3, history_layout=layout, history_order=order)
    assert observe_all(controller, [angles(1, 10), angles(2, 20)])[1, 0].tolist() == expected


@pytest.mark.parametrize("corrupt", [False, True])
def test_noise_and_delay_are_for_simulation_only(make, corrupt):
    term = {"term": "joint_pos_absolute", "noise": 0.1, "delay": [1, 3], "scale": 2}
    ramp = [Readings(q=np.full((600, 2), float(tick))) for tick in range(6)]
    seen = observe_all(make([term], 2, 600, corrupt), ramp)[-1] / 2
    assert set(np.round(5 - seen).ravel()) == ({1, 2, 3} if corrupt else {0})
    assert np.std(seen - seen.round()) == pytest.approx(corrupt * 0.1 / np.sqrt(3), rel=0.1)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({"action_scale": [1, 2]}, [1.1, -4.2]),
        ({"action_offset": 0}, [1, -2]),
        ({"action_clip": [-0.5, 0.5]}, [0.6, -0.7]),
        ({"target_low": -1, "target_high": [0.3, 9]}, [0.3, -1]),
        ({"low_pass": 0.5}, HOME + 0.75 * np.array([1, -2])),
        ({"slew": 5}, [0.3, -0.4]),
        ({"joints": ["elbow", "shoulder"], "action_scale": [1, 2]}, [-3.9, 0.8]),
    ],
)
def test_actions_become_targets(make, policy, expected):
    controller = make([{"term": "constant", "value": [1, -2]}], 2, **policy)
    controller.step(angles(0, 0))
    assert controller.step(angles(0, 0))[0] == pytest.approx(expected)


def test_a_nan_holds_that_robots_targets_until_the_reset(make):
    controller = make(["joint_pos"], 2, count=2)
    good = controller.step(Readings(q=np.ones((2, 2))))
    controller.step(Readings(q=np.array([[np.nan, 2], [2, 2]])))
    later = controller.step(Readings(q=np.full((2, 2), 3.0)))
    assert later == pytest.approx(np.array([good[0], [3, 3]]))
    assert controller.faulted.tolist() == [True, False]
    controller.reset()
    assert not controller.faulted.any()


def test_a_missed_tick_leaves_no_trace(make):
    controller = make(["joint_pos_absolute"], 4, count=2, history=2)
    for tick, ran in enumerate([True, False, True]):
        seen = controller.observe(Readings(q=np.full((2, 2), float(tick))))
        controller.act(seen, np.array([True, ran]))
    assert seen[:, ::2].tolist() == [[1, 2], [0, 2]]


def test_a_users_function_runs_only_if_trusted_and_travels_with_a_twin(make, tmp_path):
    (tmp_path / "terms.py").write_text("def doubled(tick):\n    return 2 * tick.readings.q\n")
    term = {"term": "function", "function": "terms.py:doubled", "size": 2}
    with pytest.raises(TrueupError, match="--trust-code"):
        make([term], 2)
    (tmp_path / "twin").mkdir()
    write_twin(make([term], 2, trust=True).contract.robot, tmp_path / "twin")
    (tmp_path / "terms.py").unlink()
    controller = Controller(load_robot(tmp_path / "twin", trust_code=True))
    assert controller.observe(angles(1, 2)).tolist() == [[2, 4]]


def test_logged_actions_replay_through_the_same_path(make):
    robot = make(
        ["joint_pos"], 2, joints=["elbow", "shoulder"], low_pass=0.5, action_scale=0.4
    ).contract.robot
    actions, targets = rig.sweep(0, 4), [HOME]
    for action in actions:
        targets.append((targets[-1] + HOME + 0.4 * action[::-1]) / 2)
    log = rig.record(rig.arm_xml(), np.array(targets[1:]), noise=0)
    logged = trueup.Log.from_arrays(log.channels["q0"].t, q=rig.column(log, "q"), a=actions)
    assert trueup.replay(robot, logged).rmse < 5e-4


@pytest.mark.parametrize(
    ("observations", "policy", "message"),
    [
        (["joint_poss"], {}, r"observations\.0.*'joint_pos'"),
        (["joint_pos", "command"], {}, "'obs'.*takes 2.*joint_pos 2, command 3"),
        (["joint_pos"], {"joints": ["elbow"]}, "'actions'.*2 values"),
        (["joint_pos"], {"joints": ["elbow", "knee"]}, "policy.joints.*'knee'"),
        ([{"term": "joint_pos", "scale": [1, 2, 3]}], {}, "`scale` has 3"),
        ([{"term": "joint_pos", "period": 1}], {}, "takes no `period`"),
        ([{"term": "joint_pos", "scael": 1}], {}, "Did you mean 'scale'"),
        (["gait_phase"], {}, "needs a `period`"),
        (["joint_pos"], {"low_pass": 0}, "policy.low_pass"),
        (["joint_pos"], {"output": "acts"}, "Did you mean 'actions'"),
    ],
)
def test_a_bad_contract_is_refused_by_its_key(make, observations, policy, message):
    with pytest.raises(TrueupError, match=message):
        make(observations, 2, **policy)


def test_a_reading_or_command_of_another_shape_is_named(make):
    controller, q = make(["base_ang_vel"], 3), np.zeros((1, 2))
    with pytest.raises(TrueupError, match=r"`gyro_body` has shape \(1, 1\)"):
        controller.step(Readings(q=q, gyro_body=np.zeros((1, 1))))
    with pytest.raises(TrueupError, match="`command`"):
        controller.step(Readings(q=q, gyro_body=np.zeros((1, 3))), [1, 2])
