import gzip
import io
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import saved
import torch
from scipy.io import savemat

from trueup import Log, TrueupError, convert, read_logs
from trueup.logs import limits
from trueup.logs.loading import load_logs
from trueup.logs.log import Channel
from trueup.logs.options import ReadOptions
from trueup.logs.readers.parquet_footer import read_footer

JOINTS = ("hip", "knee")


def a_run(rows=60):
    rng = np.random.default_rng(0)
    quaternion = rng.normal(size=(rows, 4))
    run = {key: rng.normal(size=(rows, 2)) for key in ("q", "dq", "target")}
    return run | {
        "t": 0.02 * np.arange(rows),
        "quaternion": quaternion / np.linalg.norm(quaternion, axis=1)[:, None],
        "gyro": rng.normal(size=(rows, 3)),
    }


RUN = a_run()


def load(path, **options):
    (log,) = load_logs(path, ReadOptions(**{"joints": JOINTS} | options))
    return log


def table(log, quantity):
    return np.column_stack([log.channels[x].values for x in log.joint_columns(quantity, JOINTS)])


@pytest.mark.parametrize("name", saved.SAVERS)
def test_each_format_gives_the_run_that_was_saved(tmp_path, name):
    saved.SAVERS[name](tmp_path / name, RUN, JOINTS)
    log = load(tmp_path)
    for quantity in ("q", "dq", "target"):
        np.testing.assert_array_equal(table(log, quantity), RUN[quantity])
    for column, values in saved.columns(RUN).items():
        if column.startswith(("imu_q", "gyro")):
            np.testing.assert_array_equal(log.channels[column].values, values)
    assert not any(name.startswith("acc") for name in log.channels)
    for channel in log.channels.values():
        np.testing.assert_allclose(channel.t - log.clock[0], RUN["t"], atol=1e-6)


@pytest.mark.parametrize("name", saved.SAVERS)
def test_a_damaged_file_gives_a_sound_log_or_our_error(tmp_path, name):
    saved.SAVERS[name](path := tmp_path / name, a_run(12), JOINTS)
    file = next(path.glob("*.db3")) if path.is_dir() else path
    whole, rng, refused = file.read_bytes(), np.random.default_rng(0), 0
    # Each .mat file takes a process of its own.
    for _ in range(6 if file.suffix == ".mat" else 25):
        damaged, place = bytearray(whole), rng.integers(len(whole))
        damaged[place : place + rng.choice([1, 4, len(whole)])] = rng.bytes(rng.choice([0, 1, 4]))
        file.write_bytes(damaged)
        try:
            logs = read_logs(path)
        except TrueupError as error:
            refused += 1
            assert str(error).startswith(str(path)) and "\n" not in str(error)
        else:
            channels = [c for log in logs for c in log.channels.values()]
            assert all(len(c.t) == len(c.values) and (np.diff(c.t) >= 0).all() for c in channels)
    assert refused or name == "run.mcap"


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".mcap"])
def test_convert_keeps_every_sample_clock_name_and_rig(tmp_path, suffix):
    rng = np.random.default_rng(0)
    t, other = np.array([5, 5.1, 5.1, 5.3]), np.array([4.9, 5.1, 5.25])
    odd = {"q.=1+1": Channel(t, np.array([1e-300, np.nan, -np.inf, 1 / 3]))}
    logs = [
        Log("a, =b", odd | {"target.=1+1": Channel(other, rng.normal(size=3))}, {"mass": 0.5}),
        Log("second", {"@x": Channel(t + 9, rng.normal(size=4))}, {"motor": "mx;64"}),
    ]
    read = read_logs(convert(logs, out=tmp_path / f"all{suffix}").out)
    assert [(x.name, x.metadata, x.warnings) for x in read] == [
        (x.name, x.metadata, ()) for x in logs
    ]
    assert [log.fingerprint() for log in read] == [log.fingerprint() for log in logs]


