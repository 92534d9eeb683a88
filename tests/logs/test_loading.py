import csv
import json
import os

import numpy as np
import pytest

from trueup.errors import TrueupError
from trueup.logs import limits
from trueup.logs.loading import load_logs, read_logs
from trueup.logs.log import Log
from trueup.logs.normalise.merge import join_streams
from trueup.logs.options import ReadOptions

Q = np.array([[1.0, 2], [3, 4], [5, 6]])
ARRAYS = {"time": [0, 0.1, 0.2], "dof_pos": Q, "des_dof_pos": -Q}
STATE = 'type,timestamp,positions,velocities\nS,0,"[1, 2]","[5, 6]"\nS,20000,"[3, 4]","[7, 8]"\n'
CONTROL = 'type,timestamp,positions\nC,5000,"[-1, -2]"\nC,25000,"[-3, -4]"\n'


def values(log):
    return {name: channel.values.tolist() for name, channel in log.channels.items()}


def refusal(source):
    with pytest.raises(TrueupError) as caught:
        read_logs(source)
    assert str(caught.value).startswith(str(source))
    return str(caught.value)


def bam_text(first=None, **header):
    entries = [
        {"timestamp": t, "position": q, "goal_position": -q, "torque_enable": q < 3, "load": 9}
        for t, q in [(1, 1), (1.5, 2), (2.5, 3)]
    ]
    entries[0] = entries[0] if first is None else first
    return json.dumps({"mass": 0.5, "kp": 32, "motor": "mx64", "entries": entries} | header)


def write_sage(folder, state=STATE, control=CONTROL, joints="Hip\r\n\nKnee \n"):
    folder.mkdir(parents=True, exist_ok=True)
    files = {"state_motor.csv": state, "control.csv": control, "joint_list.txt": joints}
    for name, text in (files | {"event.csv": "type,timestamp,event\n"}).items():
        if text is not None:
            (folder / name).write_text(text)
    return folder


def test_bam_gives_the_rig_and_commands_written_between_the_readings(tmp_path):
    (tmp_path / "a.json").write_text(bam_text(vin=12, **{"arm-mass": 0.02}), "utf-8-sig")
    (log,) = read_logs(tmp_path)
    assert values(log) == {"q0": [1, 2, 3], "target0": [-1, -2, -3], "enabled0": [1, 1, 0]}
    assert log.channels["q0"].t.tolist() == [1, 1.5, 2.5]
    assert log.channels["target0"].t.tolist() == [0.75, 1.25, 2]
    rig = {"motor": "mx64", "mass": 0.5, "arm_mass": 0.02, "firmware_kp": 32, "supply": 12}
    assert log.metadata == rig


ENTRY = {"timestamp": 0, "position": 0, "goal_position": 0, "torque_enable": True}
BAD_BAM = [
    (bam_text()[:-20], "not valid JSON at line 1, column"),
    ("[" * 100_000, "nests too deeply"),
    ("[1, 2]", "entry 1 is not an object"),
    (bam_text(entries=[]), "not a BAM log"),
    (bam_text(entries=[ENTRY]), "at least two rows"),
    (bam_text(mass=-1), "`mass` must be a number of at least 0"),
    (bam_text(kp="32"), "`kp` must be a number"),
    (bam_text(length=float("nan")), "`length` must be a number"),
    (bam_text(7), "entry 1 has no number for `timestamp`"),
    (bam_text(ENTRY | {"position": "1"}), "entry 1 has no number for `position`, but '1'"),
    (bam_text(ENTRY | {"position": True}), "entry 1 has no number for `position`, but True"),
    (bam_text(dict(list(ENTRY.items())[:3])), "entry 1 has no number for `torque_enable`"),
    (bam_text(ENTRY | {"timestamp": 2}), "backwards in data row 2"),
]


