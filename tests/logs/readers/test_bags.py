import numpy as np
import pytest
import saved
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from trueup import TrueupError, read_logs
from trueup.logs.loading import load_logs
from trueup.logs.options import ReadOptions
from trueup.logs.readers.ros_types import decoder

JOINTS = ("hip", "knee")
T = 0.02 * np.arange(200)
RUN = {"t": T, "q": np.sin(np.outer(T, [1, 2])), "target": np.cos(np.outer(T, [1, 2]))}
STATES = [each for each in saved.ros_messages(RUN, JOINTS) if each[0] == "/joint_states"]
TIMES = [time + 7_000_000 for _, _, time, _ in STATES]


def load(tmp_path, messages, store=None, **options):
    saved.write_bag(rosbag2.Writer(tmp_path / "bag", version=9), messages, store)
    (log,) = load_logs(tmp_path / "bag", ReadOptions(joints=JOINTS, **options))
    return log


def signal(log, quantity):
    channels = [log.channels[name] for name in log.joint_columns(quantity, JOINTS)]
    return channels[0].t - log.clock[0], np.column_stack([each.values for each in channels])


@pytest.mark.parametrize(
    ("topic", "kind", "fields"),
    [
        (
            "/forward_position_controller/commands",
            "std_msgs/msg/Float64MultiArray",
            lambda x: {"data": x},
        ),
        (
            "/arm_controller/joint_trajectory",
            "trajectory_msgs/msg/JointTrajectory",
            lambda x: {"joint_names": ["knee", "hip"], "points": [{"positions": x[::-1]}]},
        ),
        (
            "/joint_targets",
            "sensor_msgs/msg/JointState",
            lambda x: {"name": [*JOINTS], "position": x},
        ),
    ],
)
def test_commands_without_stamps_keep_the_time_at_which_they_arrived(tmp_path, topic, kind, fields):
    commands = [
        (topic, kind, t, fields(x)) for t, x in zip(TIMES, RUN["target"].tolist(), strict=True)
    ]
    t, targets = signal(load(tmp_path, STATES + commands), "target")
    np.testing.assert_allclose(t, T + 0.007, atol=1e-6)
    np.testing.assert_array_equal(targets, RUN["target"])


def test_a_makers_own_messages_are_read_by_the_bags_definition(tmp_path):
    store = get_typestore(Stores.LATEST)
    store.register(get_types_from_msg("uint8 ON=1\nfloat64 q\nfloat64 kp", "maker/msg/Motor"))
    for kind, field in (("State", "motor_state"), ("Cmd", "motor_cmd")):
        store.register(get_types_from_msg(f"Motor[4] {field}", f"maker/msg/{kind}"))
    messages = [
        (
            f"/low{name}",
            f"maker/msg/{name.title()}",
            t,
            {f"motor_{name}": [{"q": x} for x in [*row, 0, 0]]},
        )
        for name, key in (("state", "q"), ("cmd", "target"))
        for t, row in zip(TIMES, RUN[key].tolist(), strict=True)
    ]
    log = load(tmp_path, messages, store, rename={"/lowcmd/motor_cmd[*]/kp": ""})
    for quantity in ("q", "target"):
        np.testing.assert_array_equal(signal(log, quantity)[1], RUN[quantity])


@pytest.mark.parametrize(
    "definition",
    [
        "float64 __class__",
        "Loop[2] again",
        "A[999] a\n====\nMSG: maker/A\nB[999] b\n====\nMSG: maker/B\nfloat64 x",
        "Missing part",
        "float64 x; import os",
    ],
)
def test_a_definition_that_is_not_plain_is_never_compiled(definition):
    definition = definition.replace("====", "=" * 80)
    assert "cannot be used" in decoder("maker/msg/Loop", definition, ros1=False)


