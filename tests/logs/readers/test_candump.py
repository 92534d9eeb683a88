import can
import numpy as np
import pytest
import rig
import saved
import tomlkit

from trueup import TrueupError, convert, diagnose, read_logs

T = 0.01 * np.arange(400)
RUN = {"t": T, "q": np.sin(np.outer(T, [1, 2])), "target": np.cos(np.outer(T, [1, 2]))}


def test_every_kind_of_frame_that_python_can_writes_is_timed(tmp_path):
    kinds = [
        {"arbitration_id": 0x123, "is_extended_id": False, "data": b"\xde\xad"},
        {"arbitration_id": 0x123, "is_extended_id": True, "data": b"\1", "is_rx": False},
        {"arbitration_id": 0x7, "is_extended_id": False, "is_fd": True, "data": bytes(12)},
        {"arbitration_id": 0x8, "is_extended_id": False, "is_remote_frame": True},
        {"is_error_frame": True},
    ]
    with can.CanutilsLogWriter(tmp_path / "a.log", channel="can1") as writer:
        for row in range(10):
            writer(can.Message(saved.EPOCH + row, channel="can1", **kinds[row % 5]))
    (log,) = read_logs(tmp_path)
    read = {n: (c.t[1] - saved.EPOCH, c.values[0]) for n, c in log.channels.items()}
    assert read.pop("can.can1.error")[0] == 9
    assert read == {
        "can.can1.123": (5, 2),
        "can.can1.00000123": (6, 1),
        "can.can1.007": (7, 12),
        "can.can1.008": (8, 0),
    }


def test_screen_output_is_read_and_a_stray_line_is_named(tmp_path):
    text = " (1.50)  can0  1A2   [2]  DE AD\n (1.75)  can0  1A2   [1]  01\n"
    (tmp_path / "a.txt").write_text(text + " (2.0)  can0  1A")
    channel = read_logs(tmp_path / "a.txt")[0].channels["can.can0.1a2"]
    assert (channel.t.tolist(), channel.values.tolist()) == ([1.5, 1.75], [2, 1])
    (tmp_path / "a.txt").write_text(text + "oops\n" + text)
    with pytest.raises(TrueupError, match="line 3"):
        read_logs(tmp_path / "a.txt")


def test_mit_frames_give_the_joints_to_within_a_count(tmp_path):
    (tmp_path / "arm.xml").write_text(rig.arm_xml())
    driver = {"can": saved.CAN_TABLE | {"ids": [1, 2], "reply_ids": 0}}
    (tmp_path / "robot.toml").write_text(tomlkit.dumps({"model": "arm.xml", "driver": driver}))
    saved.candump(tmp_path / "a.log", RUN, None, kp=30, kd=1)
    (log,) = convert(tmp_path / "a.log", robot=tmp_path).logs
    for quantity in ("q", "target"):
        elbow = log.channels[f"{quantity}.elbow"]
        np.testing.assert_allclose(elbow.values, RUN[quantity][:, 1], atol=12.5 / 65535)
        np.testing.assert_allclose(elbow.t - saved.EPOCH, T, atol=2e-6)
    first = {
        name: log.channels[f"{name}.elbow"].values[0] for name in ("kp", "kd", "temp", "dtarget")
    }
    assert first == pytest.approx({"kp": 30, "kd": 1, "temp": 25, "dtarget": 0}, rel=0.003)


@pytest.mark.parametrize(("lost", "codes"), [(0, []), (0.1, ["timing.bus"])])
def test_a_bus_that_loses_replies_is_a_finding_and_a_sound_one_is_not(tmp_path, lost, codes):
    rng = np.random.default_rng(0)
    frames = [(t, "001") for t in T] + [(t + 4e-4, "011") for t in T if rng.random() >= lost]
    frames += [(t, "700") for t in rng.uniform(0, 4, 60)]
    lines = (f"({t + rng.uniform(0, 5e-5):.6f}) can0 {id}#00\n" for t, id in sorted(frames))
    (tmp_path / "a.log").write_text("".join(lines))
    result = diagnose(None, tmp_path / "a.log", out=tmp_path / "out")
    assert [finding.code for finding in result.findings] == codes
    assert result.passed == (not lost) == ("timing.bus" in result.ruled_out)
    assert result.summary.startswith("Only the bus was examined.")
    request, reply, event = result.bus
    assert (request.follows, reply.follows, event.late) == (None, "can0.001", None)
    assert (reply.period, reply.latency) == pytest.approx((0.01, 4e-4), rel=0.05)
    assert reply.late == pytest.approx(lost, abs=0.03)
    assert "can0.011" in (tmp_path / "out/report.html").read_text()
