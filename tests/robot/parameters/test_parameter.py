import pytest
from robot.samples import load

from trueup.errors import TrueupError
from trueup.robot.parameters.parameter import abbreviate, match_names, split_name

NAMES = ["servo.a.kp", "servo.a*.kp", "servo.a[0].kp", "servo.a.delay", "body.a.mass"]


@pytest.mark.parametrize(
    "parts", [("servo", "hip", "kp"), ("body", "a.b.c", "mass"), ("supply", "", "voltage")]
)
def test_split_name(parts):
    assert split_name(".".join(filter(None, parts))) == parts


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("servo.*.kp", NAMES[:3]),
        ("*.mass", NAMES[4:]),
        ("servo.a*.kp", ["servo.a*.kp"]),
        ("servo.a[0].kp", ["servo.a[0].kp"]),
        ("servo.a[0].*", ["servo.a[0].kp"]),
        ("servo.[ab].delay", ["servo.a.delay"]),
    ],
)
def test_a_name_wins_over_a_pattern(pattern, matches):
    assert match_names(pattern, NAMES) == matches


@pytest.mark.parametrize(
    ("values", "short"),
    [
        ({"servo.a.kp": 0, "servo.b.kp": 0}, {"servo.*.kp": 0}),
        ({"servo.a.kp": 1, "servo.b.kp": 2}, None),
        ({"servo.a.kp": 1, "body.a.mass": 1, "body.b.mass": 1}, None),
    ],
)
def test_only_what_all_joints_share_is_abbreviated(values, short):
    assert abbreviate(values, "ab") == (short or values)


def test_with_values_copies_and_later_entries_win(tmp_path):
    robot = load(tmp_path)
    changed = robot.with_values({"servo.*.kp": 5, "servo.knee.kp": 7}, pin=True)
    assert changed.servo_values("kp").tolist() == [5, 7]
    assert changed.pinned == {"servo.hip.kp", "servo.knee.kp"}
    assert robot.servo_values("kp").tolist() == [20, 10]
    assert robot.pinned == changed.unpinned().pinned == set()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("servo.hip.delay", 40, "servo.hip.delay = 40 is outside 0 to 0.25 s."),
        ("servo.hip.kp", float("nan"), "is outside"),
        ("servo.hip.kp", float("inf"), "is outside"),
        ("body.upper.mass", 0, "is outside"),
        ("servo.hip.dealy", 0, "Did you mean 'servo.hip.delay'?"),
        ("servo.*.dealy", 0, "Did you mean 'servo.*.delay'?"),
    ],
)
def test_bad_values_are_refused(tmp_path, name, value, message):
    with pytest.raises(TrueupError) as error:
        load(tmp_path).with_values({name: value})
    assert message in str(error.value)


def test_a_pattern_has_no_single_value(tmp_path):
    with pytest.raises(TrueupError, match=r"servo\.hip\.kp, servo\.knee\.kp"):
        load(tmp_path)["servo.*.kp"]
