"""Inertia tensors, link lengths, springs and tendons, where they differ from the model's."""

import numpy as np

from trueup.robot.mjcf.inertia import inertia_per_mass, principal_axes
from trueup.robot.mjcf.mechanics import RESISTANCES
from trueup.robot.parameters import catalog
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.parameter_batch import ParameterBatch


class Mechanics(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return bool(values.other_than(robot.model.mechanics))

    def configure(self) -> None:
        model, expand, values = self.model, self.batch.expand, self.values
        reshaped = set()
        for name in values.other_than(self.robot.model.mechanics):
            match split_name(name):
                case "body", owner, "link_length":
                    body = model.body(owner)
                    direction = body.pos / np.linalg.norm(body.pos)
                    expand("body_pos")[:, body.id] = np.outer(values[name], direction)
                case "body", owner, _:
                    reshaped.add(owner)
                case "spring", owner, "stiffness":
                    expand("jnt_stiffness")[:, model.joint(owner).id] = values[name]
                case "spring", owner, "rest":
                    expand("qpos_spring")[:, model.joint(owner).qposadr[0]] = values[name]
                case "tendon", owner, quantity:
                    field = expand(f"tendon_{RESISTANCES[quantity]}")
                    field[:, model.tendon(owner).id] = values[name]
        for owner in reshaped:
            self._set_inertia(owner)

    def _set_inertia(self, name: str) -> None:
        expand, values, body = (self.batch.expand, self.values, self.model.body(name).id)
        keys = (*catalog.SHAPE, "mass", "inertia")
        table = np.stack([values[f"body.{name}.{key}"] for key in keys], axis=1)
        rows, which = np.unique(table, axis=0, return_inverse=True)
        tensors = inertia_per_mass(rows[:, :6]) * rows[:, 6:].prod(axis=1)[:, None, None]
        moments, axes = map(np.array, zip(*map(principal_axes, tensors), strict=True))
        expand("body_inertia")[:, body] = moments[which.ravel()]
        expand("body_iquat")[:, body] = axes[which.ravel()]
