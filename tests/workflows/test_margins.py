import balancer
import numpy as np
import pytest
from typer.testing import CliRunner

import trueup
from trueup.cli import app

DELAY, TILT = "servo.*.delay", "imu.tilt_y"


def rows(result):
    return {row.name: row for row in result.margins}


@pytest.mark.slow
def test_the_delay_margin_is_where_stock_mujoco_fails(tmp_path):
    robot = balancer.write(tmp_path, policy={"trained": {DELAY: [0, 0.01]}})
    result = trueup.margins(robot, only=[DELAY, "encoder.resolution"], set={DELAY: 0.015})
    row = rows(result)[DELAY]

    def falls(delay):
        run = balancer.drive(balancer.commands(0, 8), round(delay / 0.01))
        return bool(np.any(run["imu_qx"] ** 2 + run["imu_qy"] ** 2 > 0.25))

    assert not falls(row.fails_above - 0.012) and falls(row.fails_above + 0.012)
    assert (row.value, row.measured, row.trained) == (0.015, True, (0, 0.01))
    assert row.verdict == "ignore" and "outside training" in row.reason
    assert rows(result)["encoder.resolution"].fails_above is None
    assert result.passed


@pytest.mark.parametrize(
    ("name", "value", "verdict"), [(DELAY, 0.11, "retrain"), (TILT, -0.3, "fix the hardware")]
)
@pytest.mark.slow
def test_the_gap_that_topples_the_robot_is_the_one_blamed(tmp_path, name, value, verdict):
    pins = {"payload.mass": 0.1, name: value}
    result = trueup.margins(balancer.write(tmp_path), only=[DELAY, TILT, "payload.mass"], set=pins)
    urgent = {
        n: row.verdict
        for n, row in rows(result).items()
        if row.verdict in ("retrain", "fix the hardware")
    }
    assert urgent == {name: verdict}
    assert not result.passed and result.failure_rate > 0.9


@pytest.mark.slow
def test_the_search_finds_gaps_that_only_fail_together(tmp_path):
    names = [DELAY, "imu.delay", "encoder.resolution"]
    edge = rows(trueup.margins(balancer.write(tmp_path), only=[DELAY]))[DELAY].fails_above
    ranges = {name: [0, 0.7 * edge] for name in names}
    result = trueup.margins(balancer.write(tmp_path, ranges=ranges), only=names)
    assert {row.verdict for row in result.margins} == {"ignore"}
    assert result.worst_case.failure_rate > 0.9
    assert min(result.worst_case.values[name] for name in names[:2]) > 0.35 * edge


def test_a_policy_that_always_fails_has_no_margins(tmp_path):
    result = trueup.margins(balancer.write(tmp_path, gains=-balancer.GAINS))
    assert not result.passed and not result.margins and "trueup check" in result.summary


def test_a_pattern_of_unlike_servo_parameters_is_refused(tmp_path):
    with pytest.raises(trueup.TrueupError, match="different kinds"):
        trueup.margins(balancer.write(tmp_path), only=["servo.*.d*"])


@pytest.mark.slow
def test_the_table_of_a_failing_robot_says_where_it_starts_from(tmp_path):
    words = ["margins", str(balancer.write(tmp_path)), "--only", DELAY, "--set", f"{DELAY}=0.11"]
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 1 and "original model" in result.stdout
