"""One run saved in each format, by that format's own library wherever it has one.

A run is a dict: `t` (n,), `q` and `target` (n, joints), and perhaps `dq`, `quaternion` and `gyro`.
"""

import gzip
import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

EPOCH = 1_700_000_000
TICK = 360 / 4095


def columns(run, q="q{}", target="target{}", dq="dq{}", joints=None):
    table = {"t": run["t"]}
    for key, title in (("q", q), ("dq", dq), ("target", target)):
        for index, values in enumerate(run[key].T if key in run else ()):
            table[title.format(joints[index] if joints else index)] = values
    for key, prefix in (("quaternion", "imu_q"), ("gyro", "gyro_")):
        if key in run:
            axes = "wxyz"[-run[key].shape[1] :]
            table |= {prefix + axis: x for axis, x in zip(axes, run[key].T, strict=True)}
    return table


def csv_text(table, separator=","):
    rows = zip(*(np.asarray(x).tolist() for x in table.values()), strict=True)
    cells = [table, *(["" if x is None else str(x) for x in row] for row in rows)]
    return "".join(separator.join(row) + "\n" for row in cells)


def csv(path, run, joints):
    path.write_text(csv_text(columns(run)))


def csv_gzip(path, run, joints):
    path.write_bytes(gzip.compress(csv_text(columns(run)).encode()))


def plotjuggler(path, run, joints):
    """Columns sorted as text, and each topic in rows of its own where their times differ."""
    table = columns(run, *(f"/joint_{x}" for x in _PLOTTED), joints=joints)
    for old, new in (("imu_q", "orientation"), ("gyro_", "angular_velocity")):
        table = {name.replace(old, f"/imu/{new}/"): x for name, x in table.items()}
    t = [f"{EPOCH + x:.6f}" for x in table.pop("t")]
    path.write_text(csv_text({"__time": t} | dict(sorted(table.items()))))


_PLOTTED = ("states/{}/position", "commands/{}/position", "states/{}/velocity")


def arrays(run):
    names = {"q": "joint_pos", "dq": "joint_vel", "target": "joint_pos_target", "gyro": "gyro"}
    named = {"time": run["t"]} | {new: run[old] for old, new in names.items() if old in run}
    return named | {name: x for name, x in columns(run).items() if name.startswith("imu_q")}


def parquet(path, run, joints):
    pq.write_table(pa.table({name: x.tolist() for name, x in arrays(run).items()}), path)


def json_lines(path, run, joints):
    path.write_text("".join(json.dumps(row, default=list) + "\n" for row in rows(run)))


def matlab(path, run, joints):
    from scipy.io import savemat

    savemat(path, {"log": arrays(run)}, do_compression=True)


def npz(path, run, joints):
    np.savez(path, **arrays(run))


def npy(path, run, joints):
    np.save(path, arrays(run))


def pickled(path, run, joints):
    path.write_bytes(pickle.dumps(arrays(run)))


def rows(run):
    named = arrays(run)
    return [{name: x[row] for name, x in named.items()} for row in range(len(run["t"]))]


def pickled_rows(path, run, joints):
    path.write_bytes(pickle.dumps(rows(run)))


def hdf5(path, run, joints):
    import h5py

    with h5py.File(path, "w") as file:
        for name, values in arrays(run).items():
            file.create_dataset(name, data=values, compression="gzip")


def torch_file(path, run, joints):
    import torch

    torch.save({name: torch.from_numpy(x.copy()) for name, x in arrays(run).items()}, path)


def ros_messages(run, joints, late=0.0):
    """(topic, type, ns, fields). Every second JointState lists its joints backwards."""
    for row, t in enumerate(run["t"]):
        time = EPOCH * 10**9 + round(t * 1e9)
        header = {"stamp": {"sec": time // 10**9, "nanosec": time % 10**9}, "frame_id": ""}
        order, received = slice(None, None, -1 if row % 2 else 1), time + round(late * 1e9)
        for topic, q, dq in (("/joint_states", "q", "dq"), ("/joint_commands", "target", None)):
            fields = {
                "header": header,
                "name": list(joints)[order],
                "position": run[q][row, order].tolist(),
                "velocity": run[dq][row, order].tolist() if dq in run else [],
                "effort": [],
            }
            yield topic, "sensor_msgs/msg/JointState", received, fields
        if "gyro" in run:
            yield "/imu/data", "sensor_msgs/msg/Imu", received, imu(header, run, row)


def imu(header, run, row):
    known = [0.0] * 9
    return {
        "header": header,
        "orientation": dict(zip("wxyz", run["quaternion"][row].tolist(), strict=True)),
        "orientation_covariance": known,
        "angular_velocity": dict(zip("xyz", run["gyro"][row].tolist(), strict=True)),
        "angular_velocity_covariance": known,
        "linear_acceleration": dict.fromkeys("xyz", 0.0),
        "linear_acceleration_covariance": [-1.0, *known[1:]],
    }


def built(store, kind, fields):
    """A message of rosbags. Fields that are left out are empty or 0."""
    values = {}
    for name, (node, inner) in store.fielddefs[kind][1]:
        given = fields.get(name)
        if node.name == "NAME":
            values[name] = built(store, inner, given or {})
        elif node.name == "BASE":
            values[name] = given or ("" if inner[0] == "string" else 0)
        elif inner[0][0].name == "NAME":
            values[name] = [built(store, inner[0][1], each) for each in given or []]
        elif inner[0][1][0] == "string":
            values[name] = given or []
        else:
            size = inner[1] if node.name == "ARRAY" else 0
            values[name] = np.array(given or [0] * size, inner[0][1][0])
    return store.types[kind](**values)


def write_bag(writer, messages, store=None):
    is_ros1 = isinstance(writer, rosbag1.Writer)
    store = store or get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    serialise, connections = store.serialize_ros1 if is_ros1 else store.serialize_cdr, {}
    with writer:
        for topic, kind, time, fields in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], time, serialise(built(store, kind, fields), kind))


