import base64
import ctypes.util
import io
import json
import os
import sys
import time
from contextlib import suppress

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trueup import TrueupError, load_robot
from trueup.hardware.recording import cameras, mcap_log
from trueup.hardware.recording import subscribers as follower
from trueup.hardware.recording.kinematics import ForwardKinematics, kinematic_tree
from trueup.hardware.recording.rendering import coarse_to_fine

mcap = pytest.importorskip("mcap.reader")
imageio = pytest.importorskip("imageio.v2")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's processes")

# The IMU is turned, and on the head. At home the camera has red above it and green to its left.
MODEL = """<mujoco>
  <worldbody>
    <geom type="box" pos="3 0 2" size="0.1 0.3 0.3" rgba="1 0 0 1"/>
    <geom type="box" pos="3 1 1" size="0.1 0.3 0.3" rgba="0 1 0 1"/>
    <body name="trunk" pos="0 0 1">{free}<geom size="0.05"/>
      <body pos="0 0.1 0" euler="0 20 0"><joint name="leg" axis="1 0 0"/><geom size="0.02"/></body>
      <body name="head" pos="0.1 0 0"><joint name="neck" axis="0 0 1"/><geom size="0.02"/>
        <site name="head" pos="0 0.01 0.02" euler="10 20 90"/><site name="eye" pos="0.05 0 0"/>
      </body>
    </body>
  </worldbody>
</mujoco>"""
COLUMNS = ["t", "q.leg", "q.neck", *(f"imu_q{a}" for a in "wxyz"), *(f"pos_{a}" for a in "xyz")]


def make_robot(folder, free="<freejoint/>", **sources):
    (folder / "model.xml").write_text(MODEL.format(free=free))
    tables = "".join(
        f'[cameras.{name}]\nsite = "eye"\n' + (f'source = "{source}"\n' if source else "")
        for name, source in sources.items()
    )
    text = f'model = "model.xml"\nbase = "free"\n[imu]\nsite = "head"\n{tables}'
    (folder / "robot.toml").write_text(text)
    return load_robot(folder)


def truth(qpos):
    """Stock MuJoCo at this pose, and what a robot would log of it after `t`."""
    model = mujoco.MjModel.from_xml_string(MODEL.format(free="<freejoint/>"))
    data = mujoco.MjData(model)
    data.qpos = qpos
    mujoco.mj_forward(model, data)
    attitude = Rotation.from_matrix(data.site("head").xmat.reshape(3, 3)).as_quat(scalar_first=True)
    return data, [*qpos[7:], *attitude, *qpos[:3]]


def random_poses(count):
    return [truth(qpos) for qpos in np.random.default_rng(0).normal(size=(count, 9))]


def begin(folder):
    path = folder / "run.csv"
    path.write_text(f"# trueup format 1\n# start {time.monotonic()}\n{','.join(COLUMNS)}\n")
    return path


def append(path, rows):
    with path.open("a") as file:
        np.savetxt(file, rows, delimiter=",")


def read(path, whole=True):
    """By topic: (time in s, message). A file that may not be whole is streamed."""
    topics = {}
    stream = io.BytesIO(path.with_suffix(".mcap").read_bytes())
    reader = (mcap.SeekingReader if whole else mcap.NonSeekingReader)(stream, validate_crcs=True)
    with suppress(*() if whole else [Exception]):
        for _, channel, message in reader.iter_messages(log_time_order=whole):
            entry = message.log_time / 1e9, json.loads(message.data)
            topics.setdefault(channel.topic, []).append(entry)
    return topics


def wait_for(path, topic, count):
    deadline = time.monotonic() + 60
    while not (path.with_suffix(".mcap").exists() and len(read(path, 0).get(topic, [])) >= count):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def pixels(message):
    return imageio.imread(io.BytesIO(base64.b64decode(message["data"]))).astype(int)


def film(path):
    with imageio.get_writer(path, fps=10) as writer:
        for _ in range(600):
            writer.append_data(np.full((16, 32, 3), (200, 40, 90), np.uint8))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    film(folder / "film.mp4")
    (folder / "text.mp4").write_text("No film.")
    robot = make_robot(folder, good="film.mp4", absent="absent", bad="text.mp4", tracker=None)
    robot = robot.with_values({"servo.leg.offset": 0.2})
    path, poses, warnings = begin(folder), random_poses(20), []
    rows = np.array([[1.9 + at / 50, *row] for at, (_, row) in enumerate(poses)])
    rows[:, 1] += 0.2
    start = time.monotonic()
    with mcap_log.written(path, robot, pictures="real", warnings=warnings):
        append(path, rows[:10])
        wait_for(path, "/cameras/good", 3)
        append(path, [*rows[10:], [2.5, np.nan, *rows[-1, 2:]]])
    return robot, path, rows, poses, warnings, time.monotonic() - start