@pytest.mark.parametrize(("text", "message"), BAD_BAM, ids=[message for _, message in BAD_BAM])
def test_bad_bam_logs_are_refused(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    assert message in refusal(tmp_path / "a.json")


@pytest.mark.parametrize("kp", [[20, 40], [[20, 40]], [[20, 40]] * 3])
def test_pace_gives_joint_channels_and_spreads_gains(tmp_path, kp):
    np.savez(tmp_path / "a.npz", **ARRAYS, kp=kp, kd=0.5)
    (log,) = read_logs(tmp_path)
    assert values(log) == {
        **{"q0": [1, 3, 5], "q1": [2, 4, 6], "target0": [-1, -3, -5], "target1": [-2, -4, -6]},
        **{"kp0": [20] * 3, "kp1": [40] * 3, "kd0": [0.5] * 3, "kd1": [0.5] * 3},
    }
    assert log.warnings == ()


def test_pace_takes_one_joint_and_warns_of_unused_torques(tmp_path):
    arrays = {"dof_pos": [1, 2], "des_dof_pos": [3, 4], "des_dof_torque": [5, 6]}
    np.savez(tmp_path / "a.npz", time=[[0], [1]], **arrays)
    (log,) = read_logs(tmp_path)
    assert values(log) == {"q0": [1, 2], "target0": [3, 4]}
    assert "`des_dof_torque` is not used" in log.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"des_dof_pos": None, "dof_pos": None}, "no other numbers"),
        ({"dof_pos": Q.T}, "`dof_pos` has shape (2, 3), but `time` has (3,)"),
        ({"dof_pos": Q[:, None]}, "`dof_pos` has shape (3, 1, 2)"),
        ({"des_dof_pos": Q[:, :1]}, "`des_dof_pos` has shape (3, 1)"),
        ({"dof_pos": np.zeros((3, 1025))}, "over the limit of 1024"),
        ({"kp": [1, 2, 3]}, "`kp` needs one value, or one per joint"),
        ({"dof_pos": Q.astype(object)}, "`dof_pos` is not an array of real numbers"),
        ({"dof_pos": Q * 1j}, "not an array of real numbers"),
        ({"time": [0, 2, 1]}, "backwards in data row 3"),
    ],
)
def test_bad_pace_logs_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "a.npz", **{k: v for k, v in (ARRAYS | change).items() if v is not None})
    assert message in refusal(tmp_path / "a.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_archive_is_refused_or_read_unchanged(tmp_path, save):
    path = tmp_path / "a.npz"
    save(path, **ARRAYS)
    whole, expected = path.read_bytes(), values(read_logs(path)[0])
    rng = np.random.default_rng(0)
    for place in range(0, len(whole), 2):
        damaged = bytearray(whole)
        damaged[place] ^= rng.integers(1, 256)
        path.write_bytes(damaged)
        try:
            assert values(read_logs(path)[0]) == expected
        except TrueupError as error:
            assert str(error).startswith(str(path))


def test_size_limits_count_json_on_disk_and_archives_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    (tmp_path / "a.json").write_text(bam_text())
    np.savez_compressed(tmp_path / "a.npz", **ARRAYS, extra=np.zeros(10_000))
    assert "over the limit" in refusal(tmp_path / "a.json")
    assert "decompresses to more than the limit" in refusal(tmp_path / "a.npz")


@pytest.mark.parametrize("state", [STATE, STATE.replace("20000", "0.02"), STATE.replace(",", ", ")])
def test_sage_gives_named_joints_and_a_clock_in_seconds_for_each_file(tmp_path, state):
    (log,) = read_logs(write_sage(tmp_path / "wave", state), {"Hip": "hip"})
    assert log.name == "wave"
    assert values(log) == {
        **{"q.hip": [1, 3], "q.Knee": [2, 4], "dq.hip": [5, 7], "dq.Knee": [6, 8]},
        **{"target.hip": [-1, -3], "target.Knee": [-2, -4]},
    }
    assert log.channels["q.hip"].t == pytest.approx([0, 0.02])
    assert log.channels["target.hip"].t == pytest.approx([0.005, 0.025])


def test_repeated_sage_stamps_do_not_hide_microseconds(tmp_path):
    (log,) = read_logs(write_sage(tmp_path, control=CONTROL + 'C,25000,"[0, 0]"\n' * 3))
    assert log.channels["target.Hip"].t[-1] == pytest.approx(0.025)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"control": None}, "lacks control.csv"),
        ({"joints": "\n"}, "joint_list.txt: is empty"),
        ({"joints": "a\na\n"}, "joint_list.txt: names a twice"),
        ({"joints": "a\nb\nc\n"}, "`positions` in data row 1 is not a list of 3 numbers"),
        ({"state": STATE.replace("8", "x")}, "`velocities` in data row 2 is not a list"),
        ({"state": STATE.replace("positions", "positions (deg)")}, "has no column `positions`"),
        ({"state": STATE.replace("20000", "20")}, "neither seconds nor microseconds"),
        ({"state": STATE.replace("20000", "inf")}, "time in data row 2"),
    ],
)
def test_bad_sage_folders_are_refused(tmp_path, files, message):
    assert message in refusal(write_sage(tmp_path, **files))


@pytest.fixture
def tree(tmp_path):
    write_sage(tmp_path / "more" / "wave")
    for name in ("b.csv", "a [1].CSV", "._b.csv", "notes.md", "d.txt", "more/c.tsv"):
        (tmp_path / name).write_text("t,q0\n0,1\n1,2\n")
    (tmp_path / "empty").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["."], ["a [1]", "b", "c", "wave"]),
        (["**"], ["a [1]", "b", "c", "wave"]),
        (["*.csv"], ["b"]),
        (["*.txt"], ["d"]),
        (["a [1].CSV"], ["a [1]"]),
        (["more/*"], ["c", "wave"]),
        (["b.csv", "more/../b.csv", "."], ["b", "a [1]", "c", "wave"]),
    ],
)
def test_files_folders_and_globs_give_each_log_once_in_order(tree, sources, names):
    assert [log.name for log in read_logs(tree / source for source in sources)] == names


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("gone.csv", "no such file or folder"),
        ("*.npz", "no such file or folder"),
        ("empty", "holds no logs"),
        ("notes.md", "not a known kind of log"),
        ("more/wave/control.csv", "Give its folder"),
    ],
)
def test_paths_that_hold_no_log_are_refused(tree, source, message):
    assert message in refusal(tree / source)