def test_a_converted_run_opens_in_other_readers(tmp_path):
    from mcap.reader import make_reader

    saved.ros1(tmp_path / "run.bag", RUN, JOINTS)
    for suffix in ("csv", "parquet", "mcap"):
        convert(tmp_path / "run.bag", out=tmp_path / f"out.{suffix}")
    from_csv = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)["qknee"]
    from_parquet = pq.read_table(tmp_path / "out.parquet")["q.knee"]
    with (tmp_path / "out.mcap").open("rb") as file:
        from_mcap = [json.loads(x.data)["q.knee"] for *_, x in make_reader(file).iter_messages()]
    for values in (from_csv, from_parquet, from_mcap):
        np.testing.assert_array_equal(values, RUN["q"][:, 1])


def test_convert_replaces_nothing_and_leaves_nothing_when_it_fails(tmp_path):
    saved.csv(path := tmp_path / "run.csv", RUN, JOINTS)
    (tmp_path / "old.csv").write_text("mine")
    for out, force, words in [
        ("run.csv", True, "is an input"),
        ("old.csv", False, "--force"),
        ("new.xlsx", False, ".csv, .parquet or .mcap"),
    ]:
        with pytest.raises(TrueupError, match=words):
            convert(path, out=tmp_path / out, force=force)
    with pytest.raises(TrueupError, match="no rows of numbers"):
        convert([path, tmp_path / "old.csv"], out=tmp_path / "new.csv")
    assert sorted(x.name for x in tmp_path.iterdir()) == ["old.csv", "run.csv"]
    assert (tmp_path / "old.csv").read_text() == "mine"


def test_a_folder_passes_over_copies_and_over_files_that_are_no_logs(tmp_path):
    saved.csv(tmp_path / "run.csv", RUN, JOINTS)
    saved.parquet(tmp_path / "run.parquet", RUN, JOINTS)
    saved.matlab(tmp_path / "other.mat", RUN, JOINTS)
    torch.save(torch.nn.Linear(2, 2), tmp_path / "policy.pt")
    (tmp_path / "console.log").write_text("started\n")
    logs = read_logs(tmp_path)
    assert [log.path.name for log in logs] == ["other.mat", "run.csv"]
    assert "policy.pt: holds an object of torch.nn" in logs[0].warnings[-1]


def test_json_lines_may_nest_interleave_and_end_half_way(tmp_path):
    rows = [
        record
        for t, q, gyro in zip(RUN["t"], RUN["q"].tolist(), RUN["gyro"].tolist(), strict=True)
        for record in (
            {"t": t, "state": {"name": JOINTS[::-1], "position": q[::-1]}, "mode": "walk"},
            {"t": t + 0.005, "imu": {"gyro": dict(zip("xyz", gyro, strict=True))}},
        )
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows))[:-9])
    log = load(tmp_path)
    np.testing.assert_array_equal(table(log, "q"), RUN["q"])
    np.testing.assert_array_equal(log.channels["gyro_y"].values, RUN["gyro"][:-1, 1])
    np.testing.assert_array_equal(log.channels["gyro_y"].t, RUN["t"][:-1] + 0.005)
    assert "cut short" in log.warnings[0]


def test_matlab_structs_with_their_own_times_are_streams(tmp_path):
    imu = {"t": RUN["t"][::2] + 0.001, "gyro": RUN["gyro"][::2].T}
    names = np.array(JOINTS[::-1], dtype=object)
    savemat(tmp_path / "a.mat", {"t": RUN["t"], "q": RUN["q"], "joint_names": names, "imu": imu})
    log = load(tmp_path)
    np.testing.assert_array_equal(table(log, "q"), RUN["q"][:, ::-1])
    np.testing.assert_array_equal(log.channels["gyro_z"].t, imu["t"])
    np.testing.assert_array_equal(log.channels["gyro_z"].values, RUN["gyro"][::2, 2])


