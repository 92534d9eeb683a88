"""Tables that were saved from a robot's messages: Unitree's slots, and ROS's lists of names."""

import numpy as np
import pytest
import saved

from trueup import TrueupError
from trueup.logs.loading import load_logs
from trueup.logs.options import ReadOptions

ROWS = 40
T = np.arange(ROWS) / 500
STOP_Q, STOP_DQ = 2.146e9, 16000.0
G1_23 = [x for x in range(27) if x not in (13, 14, 20, 21)]


def load(tmp_path, table, joints, **options):
    (tmp_path / "run.csv").write_text(saved.csv_text(table))
    (log,) = load_logs(tmp_path / "run.csv", ReadOptions(joints=tuple(joints), **options))
    return log


def read(log, quantity, joints):
    return np.column_stack([log.channels[x].values for x in log.joint_columns(quantity, joints)])


def unitree(slots, used, idle_rows=0):
    """The table, its joints, and the true values by our quantities."""
    rng = np.random.default_rng(0)
    true = {x: rng.normal(size=(ROWS, len(used))) for x in ("q", "dq", "tau", "target")}
    ones = np.ones((ROWS, len(used)))
    true |= {"dtarget": 0 * ones, "feedforward": 5 * ones, "kp": 60 * ones, "kd": 5 * ones}
    state = {"q": "q", "dq": "dq", "tau_est": "tau", "q_raw": "dtarget", "dq_raw": "dtarget"}
    command = {"q": "target", "dq": "dtarget", "tau": "feedforward", "kp": "kp", "kd": "kd"}
    table = {"t": T}
    for topic, fields in (("/lowstate/motor_state", state), ("/lowcmd/motor_cmd", command)):
        for field, quantity in fields.items():
            idle = {"q": STOP_Q, "dq": STOP_DQ}.get(field, 0) * (fields is command)
            values, first = np.full((ROWS, slots), float(idle)), idle_rows * (fields is command)
            values[first:, used] = true[quantity][first:]
            table |= {f"{topic}[{at}]/{field}": x for at, x in enumerate(values.T)}
    return table, [f"motor_{chr(97 + at)}" for at in range(len(used))], true


@pytest.mark.parametrize(
    ("slots", "used"),
    [(20, list(range(12))), (20, [x for x in range(20) if x != 9]), (35, G1_23)],
    ids=["Go2", "H1", "G1"],
)
def test_only_the_slots_in_use_are_read_with_their_feed_forward(tmp_path, slots, used):
    table, joints, true = unitree(slots, used)
    log = load(tmp_path, table, joints)
    for quantity, values in true.items():
        np.testing.assert_array_equal(read(log, quantity, joints), values)
    settled = load(tmp_path, table, joints, rename={x.key: x.value for x in log.guesses})
    np.testing.assert_array_equal(read(settled, "target", joints), true["target"])


def test_commands_begin_where_the_stop_values_end(tmp_path):
    table, joints, true = unitree(20, list(range(12)), idle_rows=3)
    log = load(tmp_path, table, joints)
    for quantity in ("target", "dtarget", "feedforward", "kp", "kd"):
        np.testing.assert_array_equal(read(log, quantity, joints), true[quantity][3:])
    np.testing.assert_array_equal(log.channels["target0"].t, T[3:])
    assert len(log.clock) == ROWS and len(log.warnings) == len(log.guesses)


def test_under_torque_control_the_stop_values_are_no_targets(tmp_path):
    table, joints, true = unitree(20, list(range(12)))
    table |= {f"/lowcmd/motor_cmd[{at}]/q": [STOP_Q] * ROWS for at in range(20)}
    log = load(tmp_path, table, joints, takes_torques=True)
    assert not log.has_quantity("target") and not log.has_quantity("feedforward")
    np.testing.assert_array_equal(read(log, "tau", joints), true["feedforward"])


def test_more_slots_in_use_than_joints_are_not_cut_to_fit(tmp_path):
    table, joints, _ = unitree(20, list(range(13)))
    with pytest.raises(TrueupError, match="has 20 columns"):
        read(load(tmp_path, table, joints[:12]), "q", joints[:12])


ARM = ("pan", "lift", "elbow")


def joint_states(names, title="field.{}{}"):
    """Each angle is its joint's place in ARM, plus the time."""
    angles = [[ARM.index(x) + t for x in row] for t, row in zip(T, names, strict=True)]
    table = {"%time": [saved.EPOCH * 10**9 + round(t * 1e9) for t in T]}
    for field, values in (("name", names), ("position", angles), ("velocity", np.negative(angles))):
        table |= {title.format(field, at): x for at, x in enumerate(np.transpose(values))}
    return table


@pytest.mark.parametrize("title", ["field.{}{}", "{}[{}]", "{}_{}"])
@pytest.mark.parametrize("joints", [ARM, ()])
def test_the_names_in_each_row_bind_its_values(tmp_path, title, joints):
    rng = np.random.default_rng(0)
    log = load(tmp_path, joint_states([rng.permutation(ARM) for _ in T], title), joints)
    np.testing.assert_array_equal(read(log, "q", ARM), T[:, None] + [0, 1, 2])
    np.testing.assert_array_equal(read(log, "dq", ARM), -T[:, None] - [0, 1, 2])


def test_a_stated_pattern_keeps_the_names_and_publishers_may_take_turns(tmp_path):
    table = joint_states([[ARM[row % 3]] for row in range(ROWS)])
    log = load(tmp_path, table, ARM, rename={"field.position*": "target", "pan": "yaw"})
    np.testing.assert_array_equal(log.channels["target.yaw"].values, T[::3])
    np.testing.assert_array_equal(log.channels["target.elbow"].values, 2 + T[2::3])


def test_a_row_that_names_a_joint_twice_is_refused(tmp_path):
    with pytest.raises(TrueupError, match="row 2 names the joint 'pan' twice"):
        load(tmp_path, joint_states([ARM, ("pan", "pan", "lift"), *[ARM] * (ROWS - 2)]), ARM)


def test_a_missing_name_does_not_bring_back_the_order_of_the_columns(tmp_path):
    table = joint_states([ARM[::-1]] * ROWS)
    log = load(tmp_path, table | {"field.name0": [""] * ROWS}, ARM)
    assert [name for name in log.channels if name.startswith("q")] == ["q.lift", "q.pan"]
    del table["field.name0"]
    with pytest.raises(TrueupError, match="2 columns of joint names, but 3 of positions"):
        load(tmp_path, table, ARM)