def test_the_signals_and_the_configuration_are_all_there(run):
    robot, path, rows, *_ = run
    *signals, (_, last) = read(path)["/signals"]
    for (t, signal), row in zip(signals, rows, strict=True):
        cells = [signal["t"], signal["q"]["leg"], signal["q"]["neck"]]
        assert [*cells, *map(signal.get, COLUMNS[3:])] == row.tolist()
        assert t == pytest.approx(row[0], abs=1e-9)
    assert list(last["q"]) == ["neck"]
    reader = mcap.make_reader(io.BytesIO(path.with_suffix(".mcap").read_bytes()))
    attached = {each.name: each.data for each in reader.iter_attachments()}
    assert attached["robot.toml"] == (robot.folder / "robot.toml").read_bytes()
    assert json.loads(attached["in_force.json"])["parameters"]["servo.leg.offset"] == 0.2
    assert next(reader.iter_metadata()).metadata["format"] == "1"


def test_the_transforms_put_every_frame_where_mujoco_does(run):
    _, path, _, poses, *_ = run
    for (t, message), (data, _) in zip(read(path)["/tf"], [*poses, poses[-1]], strict=True):
        world = {"world": (np.zeros(3), Rotation.identity())}
        for each in message["transforms"]:
            assert each["timestamp"]["sec"] + each["timestamp"]["nsec"] / 1e9 == pytest.approx(t)
            origin, turn = world[each["parent_frame_id"]]
            world[each["child_frame_id"]] = (
                origin + turn.apply([each["translation"][axis] for axis in "xyz"]),
                turn * Rotation.from_quat([each["rotation"][axis] for axis in "xyzw"]),
            )
        expected = {"trunk": data.body(1), "body:2": data.body(2), "head": data.body(3)}
        for name, part in (expected | {f"site:{s}": data.site(s) for s in ("head", "eye")}).items():
            np.testing.assert_allclose(world[name][0], part.xpos, atol=1e-7)
            np.testing.assert_allclose(world[name][1].as_matrix().ravel(), part.xmat, atol=1e-7)
        ahead, left, up = data.site("eye").xmat.reshape(3, 3).T
        optical = world["camera:good"][1].as_matrix().T
        np.testing.assert_allclose(optical, [-left, -up, ahead], atol=1e-7)


def test_a_base_that_only_robot_toml_frees_moves_too(tmp_path):
    poser = ForwardKinematics(kinematic_tree(make_robot(tmp_path, free="")))
    for data, row in random_poses(5):
        poser.move(dict(zip(COLUMNS[1:], row, strict=True)))
        np.testing.assert_allclose(poser.data.site_xpos, data.site_xpos, atol=1e-9)


def conforms(value, schema):
    if schema["type"] == "object":
        return all(conforms(part, schema["properties"][key]) for key, part in value.items())
    if schema["type"] == "array":
        return all(conforms(part, schema["items"]) for part in value)
    return isinstance(value, {"number": float, "integer": int, "string": str}[schema["type"]])


def test_each_message_is_as_its_schema_says(run):
    reader = mcap.make_reader(io.BytesIO(run[1].with_suffix(".mcap").read_bytes()))
    kinds = {}
    for schema, channel, message in reader.iter_messages():
        assert conforms(json.loads(message.data), json.loads(schema.data))
        kinds[channel.topic] = schema.name
    assert kinds == {
        "/signals": "trueup.Signals",
        "/tf": "foxglove.FrameTransforms",
        "/cameras/good": "foxglove.CompressedImage",
    }


def test_frames_are_on_the_logs_clock_and_bad_cameras_are_warnings(run):
    _, path, _, _, warnings, seconds = run
    times, messages = zip(*read(path)["/cameras/good"], strict=True)
    assert 0 < times[0] < times[-1] < seconds + 1
    np.testing.assert_allclose(pixels(messages[0]).mean((0, 1)), (200, 40, 90), atol=10)
    assert [each.split(": ")[1] for each in warnings] == ["camera absent", "camera bad"]