def test_pace_tensors_are_read_as_views_and_without_torch(tmp_path):
    both = torch.arange(40.0).reshape(4, 10).T
    saved_dict = {"time": np.arange(10) / 400, "dof_pos": both[:, 2:], "des_dof_pos": both[:, :2]}
    torch.save(saved_dict | {"kp": torch.tensor([20, 40])}, tmp_path / "chirp_data.pt")
    script = (
        "import sys, trueup; (log,) = trueup.read_logs(sys.argv[1]); "
        "print([log.channels[x].values[1] for x in ('q1', 'target0', 'kp1')] == [31, 1, 40], "
        "'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]) == b"True False\n"


def write_pickle(path, data):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", data)


def test_a_pickle_runs_nothing(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"time": Touch()}, tmp_path / "a.pt")
    np.savez(tmp_path / "b.npz", t=RUN["t"], q=RUN["q"], note=np.array([Touch()]))
    with pytest.raises(TrueupError, match=r"holds an object of _?io\.open"):
        read_logs(tmp_path / "a.pt")
    assert "Left out" in load(tmp_path / "b.npz").warnings[0]
    assert not (tmp_path / "ran").exists()


def nested(depth, wrap):
    value = [1.0, 2.0]
    for _ in range(depth):
        value = wrap(value)
    return value


