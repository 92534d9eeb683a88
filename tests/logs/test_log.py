import numpy as np
import pytest

from trueup.errors import TrueupError
from trueup.logs.log import Log

T = [0.0, 0.1, 0.2]
Q = [[1, 2], [3, 4], [5, 6]]


def with_columns(*names):
    return Log.from_arrays(T, **dict.fromkeys(names, T))


@pytest.mark.parametrize(
    ("joints", "names"), [(None, ["q0", "q1"]), (["hip", "knee"], ["q.hip", "q.knee"])]
)
def test_arrays_become_one_channel_a_joint(joints, names):
    log = Log.from_arrays(T, joints=joints, q=Q, vbat=[7, 8, 9])
    assert list(log.channels) == [*names, "vbat"]
    assert [c.values.tolist() for c in log.channels.values()] == [[1, 3, 5], [2, 4, 6], [7, 8, 9]]
    assert log.channels["vbat"].t.tolist() == T


def test_a_log_keeps_its_own_read_only_copy():
    q = np.array(Q, dtype=float)
    log = Log.from_arrays(T, q=q)
    q[:] = 0
    assert log.channels["q0"].values.tolist() == [1, 3, 5]
    assert not log.channels["q0"].values.flags.writeable


def test_masked_values_count_as_missing():
    log = Log.from_arrays(T, q0=np.ma.masked_equal([1, -999, 3], -999))
    np.testing.assert_array_equal(log.channels["q0"].values, [1, np.nan, 3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"t": [0.0], "q": [[1]]}, "at least two rows"),
        ({"t": [0, np.nan, 1], "q": Q}, "time in data row 2"),
        ({"t": [0, 2, 1], "q": Q}, "backwards in data row 3"),
        ({"t": np.array([0, 1, 2], "timedelta64[ms]"), "q": Q}, "t is not an array of real"),
        ({}, "no other numbers"),
        ({"q": np.transpose(Q)}, r"shape \(2, 3\), but there are 3 times"),
        ({"q": 1.0}, r"shape \(\)"),
        ({"q": [[1, 2], [3], [5, 6]]}, "q is not an array of real"),
        ({"q": [1j, 2, 3]}, "q is not an array of real"),
        ({"q": ["a", "b", "c"]}, "q is not an array of real"),
        ({"q": Q, "q1": T}, "two columns are called q1"),
        ({"q": Q, "joints": ["a", "a"]}, "two columns are called q.a"),
        ({"q": Q, "joints": ["a", "a", "b"]}, "2 values a row, but 3 joints"),
        ({"q": Q, "joints": "ab"}, "2 values a row, but 1 joints"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(TrueupError, match=f"^walk: .*{message}"):
        Log.from_arrays(**{"t": T, "name": "walk"} | arguments)


@pytest.mark.parametrize(
    ("columns", "found"),
    [
        (["q1", "q0", "dq0"], ["q0", "q1"]),
        (["q.knee", "q.neck", "q.hip"], ["q.hip", "q.knee"]),
        (["dq0", "dq1"], None),
    ],
)
def test_joint_columns_come_in_the_order_of_the_joints(columns, found):
    assert with_columns(*columns).joint_columns("q", ["hip", "knee"]) == found


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["q0", "q1", "q2"], "3 columns .* the robot has 2 joints"),
        (["q1", "q2"], "q0 is missing"),
        (["q.hip", "q.Knee"], "no joint angle for knee. The log names hip, Knee"),
        (["q0", "q.knee"], "both numbered"),
    ],
)
def test_columns_that_do_not_match_the_joints_are_refused(columns, message):
    with pytest.raises(TrueupError, match=message):
        with_columns(*columns).joint_columns("q", ["hip", "knee"])


def test_renaming_maps_joints_and_columns_but_never_merges_them():
    log = with_columns("q.a", "q.b", "volts")
    assert list(log.renamed({"a": "b", "b": "a", "volts": "vbat"}).channels) == [
        "q.b",
        "q.a",
        "vbat",
    ]
    with pytest.raises(TrueupError, match=r"two columns the name 'q\.b'"):
        log.renamed({"a": "b"})


def test_the_fingerprint_follows_the_data_and_not_the_name():
    mark = Log.from_arrays(T, q=Q, vbat=T).fingerprint()
    assert Log.from_arrays(T, name="copy", vbat=T, q=Q).fingerprint() == mark
    assert Log.from_arrays(T, q=np.add(Q, 1e-9), vbat=T).fingerprint() != mark
    assert Log.from_arrays(np.add(T, 1), q=Q, vbat=T).fingerprint() != mark
