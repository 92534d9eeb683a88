"""What effects read and write during a step."""

from dataclasses import dataclass

from trueup.arrays import Floats


@dataclass(slots=True)
class Signals:
    """One physics step's joint signals, each (simulations, joints)."""

    command: Floats
    """Target angle, rad; under the torque law, N m."""
    command_speed: Floats
    """How fast that target moves, rad/s. It is worked out only where an effect uses it."""
    powered: Floats | None
    """1 with torque on and 0 with it off; None if it is on throughout."""
    angle: Floats
    """What the encoder reads, rad."""
    speed: Floats
    """The rate of that reading, rad/s."""
    motor_speed: Floats
    """Speed on the motor's side of any backlash, rad/s."""
    torque: Floats
    """The motor's torque, N m."""
    motor_damping: Floats
    """How fast that torque falls with speed, N m s/rad. This part is integrated implicitly."""
    temperature: Floats | None = None
    """The windings' temperature, °C; None where heat plays no part."""
    extra_torque: Floats | None = None
    """On the joint, but not from its motor, N m; None if there is none."""


@dataclass(frozen=True, slots=True)
class ImuState:
    """How the IMU lies and turns."""

    quaternion: Floats
    """Its frame to the world, wxyz, (simulations, 4)."""
    gyro_body: Floats
    """rad/s, (simulations, 3)."""
