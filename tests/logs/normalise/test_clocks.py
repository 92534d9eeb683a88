from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
import saved

from trueup import TrueupError
from trueup.logs.loading import load_logs
from trueup.logs.options import ReadOptions

COUNT = 100
MS = 20 * np.arange(COUNT)
Q = np.sin(np.arange(COUNT))


def load(tmp_path, times, title="t", q=Q, **options):
    (tmp_path / "run.csv").write_text(saved.csv_text({title: times, "q0": q}))
    return load_logs(tmp_path / "run.csv", ReadOptions(**options))


def dates(spell, zone=None):
    start = datetime(2026, 3, 1, 23, 59, 59, tzinfo=zone)
    return [spell(start + timedelta(milliseconds=int(ms))) for ms in MS]


@pytest.mark.parametrize(
    ("title", "times", "shown"),
    [
        ("time [ms]", MS, ""),
        ("t_us", MS * 1000, ""),
        ("timeNs", MS * 10**6, ""),
        ("t", MS, "in ms"),
        ("timestamp", MS * 1000 + 5, "in us"),
        ("stamp", saved.EPOCH * 10**9 + MS * 10**6, "in ns"),
        ("t", saved.EPOCH * 1000 + MS, "in ms"),
        ("t", saved.EPOCH + MS / 1000, ""),
        ("elapsed_s", MS / 1000, "is the time"),
        ("time_since_start", MS / 1000, "is the time"),
        ("timestep", MS / 1000, "is the time"),
        ("t", dates(datetime.isoformat), ""),
        ("time", dates(str, timezone(timedelta(hours=2))), ""),
        ("time", dates(lambda x: f"{x:%Y-%m-%dT%H:%M:%S.%f}Z", UTC), ""),
        ("time", dates(lambda x: f"{x:%d/%m/%Y %H:%M:%S.%f}"), "wraps"),
        ("t (ms)", (MS + 65000) % 2**16, "wraps around at 65536"),
        ("micros", (MS * 1000 + 2**32 - 10**6) % 2**32, "wraps"),
        ("t", (MS * 1000 + 2**32 - 10**6) % 2**32 / 1e6, "wraps"),
        ("t_us", (MS * 1000 - 10**6) % 2**32 - 2**31, "wraps"),
    ],
)
def test_any_clock_gives_the_same_seconds_and_a_guess_is_shown(tmp_path, title, times, shown):
    (log,) = load(tmp_path, times, title)
    np.testing.assert_allclose(log.clock - log.clock[0], MS / 1000, atol=1e-6)
    np.testing.assert_array_equal(log.channels["q0"].values, Q)
    assert shown in " ".join(log.warnings) and bool(shown) == bool(log.warnings)


def test_steps_of_one_are_left_alone_until_robot_toml_says_what_they_are(tmp_path):
    assert load(tmp_path, np.arange(COUNT))[0].clock[1] == 1
    for unit in ("ms", 0.001):
        assert load(tmp_path, np.arange(COUNT), units={"t": unit})[0].clock[1] == 0.001


def test_no_time_needs_a_stated_rate(tmp_path):
    with pytest.raises(TrueupError, match=r"rate = 50 under \[log\]"):
        load(tmp_path, Q, "q1")
    np.testing.assert_allclose(load(tmp_path, Q, "q1", rate=200)[0].clock, MS / 4000)


@pytest.mark.parametrize(
    "order",
    [
        np.arange(COUNT)[::-1],
        np.r_[:40, 41, 40, 42:COUNT],
        np.random.default_rng(0).permutation(COUNT),
    ],
)
def test_rows_out_of_order_are_put_in_order(tmp_path, order):
    (log,) = load(tmp_path, MS[order] / 1000, q=Q[order])
    np.testing.assert_array_equal(log.channels["q0"].values, Q)
    assert len(log.warnings) == 1


def test_a_restart_gives_two_logs_and_stale_rows_before_it_are_left_out(tmp_path):
    logs = load(tmp_path, np.r_[9000 + MS[:3], MS[:57], MS[:40]] / 1000)
    assert [(log.name, len(log.clock)) for log in logs] == [("run-1", 57), ("run-2", 40)]
    np.testing.assert_array_equal(logs[1].channels["q0"].values, Q[60:])
    assert "3 rows in segments too short" in logs[0].warnings[0]


@pytest.mark.parametrize("wrong", [0.1, 0.94, 77.0])
def test_one_wrong_stamp_is_refused_with_its_row(tmp_path, wrong):
    with pytest.raises(TrueupError, match=r"backwards in data row 5[12]"):
        load(tmp_path, np.where(MS == 1000, wrong, MS / 1000))


@pytest.mark.parametrize("seed", range(20))
def test_a_jittery_counter_of_any_width_and_unit_is_unwrapped(tmp_path, seed):
    rng = np.random.default_rng(seed)
    bits, (unit, ticks) = rng.choice([24, 32]), [("ms", 1e3), ("us", 1e6)][seed % 2]
    counts = np.cumsum(rng.uniform(0.5, 1.5, COUNT) * rng.uniform(0.005, 0.05) * ticks).astype(int)
    (log,) = load(tmp_path, (counts - counts[rng.integers(1, COUNT)] + 1) % 2**bits, f"t_{unit}")
    np.testing.assert_allclose(np.diff(log.clock), np.diff(counts) / ticks, atol=1e-8)