def test_two_topics_of_joints_are_not_chosen_between(tmp_path):
    other = [("/leader/joint_states", k, t, x | {"position": [9.0, 9.0]}) for _, k, t, x in STATES]
    log = load(tmp_path, STATES + other)
    assert not log.has_quantity("q")
    assert '"/joint_states/*/position" = "q" under [log.rename]' in log.warnings[0]
    options = ReadOptions(rename={"/joint_states/*/position": "q"})
    np.testing.assert_array_equal(signal(load_logs(tmp_path, options)[0], "q")[1], RUN["q"])


def test_a_topic_stamped_by_another_computer_is_moved_and_the_commands_are_not(tmp_path):
    rng, t = np.random.default_rng(0), 0.05 * np.arange(1200)
    run = {"t": t, "q": np.ones((len(t), 2)), "gyro": np.ones((len(t), 3))}
    run |= {"target": run["q"], "quaternion": np.ones((len(t), 4)) / 2}
    messages = []
    for topic, kind, time, fields in saved.ros_messages(run, JOINTS):
        since = time - saved.EPOCH * 10**9
        stamp = time + {
            "/imu/data": 137_000_000 + since // 20_000,
            "/joint_commands": -9_000_000,
        }.get(topic, 0)
        header = {"stamp": {"sec": stamp // 10**9, "nanosec": stamp % 10**9}}
        messages.append(
            (topic, kind, time + int(rng.exponential(3e6)), fields | {"header": header})
        )
    log = load(tmp_path, messages)
    assert np.abs(log.channels["gyro_x"].t - log.clock).max() < 0.0005
    np.testing.assert_allclose(signal(log, "target")[0], t - 0.009, atol=1e-6)
    assert log.channels["/joint_states/lag"].values.mean() == pytest.approx(0.003, rel=0.1)


@pytest.mark.parametrize("storage", rosbag2.StoragePlugin)
@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_compressed_bags_of_either_storage_are_read(tmp_path, storage, mode):
    writer = rosbag2.Writer(tmp_path / "bag", version=9, storage_plugin=storage)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    picture = ("/camera", "sensor_msgs/msg/Image", TIMES[0], {"data": [1] * 999})
    saved.write_bag(writer, [picture, *STATES])
    (log,) = read_logs(tmp_path)
    np.testing.assert_array_equal(signal(log, "q")[1], RUN["q"])
    assert not any("camera" in name for name in log.channels)


def test_an_mcap_that_was_cut_short_gives_what_it_has(tmp_path):
    saved.mcap(path := tmp_path / "run.mcap", RUN, JOINTS)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    (log,) = read_logs(path)
    q = signal(log, "q")[1]
    assert 50 < len(q) < len(T) and "cut short" in log.warnings[0]
    np.testing.assert_array_equal(q, RUN["q"][: len(q)])


def test_a_bag_without_signals_says_so(tmp_path):
    saved.write_bag(rosbag1.Writer(tmp_path / "a.bag"), [("/a", "std_msgs/msg/String", 1, {})])
    with pytest.raises(TrueupError, match="no topic of numbers"):
        read_logs(tmp_path)


def test_the_real_bag_has_its_imu_on_its_side_and_its_odometry(shared):
    (log,) = read_logs(shared / "recordings/rosbag-imu")
    assert (len(log.channels["acc_y"].t), len(log.channels["vel_x"].t)) == (11865, 3952)
    assert np.median(log.channels["acc_y"].values) == pytest.approx(9.8, abs=0.3)


def test_a_plain_message_that_begins_like_gzip_is_not_decompressed(tmp_path):
    from mcap.writer import Writer

    counts = [0x8B1E, 0x8B1F, 0x8B20]
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        schema = writer.register_schema("std_msgs/UInt32", "ros1msg", b"uint32 data")
        channel = writer.register_channel("/count", "ros1", schema)
        for row, count in enumerate(counts):
            writer.add_message(channel, row * 10**7, count.to_bytes(4, "little"), row * 10**7)
        writer.finish()
    (log,) = read_logs(tmp_path / "a.mcap")
    assert log.channels["/count/data"].values.tolist() == counts
