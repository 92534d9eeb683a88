"""The state messages of MicroDuck's daemon, and the table [driver.microduck] of robot.toml."""

from typing import Annotated

from pydantic import Field

from trueup.robot.config.section import Positive, Section

_LEG = ("hip_yaw", "hip_roll", "hip_pitch", "knee", "ankle")
JOINTS = (
    *(f"left_{joint}" for joint in _LEG),
    *("neck_pitch", "head_pitch", "head_yaw", "head_roll", "mouth"),
    *(f"right_{joint}" for joint in _LEG),
)
"""The order of the joints in the daemon's arrays."""
JOINT_ARRAYS = {
    "q": ("joints", 1.0),
    "dq": ("velocities", 1.0),
    "target": ("targets", 1.0),
    "current": ("currents_ma", 0.001),
}
"""For each key of `Driver.read`, the daemon's key and the factor to SI units."""
API_VERSION = 41


class MicroDuckSettings(Section):
    port: str = "/run/robotd.sock"
    wait: Annotated[Positive, Field(le=60)] = 2.0
    """How long to wait for the first state, in [s]."""
