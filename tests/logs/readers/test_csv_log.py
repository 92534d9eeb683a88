import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.errors import TrueupError
from trueup.logs import limits
from trueup.logs.loading import load_logs, read_logs
from trueup.logs.log import Channel, Log
from trueup.logs.options import ReadOptions
from trueup.logs.writer import write_csv

HEADER = "t,q0,gyro_x,touch0\n"
ROWS = "0,0.5,-1.25,1200\n0.02,-0.25,2,1300\n0.04,0.001,0,1400\n"
CLEAN = HEADER + ROWS
VALUES = {"q0": [0.5, -0.25, 0.001], "gyro_x": [-1.25, 2, 0], "touch0": [1200, 1300, 1400]}
COMMAS = CLEAN.replace(",", ";").replace(".", ",")
IN_MS = ROWS.replace("0.02", "20").replace("0.04", "40")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("table") / "run.csv"


def read(path, text, rename=None):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    (log,) = read_logs(path, rename)
    return log


def values(log):
    return {name: channel.values.tolist() for name, channel in log.channels.items()}


def each_row(change):
    return "".join(",".join(change(line.split(","))) + "\n" for line in CLEAN.splitlines())


HARMLESS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "blank lines": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": COMMAS,
    "spaces": CLEAN.replace(",", " , "),
    "quotes": each_row(lambda row: [f'"{cell}"' for cell in row]),
    "spaces and quotes": each_row(lambda row: [f' "{cell}"' for cell in row]),
    "column order": each_row(lambda row: row[::-1]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + ROWS.replace("\n", ",\n"),
    "pandas index": each_row(lambda row: ["" if row[0] == "t" else "7", *row]),
    "capitals": CLEAN.upper(),
    "words": "Time,Q 0,Gyro X,touch_0\n" + ROWS,
    "SI units": "time (s),q0 [rad],gyro_x(rad/s),touch0 (raw)\n" + ROWS,
    "savetxt": "# " + CLEAN,
    "title": "sep=,\nRun 5\n# trueup format 1\n" + CLEAN,
    "remark like a header": "Time,12:30\nRate,50\n# time, angle\n" + CLEAN,
    "comments": HEADER + "# time, angle\n" + ROWS + "#END\n#####\n",
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "blanks for separators": CLEAN.replace(",", "   "),
    "savetxt with its own separator": "# " + HEADER + ROWS.replace(",", " "),
    "quoted decimal commas": each_row(lambda row: [f'"{x}"'.replace(".", ",") for x in row]),
    "units below": HEADER + "ms,rad,rad/s,-\n" + IN_MS,
    "units above": "[ms],[rad],[rad/s],\n" + HEADER + IN_MS,
    "units in a comment": HEADER + "# ms,rad,rad/s,-\n" + IN_MS,
    "header again": CLEAN.replace("0.04", HEADER + "0.04"),
    "grouped digits": CLEAN.replace("1300", '"1,300.0"').replace("1400", '"1,400"'),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "remarks on settings": "# 20 ms period, 1 degree of freedom\ndelay (ms): 5\n" + CLEAN,
}


@pytest.mark.parametrize("text", HARMLESS.values(), ids=HARMLESS)
def test_harmless_variants_read_as_the_clean_file(path, text):
    log = read(path, text)
    assert values(log) == VALUES
    assert log.channels["q0"].t.tolist() == [0, 0.02, 0.04]
    assert (log.name, log.path, log.warnings) == ("run", path, ())


