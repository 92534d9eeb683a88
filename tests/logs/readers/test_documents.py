"""Pickles, HDF5 and pandas' JSON: dicts and lists, however they are laid out."""

import collections
import json
import pickle
import sys
import types

import h5py
import numpy as np
import pytest
import torch

from trueup import TrueupError, read_logs
from trueup.logs import limits
from trueup.logs.loading import load_logs
from trueup.logs.options import ReadOptions

T = np.arange(30) / 50
Q = np.random.default_rng(0).normal(size=(30, 2))
TABLE = np.column_stack([T, Q])
JOINTS = ("hip", "knee")


def load(path, **options):
    (log,) = load_logs(path, ReadOptions(**{"joints": JOINTS} | options))
    return log


def check(log, q=Q):
    read = [log.channels[x].values for x in log.joint_columns("q", JOINTS)]
    np.testing.assert_array_equal(np.transpose(read), q)
    np.testing.assert_allclose(log.clock - log.clock[0], T, atol=1e-6)


def rows(spell=np.array):
    return [{"time": t, "q": spell(q)} for t, q in zip(T, Q, strict=True)]


PICKLED = {
    "arrays": lambda: {"time": T, "q": np.asfortranarray(Q)},
    "lists": lambda: collections.defaultdict(list, time=list(T), q=list(Q)),
    "tensors": lambda: {"time": torch.tensor(T), "q": torch.tensor(Q.T.copy()).T},
    "rows": rows,
    "a deque of rows": lambda: collections.deque(rows(list), maxlen=99),
    "rows of tensors": lambda: rows(lambda q: torch.tensor(q)[None]),
    "settings and rows": lambda: {"run": [{"kp": 20}, rows(lambda q: q[:, None])]},
    "a header and rows": lambda: [("t", "q0", "q1"), *map(tuple, TABLE)],
}


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("name", PICKLED)
def test_a_pickle_gives_its_log_however_it_is_laid_out(tmp_path, name, protocol):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(PICKLED[name](), protocol))
    check(load(tmp_path))


def test_a_pickle_may_be_dumped_a_row_at_a_time(tmp_path):
    (tmp_path / "a.pkl").write_bytes(b"".join(map(pickle.dumps, rows())))
    check(load(tmp_path))


