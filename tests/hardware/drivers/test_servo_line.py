"""Packets on the wire. The hexadecimal ones are the examples of the makers' protocol manuals."""

import select
import sys
import threading
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.errors import TrueupError
from trueup.hardware.drivers.servo_line import ServoLine
from trueup.hardware.emulators.terminal import Terminal
from trueup.hardware.errors import DriverError
from trueup.protocols.servo_frames import DynamixelFraming, FeetechFraming

ROBOTIS, FEETECH = DynamixelFraming(), FeetechFraming()
hex_bytes = bytes.fromhex

SYNC_READS = {
    "robotis": (
        ROBOTIS,
        (132, 4),
        hex_bytes("FFFFFD00 FE 0900 82 8400 0400 01 02 CEFA"),
        hex_bytes("FFFFFD00 01 0800 55 00 A6000000 8CC0"),
        hex_bytes("FFFFFD00 02 0800 55 00 1F080000 BABE"),
        {1: (0, (166).to_bytes(4, "little")), 2: (0, (2079).to_bytes(4, "little"))},
    ),
    "feetech": (
        FEETECH,
        (0x38, 8),
        hex_bytes("FFFF FE 06 82 38 08 01 02 36"),
        hex_bytes("FFFF 01 0A 00 0008 0000 0000 79 1E 55"),
        hex_bytes("FFFF 02 0A 00 FF07 0000 0000 77 23 53"),
        {1: (0, hex_bytes("0008 0000 0000 79 1E")), 2: (0, hex_bytes("FF07 0000 0000 77 23"))},
    ),
}
each_maker = pytest.mark.parametrize("maker", SYNC_READS)
each_framing = pytest.mark.parametrize("framing", [ROBOTIS, FEETECH], ids=SYNC_READS)


@contextmanager
def scripted(framing, request, answer=b"", timeout=5.0, **ticking):
    """A line whose far end answers those very bytes, and nothing else."""
    heard, matched = bytearray(), threading.Event()

    def hear(data):
        heard.extend(data)
        if heard == request:
            terminal.send(answer)
            matched.set()

    with Terminal(hear, **ticking) as terminal:
        line = ServoLine(framing, terminal.path, 1_000_000, timeout)
        yield line, terminal
        assert matched.wait(5), heard.hex(" ")
        line.close()


@each_maker
@pytest.mark.parametrize("junk", ["none", "noise", "echo", "other size"])
def test_a_sync_read_is_the_manuals(maker, junk):
    framing, span, request, first, second, expected = SYNC_READS[maker]
    other_size = framing.pack(1, framing.status + b"\x00\x07")
    junk = {"none": b"", "noise": b"\x00\xff\xff\xff", "echo": request, "other size": other_size}[
        junk
    ]
    with scripted(framing, request, junk + first + junk + second) as (line, _):
        assert line.read([1, 2], *span) == expected


@each_maker
def test_a_corrupt_reply_costs_only_itself(maker):
    framing, span, request, first, second, expected = SYNC_READS[maker]
    with scripted(framing, request, first[:-3] + b"\x01" + first[-2:] + second) as (line, _):
        assert line.read([1, 2], *span) == {2: expected[2]}


@pytest.mark.parametrize(
    ("framing", "ping", "answer"),
    [
        (ROBOTIS, "FFFFFD00 01 0300 01 194E", "FFFFFD00 01 0700 55 00 0604 26 655D"),
        (FEETECH, "FFFF 01 02 01 FB", "FFFF 01 02 00 FC"),
    ],
)
def test_a_ping_is_the_manuals(framing, ping, answer):
    with scripted(framing, hex_bytes(ping), hex_bytes(answer)) as (line, _):
        assert line.ping(1)


@pytest.mark.parametrize(
    ("framing", "write", "packet"),
    [
        (
            ROBOTIS,
            (116, 4, {1: 150, 2: 170}),
            "FFFFFD00 FE 1100 83 7400 0400 01 96000000 02 AA000000 8287",
        ),
        (
            FEETECH,
            (0x2A, 6, dict.fromkeys([1, 2, 3, 4], 2048 + (1000 << 32))),
            "FFFF FE 20 83 2A 06" + "".join(f" 0{n} 0008 0000 E803" for n in "1234") + " 58",
        ),
    ],
)
def test_a_sync_write_is_the_manuals(framing, write, packet):
    with scripted(framing, hex_bytes(packet)) as (line, _):
        line.write(*write)


@each_maker
def test_endless_noise_neither_holds_a_request_back_nor_prolongs_the_wait(maker):
    framing, span, request, *_ = SYNC_READS[maker]
    far_end = []

    def babble():
        for terminal in far_end:
            terminal.send(b"\x00")

    with scripted(framing, request, timeout=0.02, on_tick=babble, period=0.001) as (line, terminal):
        far_end.append(terminal)
        assert line.read([1, 2], *span) == {}


def test_a_late_reply_is_not_taken_for_another_register(monkeypatch):
    asked = []

    def answer(request):
        asked.append(request)
        if len(asked) == 2:  # The first reply, unless it has been waited for.
            terminal.send(b"".join(late))

    def wait(seconds):
        terminal.send(late.pop())
        select.select([line._port], [], [], 5)

    late = [FEETECH.pack(1, b"\x00\x01")]
    monkeypatch.setattr("trueup.hardware.drivers.servo_line.sleep", wait)
    with Terminal(answer) as terminal:
        line = ServoLine(FEETECH, terminal.path, 1_000_000, 0.2)
        assert [line.read([1], address, 1) for address in (40, 55)] == [{}, {}]
        line.close()


def test_a_header_inside_a_body_is_stuffed():
    # A speed of -1 and then an angle whose low byte is 253.
    packet = ROBOTIS.pack(1, hex_bytes("55 00 FFFFFFFF FD000000"))
    assert packet[:-2] == hex_bytes("FFFFFD00 01 0D00 55 00 FFFFFFFF FDFD000000")


awkward = st.lists(st.sampled_from([0xFF, 0xFF, 0xFD, 0, 1, 0x55]), min_size=1, max_size=20)
packets = st.tuples(st.integers(0, 254), awkward.map(bytes))


@each_framing
@settings(derandomize=True, deadline=None, max_examples=60)
@given(sent=st.lists(packets, max_size=4), piece=st.integers(1, 9))
def test_packets_arrive_in_whatever_pieces(framing, sent, piece):
    stream = b"".join(framing.pack(*packet) for packet in sent)
    buffer, received = bytearray(), []
    for at in range(0, len(stream), piece):
        buffer += stream[at : at + piece]
        received += framing.unpack(buffer)
    assert received == sent


@each_maker
def test_no_flipped_bit_passes(maker):
    framing, _, _, packet, *_ = SYNC_READS[maker]
    for bit in range(8 * len(packet)):
        flipped = bytearray(packet)
        flipped[bit // 8] ^= 1 << bit % 8
        assert all(body is None for _, body in framing.unpack(flipped))


def test_a_port_that_is_absent_or_taken_is_named(tmp_path):
    with pytest.raises(DriverError, match=r"Cannot open .*absent"):
        ServoLine(ROBOTIS, str(tmp_path / "absent"), 57600, 0.1)
    with Terminal() as terminal:
        first = ServoLine(ROBOTIS, terminal.path, 57600, 0.1)
        with pytest.raises(DriverError, match="no other program"):
            ServoLine(ROBOTIS, terminal.path, 57600, 0.1)
        first.close()


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "serial", None)
    with pytest.raises(TrueupError, match=r"pip install '\.\[hardware\]'"):
        ServoLine(ROBOTIS, "never opened", 57600, 0.1)
