import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.protocols import mit_frames

RANGES = mit_frames.Ranges(12.5, 30, 10, 500, 5)


@pytest.mark.parametrize(
    ("dialect", "reply", "temperature", "status"),
    [
        ("mit", "01a000900600", None, 0),
        ("cubemars", "01a0009006004b02", 35, 2),
        ("damiao", "c1a0009006002855", 85, 0xC),
    ],
)
def test_replies_read_as_the_makers_lay_them_out(dialect, reply, temperature, status):
    state = mit_frames.unpack_reply(dialect, RANGES, bytes.fromhex(reply))
    # Counts of 40960, 2304 and 1536.
    assert state[:3] == pytest.approx((3.12524, 3.75824, -2.49817), abs=1e-5)
    assert state[3:] == (temperature, status)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-20, 20), st.floats(0, 500), st.floats(0, 5), st.floats(-1e9, 1e9))
def test_each_field_of_a_command_is_the_nearest_count_and_never_spills(target, kp, kd, torque):
    digits = mit_frames.pack_command(RANGES, target, kp, kd, torque).hex()
    assert digits[4:7] == "7ff"
    for field, value, low, high in (
        (digits[:4], target, -12.5, 12.5),
        (digits[7:10], kp, 0, 500),
        (digits[10:13], kd, 0, 5),
        (digits[13:], torque, -10, 10),
    ):
        exact = np.interp(value, [low, high], [0, 16 ** len(field) - 1])
        assert abs(int(field, 16) - exact) <= 0.5 + 1e-6