def test_an_instance_gives_its_attributes_and_its_module_is_never_imported(tmp_path, monkeypatch):
    (tmp_path / "lab.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    kind = type("Recording", (), {"__module__": "lab"})
    recording = kind()
    vars(recording).update(recordings={"q": Q[None]}, settings={"dt": 0.02})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "lab", types.SimpleNamespace(Recording=kind))
        (tmp_path / "a.pkl").write_bytes(pickle.dumps(recording))
    check(load(tmp_path / "a.pkl"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["a.pkl", "a.npy"])
def test_a_pickle_that_calls_anything_else_is_refused(tmp_path, name):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"time": T, "q": Q, "note": Touch()}))
    np.save(tmp_path / "a.npy", {"time": T, "q": Q, "note": Touch()})
    with pytest.raises(TrueupError, match=r"holds an object of _?io\.open"):
        read_logs(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_the_real_walk_matches_its_arrays(shared):
    (log,) = read_logs(shared / "recordings/go2-walk-torques")
    assert len(log.clock) == 5000 and not log.has_quantity("target")
    assert {f"{x}{at}" for x in ("q", "dq", "tau") for at in range(12)} == log.channels.keys()
    # A Go2's calf stays within its range, and bends the other way from its thigh.
    assert -2.9 < log.channels["q2"].values.min() < log.channels["q2"].values.max() < -0.8


SAVED_BARE = {
    "state.pkl": lambda path: path.write_bytes(pickle.dumps(TABLE.tolist())),
    "state.json": lambda path: path.write_text(json.dumps(TABLE.tolist())),
    "state.npy": lambda path: np.save(path, TABLE),
    "state.txt": lambda path: np.savetxt(path, TABLE),
}


@pytest.mark.parametrize("name", SAVED_BARE)
def test_bare_rows_are_named_by_columns_or_by_spans(tmp_path, name):
    SAVED_BARE[name](path := tmp_path / name)
    with pytest.raises(TrueupError, match=r"columns = .* under \[log\]"):
        load(path)
    check(load(path, columns=("t", "q0", "q1")))
    check(load(path, rename={"state[0]": "t", "state[1:3]": "q"}))
    with pytest.raises(TrueupError, match=r"has 2 columns, which do not make up 'gyro'"):
        load(path, rename={"state[1:3]": "gyro"})


def test_a_list_of_joints_beside_the_rows_names_them(tmp_path):
    document = {"metadata": {"joint_names": JOINTS[::-1]}, "frames": rows(list)}
    (tmp_path / "a.json").write_text(json.dumps(document))
    check(load(tmp_path), Q[:, ::-1])


def to_json(table, index, orient):
    """As pandas 3 lays a DataFrame out."""
    records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    labels, data = list(map(str, index)), [list(row.values()) for row in records]
    return {
        "columns": {title: dict(zip(labels, x, strict=True)) for title, x in table.items()},
        "index": dict(zip(labels, records, strict=True)),
        "split": {"columns": list(table), "index": index, "data": data},
        "table": {
            "schema": {"fields": [{"name": x} for x in table], "primaryKey": ["index"]},
            "data": [{"index": x} | row for x, row in zip(index, records, strict=True)],
        },
    }[orient]


INDEXES = {
    "row numbers": list(range(30)),
    "seconds": T.tolist(),
    "dates": [1_700_000_000_000 + 20 * x for x in range(30)],
    "ISO dates": [f"2026-03-01T12:00:00.{20 * x:03}" for x in range(30)],
    "ISO durations": [f"P0DT0H1M{x:.3f}S" for x in T],
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
@pytest.mark.parametrize("titles", [("q0", "q1"), ("('q', 'hip')", "('q', 'knee')")])
def test_each_orient_of_a_data_frame_gives_the_log(tmp_path, orient, index, titles):
    table = dict(zip(titles, Q.T.tolist(), strict=True))
    table |= {"t": T.tolist()} if index == "row numbers" else {}
    (tmp_path / "a.json").write_text(json.dumps(to_json(table, INDEXES[index], orient)))
    check(load(tmp_path))


def test_row_numbers_are_not_taken_for_a_time(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(to_json({"q0": T}, list(range(30)), "columns")))
    with pytest.raises(TrueupError, match="has no time column"):
        load(tmp_path)


def test_hdf5_gives_its_groups_attributes_and_tables_but_no_pictures(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.attrs.update(fps=50, joint_names=JOINTS[::-1], note="by night")
        file["observations/qpos"] = Q
        file.create_dataset("observations/images/top", (30, 4800, 6400, 3), "u1")
    check(load(tmp_path / "a.hdf5"), Q[:, ::-1])
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["log"] = np.rec.fromarrays(TABLE.T, names="t,q0,q1")
    check(load(tmp_path / "b.h5"))


def test_each_episode_of_an_hdf5_is_a_log(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        for number in (2, 10):
            file[f"data/demo_{number}/obs/joint_pos"] = number * Q
    logs = read_logs(tmp_path, rate=50)
    assert [log.name for log in logs] == ["a-demo_2", "a-demo_10"]
    check(logs[1], 10 * Q)


def test_hdf5_never_reads_another_file_nor_more_than_the_limit(tmp_path):
    (tmp_path / "other.bin").write_bytes(Q.tobytes())
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["dq"] = Q
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(t=T, q=Q, dq=h5py.ExternalLink(tmp_path / "other.h5", "dq"))
        file.create_dataset("tau", Q.shape, "f8", external=str(tmp_path / "other.bin"))
    assert list(load(tmp_path / "a.h5").channels) == ["q0", "q1"]
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file.create_dataset("kp", (limits.MAX_BYTES, 2), "f8", chunks=True)
    with pytest.raises(TrueupError, match="decompresses to more"):
        load(tmp_path / "a.h5")


def test_matlabs_version_7_3_is_read_with_its_structs_and_cells(tmp_path):
    def put(name, values, kind):
        file[name] = np.transpose(values)
        file[name].attrs["MATLAB_class"] = np.bytes_(kind)
        return file[name].ref

    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        put("run/t", T[:, None], "double")
        put("run/q", Q, "double")
        names = [put(f"#refs#/{x}", np.array([list(map(ord, x))], "u2"), "char") for x in JOINTS]
        put("run/joint_names", np.array([names[::-1]], h5py.ref_dtype), "cell")
        file["run"].attrs["MATLAB_class"] = np.bytes_("struct")
    with path.open("r+b") as header:
        header.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    check(load(path), Q[:, ::-1])


def test_a_list_of_rows_may_be_called_json_lines(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(rows(list), indent=1))
    (tmp_path / "b.json").write_text("")
    check(load(tmp_path))


def test_a_folder_of_bare_arrays_gives_only_what_robot_toml_names(tmp_path):
    np.save(tmp_path / "state.npy", Q)
    np.savez(tmp_path / "estimate.npz", pos=np.ones((30, 9)))
    log = load(tmp_path, rate=50, rename={"state[0:2]": "q"})
    check(log)
    assert "estimate.npz: has no times, and no known column" in log.warnings[-1]
