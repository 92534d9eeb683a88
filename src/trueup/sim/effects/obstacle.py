"""A plane that a fixed-base robot can press on, such as the table under an arm."""

import mujoco

from trueup.robot.parameters.catalog import OBSTACLE_CONTACT, OBSTACLE_GEOM
from trueup.robot.robot import Robot
from trueup.signals.rotations import rotate, tilt_quaternion
from trueup.sim.effects.effect import Effect
from trueup.sim.parameter_batch import ParameterBatch

_OUT_OF_REACH = -100.0


class Obstacle(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return not robot.floating and bool(values["obstacle.present"].any())

    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        # A pose off the world's own keeps the compiler from sharing the world's frame with it.
        spec.worldbody.add_geom(
            name=OBSTACLE_GEOM,
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            pos=[0, 0, _OUT_OF_REACH],
            quat=tilt_quaternion(0.1, 0.1),
            **OBSTACLE_CONTACT,
        )

    def configure(self) -> None:
        values, batch = self.values, self.batch
        geom = self.model.geom(OBSTACLE_GEOM).id
        tilt = tilt_quaternion(values["obstacle.tilt_x"], values["obstacle.tilt_y"])
        distance = values["obstacle.distance"] + _OUT_OF_REACH * (values["obstacle.present"] < 0.5)
        batch.expand("geom_quat")[:, geom] = tilt
        batch.expand("geom_pos")[:, geom] = rotate(tilt, [0, 0, 1]) * distance[:, None]
        batch.expand("geom_friction")[:, geom, 0] = values["obstacle.friction"]
        batch.expand("geom_solref")[:, geom, 0] = values["obstacle.softness"]
        batch.expand("geom_solref")[:, geom, 1] = 1
