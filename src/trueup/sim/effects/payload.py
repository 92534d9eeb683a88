"""A point mass on the root body, or one taken off it."""

import numpy as np

from trueup.robot.mjcf.inertia import inertia_tensor, principal_axes
from trueup.robot.parameters.catalog import MIN_MASS_FRACTION
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.parameter_batch import ParameterBatch


class Payload(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return values.any("payload.mass")

    def configure(self) -> None:
        values, root = self.state.values, self.state.robot.root_body
        mass, centre, moments, axes = (
            self.state.batch.expand(f"body_{field}")[:, root]
            for field in ("mass", "ipos", "inertia", "iquat")
        )
        added = np.maximum(values["payload.mass"], (MIN_MASS_FRACTION - 1) * mass)
        for at, offset in enumerate(values.vector("payload.")):
            if added[at] == 0:
                continue
            share = added[at] / (mass[at] + added[at])
            inertia = inertia_tensor(moments[at], axes[at])
            inertia += share * mass[at] * (offset @ offset * np.eye(3) - np.outer(offset, offset))
            # Mass taken off far away could make a moment negative.
            moments[at], axes[at] = principal_axes(inertia, MIN_MASS_FRACTION * moments[at].min())
            centre[at] += share * offset
            mass[at] += added[at]