def zipped_zeros(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/data.pkl", bytes(3 * limits.FREE_BYTES))


def mcap_zeros(path):
    from mcap.writer import Writer

    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_message(
            writer.register_channel("/a", "raw", 0), 0, bytes(3 * limits.FREE_BYTES), 0
        )
        writer.finish()


def compressed(data, codec):
    stream = pa.BufferOutputStream()
    with pa.CompressedOutputStream(stream, codec) as packing:
        packing.write(data)
    return stream.getvalue().to_pybytes()


def npz_claiming(path):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.npy", header.getvalue())


ROWS = b"t,q0\n" + b"0,0\n" * 1000
BEYOND = {
    "a.csv.gz": (lambda p: p.write_bytes(gzip.compress(ROWS * 30_000, 6)), "decompresses to more"),
    "a.csv.zst": (
        lambda p: p.write_bytes(compressed(ROWS * 30_000, "zstd")),
        "decompresses to more",
    ),
    "line.csv": (lambda p: p.write_bytes(b"7" * 3 * limits.MAX_LINE_BYTES), "line over the limit"),
    "deep.jsonl": (lambda p: p.write_text('{"a":' * 40 + "1" + "}" * 40), "nests deeper"),
    "deeper.jsonl": (lambda p: p.write_text('{"a":' * 100_000 + "\n"), "nests too deeply"),
    "wide.jsonl": (lambda p: p.write_text(json.dumps({"t": 0, "q": [0] * 5000})), "4096 columns"),
    "keys.jsonl": (
        lambda p: p.write_text("".join(f'{{"t":{x},"k{x}":1}}\n' for x in range(9000))),
        "4096 columns",
    ),
    "deep.mat": (lambda p: savemat(p, {"a": nested(30, lambda x: {"a": x})}), "nests deeper"),
    "zeros.mat": (
        lambda p: savemat(p, {"q": np.zeros(limits.FREE_BYTES // 4)}, do_compression=True),
        "decompresses to more",
    ),
    "zeros.pt": (zipped_zeros, "decompresses to more"),
    "view.pt": (
        lambda p: torch.save({"q": torch.zeros(1).expand(10**6, 10**4)}, p),
        "decompresses to",
    ),
    "shared.pt": (
        lambda p: write_pickle(p, pickle.dumps({"q": nested(12, lambda x: [x] * 9)})),
        "decompresses to more",
    ),
    "tuples.pt": (lambda p: write_pickle(p, b"})" + b"\x85" * 10**6 + b"Ns."), "nest too deeply"),
    "memo.pt": (lambda p: write_pickle(p, b"}r\xff\xff\xff\x7f."), "not allowed"),
    "claim.npz": (npz_claiming, "not an .npz"),
    "zeros.mcap": (mcap_zeros, "decompresses to more"),
    "nulls.parquet": (
        lambda p: pq.write_table(
            pa.table({"q": pa.ListArray.from_arrays([0, 4 * 10**7], pa.nulls(4 * 10**7))}), p
        ),
        "decompresses to more",
    ),
    "list.parquet": (
        lambda p: pq.write_table(pa.table({"t": [0], "q": [np.zeros(5000)]}), p),
        "4096 columns",
    ),
}


@pytest.mark.parametrize("name", BEYOND)
def test_input_past_a_limit_is_refused_before_the_work_is_done(tmp_path, name):
    write, words = BEYOND[name]
    write(tmp_path / name)
    with pytest.raises(TrueupError, match=words):
        read_logs(tmp_path / name)


def test_any_zeroed_byte_of_a_parquet_footer_gives_a_log_or_an_error(tmp_path):
    path = tmp_path / "run.parquet"
    pq.write_table(pa.table({"t": [0, 0.02], "q": [[1.0], [2.0]]}), path, store_schema=False)
    whole, refused = path.read_bytes(), 0
    for at in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole)):
        path.write_bytes(whole[:at] + b"\0" + whole[at + 1 :])
        try:
            read_logs(path)
        except TrueupError:
            refused += 1
    assert 0 < refused < len(whole)


def test_a_parquet_footer_gives_the_sizes_that_arrow_reads(tmp_path):
    columns = {f"c{at}": np.arange(900.0) for at in range(20)} | {"q": [[1, None, 1]] * 900}
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet", row_group_size=500)
    footer, stated = read_footer(path), pq.read_metadata(path)
    size = sum(stated.row_group(at).column(3).total_uncompressed_size for at in range(2))
    assert (footer.rows, footer.leaves, footer.metadata) == (900, 21, stated.metadata)
    assert (footer.sizes["c3"], footer.sizes["q"]) == (size, 2700)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_columns_of_every_type_become_numbers_or_are_left_out(tmp_path, codec):
    columns = {
        "__index_level_0__": pa.array([5, 6], pa.timestamp("s", "Europe/Paris")),
        "half": pa.array(np.array([1, 2], np.float16)),
        "decimal": pa.array([1, 2], pa.decimal128(9, 2)),
        "flag": [False, True],
        "fixed": pa.array([[1, 3], [2, 4]], pa.list_(pa.int8(), 2)),
        "nested": [{"a": [1.0]}, {"a": [2.0]}],
        "^.*$": pa.array(["1", "2"]).dictionary_encode(),
        "picture": [b"a", b"b"],
        "day": pa.array([1, 2], pa.date32()),
        "id": pa.array([bytes(16)] * 2, pa.uuid()),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "[a].parquet", compression=codec)
    (log,) = read_logs(path)
    assert log.clock.tolist() == [5, 6]
    assert {name: x.values.tolist() for name, x in log.channels.items()} == {
        name: [1, 2] for name in ("half", "decimal", "fixed[0]", "nested.a[0]", "^.*$")
    } | {"flag": [0, 1], "fixed[1]": [3, 4]}


def test_a_file_that_was_decompressed_but_kept_its_suffix_is_read(tmp_path):
    saved.csv(tmp_path / "run.csv", RUN, JOINTS)
    path = (tmp_path / "run.csv").rename(tmp_path / "run.csv.gz")
    np.testing.assert_array_equal(table(load(path), "q"), RUN["q"])


def test_the_real_pace_file_matches_its_export(shared):
    folder = shared / "recordings/go2-second-robot"
    (tensors,), (exported,) = (read_logs(folder / f"*.{kind}") for kind in ("pt", "npz"))
    assert tensors.fingerprint() == exported.fingerprint()
    assert len(read_logs(folder)) == 1


def test_the_real_mat_file_matches_scipy(shared):
    from scipy.io import loadmat

    (log,) = read_logs(shared / "recordings/imu-mocap")
    plain = loadmat(log.path)
    np.testing.assert_array_equal(log.channels["gyro_y"].values, plain["imu_gyr"][:, 1])
    assert np.ptp(log.clock) == pytest.approx(186, abs=0.5)


def test_the_real_failed_deployments_get_our_names(shared):
    path = sorted((shared / "recordings/go2-failed-deployments").glob("*.npz"))[0]
    (log,), arrays = read_logs(path), np.load(path)
    for column, key in (("q7", "joint_pos"), ("target7", "joint_pos_target"), ("a7", "action")):
        np.testing.assert_array_equal(log.channels[column].values, arrays[key].squeeze()[:, 7])
    assert "imu_qw" in log.channels