@pytest.mark.parametrize("sources", [[], "", [None], np.zeros((2, 2))])
def test_what_is_neither_a_path_nor_a_log_is_refused(sources):
    with pytest.raises(TrueupError, match=r"No logs were given|is not a log"):
        read_logs(sources)


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_looping_links_and_pipes_are_refused(tmp_path):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    os.mkfifo(tmp_path / "pipe.npz")
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "again").symlink_to(".")
    assert "not a regular file" in refusal(tmp_path / "loop.csv")
    assert "not a regular file" in refusal(tmp_path / "pipe.npz")
    assert "nest at most 8 deep" in refusal(tmp_path / "deep")


def test_log_objects_pass_through_renamed():
    (log,) = read_logs(Log.from_arrays([0, 1], volts=[7, 8]), {"volts": "vbat"})
    assert values(log) == {"vbat": [7, 8]}


def test_a_real_so101_recording_matches_a_plain_reading(shared):
    folder = shared / "recordings/so101/test/pick_place"
    rows = list(csv.DictReader((folder / "state_motor.csv").read_text().splitlines()))
    elbow = read_logs(folder)[0].finite("q.Elbow")
    assert elbow.values.tolist() == [json.loads(row["positions"])[2] for row in rows]
    assert 1 / np.median(np.diff(elbow.t)) == pytest.approx(49.85, abs=0.2)


def test_real_go2_recordings_hold_their_published_gains(shared):
    logs = read_logs(shared / "recordings/go2/test")
    assert [log.name for log in logs] == ["traj_8", "traj_9"]
    assert [logs[0].channels[f"kp{joint}"].values[0] for joint in range(12)] == [20, 20, 40] * 4
    with np.load(logs[0].path) as arrays:
        np.testing.assert_array_equal(logs[0].channels["q7"].values, arrays["dof_pos"][:, 7])


@pytest.mark.parametrize(("motor", "count", "kp"), [("xl330", 4, 400), ("sts3032", 36, 16)])
def test_real_bench_recordings_state_their_rig(shared, motor, count, kp):
    logs = read_logs(shared / "recordings" / motor / "test")
    assert [(log.metadata["motor"], log.metadata["firmware_kp"]) for log in logs] == [
        (motor, kp)
    ] * count
    entries = json.loads(logs[0].path.read_text())["entries"]
    assert values(logs[0])["q0"] == [entry["position"] for entry in entries]


EMPTY = [
    "",
    "t,q0\n",
    "step,q0\n",
    "# trueup format 1\n# start 12.500\n",
    "# trueup format 1\nt,q0\n0,1\n",
]


@pytest.mark.parametrize("text", EMPTY)
def test_a_folder_passes_over_an_empty_recording_and_says_so(tree, text):
    (tree / "aborted.csv").write_text(text)
    logs = read_logs(tree)
    assert len(logs) == 4 and "Left out: " in logs[0].warnings[-1]
    assert refusal(tree / "aborted.csv") in logs[0].warnings[-1]


@pytest.mark.parametrize("source", [".", "*"])
def test_a_folder_passes_over_our_results_and_over_settings(tree, source):
    (tree / "twin").mkdir()
    (tree / "twin/fit.json").write_text(json.dumps({"format": 1, "t": [0, 1]}, indent=1))
    (tree / "twin/predicted.csv").write_text("t,q0\n0,1\n1,2\n")
    (tree / "config.json").write_text(json.dumps({"gains": [20, 0.5], "name": "go2"}))
    assert [log.name for log in read_logs(tree / source, rate=50)] == ["a [1]", "b", "c", "wave"]


def test_a_damaged_log_in_a_folder_is_still_refused(tree):
    (tree / "torn.csv").write_text("t,q0,q1\n0,1,2\n1,2\n2,3,4\n")
    with pytest.raises(TrueupError, match=r"torn\.csv: data row 2"):
        read_logs(tree)


@pytest.mark.parametrize("takes_torques", [False, True])
def test_a_file_named_for_the_commands_gives_them_to_its_twin(tmp_path, takes_torques):
    for name, first in (("run_desired", 1), ("run_measured", 4), ("cmd_test", 7)):
        rows = "".join(f"{t / 50},{first},{first + 1},{first + 2}\n" for t in range(30))
        (tmp_path / f"{name}.csv").write_text("time,position,velocity,torque\n" + rows)
    logs = join_streams(load_logs(tmp_path, ReadOptions(takes_torques=takes_torques)), {})
    alone, run = ({name: x[0] for name, x in values(log).items()} for log in logs)
    commands = {"tau0": 3} if takes_torques else {"target0": 1, "dtarget0": 2, "feedforward0": 3}
    assert run == {"q0": 4, "dq0": 5, "tau0": 6} | commands
    assert alone == {"q0": 7, "dq0": 8, "tau0": 9}