REFUSED = [
    ("", "is empty"),
    (HEADER, "header but no rows"),
    (ROWS, r"no header line names its 4 columns.* columns = .* under \[log\]"),
    (HEADER + "0,1,2,3\n", "at least two rows"),
    ("t,mode\n0,a\n1,b\n", "no other numbers"),
    (CLEAN.replace("touch0", "Q0"), "'q0' and 'Q0', are read as q0"),
    (HEADER + "0,1\n" + ROWS, "data row 1 .* has 2 cells, but the header has 4"),
    (CLEAN.replace("-0.25", "-0,25"), "data row 2 .* has 5 cells"),
    ("t,q0,\n0,1,\n1,1,5\n", "data row 2 .* has 3 cells"),
    ('t,note,q0\n0,"a\nb",1\n1,c,2\n', "data row 1 .* line break inside a cell"),
    (CLEAN + CLEAN, "backwards in data row 4"),
    (CLEAN.replace("0.5", "(0.5)"), "column q0 holds .* in data row 1"),
    (CLEAN.replace("-1.25", "oops"), "column gyro_x holds 'oops' in data row 1"),
    (CLEAN.replace("1300", '"1,300"'), "'1,300' .column touch0, data row 2"),
    (COMMAS.replace("1300", "1.300"), "'1.300' .column touch0, data row 2.*decimal = \",\""),
    (CLEAN.replace(",", "\t").replace("1300", "1,300"), "'1,300' .*decimal = \".\""),
    (CLEAN.replace("0.02", "#DIV/0!"), "holds '#DIV/0!' in data row 2"),
    (CLEAN.replace("0.02", "inf"), "time in data row 2 is infinite"),
    (CLEAN.replace("0.04", "0.01"), "backwards in data row 3, from 0.02 to 0.01"),
    (CLEAN + "\0\0\0", "line 5 holds a zero byte"),
    ("# trueup format 2\n" + CLEAN, "Upgrade trueup"),
    ("t" + ",x" * limits.MAX_COLUMNS, "limit of 4096 columns"),
    ("x" * 200_000 + ",\n" + CLEAN, "not a row of a table"),
    ("# angles in degrees\n" + CLEAN, "speaks of 'degrees'.* q = \"degrees\""),
    ("Series,Current,Min,Max,Average\n/a,1,2,3,4\n/b,1,2,3,4\n", "PlotJuggler's statistics"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_bad_tables_are_refused_with_the_file_and_the_place(path, text, message):
    with pytest.raises(TrueupError, match=message) as caught:
        read(path, text)
    assert str(caught.value).startswith(f"{path}: ")


@pytest.mark.parametrize(
    ("header", "rename", "column"),
    [
        ("t,Q.Left Knee", {}, "q.Left Knee"),
        ("t,q.leg[0]", {}, "q.leg[0]"),
        ("t,q.knee (rad)", {}, "q.knee"),
        ("t,tau0 (N·m)", {}, "tau0"),
        ("t,latency (ms)", {}, "latency (ms)"),
        ("stamp,q.Pitch", {"stamp": "t", "Pitch": "hip"}, "q.hip"),
        ("t,Knee (rad)", {"Knee": "q0"}, "q0"),
        ("t,Knee (rad)", {"Knee (rad)": "q0"}, "q0"),
        ("t,axis_g", {"axis_g": "q6"}, "q6"),
        ("t,left_leg", {"left_leg": "q0"}, "q0"),
        ("t,motor_deg_c", {"motor_deg_c": "temp0"}, "temp0"),
    ],
)
def test_columns_get_our_names_and_joints_keep_theirs(path, header, rename, column):
    assert values(read(path, header + "\n0,1\n1,2\n", rename)) == {column: [1, 2]}


def test_text_columns_are_left_out_with_a_warning_and_shift_nothing(path):
    log = read(path, 't,note,q0,enabled0\n0, "a,9",1,TRUE\n1,5" arm,2,false\n2,6" arm,3,1\n')
    assert values(log) == {"q0": [1, 2, 3], "enabled0": [1, 0, 1]}
    assert log.warnings == ("Columns that are not numbers were left out: note.",)


@pytest.mark.parametrize("cell", ["NaN", "-inf"])
def test_a_nan_is_refused_only_when_its_column_is_used(path, cell):
    log = read(path, CLEAN.replace("-0.25", cell))
    assert log.finite("gyro_x").values.tolist() == VALUES["gyro_x"]
    with pytest.raises(TrueupError, match=r"q0 .* 1 of 3 rows, first in data row 2 \(t = 0.020"):
        log.finite("q0")


@pytest.mark.parametrize("cell", ["", "n/a", "null", "#N/A"])
def test_an_empty_cell_is_filled_from_its_neighbours_and_a_command_is_held(path, cell):
    rows = [[t / 50, t, 2 * t, t, 2 * t] for t in range(30)]
    rows[7][2] = rows[9][4] = rows[20][0] = cell
    log = read(
        path, "t,q0,q1,target0,target1\n" + "".join(",".join(map(str, x)) + "\n" for x in rows)
    )
    assert log.channels["q1"].values[6:9] == pytest.approx([12, 14, 16])
    assert log.channels["target1"].values[8:11].tolist() == [16, 16, 20]
    assert "1 rows have no time" in log.warnings[0]
    assert "2 cells of q1, target1 are empty" in log.warnings[1]


def test_a_long_hole_is_a_gap_and_a_slower_stream_keeps_its_own_times(path):
    rows = [f"{t / 50},{t},{'' if 20 <= t < 30 else t},{'' if t % 5 else t}\n" for t in range(99)]
    log = read(path, "t,q0,q1,vbat\n" + "".join(rows))
    assert values(log)["q0"] == values(log)["q1"] == [*range(20), *range(30, 99)]
    assert (
        (50 * log.channels["vbat"].t).round().tolist() == values(log)["vbat"] == [*range(0, 99, 5)]
    )


LONG = "t,q0,q1\n" + "".join(f"{t / 50},{t / 7:.5f},{-t / 9:.5f}\n" for t in range(1, 31))


@pytest.mark.parametrize("lost", range(2, 18))
def test_a_last_line_cut_anywhere_is_left_out(path, lost):
    whole = values(read(path, LONG))
    log = read(path, LONG[:-lost])
    assert values(log) == {name: column[:-1] for name, column in whole.items()}
    assert "cut short" in log.warnings[0]


def test_robot_toml_settles_what_a_file_leaves_open(path):
    def settled(text, **options):
        path.write_text(text)
        return values(load_logs(path, ReadOptions(**options))[0])

    assert settled(ROWS, columns=HEADER.strip().split(",")) == VALUES
    assert settled(COMMAS.replace("1300", "1.300"), decimal=",") == VALUES
    assert settled(CLEAN.replace("1300", '"1,300"'), decimal=".") == VALUES
    assert settled("# angles in degrees\n" + CLEAN, units={"q": "rad"}) == VALUES


BLOCKS = {
    "plain": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "blank rows and comments": lambda text: text.replace("5\n", "5\n\n").replace(
        "77\n", "77\n# a,b\n"
    ),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("change", BLOCKS.values(), ids=BLOCKS)
def test_a_table_of_many_blocks_is_read_exactly_and_checked_throughout(path, change):
    table = np.random.default_rng(0).normal(size=(30_000, 2))
    rows = [f"{t / 50},{a!r},{b!r}\n" for t, (a, b) in enumerate(table.tolist())]
    assert np.array_equal(
        list(values(read(path, change("t,q0,q1\n" + "".join(rows)))).values()), table.T
    )
    rows[20_000:20_002] = ["400.0,1.5\n", "400.02,1.5,2.5,3.5\n"]
    with pytest.raises(TrueupError, match="data row 200"):
        read(path, change("t,q0,q1\n" + "".join(rows)))


def test_a_file_over_the_size_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", len(CLEAN))
    assert values(read(path, CLEAN)) == VALUES
    with pytest.raises(TrueupError, match="over the limit"):
        read(path, CLEAN + "\n")


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.tuples(st.floats(allow_nan=False), st.text(' ,;"#1x')), min_size=2, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_exactly(path, rows, separator, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["t", "note", "q0"])
    writer.writerows([time, note + "x", angle] for time, (angle, note) in enumerate(rows))
    assert values(read(path, text.getvalue())) == {"q0": [angle for angle, _ in rows]}


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text(',;\t"\n#.-e1t( \ufeff', max_size=4))
def test_a_damaged_table_gives_a_sound_log_or_our_error(path, place, cut, junk):
    try:
        log = read(path, CLEAN[:place] + junk + CLEAN[place + cut :])
    except TrueupError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert all(len(c.t) == len(c.values) >= 1 for c in log.channels.values())


def test_written_logs_keep_exact_times_and_nine_digits(path):
    rng = np.random.default_rng(0)
    t = 1.7e9 + np.cumsum(rng.uniform(0.001, 0.01, 50))
    q = rng.normal(size=(50, 3)) * [1, 1e-8, 1e8]
    q[3, 0] = np.nan
    joints = ["Hip", "knee, left", "épaule"]
    write_csv(Log.from_arrays(t, joints=joints, q=q), path)
    (log,) = read_logs(path)
    assert list(log.channels) == [f"q.{joint}" for joint in joints]
    np.testing.assert_array_equal(log.channels["q.Hip"].t, t)
    np.testing.assert_allclose(np.transpose(list(values(log).values())), q, rtol=1e-8)


def test_written_channels_on_another_clock_hold_their_latest_value(path):
    q = Channel(np.array([0.0, 1, 2]), np.array([5.0, 6, 7]))
    target = Channel(np.array([0.5, 2]), np.array([8.0, 9]))
    write_csv(Log("run", {"q0": q, "target0": target}), path)
    assert path.read_bytes() == b"t,q0,target0\n0.0,5,8\n1.0,6,8\n2.0,7,9\n"


TWO_LEVELS = {
    "named index": ",q,q,target,target\n,hip,knee,hip,knee\nt,,,,\n",
    "no index": "t,q,q,target,target\n,hip,knee,hip,knee\n",
    "named levels": "signal,q,q,target,target\njoint,hip,knee,hip,knee\nt,,,,\n",
    "merged cells": "t,q,,target,\n,hip,knee,hip,knee\n",
    "time below": ",q,q,target,target\nt,hip,knee,hip,knee\n",
    "units below": "t,q,q,target,target\n,hip,knee,hip,knee\ns,rad,rad,rad,rad\n",
    "numbers": "t,q,q,target,target\n,0,1,0,1\n",
}


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("header", TWO_LEVELS.values(), ids=TWO_LEVELS)
def test_a_header_of_two_rows_gives_each_column_both_titles(path, header, separator):
    text = f"# a run\n{header}0.0,1.5,2,3,4\n0.02,5.5,6,7,8\n".replace(",", separator)
    log = read(path, text)
    joints = ("0", "1") if ",0," in header else (".hip", ".knee")
    names = [quantity + joint for quantity in ("q", "target") for joint in joints]
    assert values(log) == dict(zip(names, [[1.5, 5.5], [2, 6], [3, 7], [4, 8]], strict=True))
    assert log.clock.tolist() == [0, 0.02]


def test_a_first_row_of_zeros_and_holes_is_no_second_header(path):
    log = read(path, ",t,q0,q1,vbat\n0,0,0,0,\n1,0.02,1,2,12\n2,0.04,3,4,12\n")
    assert log.channels["q1"].values.tolist() == [0, 2, 4]


@pytest.mark.parametrize("header", ["t,q0\n", "# t q0\n"])
def test_comments_may_fill_many_lines_above_the_header(path, header):
    comments = "".join(f"# setting_{at} = {at / 7}\n" for at in range(12_000))
    assert values(read(path, comments + header + "0,1\n0.02,2\n")) == {"q0": [1, 2]}
    with pytest.raises(TrueupError, match="limit of 100,000 comments"):
        read(path, "#\n" * 300_000 + header + "0,1\n0.02,2\n")


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("has_time", [True, False])
def test_a_serial_monitors_stamps_are_the_time_only_if_there_is_no_other(path, has_time, separator):
    rows = [["time_ms", "q0", "q1"], *([str(20 * x), str(x), str(-x)] for x in range(30))]
    lines = ["Ready!", "", *(separator.join(row[not has_time :]) for row in rows)]
    log = read(path, "".join(f"14:07:09.{30 * at:03} -> {x}\r\n" for at, x in enumerate(lines)))
    assert values(log) == {"q0": list(range(30)), "q1": [-x for x in range(30)]}
    np.testing.assert_allclose(np.diff(log.clock), 0.02 if has_time else 0.03)
    assert any("serial monitor" in warning for warning in log.warnings) != has_time


def test_a_few_nans_are_filled_for_an_analysis_and_a_long_run_is_not(path):
    rows = [[t / 50, t, t, t] for t in range(100)]
    rows[7][1] = rows[9][2] = rows[20][0] = "nan"
    for row in rows[40:50]:
        row[3] = "nan"
    log = read(path, "t,q0,target0,dq0\n" + "".join(",".join(map(str, x)) + "\n" for x in rows))
    assert np.isnan(log.channels["q0"].values[7]) and len(log.clock) == 99
    assert log.finite("q0").values[7] == pytest.approx(7)
    assert log.finite("target0").values[9] == 8
    assert "2 cells of q0, target0 are NaN" in log.warnings[1]
    with pytest.raises(TrueupError, match=r"dq0 .* in 10 of 99 rows"):
        log.finite("dq0")
