"""The masses, inertias and centres of mass of the links."""

import mujoco
import numpy as np

from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect


class Bodies(Effect):
    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        # MuJoCo refuses to move the centre of mass of a body that it compiled as "simple".
        for body in spec.bodies[1:]:
            body.simple = False

    def configure(self) -> None:
        model, batch, values = self.model, self.batch, self.values
        for name in values.owners("body"):
            body = model.body(name)
            mass = values[f"body.{name}.mass"]
            factor = values[f"body.{name}.inertia"]
            if np.any(mass != body.mass[0]) or np.any(factor != 1):
                batch.expand("body_mass")[:, body.id] = mass
                inertia = np.outer(factor * mass / body.mass[0], body.inertia)
                batch.expand("body_inertia")[:, body.id] = inertia
            centre = np.stack([values[f"body.{name}.com_{axis}"] for axis in "xyz"], axis=1)
            if np.any(centre != body.ipos):
                batch.expand("body_ipos")[:, body.id] = centre
