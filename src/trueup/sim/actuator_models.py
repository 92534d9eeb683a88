"""Servo and friction laws, shared by Simulation and the compiled pendulum.

Each works on arrays under NumPy and on scalars under numba, so they branch by multiplying with a
condition, and do not call one another. `servo` has the servo parameters as attributes.
"""

from typing import Any

import numpy as np

_UNLIMITED = 1e9
_OFFSET_RAMP = 0.002
"""The error over which the PWM offset sets in, in [rad]: about one step of a 12-bit encoder."""


def profile_speed(servo: Any, distance: Any, speed: Any, step: float, limited: bool) -> Any:
    """Compute the profile's next speed in [rad/s]: the fastest that stops within `distance`."""
    if not limited:
        return distance / (step + servo.smoothing)
    top_speed = servo.max_speed + _UNLIMITED * (servo.max_speed == 0)
    change = (servo.max_acceleration + _UNLIMITED * (servo.max_acceleration == 0)) * step
    arriving = np.abs(distance) / (step + servo.smoothing)
    stopping = np.sqrt(change * (change / 4 + 2 * np.abs(distance) / step)) - change / 2
    wanted = np.sign(distance) * np.minimum(np.minimum(arriving, stopping), top_speed)
    return speed + np.minimum(np.maximum(wanted - speed, -change), change)


def outside_deadband(servo: Any, error: Any) -> Any:
    """Return the part of a position error that the loop acts on, in [rad]."""
    return error - np.minimum(np.maximum(error, -servo.deadband), servo.deadband)


def firmware_duty(servo: Any, error: Any, speed: Any, target_speed: Any) -> Any:
    """Compute the signed PWM duty cycle from a position error in [rad] and speeds in [rad/s]."""
    size = np.abs(error)
    offset = servo.pwm_offset * np.minimum(size / _OFFSET_RAMP, 1.0)
    drive = np.sign(error) * np.maximum(servo.pwm_gain * servo.firmware_kp * size + offset, 0.0)
    duty = drive - servo.firmware_damping * (speed - servo.feedforward * target_speed)
    return np.minimum(np.maximum(duty, -servo.max_pwm), servo.max_pwm)


def supply_load(servo: Any, duty: Any, speed: Any) -> tuple[Any, Any]:
    """Return `conductance` and `returned`, where a servo draws `conductance * V - returned` [A]."""
    return duty * duty / servo.resistance, duty * servo.kt * speed / servo.resistance


def sagged_voltage(voltage: Any, resistance: Any, conductance: Any, returned: Any) -> Any:
    """Solve for the voltage at the servos, in [V]. Lagging by a step instead could oscillate."""
    return (voltage + resistance * returned) / (1 + resistance * conductance)


def motor_torque(servo: Any, volts: Any, speed: Any, powered: Any) -> tuple[Any, Any]:
    """Compute a DC motor's torque in [N m], and how fast it falls with speed in [N m s/rad]."""
    connected = powered + (1 - powered) * servo.brake
    current = (volts - connected * servo.kt * speed) / servo.resistance
    limit = servo.max_current + _UNLIMITED * (servo.max_current == 0)
    per_ampere = servo.strength * servo.kt
    slope = per_ampere * connected * servo.kt / servo.resistance * (np.abs(current) < limit)
    return per_ampere * np.minimum(np.maximum(current, -limit), limit), slope


def dry_friction(
    servo: Any, motor: Any, load: Any, speed: Any, angle: Any, stribeck: bool, ripple: bool
) -> Any:
    """Compute the limit of dry friction in [N m]: BAM's model M6, times a ripple with angle.

    Args:
        servo: The parameters. With some at zero, M6 reduces to each of M1 to M5.
        motor: The motor's torque, in [N m].
        load: The external torque, in [N m]. It opposes `motor` while a load is held.
        speed: The joint's speed, in [rad/s].
        angle: The joint's angle, in [rad].
        stribeck: Whether any Stribeck term is in use.
        ripple: Whether any ripple term is in use.
    """
    friction = servo.friction + np.abs(servo.friction_motor * motor - servo.friction_load * load)
    if stribeck:
        driving = np.abs(motor) > np.abs(load)
        driven = np.abs(motor) < np.abs(load)
        quadratic = (motor * load < 0) * (
            driving * servo.stribeck_load_quad * load * load
            + driven * servo.stribeck_motor_quad * motor * motor
        )
        loaded = np.abs(servo.stribeck_motor * motor - servo.stribeck_load * load)
        exponent = (np.abs(speed) / servo.stribeck_speed) ** servo.stribeck_shape
        fade = np.exp(-np.minimum(exponent, 50.0))
        friction = friction + fade * (servo.stribeck + loaded + quadratic)
    if ripple:
        waves = servo.ripple_cos * np.cos(2 * angle) + servo.ripple_sin * np.sin(2 * angle)
        friction = friction * (1 + waves)
    return friction


STRIBECK_TERMS = (
    "stribeck",
    "stribeck_motor",
    "stribeck_load",
    "stribeck_motor_quad",
    "stribeck_load_quad",
)
RIPPLE_TERMS = ("ripple_cos", "ripple_sin")