def test_check_says_why_a_camera_gives_no_frame(run, tmp_path):
    robot = run[0]
    assert cameras.check(robot, "good") is None
    assert "is no video device or file" in cameras.check(robot, "absent")
    assert "gave no frame (" in cameras.check(robot, "bad")
    assert "no `source`" in cameras.check(robot, "tracker")
    with pytest.raises(TrueupError, match="Did you mean 'good'"):
        cameras.check(robot, "god")
    ends = os.openpty()
    assert "ioctl" in cameras.check(make_robot(tmp_path, serial=os.ttyname(ends[1])), "serial")
    for end in ends:
        os.close(end)


def test_a_camera_that_stops_is_reported(tmp_path):
    imageio.imwrite(tmp_path / "still.png", np.zeros((16, 16, 3), np.uint8))
    camera = cameras.Camera(tmp_path / "still.png")
    camera._reader.join(60)
    assert "gave no frame in the last" in camera.close()
    assert len(camera.frames) == 1


def rendered(folder, poses):
    path, warnings = begin(folder), []
    with mcap_log.written(
        path, make_robot(folder, eye=None), pictures="rendered", warnings=warnings
    ):
        append(path, [[at, *truth(qpos)[1]] for at, qpos in enumerate(poses)])
    return read(path), warnings


UPRIGHT, ROLLED_RIGHT = [0, 0, 1, 1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 1, 0, 0, 0, 0]


@pytest.mark.skipif(not ctypes.util.find_library("EGL"), reason="needs EGL to draw")
def test_a_rendered_picture_looks_along_the_sites_x_with_its_z_up(tmp_path):
    topics, warnings = rendered(tmp_path, [UPRIGHT, ROLLED_RIGHT])
    assert warnings == []
    # A pinhole 120 pixels from the middle to the top, at 30 degrees, and boxes 2.75 m away.
    off = 120 / np.tan(np.pi / 6) / 2.75
    expected = [[(-off, 0), (0, -off)], [(0, -off), (off, 0)]]
    for (_, message), places in zip(topics["/cameras/eye"], expected, strict=True):
        image = pixels(message)
        for colour, place in enumerate(places):
            seen = np.argwhere(image[..., colour] - image[..., 1 - colour] > 50).mean(0)
            np.testing.assert_allclose(seen - (120, 160), place, atol=4)


def test_no_graphics_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    topics, (warning,) = rendered(tmp_path, [UPRIGHT])
    assert "MuJoCo cannot draw here" in warning
    assert list(topics) == ["/signals", "/tf"]


def test_pictures_that_run_out_of_time_still_cover_the_log():
    order = coarse_to_fine(100)
    assert sorted(order) == list(range(100))
    assert np.diff(sorted([*order[:13], 100])).max() == 8


@pytest.mark.parametrize("fault", ["killed", "full"])
def test_what_was_written_before_a_failure_can_be_streamed(tmp_path, monkeypatch, fault):
    import resource

    started, start = [], follower._start
    monkeypatch.setattr(follower, "_start", lambda *how: started.append(start(*how)) or started[0])
    path, warnings, row = begin(tmp_path), [], truth(UPRIGHT)[1]
    with mcap_log.written(path, make_robot(tmp_path), pictures="real", warnings=warnings):
        append(path, [[at / 200, *row] for at in range(40)])
        wait_for(path, "/signals", 40)
        if fault == "killed":
            started[0].kill()
        else:
            size = path.with_suffix(".mcap").stat().st_size + 100
            resource.prlimit(started[0].pid, resource.RLIMIT_FSIZE, (size, size))
        append(path, [[1, *row]])
    assert len(warnings) == 1
    assert {"killed": "signal 9", "full": "File too large"}[fault] in warnings[0]
    topics = read(path, whole=False)
    assert (len(topics["/signals"]), len(topics["/tf"])) == (40, 10)


def test_the_last_of_a_disk_is_left_to_the_csv(tmp_path, monkeypatch):
    monkeypatch.setattr(mcap_log, "_RESERVE", 2**80)
    topics, (warning,) = rendered(tmp_path, [UPRIGHT])
    assert (topics, "nearly full" in warning) == ({}, True)


def test_a_missing_extra_is_one_line(monkeypatch):
    mcap_log.require()
    monkeypatch.setitem(sys.modules, "mcap", None)
    with pytest.raises(TrueupError, match=r"pip install '\.\[ros\]'"):
        mcap_log.require()
