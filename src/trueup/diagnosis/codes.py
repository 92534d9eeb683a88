"""Every cause that `diagnose` can name. docs/diagnose.md is held to this table."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class FaultType:
    unit: str
    """Of a finding's value."""
    needs: str
    """What lets it be checked."""
    robots: Literal["any", "free", "policy", "bus", "touch", "coupled"] = "any"
    """Those that it applies to: `free` ones have a free base or an IMU, and `bus` is CAN logs."""


_REPLAY = "a model, and angles and commands over some motion"
_WALK = "a model, imu_qw to imu_qz, and angles and commands while it walks"
_TURNS = "imu_qw to imu_qz and gyro_x to gyro_z, while it tilts and turns"
_RERUN = "the policy file, its actions, and each input that it takes"
_DRIVEN = "angles and commands, with each joint moving in its own way"
_UNTOUCHED = "touch0, ... with the hand empty, or with the positions of its objects"

CODES = {
    "sensor.nan": FaultType("", "any column"),
    "timing.clock": FaultType("", "dq0, ... or the gyro, to hold the clock against"),
    "timing.synthetic": FaultType("s", "any column"),
    "timing.skew": FaultType("s", "dq0, ... or the gyro, over some motion"),
    "timing.rate": FaultType(
        "Hz", "the policy's `rate`, and a0, ... on a measured clock", "policy"
    ),
    "timing.jitter": FaultType("", "times read from a clock at each tick"),
    "timing.stale": FaultType("", "angles over some motion"),
    "timing.bus": FaultType("", "a candump log", "bus"),
    "timing.latency": FaultType("s", _REPLAY),
    "joint.units": FaultType("", "angles, and a model, targets or speeds"),
    "joint.order": FaultType("", _DRIVEN),
    "joint.sign": FaultType("", _REPLAY),
    "joint.offset": FaultType(
        "rad", "a model, and angles and commands under load, in several poses"
    ),
    "imu.quaternion_order": FaultType("", _TURNS, "free"),
    "imu.units": FaultType("", _TURNS, "free"),
    "imu.frame": FaultType("", _TURNS, "free"),
    "imu.axes": FaultType("", _WALK, "free"),
    "imu.bias": FaultType("rad/s", "imu_qw to imu_qz and gyro_x to gyro_z, for 2 s", "free"),
    "imu.tilt": FaultType("rad", _WALK, "free"),
    "velocity.frame": FaultType("", "vel_x to vel_z, while it walks after a quarter turn", "free"),
    "sensor.spikes": FaultType("", "dq0, ... beside the angles"),
    "sensor.quantisation": FaultType("rad/s", "dq0, ..."),
    "action.scale": FaultType("", "a0, ... and `action_scale`, with targets or a model", "policy"),
    "action.rough": FaultType("", "a0, ...", "policy"),
    "observation.layout": FaultType("", _RERUN, "policy"),
    "observation.scale": FaultType("", _RERUN, "policy"),
    "observation.mismatch": FaultType("", _RERUN, "policy"),
    "observation.range": FaultType("", "a policy with a normaliser, and its inputs", "policy"),
    "servo.dead": FaultType("", "angles and moving commands"),
    "servo.stall": FaultType("s", "angles and moving commands"),
    "servo.limit_cycle": FaultType("Hz", "angles, with commands that pause or turn slowly"),
    "servo.weak": FaultType("", _REPLAY),
    "servo.gain": FaultType("", _REPLAY),
    "servo.backlash": FaultType("rad", "a model, and angles and commands with loads that reverse"),
    "servo.friction": FaultType("N m", _REPLAY),
    "servo.damping": FaultType("N m s/rad", _REPLAY),
    "servo.saturation": FaultType("", "tau0, ..., or a model with angles and commands"),
    "servo.thermal": FaultType("", "a model, and temp0, ... or ten seconds of work"),
    "tendon.slack": FaultType(
        "rad", "the angles of the joints without a motor, well bent", "coupled"
    ),
    "touch.stuck": FaultType("", "touch0, ...", "touch"),
    "touch.drift": FaultType("", _UNTOUCHED, "touch"),
    "touch.false_contact": FaultType("", _UNTOUCHED, "touch"),
    "touch.brief": FaultType("rad/s", "touch0, ... and targets, while it handles objects", "touch"),
    "supply.sag": FaultType("V", "vbat"),
    "structure.resonance": FaultType(
        "Hz", f"{_WALK}; on a fixed base, a chirp of one joint at 100 Hz"
    ),
    "body.mass": FaultType("kg", _REPLAY),
    "body.com": FaultType("m", _WALK, "free"),
    "body.inertia": FaultType("", _REPLAY),
    "ground.friction": FaultType("", _WALK, "free"),
}

CONSEQUENCES = {
    "servo.limit_cycle": ("servo.backlash", "servo.friction", "servo.gain", "timing.latency"),
    "servo.saturation": ("action.scale", "joint.sign", "joint.order", "joint.units", "body.mass"),
    "timing.skew": ("timing.stale",),
    "body.inertia": ("timing.stale", "structure.resonance"),
}
"""By code: the faults that also cause it. Beside one of them it is only a note."""

USUAL_SUSPECTS: dict[str, dict[str, tuple[str, ...]]] = {
    "jitter": {
        "servo bandwidth": ("timing.latency", "servo.gain", "servo.weak"),
        "backlash": ("servo.backlash",),
        "rough actions": ("action.rough",),
        "loop overruns": ("timing.jitter",),
    },
    "drift": {
        "IMU bias": ("imu.bias",),
        "mounting tilt": ("imu.tilt",),
        "centre of mass": ("body.com",),
    },
    "fall": {
        "observation scaling": ("observation.scale", "observation.layout"),
        "action scaling": ("action.scale",),
        "inertia": ("body.inertia",),
        "total mass": ("body.mass",),
    },
}
