"""The signals that effects read and write during a step."""

from dataclasses import dataclass

from trueup.arrays import Floats


@dataclass(slots=True)
class Signals:
    """The joint signals of one physics step. Each has shape (simulations, joints)."""

    command: Floats
    """The target angle in [rad], or under the torque law the torque in [N m]."""
    command_speed: Floats
    """The rate of that target, in [rad/s]. It is computed only if an effect uses it."""
    powered: Floats | None
    """1 with torque on and 0 with it off, or None if it is on throughout."""
    angle: Floats
    """The encoder's reading, in [rad]."""
    speed: Floats
    """The rate of that reading, in [rad/s]."""
    motor_speed: Floats
    """The speed on the motor's side of any backlash, in [rad/s]."""
    torque: Floats
    """The motor's torque, in [N m]."""
    motor_damping: Floats
    """How fast that torque falls with speed, in [N m s/rad]. It is integrated implicitly."""
    temperature: Floats | None = None
    """The temperature of the windings in [°C], or None if heat is not modelled."""
    extra_torque: Floats | None = None
    """Any torque on the joint that does not come from its motor, in [N m]."""


@dataclass(frozen=True, slots=True)
class ImuState:
    """The attitude and the angular velocity of the IMU."""

    quaternion: Floats
    """The rotation from the IMU's frame to the world, as wxyz, of shape (simulations, 4)."""
    gyro_body: Floats
    """The angular velocity in the IMU's frame, in [rad/s], of shape (simulations, 3)."""