def ros1(path, run, joints):
    writer = rosbag1.Writer(path)
    writer.set_compression(rosbag1.Writer.CompressionFormat.LZ4)
    write_bag(writer, ros_messages(run, joints, late=0.002))


def ros2(path, run, joints):
    write_bag(rosbag2.Writer(path, version=9), ros_messages(run, joints, late=0.002))


def mcap(path, run, joints):
    """By Foxglove's writer, whose encoder is not the one that trueup decodes with."""
    from mcap_ros2.writer import Writer

    store, schemas = get_typestore(Stores.LATEST), {}
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=20_000)
        for topic, kind, time, fields in ros_messages(run, joints, late=0.002):
            if kind not in schemas:
                text = store.generate_msgdef(kind, ros_version=2)[0]
                schemas[kind] = writer.register_msgdef(kind, text)
            writer.write_message(topic, schemas[kind], fields, time, time)
        writer.finish()


def lerobot(path, episodes, joints, fps, version="v3.0", ending=".pos", kind="so101_follower"):
    """`episodes` are pairs of states and actions, in any unit."""
    feature = {"dtype": "float32", "shape": [len(joints)], "names": [x + ending for x in joints]}
    features = {"action": feature, "observation.state": feature}
    info = {"codebase_version": version, "robot_type": kind, "fps": fps}
    (path / "meta").mkdir(parents=True)
    (path / "meta/info.json").write_text(json.dumps(info | {"features": features}))
    (chunk := path / "data/chunk-000").mkdir(parents=True)
    tables, vector = [], pa.list_(pa.float32(), len(joints) if version == "v2.1" else -1)
    for number, (state, action) in enumerate(episodes):
        frames = np.arange(len(state))
        table = {
            "action": pa.array(action.tolist(), vector),
            "observation.state": pa.array(state.tolist(), vector),
            "timestamp": (frames / fps).astype("f4"),
            "frame_index": frames,
            "episode_index": 0 * frames + number,
        }
        tables.append(pa.table(table))
        if version == "v2.1":
            pq.write_table(tables[-1], chunk / f"episode_{number:06}.parquet")
    if version != "v2.1":
        pq.write_table(pa.concat_tables(tables), chunk / "file-000.parquet")


def lerobot_degrees(path, run, joints):
    pair = np.degrees(run["q"]), np.degrees(run["target"])
    lerobot(path, [pair], joints, round(1 / np.median(np.diff(run["t"]))))


CAN_TABLE = {"dialect": "cubemars", "position_range": 12.5, "speed_range": 50, "torque_range": 25}


def candump(path, run, joints, kp=12.0, kd=0.0):
    """Each reply comes at its row's time, and each command 1 µs later. Ids count from 1."""
    import can

    def packed(*fields):
        number = 0
        for value, low, high, bits in fields:
            number = number << bits | round((value - low) / (high - low) * (2**bits - 1))
        return number.to_bytes(sum(field[3] for field in fields) // 8)

    still, idle = (0, -50, 50, 12), (0, -25, 25, 12)
    with can.CanutilsLogWriter(path, channel="can0") as writer:
        for t, angles, targets in zip(run["t"], run["q"], run["target"], strict=True):
            frames = [
                (0, 0, bytes([motor]) + packed((q, -12.5, 12.5, 16), still, idle) + b"\x41\0")
                for motor, q in enumerate(angles, 1)
            ]
            gains = (kp, 0, 500, 12), (kd, 0, 5, 12)
            frames += [
                (1e-6, motor, packed((target, -12.5, 12.5, 16), still, *gains, idle))
                for motor, target in enumerate(targets, 1)
            ]
            for later, id, data in frames:
                time = EPOCH + t + later
                writer(can.Message(time, id, is_extended_id=False, data=data, channel="can0"))


SAVERS = {
    "run.csv": csv,
    "run.csv.gz": csv_gzip,
    "plotjuggler.csv": plotjuggler,
    "run.parquet": parquet,
    "run.jsonl": json_lines,
    "run.mat": matlab,
    "run.npz": npz,
    "run.npy": npy,
    "run.pkl": pickled,
    "rows.pickle": pickled_rows,
    "run.h5": hdf5,
    "run.pt": torch_file,
    "ros1.bag": ros1,
    "ros2": ros2,
    "run.mcap": mcap,
}
"""By the file's name: those that hold every signal of a run, at full precision."""
