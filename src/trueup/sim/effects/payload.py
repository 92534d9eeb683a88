"""A point mass that is added to the root body, or removed from it."""

import numpy as np

from trueup.robot.mjcf.inertia import inertia_tensor, principal_axes
from trueup.robot.parameters.catalog import MIN_MASS_FRACTION
from trueup.sim.effects.effect import Effect


class Payload(Effect):
    enabled_by = ("payload.mass",)

    def configure(self) -> None:
        values, root = self.values, self.robot.root_body
        mass, centre, moments, axes = (
            self.batch.expand(f"body_{field}")[:, root]
            for field in ("mass", "ipos", "inertia", "iquat")
        )
        added = np.maximum(values["payload.mass"], (MIN_MASS_FRACTION - 1) * mass)
        for index, offset in enumerate(values.vector("payload.")):
            if added[index] == 0:
                continue
            fraction = added[index] / (mass[index] + added[index])
            inertia = inertia_tensor(moments[index], axes[index])
            inertia += (
                fraction * mass[index] * (offset @ offset * np.eye(3) - np.outer(offset, offset))
            )
            # Mass taken off far away could make a moment negative.
            moments[index], axes[index] = principal_axes(
                inertia, MIN_MASS_FRACTION * moments[index].min()
            )
            centre[index] += fraction * offset
            mass[index] += added[index]
