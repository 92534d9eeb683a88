"""Published parameters of common servos.

The figures are those of BAM (Duclusaud, Passault, Padois and Ly; github.com/Rhoban/bam): its M6
fits for the Dynamixels, and its M1 fit for the STS3215. Terms under 1e-4 are left at zero.
"""

from dataclasses import dataclass
from math import pi


@dataclass(frozen=True)
class Preset:
    """The published parameters of one type of servo."""

    supply: float
    """The supply voltage in [V]."""
    values: dict[str, float]
    """The servo parameters by their last name, such as `kt`."""


_MX_FIRMWARE = {"firmware_kp": 32.0, "pwm_gain": 0.158, "max_pwm": 0.9625}

PRESETS = {
    "xl330": Preset(
        7.5,
        {
            "firmware_kp": 400.0,
            "pwm_gain": 4096 / (2 * pi * 256 * 885),
            "max_current": 1.75,
            "kt": 0.36601,
            "resistance": 2.8114,
            "armature": 0.0018077,
            "damping": 0.0053597,
            "friction": 0.0047712,
            "friction_motor": 0.26679,
            "stribeck": 0.0046763,
            "stribeck_load": 0.080779,
            "stribeck_motor_quad": 0.0099725,
            "stribeck_load_quad": 0.0049026,
            "stribeck_speed": 2.8904,
            "stribeck_shape": 8.6833,
        },
    ),
    "mx64": Preset(
        15.0,
        _MX_FIRMWARE
        | {
            "kt": 1.6017,
            "resistance": 2.3164,
            "armature": 0.012266,
            "damping": 0.025337,
            "friction": 0.0,
            "friction_motor": 0.31147,
            "stribeck": 0.12270,
            "stribeck_motor": 0.18774,
            "stribeck_load": 0.014066,
            "stribeck_motor_quad": 0.0069085,
            "stribeck_load_quad": 0.01,
            "stribeck_speed": 2.5753,
            "stribeck_shape": 0.84090,
        },
    ),
    "mx106": Preset(
        15.0,
        _MX_FIRMWARE
        | {
            "kt": 2.2098,
            "resistance": 2.0337,
            "armature": 0.026016,
            "damping": 0.050716,
            "friction": 0.0,
            "friction_motor": 0.19801,
            "friction_load": 0.022216,
            "stribeck": 0.12195,
            "stribeck_motor": 0.19860,
            "stribeck_load": 0.087103,
            "stribeck_motor_quad": 0.01,
            "stribeck_speed": 1.7463,
            "stribeck_shape": 1.1428,
        },
    ),
    "sts3215": Preset(
        7.4,
        {
            "firmware_kp": 32.0,
            "pwm_gain": 0.166,
            "max_pwm": 0.97,
            "max_speed": 3400 * 2 * pi / 4096,
            "kt": 1.2116,
            "resistance": 2.6762,
            "armature": 0.028403,
            "damping": 0.059085,
            "friction": 0.052393,
        },
    ),
}


def preset_name(motor: str) -> str:
    """Normalise a motor's name to the spelling of the presets: `MX-64` becomes `mx64`."""
    return "".join(character for character in motor.lower() if character.isalnum())