def load_text(tmp_path, table, above="", **options):
    (tmp_path / "run.csv").write_text(above + saved.csv_text(table | {"q0": Q}))
    (log,) = load_logs(tmp_path / "run.csv", ReadOptions(**options))
    return log


@pytest.mark.parametrize(
    "table",
    [
        {"sec": 7 + MS // 1000, "usec": MS % 1000 * 1000},
        {"tv_sec": 7 + MS // 1000, "tv_nsec": MS % 1000 * 10**6},
        {"time": 7 + MS // 1000, "ms": MS % 1000},
        {"time": 7 + MS // 1000, "millis": 5000 + MS},
        {"time": dates(lambda x: f"{x:%H:%M:%S}"), "elapsed_s": MS / 1000},
        {"T": 30 + Q, "time": MS / 1000},
        {"t": MS / 1000, "ms": 3 + Q},
        {"t": 46000.5 + MS / 86400e3},
        {"t": dates(lambda x: f"{x:%M:%S.%f}")},
        {"t": dates(lambda x: f"{x:%m/%d/%Y %I:%M:%S.%f %p}")},
        {"": dates(str)},
    ],
)
def test_the_column_that_runs_as_a_clock_does_is_the_time(tmp_path, table):
    log = load_text(tmp_path, table)
    np.testing.assert_allclose(log.clock - log.clock[0], MS / 1000, atol=2e-6)
    settings = {
        x: {g.key: g.value for g in log.guesses if x in g.table} for x in ("rename", "units")
    }
    np.testing.assert_array_equal(load_text(tmp_path, table, **settings).clock, log.clock)


def test_steps_of_one_take_their_unit_from_a_title_or_are_doubted_for_a_remark(tmp_path):
    steps = np.arange(COUNT)
    assert load_text(tmp_path, {"millis()": steps}).clock[1] == 0.001
    assert load_text(tmp_path, {"time": steps}, units={"time": "ms"}).clock[1] == 0.001
    with pytest.raises(TrueupError, match=r"speaks of 'ms'.* t = \"ms\""):
        load_text(tmp_path, {"t": steps}, "# time in ms\n")


@pytest.mark.parametrize("units", [{}, {"t": "ms"}])
def test_each_unit_of_a_remark_has_to_be_settled(tmp_path, units):
    remark = "# time in ms, angles in degrees\n"
    with pytest.raises(TrueupError, match="speaks of 'degrees'"):
        load_text(tmp_path, {"t": MS}, remark, units=units)
    log = load_text(tmp_path, {"t": MS}, remark, units=units | {"q": "deg"})
    np.testing.assert_allclose(log.channels["q0"].values, np.radians(Q))


@pytest.mark.parametrize("title", ["vbat [V]", "vbat [mV]", "gyro_x [deg/s]"])
def test_a_unit_of_another_kind_does_not_settle_a_remark(tmp_path, title):
    with pytest.raises(TrueupError, match="speaks of 'degrees'"):
        load_text(tmp_path, {"t": MS / 1000, title: Q}, "# angles in degrees\n")
    log = load_text(tmp_path, {"t": MS / 1000, "target0 [deg]": Q}, "# angles in degrees\n")
    np.testing.assert_allclose(log.channels["q0"].values, np.radians(Q))


@pytest.mark.parametrize("holed", ["sec", "nanosec"])
def test_an_empty_part_of_a_stamp_costs_only_its_row(tmp_path, holed):
    table = {"sec": list(MS // 1000), "nanosec": list(MS % 1000 * 10**6)}
    table[holed][7] = ""
    np.testing.assert_allclose(load_text(tmp_path, table).clock, np.delete(MS, 7) / 1000)


def test_a_column_that_loses_the_times_name_is_reported(tmp_path):
    log = load_text(tmp_path, {"T": 30 + Q, "time": MS / 1000})
    assert "'T' was left out" in log.warnings[0]


def swinging(tmp_path, rate, ticks, speeds=True, stated=None):
    rng, t = np.random.default_rng(0), np.arange(2000) / rate
    table = {"t": np.round(t * ticks), "q0": np.sin(3 * t) + rng.normal(0, 1e-3, len(t))}
    table |= {"dq0": 3 * np.cos(3 * t) + rng.normal(0, 0.05, len(t))} if speeds else {}
    (tmp_path / "run.csv").write_text(saved.csv_text(table))
    (log,) = load_logs(tmp_path / "run.csv", ReadOptions(**stated or {}))
    np.testing.assert_allclose(log.clock, t, atol=1e-9)


@pytest.mark.parametrize(
    ("rate", "ticks"), [(5000, 1e6), (5, 1e3), (20_000, 1e6), (20, 1e3), (1000, 1e3), (5000, 1e9)]
)
def test_the_speeds_or_a_stated_rate_settle_the_unit_of_a_clock(tmp_path, rate, ticks):
    swinging(tmp_path, rate, ticks)
    swinging(tmp_path, rate, ticks, speeds=False, stated={"rate": rate})


def test_a_clock_that_two_units_suit_is_refused_with_the_line_that_settles_it(tmp_path):
    with pytest.raises(TrueupError, match=r'5 Hz in ms or 5000 Hz in us.* t = "ms" under'):
        swinging(tmp_path, 5000, 1e6, speeds=False)
    swinging(tmp_path, 5000, 1e6, speeds=False, stated={"units": {"t": "us"}})


def test_a_time_that_counts_rows_is_not_taken_for_milliseconds(tmp_path):
    swinging(tmp_path, 200, 200, stated={"rate": 200})
