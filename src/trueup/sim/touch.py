"""The normal force on the geoms and bodies that robot.toml lists under `touch`."""

from contextlib import suppress

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from trueup.arrays import Floats
from trueup.errors import TrueupError, suggestion
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.robot.robot import Robot

_SLOTS = 16
"""The number of contacts of one part that count, strongest first."""
_FORCE = 1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE)
_STRONGEST_FIRST = 2
_SENSORS_OFF = int(mujoco.mjtDisableBit.mjDSBL_SENSOR)


def add_touch_sensors(robot: Robot, spec: mujoco.MjSpec) -> None:
    """Add a sensor for each part, disabled until it is read. A geom's name wins over a body's."""
    if not robot.config.touch:
        return
    model = robot.model.compiled
    geoms = {model.geom(geom).name for geom in range(model.ngeom)} - {""}
    bodies = {model.body(body).name for body in range(1, model.nbody)} - {""}
    for index, name in enumerate(robot.config.touch):
        if name not in geoms | bodies:
            hint = suggestion(name, sorted(geoms | bodies))
            raise TrueupError(f"`touch` lists '{name}', which is no geom or body. {hint}")
        # The scene has dropped the geoms that can touch nothing.
        if name not in geoms or spec.geom(name) is not None:
            spec.add_sensor(
                name=str(index),
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=mujoco.mjtObj.mjOBJ_GEOM if name in geoms else mujoco.mjtObj.mjOBJ_BODY,
                objname=name,
                intprm=[_FORCE, _STRONGEST_FIRST, _SLOTS],
            )
    spec.option.disableflags |= _SENSORS_OFF


class Touch:
    """Enables the touch sensors, and reads them."""

    def __init__(self, robot: Robot, batch: Batch) -> None:
        self._shape = (batch.nsim, len(robot.config.touch))
        self._parts = [int(batch.model.sensor(index).name) for index in range(batch.model.nsensor)]
        self._data = batch.bind("sensordata")
        batch.expand("opt.disableflags")[:] &= ~_SENSORS_OFF
        with quiet_mujoco(), suppress(SimulationError):
            batch.forward()

    def forces(self) -> Floats:
        """Return the normal forces over the last physics step in [N], of shape (count, parts)."""
        forces = np.zeros(self._shape)
        contacts = self._data.reshape(len(forces), len(self._parts), _SLOTS, 3)
        forces[:, self._parts] = np.abs(contacts[..., 0]).sum(axis=2)
        return forces
